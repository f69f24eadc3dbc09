"""Which token each id in a model's configs is meant to be."""

import re
from collections.abc import Iterator
from typing import Any

from ...core.formats.referring import ReferringFile, ids_in, role_of
from ...core.formats.token_keys import Path
from ...core.schema.roles import STANDARD_ROLES
from ...core.snapshot.processor import processor_tokens
from ...core.snapshot.snapshot import Snapshot

MEDIA_ROLES = ("image_token", "video_token", "audio_token")
_FILLER = re.compile(r"patch|context|soft|(?:img|im|image)_?pad", re.IGNORECASE)


def fills_media(snapshot: Snapshot, token_id: int) -> bool:
    """Some processors replace their image token with a run of another, which is the one that the model looks for."""
    named = {**snapshot.roles, **processor_tokens(snapshot)}
    name = snapshot.name_of(token_id) or ""
    return any(map(_FILLER.search, (name, *(key for key in named if named[key] == name))))


def is_unused(snapshot: Snapshot, key: str) -> bool:
    return snapshot.architecture.ignores_id_of(role_of(key))


def meant_token(snapshot: Snapshot, file: ReferringFile, path: Path) -> str | None:
    role = role_of(path[-1]).replace("forced_eos", "eos")
    if role in STANDARD_ROLES:
        return snapshot.roles.get(role)
    named = (
        snapshot.family.meant_by_key.get(path[-1])
        or processor_tokens(snapshot).get(role)
        or snapshot.roles.get(role)
        or file.token_names().get((*path[:-1], role))
    )
    if named or role in MEDIA_ROLES:
        return named
    stem = role.removesuffix("_token")
    return next((name for name in (f"<|{stem}|>", f"<{stem}>") if name in snapshot.table.by_content), None)


def single_ids(file: ReferringFile) -> dict[Path, Any]:
    """Those that stand for one token each, or for any of a list."""
    return {
        path: value for path, value in file.token_ids().items() if ids_in(value) and not path[-1].endswith("indices")
    }


def wrong_ids(snapshot: Snapshot) -> Iterator[tuple[ReferringFile, Path, str]]:
    """Each file and key that does not hold the id of the token meant, and that token."""
    for file in snapshot.files_of(ReferringFile):
        for path, value in single_ids(file).items():
            meant, written = meant_token(snapshot, file, path), ids_in(value)
            real = None if meant is None or is_unused(snapshot, path[-1]) else snapshot.id_of(meant)
            if meant is None or real is None or real in written:
                continue
            is_filler = role_of(path[-1]) in MEDIA_ROLES and fills_media(snapshot, written[0])
            if not is_filler or fills_media(snapshot, real):
                yield file, path, meant
        for site in file.sites:
            if site.meant is not None and snapshot.id_of(site.meant) not in (None, site.token):
                yield file, site.path, site.meant


def missing_processor_tokens(snapshot: Snapshot) -> dict[str, tuple[str, int]]:
    """The processor's names that are no tokens, by role, each with the id that config.json has for it."""
    config, named = snapshot.model_config, processor_tokens(snapshot)
    ids = {role_of(path[-1]): value for path, value in config.token_ids().items()} if config else {}
    return {
        role: (name, ids[role])
        for role, name in named.items()
        if role in MEDIA_ROLES
        and snapshot.vocabulary
        and snapshot.id_of(name) is None
        and type(ids.get(role)) is int
        and role not in snapshot.roles
        and not fills_media(snapshot, ids[role])
    }

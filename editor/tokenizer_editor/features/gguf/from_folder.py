"""A folder spelt as a GGUF, so that the two can be compared.

It is the GGUF that the folder should have become. What conversion always changes is taken from the real one, and what
conversion loses is not.
"""

import re
from collections.abc import Iterator, Mapping

from ...core import limits
from ...core.errors import RefusedError
from ...core.formats.sentencepiece_model import SentencePieceFile
from ...core.schema.roles import STANDARD_ROLES
from ...core.schema.vocabulary import is_reserved, merge_parts
from ...core.snapshot.generation import framing_tokens, served_stop_ids, stop_obstacle
from ...core.snapshot.snapshot import Snapshot
from .conversion import is_wordpiece_word, looks_special
from .file import GgufFile
from .header import BOOL, INT32, STRING, UINT32, Value
from .keys import (
    ADDED_TYPES,
    FIM_STOP_ROLES,
    FRAME_KEYS,
    MERGES,
    ROLE_KEYS,
    SCORES,
    TOKENS,
    TYPES,
    TokenType,
)

# Where a folder has none of its own, conversion fills a role from this one.
_STAND_INS = {"bos_token": "cls_token", "eos_token": "sep_token"}


def _rows(folder: Snapshot, like: GgufFile) -> Iterator[tuple[str, int]]:
    added, special = folder.table.by_id, {*folder.roles.values(), *folder.listed}
    by_name = set(like.stops_by_name)
    controls = {name for file in folder.files_of(SentencePieceFile) for name in file.control_pieces.values()}
    for index in range(max(folder.size, len(like.entries))):
        stored, kind = (like.entries[index], like.types[index]) if index < len(like.entries) else ("", 0)
        name, token = folder.name_of(index), added.get(index)
        if name is None:  # A spare row, or one that a config without its vocabulary says nothing of.
            is_known = kind == TokenType.UNUSED or (kind and folder.vocabulary is None)
            yield (stored, kind) if is_known else (f"[PAD{index}]", TokenType.UNUSED)
        elif name == stored and index in by_name:  # llama.cpp makes it a control token, whatever its type.
            yield name, kind
        elif name in special or (token and (token.special or (kind == TokenType.CONTROL and looks_special(name)))):
            yield name, TokenType.CONTROL
        elif token:
            spelt = _spelt(name, like) if is_wordpiece_word(name, like.lower_cases) else name
            # A token that was lower-cased on its way is found, if the rest of it is a word.
            lowered = f"▁{name.lower()}" if like.model == "bert" and is_wordpiece_word(name.lower(), True) else name
            yield stored if stored in (spelt.replace("▁", " "), lowered, name) else spelt, TokenType.USER_DEFINED
        else:
            is_usual = kind and (kind not in ADDED_TYPES or name in controls)
            # Older converters left a reserved slot's name as it was.
            yield (
                name if name == stored and is_reserved(name) else _spelt(name, like),
                kind if is_usual else TokenType.NORMAL,
            )


def _spelt(name: str, like: GgufFile) -> str:
    """WordPiece marks the pieces inside a word, and llama.cpp those that start one."""
    if like.model != "bert":
        return name
    return name[2:] if name.startswith("##") else f"▁{name}"


def _template_name(name: str, like: GgufFile) -> str:
    return name if name in like.templates else re.sub("[^A-Za-z0-9]", "_", name)


def _role_values(folder: Snapshot, like: GgufFile) -> Mapping[str, Value | None]:
    """A role that the folder leaves unset is filled from its model's config, or by llama.cpp, and is no difference."""
    values = {}
    for role in ROLE_KEYS.keys() & STANDARD_ROLES:
        name = folder.roles.get(role) or folder.roles.get(_STAND_INS.get(role, "") * (role in like.written_role_ids))
        # The converter knows nothing of a class's own defaults.
        if role not in folder.written_roles and role not in like.role_ids:
            continue
        if (token_id := folder.id_of(name or "")) is not None and token_id != like.role_ids.get(role):
            values[ROLE_KEYS[role]] = Value.of(UINT32, token_id)
    return values


def _merges(folder: Snapshot) -> Value:
    assert folder.vocabulary
    spelt = (" ".join(part.replace(" ", "Ġ") for part in merge_parts(merge)) for merge in folder.vocabulary.merges)
    return Value.of_list(STRING, [merge.encode() for merge in spelt])


def as_gguf(folder: Snapshot, like: GgufFile) -> GgufFile:
    """Raises RefusedError for a folder with more ids than a GGUF may have."""
    if folder.size > limits.GGUF_TOKENS:
        raise RefusedError(
            f"The folder has id {folder.size - 1:,}, and the editor compares a GGUF of at most {limits.GGUF_TOKENS:,} "
            "tokens. Check the folder, and mend that id first."
        )
    entries, types = zip(*_rows(folder, like), strict=True)
    values = {
        TOKENS: Value.of_list(STRING, [name.encode() for name in entries]),
        TYPES: Value.of_list(INT32, types),
        SCORES: None,
        **_role_values(folder, like),
    }
    # A SentencePiece vocabulary is converted with scores in the place of merges.
    if folder.vocabulary and (like.merges or like.needs_merges):
        values[MERGES] = _merges(folder)
    for setting, key in FRAME_KEYS.items():
        if like.model != "bert" and (folder.vocabulary or setting in folder.settings):
            values[key] = Value.of(BOOL, bool(framing_tokens(folder, setting)))
    own = [] if stop_obstacle(folder) else served_stop_ids(folder)
    # llama.cpp always stops at some names, and at the markers of fill-in-the-middle.
    always = [like.role_ids[role] for role in FIM_STOP_ROLES if role in like.role_ids] if own else like.stops_by_role
    templates = {_template_name(name, like): text for name, text in folder.templates.items()}
    header = like.with_values(values).with_templates(templates).header
    written = {role: folder.written_roles.get(role) for role in STANDARD_ROLES if role in ROLE_KEYS}
    named = {role: name for role, name in written.items() if name and folder.id_of(name) is None}
    return GgufFile(header, stop_ids=list({*own, *always, *like.stops_by_name}), named_roles=named)

"""Finding a token by its name, and what relies on it."""

from collections.abc import Iterable

from ..formats.model_config import ModelConfigFile
from ..model.errors import RefusedError
from ..model.escapes import quote
from ..model.roles import role_label
from ..model.template import mentioned
from ..model.token import AddedToken
from ..snapshot.snapshot import Snapshot


def tokens_in_use(snapshot: Snapshot, contents: Iterable[str]) -> dict[str, list[str]]:
    """For each of these tokens that something uses, phrases that say what."""
    wanted = set(contents)
    found: list[tuple[str | None, str]] = [
        (name, f"the {role_label(role)} role") for role, name in snapshot.roles.items()
    ]
    if tokenizer := snapshot.tokenizer:
        found += [(name, "the post-processor") for name, _ in tokenizer.processor_references]
        found += [(str(tokenizer.padding.get("pad_token", "")), "the stored padding")]
        found += [(tokenizer.unknown_token, "the model, as its unknown token")]
    for text in snapshot.templates.values():
        found += [(name, "the chat template") for name in mentioned(text, wanted, snapshot.table.by_content)]
    by_id = {snapshot.id_of(name): name for name in wanted}
    for config in snapshot.files_of(ModelConfigFile):
        for key, ids in config.relied_on().items():
            found += [(by_id.get(token_id), f"{key} in {config.name}") for token_id in ids]
    uses: dict[str, list[str]] = {}
    for name, use in dict.fromkeys(found):
        if name is not None and name in wanted:
            uses.setdefault(name, []).append(use)
    return uses


def require_added(snapshot: Snapshot, contents: Iterable[str]) -> list[AddedToken]:
    added = snapshot.table.by_content
    for content in (contents := list(contents)):
        if content not in added:
            known = f"{quote(content)} is id {snapshot.id_of(content)} of the base vocabulary, not an added token."
            raise RefusedError(known if content in snapshot.base_ids else f"There is no token {quote(content)}.")
    return [added[content] for content in dict.fromkeys(contents)]


def require_known(snapshot: Snapshot, content: str) -> int:
    token_id = snapshot.id_of(content)
    if token_id is None:
        raise RefusedError(f"There is no token {quote(content)}.")
    return token_id

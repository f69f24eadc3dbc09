"""Telling when an edit touched only added tokens, so that a loaded model object can be used again."""

from typing import Any

from ..core.formats import names
from ..core.formats.role_files import DECODER, EXTRA, LIST
from ..core.formats.template_files import KEY as TEMPLATE_KEY
from ..core.schema.token import AddedToken
from ..core.snapshot.snapshot import Snapshot
from ..core.snapshot.table import Table
from ..core.values import Json, same
from .worker.protocol import LoadedToken

_TOKEN_KEYS = {"added_tokens", DECODER, LIST, EXTRA, "extra_ids", TEMPLATE_KEY, "model_max_length"}


def row_of(token: AddedToken) -> LoadedToken:
    return LoadedToken(token.id, token.content, *token.flag_values)


def _agree(one: Json, other: Json, ignored: set[str]) -> bool:
    return all(same(one.get(key), other.get(key)) for key in (one.keys() | other.keys()) - ignored)


def only_tokens_differ(loaded: Snapshot, edited: Snapshot) -> bool:
    if loaded.roles != edited.roles or loaded.class_name != edited.class_name:
        return False
    if not _agree(loaded.settings, edited.settings, _TOKEN_KEYS | edited.roles.keys()):
        return False
    if loaded.tokenizer and edited.tokenizer:
        one, other = loaded.tokenizer, edited.tokenizer
        return one.model is other.model and _agree(one.value, other.value, _TOKEN_KEYS)
    return all(loaded.files.get(name) is edited.files.get(name) for name in names.VOCABULARY_FILES)


def token_difference(loaded: Table, edited: Table) -> dict[str, Any]:
    """The worker's `patch`."""
    old, new = loaded.by_content, edited.by_content
    changed = [token for name, token in new.items() if old.get(name) is not token and old.get(name) != token]
    return {
        "dropped": [name for name in old if name not in new],
        "rows": [row_of(token) for token in changed],
    }

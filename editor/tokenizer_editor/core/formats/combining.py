"""Joining a file's typed text with what its edits have changed in that file."""

from ..schema.vocabulary import merge_names
from ..values import ABSENT, same
from . import names
from .base import File, JsonFile
from .json_values import merged, with_key
from .role_files import DECODER
from .tokenizer_json import TokenizerFile


def combined(old: File, typed: File, followed: File, keys: set[str]) -> File:
    """The typed text, with whatever else its edits have changed in this file. They have the last word on `keys`."""
    if followed is old:
        return typed
    if not (isinstance(old, JsonFile) and isinstance(typed, JsonFile) and isinstance(followed, JsonFile)):
        return followed
    if typed.name in (names.ADDED, names.VOCAB_JSON):
        return typed if typed.value == followed.value else typed.with_value(followed.value)
    value = merged(old.value, typed.value, followed.value)
    for key in (*keys, "added_tokens", DECODER):
        if not same(made := followed.value.get(key, ABSENT), old.value.get(key, ABSENT)):
            value = with_key(value, key, made)
    if (
        isinstance(old, TokenizerFile)
        and isinstance(typed, TokenizerFile)
        and isinstance(followed, TokenizerFile)
        and typed.model is not old.model is not followed.model
    ):
        value = {**value, "model": {**value["model"], **_entries_and_merges(old, typed, followed)}}
    return typed.with_value(value)


def _entries_and_merges(old: TokenizerFile, typed: TokenizerFile, followed: TokenizerFile) -> dict[str, object]:
    """The entries as the edits left them, with the typed scores, and the typed merges that still have their parts."""
    vocab, ids = followed.model["vocab"], followed.vocabulary.ids
    if isinstance(vocab, tuple):
        pairs = {pair[0]: pair for pair in typed.model["vocab"]}
        unknown = {"unk_id": ids[name]} if (name := followed.unknown_token) else {}
        return {"vocab": tuple(pairs.get(pair[0], pair) for pair in vocab), **unknown}
    gone, prefix = old.vocabulary.ids.keys() - ids.keys(), typed.vocabulary.prefix
    kept = [merge for merge in typed.vocabulary.merges if gone.isdisjoint(merge_names(merge, prefix))]
    return {"vocab": vocab, **({"merges": kept} if "merges" in typed.model else {})}

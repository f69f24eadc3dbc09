"""The value that a setting has in transformers 5 where the config does not set it."""

from typing import Any

from ..derived import derived
from ..schema.settings import NO_LIMIT
from ..values import ABSENT
from .snapshot import Snapshot

# Those that every class reads, in the order that they are shown.
GENERAL_SETTINGS: dict[str, Any] = {
    "model_max_length": NO_LIMIT,
    "padding_side": "right",
    "truncation_side": "right",
    "clean_up_tokenization_spaces": False,
    "split_special_tokens": False,
}


@derived
def lower_cases(snapshot: Snapshot) -> bool:
    if tokenizer := snapshot.tokenizer:
        by_bert = any(step.get("lowercase") for step in tokenizer.steps("normalizer", "BertNormalizer"))
        return by_bert or bool(tokenizer.steps("normalizer", "Lowercase"))
    return bool(snapshot.settings.get("do_lower_case", snapshot.family.own_settings.get("do_lower_case")))


def adds_prefix_space(snapshot: Snapshot) -> bool:
    assert snapshot.tokenizer
    steps = snapshot.tokenizer.steps
    return (
        any(step.get("add_prefix_space") for step in steps("pre_tokenizer", "ByteLevel"))
        or any(step.get("prepend_scheme") != "never" for step in steps("pre_tokenizer", "Metaspace"))
        or bool(steps("normalizer", "Prepend"))
    )


def value_when_unset(snapshot: Snapshot, key: str) -> Any:
    """ABSENT for a key that this class does not read, and None where the class works it out."""
    tokenizer, own = snapshot.tokenizer, snapshot.family.own_settings
    if key == "tokenizer_class":
        return snapshot.class_name
    if key == "model_max_length":
        return snapshot.settings.get("max_len", NO_LIMIT)
    if tokenizer and key in ("padding_side", "truncation_side"):
        stored = tokenizer.padding if key == "padding_side" else tokenizer.truncation
        if isinstance(direction := stored.get("direction"), str):
            return direction.lower()
    if tokenizer and own.get(key) is None and key in ("do_lower_case", "add_prefix_space"):
        return lower_cases(snapshot) if key == "do_lower_case" else adds_prefix_space(snapshot)
    return own.get(key, GENERAL_SETTINGS.get(key, ABSENT))

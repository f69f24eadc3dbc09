"""What is in effect where the config sets nothing, and where a class puts a setting over tokenizer.json."""

from collections.abc import Sequence
from typing import Any

from ..derived import derived
from ..formats import names
from ..schema.settings import BERT_OPTIONS, NO_LIMIT
from ..schema.stages import CUTTING_STAGES, Stage
from ..values import ABSENT, Json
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


def input_names(snapshot: Snapshot) -> list[str]:
    """The class's, to write down: the generic one returns token_type_ids in transformers 4 and not in 5."""
    family = snapshot.family_in_4
    types = family.returns_token_types and not (family.is_generic or snapshot.architecture.rejects_token_types)
    return ["input_ids", *["token_type_ids"] * types, "attention_mask"]


def step_settings(snapshot: Snapshot, stage: Stage) -> dict[str, str]:
    """The settings from which the class builds that stage, each with the option of the step that it fills."""
    step = (snapshot.tokenizer.value.get(stage) if snapshot.tokenizer else None) or {}
    own = snapshot.family.own_settings
    if step.get("type") == "BertNormalizer" and step.get("clean_text"):
        return {key: option for key, option in BERT_OPTIONS.items() if key in own}
    is_plain = (stage, step.get("type"), step.get("use_regex", True)) == ("pre_tokenizer", "ByteLevel", True)
    return {"add_prefix_space": "add_prefix_space"} if is_plain and own.get("add_prefix_space") is not None else {}


def with_class_settings_in_steps(snapshot: Snapshot, stages: Sequence[Stage] = CUTTING_STAGES) -> Snapshot:
    """Both majors put these settings over what tokenizer.json says, so they are what the model has had."""
    family, prefix = snapshot.family, snapshot.settings.get("add_prefix_space")
    reads_prefix = family.prefix_space_reconverts and "add_prefix_space" in family.own_settings
    is_whole = set(stages) >= set(CUTTING_STAGES)  # Llama's prefix may be in either.
    if snapshot.tokenizer and reads_prefix and is_whole and prefix is (not adds_prefix_space(snapshot)):
        snapshot = snapshot.with_files(snapshot.tokenizer.with_prefix_space(prefix))
    for stage in stages:
        for key, option in step_settings(snapshot, stage).items():
            value = snapshot.settings.get(key, snapshot.family.own_settings[key])
            if isinstance(value, bool):
                snapshot = snapshot.with_key(names.TOKENIZER, [stage, option], value)
    return snapshot


def written_pipeline(snapshot: Snapshot) -> Json:
    """The stages of tokenizer.json, with the class's settings in them. Empty where there is no such file."""
    tokenizer = with_class_settings_in_steps(snapshot).tokenizer
    return tokenizer.pipeline if tokenizer else {}

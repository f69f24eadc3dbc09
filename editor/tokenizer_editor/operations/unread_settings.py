"""Refusing a setting that would be written to tokenizer_config.json, and change nothing there."""

import difflib
import re
from typing import Any

from ..core.errors import RefusedError
from ..core.formats import names
from ..core.formats.referring import ReferringFile
from ..core.formats.role_files import EXTRA, LIST
from ..core.formats.tokenizer_json import COMPONENTS
from ..core.schema.settings import BERT_OPTIONS, PIPELINE_SETTINGS, SETTINGS
from ..core.snapshot.families.classes import (
    GENERIC_CLASSES,
    class_settings,
    generation_keys,
    known_classes,
    names_own_class,
)
from ..core.snapshot.in_effect import GENERAL_SETTINGS, adds_prefix_space, lower_cases
from ..core.snapshot.snapshot import Snapshot
from ..core.values import same

# What every class reads, or what one of the majors does without naming it.
_READ_BY_ALL = {
    *GENERAL_SETTINGS,
    *PIPELINE_SETTINGS,
    "tokenizer_class",
    "processor_class",
    "auto_map",
    "chat_template",
    "chat_control_tokens",
    "response_template",
    "model_input_names",
    "add_bos_token",
    "add_eos_token",
    "legacy",
    "max_length",
    "stride",
    LIST,
    EXTRA,
}
_OF_THE_PIPELINE = ("dropout", "byte_fallback", "ignore_merges", "fuse_unk", "lowercase", "prepend_scheme", "use_regex")
_OF_EVERY_MODEL = re.compile(
    r"tie_word_embeddings|vocab_size|max_position_embeddings|(?:torch_)?dtype|rope_\w+|num_labels|id2label|label2id"
)


def refuse_if_unread(before: Snapshot, after: Snapshot, key: str, value: Any) -> None:
    """A key that nothing is known of passes, since a class's own code or another program may read it."""
    is_own = any(key in family.own_settings for family in before.families)
    if is_own or key.partition(".")[0] in _READ_BY_ALL or key in after.written_roles:
        return
    if key in before.settings and same(before.settings[key], value):
        return
    if cause := _belongs_elsewhere(before, key) or _is_ignored_by_class(after, key, value):
        raise RefusedError(f"Setting {key} here would change nothing: {cause}")
    if key not in before.settings and key not in class_settings():
        for meant in difflib.get_close_matches(key, [*_READ_BY_ALL, *SETTINGS], n=1, cutoff=0.85):
            raise RefusedError(f"No loader reads {key}. Did you mean {meant}?")


def _belongs_elsewhere(snapshot: Snapshot, key: str) -> str | None:
    first = key.partition(".")[0]
    in_model = snapshot.tokenizer.model if snapshot.tokenizer else {}
    if first in COMPONENTS and first != "model":
        return "it is a stage of the pipeline, so change it with the command “stage”, or under Settings → Pipeline."
    if first in (*COMPONENTS, "added_tokens", *_OF_THE_PIPELINE) or (first in in_model and key not in class_settings()):
        return f"it is a part of {names.TOKENIZER}, which has to be changed in that file."
    if key == "max_len" and "model_max_length" in snapshot.settings:
        return "model_max_length takes its place, so set that."
    if key.endswith("_token_id"):
        return "the ids follow from the roles and the stop tokens, so set those."
    if key in class_settings():
        return None
    files = (file.name for file in snapshot.files_of(ReferringFile) if first in file.value)
    usual = (
        names.MODEL_CONFIG if _OF_EVERY_MODEL.fullmatch(key) else names.GENERATION_CONFIG * (key in generation_keys())
    )
    return f"it is read from {file}, so change it in that file." if (file := next(files, usual)) else None


def _is_ignored_by_class(snapshot: Snapshot, key: str, value: Any) -> str | None:
    name = snapshot.named_class or snapshot.class_name
    is_known = name.removesuffix("Fast") in (*known_classes(), *GENERIC_CLASSES) and not names_own_class(
        snapshot.settings
    )
    if not is_known or key not in class_settings() or value is None:
        return None
    tokenizer = snapshot.tokenizer
    if key == "do_lower_case":
        has_effect = lower_cases(snapshot) == value if tokenizer else not value
    elif key == "add_prefix_space":
        has_effect = tokenizer is None or adds_prefix_space(snapshot) == value
    else:
        has_effect = key in BERT_OPTIONS and bool(tokenizer and tokenizer.steps("normalizer", "BertNormalizer"))
    return None if has_effect else f"{snapshot.class_name} does not read it, and its pipeline has no such switch."

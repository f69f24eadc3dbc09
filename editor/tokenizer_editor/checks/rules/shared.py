"""What several rules need."""

from collections.abc import Collection
from typing import Any

from ...formats import names
from ...model.vocabulary import Vocabulary
from ...operations.base import Operation
from ...operations.flags import ChangeFlags
from ...operations.repairs.portability import WriteKey
from ...operations.settings import ChangeSetting
from ...snapshot.families.classes import GENERIC_CLASS
from ...snapshot.snapshot import Snapshot
from ..problem import Fix


def known_vocabulary(snapshot: Snapshot) -> Vocabulary | None:
    vocabulary = snapshot.vocabulary
    guessed = vocabulary and vocabulary.file in names.SENTENCEPIECE and not snapshot.family.layout_is_known
    return None if guessed else vocabulary


def token_file(snapshot: Snapshot) -> str:
    return names.TOKENIZER if snapshot.tokenizer else names.CONFIG if snapshot.config else names.ADDED


def flags_fix(title: str, contents: Collection[str], **flags: bool) -> Fix:
    return Fix(title, False, [ChangeFlags(tokens=list(contents), **flags)])


def setting_fix(title: str, safe: bool, key: str, value: Any) -> Fix:
    return Fix(title, safe, [ChangeSetting.of(key, value)])


def key_fix(title: str, safe: bool, key: str, value: Any) -> Fix:
    """Change one key of the config, and nothing with it."""
    return Fix(title, safe, [WriteKey(key=key, value=value)])


def generic_class_fixes(snapshot: Snapshot) -> list[Fix]:
    """None where config.json's model type would overrule the class anyway."""
    operations: list[Operation] = [ChangeSetting.of("tokenizer_class", GENERIC_CLASS)]
    if (inputs := snapshot.family.model_inputs) and "model_input_names" not in snapshot.settings:
        operations.insert(0, ChangeSetting.of("model_input_names", list(inputs)))
    fix = Fix(f"Use {GENERIC_CLASS}, which loads tokenizer.json as written", False, operations)
    helps = not snapshot.family.is_generic and fix.operation.apply(snapshot).snapshot.family.is_generic
    return [fix] if helps else []

"""Fixes that several rules offer."""

from collections.abc import Collection, Mapping, Sequence
from functools import partial
from typing import Any

from ..model.changes import Add, Change
from ..model.token import AddedToken
from ..operations.family_rules import keep_family_rules
from ..operations.files import with_config_key
from ..operations.flags import set_flags
from ..operations.renaming import rename_everywhere
from ..operations.settings import set_setting
from ..snapshot.families import GENERIC_CLASS
from ..snapshot.snapshot import Snapshot
from .problem import Fix


def change_fix(title: str, safe: bool, *changes: Change) -> Fix:
    return Fix(title, safe, lambda snapshot: snapshot.apply(*changes))


def rewrite_fix(title: str, safe: bool, tokens: Sequence[AddedToken]) -> Fix:
    """Write these tokens to every file as they are given."""
    return Fix(title, safe, lambda snapshot: snapshot.apply(Add(tokens, snapshot.base_ids, overwrite=True)))


def rename_fix(title: str, safe: bool, names: Mapping[str, str]) -> Fix:
    return Fix(title, safe, lambda snapshot: keep_family_rules(snapshot, rename_everywhere(snapshot, names)))


def flags_fix(title: str, contents: Collection[str], **flags: bool) -> Fix:
    return Fix(title, False, partial(set_flags, contents=contents, flags=flags))


def setting_fix(title: str, safe: bool, key: str, value: Any) -> Fix:
    return Fix(title, safe, partial(set_setting, key=key, value=value))


def _use_generic_class(snapshot: Snapshot) -> Snapshot:

    result = snapshot
    if (
        "Bert" in snapshot.class_name
        and "Distil" not in snapshot.class_name
        and "model_input_names" not in snapshot.settings
    ):
        result = with_config_key(result, "model_input_names", ["input_ids", "token_type_ids", "attention_mask"])
    return set_setting(result, "tokenizer_class", GENERIC_CLASS)


def generic_class_fixes(snapshot: Snapshot) -> list[Fix]:
    """None where config.json's model type would overrule the class anyway."""
    if snapshot.family.is_generic or not _use_generic_class(snapshot).family.is_generic:
        return []
    return [Fix(f"Use {GENERIC_CLASS}, which loads tokenizer.json as written", False, _use_generic_class)]

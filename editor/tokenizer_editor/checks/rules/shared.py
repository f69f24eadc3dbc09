"""What several rules need."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any

from ...core.formats import names
from ...core.phrases import quote, quote_some
from ...core.schema.token import NewToken
from ...core.schema.vocabulary import Vocabulary
from ...core.snapshot.families.classes import GENERIC_CLASS
from ...core.snapshot.model_rows import ModelRows
from ...core.snapshot.snapshot import Snapshot
from ...operations.adding import AddTokens
from ...operations.flags import ChangeFlags
from ...operations.repairs.loading import UseGenericClass
from ...operations.repairs.portability import WriteKey
from ...operations.settings import ChangeSetting
from ...operations.stopping import StopAt
from ...operations.usual_flags import usual_flags
from ..problem import Fix, applicable


def known_vocabulary(snapshot: Snapshot) -> Vocabulary | None:
    vocabulary = snapshot.vocabulary
    guessed = vocabulary and vocabulary.file in names.SENTENCEPIECE and not snapshot.family.layout_is_known
    return None if guessed else vocabulary


def also(contents: Sequence[str]) -> str:
    return f" The same goes for {quote_some(contents[1:])}." if len(contents) > 1 else ""


def adding_fix(title: str, contents: Iterable[str]) -> Fix:
    return Fix(title, False, [AddTokens.of([NewToken(name, usual_flags(name)) for name in contents])])


def stop_fix(name: str) -> Fix:
    return Fix(f"Stop at {quote(name)} too", True, [StopAt(tokens=[name])])


def flags_fix(title: str, contents: Collection[str], **flags: bool) -> Fix:
    return Fix(title, False, [ChangeFlags(tokens=list(contents), **flags)])


def setting_fix(title: str, safe: bool, key: str, value: Any) -> Fix:
    return Fix(title, safe, [ChangeSetting.of(key, value)])


def key_fix(title: str, safe: bool, key: str, value: Any) -> Fix:
    """Change one key of the config, and nothing with it."""
    return Fix(title, safe, [WriteKey(key=key, value=value)])


def model_fixes(weights: ModelRows | None) -> list[Fix]:
    """For what writing the weights mends, with no edit."""
    return [Fix("Export with the model", False, [], needs_model=True)] if weights and weights.can_follow else []


def generic_class_fixes(snapshot: Snapshot) -> list[Fix]:
    """None where the class is generic already, or has to stay."""
    if all(family.is_generic for family in snapshot.families):
        return []
    fix = Fix(f"Use {GENERIC_CLASS}, which loads tokenizer.json as written", False, [UseGenericClass()])
    return applicable(snapshot, fix)

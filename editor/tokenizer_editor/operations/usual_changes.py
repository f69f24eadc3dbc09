"""The usual changes of a pipeline, by name. Each works out the steps for the open tokenizer."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Annotated, Literal, NamedTuple, get_args

from pydantic import BeforeValidator

from ..core.phrases import count
from ..core.schema.stages import Stage
from ..core.snapshot.in_effect import with_class_settings_in_steps
from ..core.snapshot.snapshot import Snapshot
from ..core.values import Json
from ..encoding.context import Context
from .adding import AddTokens
from .base import Operation
from .compound import Compound, Steps
from .entries import AddEntries
from .fields import Positional
from .pipeline import SetStage, WritePipeline
from .unsaved import Unsaved

Name = Literal["split-digits", "keep-newlines", "keep-case", "lower-case", "nfc", "nfkc"]
_DIGITS: Json = {"type": "Digits", "individual_digits": True}
# Among the characters that spell bytes, Digits would also take “²” and “½”.
_ASCII_DIGITS: Json = {"type": "Split", "pattern": {"Regex": "[0-9]"}, "behavior": "Isolated", "invert": False}
_DROPPING_NEWLINES = ("Precompiled", "Nmt", "BertNormalizer", "Whitespace", "WhitespaceSplit", "BertPreTokenizer")


def _steps(snapshot: Snapshot, stage: Stage) -> list[Json]:
    assert snapshot.tokenizer
    return snapshot.tokenizer.all_steps(stage)


def _types(steps: list[Json]) -> list[str]:
    return [str(step.get("type")) for step in steps]


def _split_digits(snapshot: Snapshot) -> Iterator[Operation]:
    """A step that adds a space does so for each stretch, so the digits are cut after it."""
    assert snapshot.tokenizer
    if any(r"\p{N}" in pattern.split("|") for pattern in snapshot.tokenizer.split_patterns):  # As Qwen's does.
        return
    steps = _steps(snapshot, "pre_tokenizer")
    if "Digits" in _types(steps):
        yield SetStage.of("pre_tokenizer", [_DIGITS if step.get("type") == "Digits" else step for step in steps])
    elif "ByteLevel" not in _types(steps):
        yield SetStage(stage="pre_tokenizer", value=_DIGITS, last=True)
    elif steps[place := _types(steps).index("ByteLevel")].get("add_prefix_space"):
        yield SetStage.of("pre_tokenizer", steps + [_ASCII_DIGITS] * (_ASCII_DIGITS not in steps))
    else:
        yield SetStage.of("pre_tokenizer", [*steps[:place], _DIGITS, *steps[place:]])


def _keep_newlines(snapshot: Snapshot) -> Iterator[Operation]:
    """A token is cut out before the normalizer runs. The word after it keeps the piece that the model knows, which
    starts with a space, so the decoder takes that space away.
    """
    assert snapshot.tokenizer and snapshot.vocabulary
    types = _types([*_steps(snapshot, "normalizer"), *_steps(snapshot, "pre_tokenizer")])
    has_bytes = snapshot.is_byte_level or snapshot.tokenizer.model.get("byte_fallback") or "\n" in snapshot.base_ids
    if has_bytes and set(_DROPPING_NEWLINES).isdisjoint(types):
        return
    yield AddTokens(tokens=["\n"], special=False, normalized=False, lstrip=False, rstrip=False, single_word=False)
    by_words = snapshot.keeps_no_spaces
    tidy = {"type": "Replace", "pattern": {"Regex": " ?\\n ?"} if by_words else {"String": "\n "}, "content": "\n"}
    # With no decoder, the library joins the pieces with spaces. Any decoder at all would run them together.
    if (steps := _steps(snapshot, "decoder")) and tidy not in steps:
        yield SetStage.of("decoder", [*steps, *[{"type": "Fuse"}] * ("Fuse" not in _types(steps)), tidy])


def _with_case(step: Json, lowers: bool) -> Json:
    """Unless it is written, strip_accents would change with lowercase."""
    if step.get("type") != "BertNormalizer" or step.get("lowercase") == lowers:
        return step
    accents = step.get("strip_accents")
    return step | {"strip_accents": not lowers if accents is None else accents, "lowercase": lowers}


def _lower_case(snapshot: Snapshot) -> Iterator[Operation]:
    steps = [_with_case(step, True) for step in _steps(snapshot, "normalizer")]
    has_switch = not {"BertNormalizer", "Lowercase"}.isdisjoint(_types(steps))
    yield SetStage.of("normalizer", steps if has_switch else [*steps, {"type": "Lowercase"}])


def _keep_case(snapshot: Snapshot) -> Iterator[Operation]:
    """A vocabulary that was learnt from lower case gets the capitals, or each word with one would become unknown."""
    old = _steps(snapshot, "normalizer")
    if (steps := [_with_case(step, False) for step in old if step.get("type") != "Lowercase"]) == old:
        return
    yield SetStage.of("normalizer", steps)
    if any(step.get("strip_accents") or step.get("type") == "StripAccents" for step in steps):
        yield Compound(name="", operations=[], remarks=["Accents are still stripped, as the vocabulary expects."])
    assert snapshot.vocabulary
    if snapshot.vocabulary.kind == "WordPiece":
        prefix = snapshot.vocabulary.prefix
        letters = [name for name in snapshot.base_ids if len(name.removeprefix(prefix)) == 1]
        capitals = {name[:-1] + capital: None for name in letters if len(capital := name[-1].upper()) == 1}
        if missing := [name for name in capitals if snapshot.id_of(name) is None]:
            said = f"{count(len(missing), 'base entry')} for capitals came too, so that no word becomes unknown."
            yield Compound(name=said, operations=[AddEntries(entries=list(missing))], remarks=[said])


def _compose(form: str, snapshot: Snapshot) -> Iterator[Operation]:
    steps = _steps(snapshot, "normalizer")
    if "NFC" in _types(steps) or "NFKC" in _types(steps):
        yield SetStage.of("normalizer", [{"type": form} if s.get("type") in ("NFC", "NFKC") else s for s in steps])
    else:
        yield SetStage.of("normalizer", [{"type": form}, *steps])


class UsualChange(NamedTuple):
    title: str
    help: str
    edits: Callable[[Snapshot], Iterator[Operation]]


USUAL_CHANGES: Mapping[Name, UsualChange] = {
    "split-digits": UsualChange("Split digits", "Each digit is a token, which helps arithmetic.", _split_digits),
    "keep-newlines": UsualChange(
        "Keep newlines", "A newline is a token. Tabs and indentation stay as they are treated.", _keep_newlines
    ),
    "keep-case": UsualChange("Stop lower-casing", "WordPiece also gets the capitals that it lacks.", _keep_case),
    "lower-case": UsualChange("Lower-case all text", "Capitals are read as small letters.", _lower_case),
    "nfc": UsualChange(
        "Normalize Unicode (NFC)", "A letter and its accent are one character.", partial(_compose, "NFC")
    ),
    "nfkc": UsualChange(
        "Normalize look-alikes too (NFKC)", "As NFC, and “ﬁ” and “Ａ” are “fi” and “A”.", partial(_compose, "NFKC")
    ),
}


def _change_named(text: object) -> str:
    return str(text).strip().lower().replace("_", "-").replace(" ", "-")


class ChangePipeline(Operation):
    """Make one of the usual changes to the pipeline, with the decoder's half."""

    op = "change-pipeline"

    change: Annotated[Name, BeforeValidator(_change_named), Positional("CHANGE", ", ".join(get_args(Name)))]

    @property
    def title(self) -> str:
        return USUAL_CHANGES[self.change].title

    def resolve(self, unsaved: Unsaved, context: Context) -> Operation:
        (steps := Steps(unsaved, context)).take(WritePipeline())
        start = steps.snapshot
        for edit in USUAL_CHANGES[self.change].edits(with_class_settings_in_steps(start)):
            steps.take(edit)
        if steps.snapshot is start:
            return Compound(
                name=self.title, operations=[], recorded=[self], remarks=["The pipeline does that already."]
            )
        return steps.recorded_as(self)

"""Harm from a change of the pipeline. These rules run until it is saved."""

from collections.abc import Iterator

from ...core.formats import names
from ...core.phrases import count, quote_text
from ...core.snapshot.in_effect import lower_cases
from ..compare.cuts import Recut
from ..problem import Finding, recut_rule


def _first_of(texts: list[tuple[str, str]]) -> str:
    (text, decoded), others = texts[0], len(texts) - 1
    more = f" {count(others, 'other text')} that {'was' if others == 1 else 'were'} tried fared alike." * bool(others)
    return f"{quote_text(text)} comes back as {quote_text(decoded)}.{more}"


@recut_rule("The new pipeline makes text unknown", blocks=True)
def pipeline_makes_unknown(recut: Recut) -> Iterator[Finding]:
    """Text that the vocabulary could spell now gets the unknown token, as capitals do once an uncased model stops
    lower-casing. Add the missing entries, or retrain the vocabulary.
    """
    if recut.unknown:
        keeps_case = lower_cases(recut.unsaved.saved) and not lower_cases(recut.unsaved.edited)
        yield Finding(
            names.TOKENIZER,
            f"The vocabulary cannot spell what the pipeline now gives it: {_first_of(recut.unknown)}"
            + " In its place, the usual change “Stop lower-casing” (keep-case) adds WordPiece's capitals." * keeps_case,
        )


@recut_rule("The decoder no longer restores the text", blocks=True)
def decoder_loses_text(recut: Recut) -> Iterator[Finding]:
    """Decoding gave the normalized text back, and now does not. A step drops text, or its half is missing from the
    decoder. Spaces do not count for a model of words, such as WordPiece, which never restores them.
    """
    if recut.garbled:
        yield Finding(names.TOKENIZER, f"Decoding no longer restores the text: {_first_of(recut.garbled)}")


@recut_rule("The model learnt other cuts")
def text_cut_otherwise(recut: Recut) -> Iterator[Finding]:
    """Beside a model, the new pipeline cuts some text otherwise. It does worse on that text until it is trained."""
    if recut.report.changed_lines and (recut.unsaved.weights or recut.unsaved.edited.model_config):
        yield Finding(names.TOKENIZER, f"{recut.effect} The model learnt the old cuts, so train it on the new ones.")


@recut_rule("The old class cut text otherwise")
def old_class_cut_otherwise(recut: Recut) -> Iterator[Finding]:
    """The generic class took the place of one that did not go by tokenizer.json in transformers 5. That version now
    cuts such text as tokenizers and transformers 4 did already, which matters if the model was trained with it.
    """
    if recut.by_old_class:
        text, old, new = recut.by_old_class
        yield Finding(
            names.CONFIG,
            f"Without {recut.unsaved.saved.class_name}, transformers 5 also cuts other text as {names.TOKENIZER} "
            f"always said. In {quote_text(text)}, it had {old} and now has {new}.",
        )

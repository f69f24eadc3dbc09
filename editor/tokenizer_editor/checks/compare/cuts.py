"""What a change of the pipeline does to some texts: which are cut otherwise, become unknown, or no longer come back."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.resources import files
from typing import NamedTuple, Self

from ...core.phrases import count, percent
from ...core.schema.probe_texts import probe_texts
from ...core.schema.settings import BERT_OPTIONS
from ...core.snapshot.snapshot import Snapshot
from ...encoding.context import Context
from ...encoding.cutting import load_as_written
from ...encoding.loader import Loader
from ...operations.unsaved import Unsaved
from .on_text import TextReport, ids_of, report_on

BUILT_IN_TEXT = files("tokenizer_editor_resources").joinpath("other_text.txt")


class Sample(NamedTuple):
    """Numbered lines or documents, and what a sentence calls them."""

    lines: Sequence[tuple[int, str]]
    name: str

    @classmethod
    def built_in(cls) -> Self:
        """Every fourth text has two lines, since most real text has newlines."""
        lines = BUILT_IN_TEXT.read_text("utf-8").splitlines()
        texts = [(n + 1, "\n".join(lines[n : n + 1 + (n % 5 == 3)])) for n in range(len(lines)) if n % 5 != 4]
        return cls(texts, f"{count(len(texts), 'built-in text')} of English and code")


def is_recut(saved: Snapshot, edited: Snapshot) -> bool:
    """Whether the pipeline has been changed. A tokenizer.json that only writes down the class's is no change."""
    if not (saved.vocabulary and edited.vocabulary and edited.can("pipeline")):
        return False
    if saved.tokenizer and edited.tokenizer:
        return saved.tokenizer.pipeline | {"post_processor": None} != edited.tokenizer.pipeline | {
            "post_processor": None
        }
    has_other_options = any(saved.settings.get(key) != edited.settings.get(key) for key in BERT_OPTIONS)
    return has_other_options or saved.family_in_4 != edited.family_in_4


class _Trip(NamedTuple):
    """A text's way through a tokenizer and back. `restored` is 2, or 1 if whitespace was lost, or else 0."""

    has_unknown: bool
    decoded: str
    restored: int


def _trips(loader: Loader, texts: Sequence[str]) -> list[_Trip]:
    snapshot = loader.snapshot
    unknown = snapshot.id_of(snapshot.unknown_token or "")
    decoded = loader.texts(ids := loader.ids(texts))

    def grade(one: str, other: str) -> int:
        one, other = (re.sub(r"\s" if snapshot.keeps_no_spaces else r"^\s+|\s+$", "", each) for each in (one, other))
        return 0 if one.split() != other.split() else 1 if Counter(one) - Counter(other) else 2

    def restored(text: str, normal: str, back: str, normal_again: str) -> int:
        """A decoder may also undo the normalizer, so its text counts if that is normalized to the same."""
        normal, normal_again = (each.replace("▁", " ") for each in (normal, normal_again))
        is_marked = back.count("▁") > text.count("▁")
        return 0 if is_marked else max(grade(normal, back), grade(normal, normal_again))

    grades = map(restored, texts, loader.normalized(texts), decoded, loader.normalized(decoded))
    return list(map(_Trip, (unknown in each for each in ids), decoded, grades))


@dataclass(frozen=True)
class Recut:
    """`unknown` are the texts that had no unknown token and now have, and `garbled` those that decode worse.

    Each comes with what it decodes as. `report` is on the `sample`.
    """

    unsaved: Unsaved
    unknown: list[tuple[str, str]]
    garbled: list[tuple[str, str]]
    sample: Sample
    report: TextReport

    @classmethod
    def of(cls, unsaved: Unsaved, context: Context, sample: Sample | None = None) -> Self | None:
        """None if the pipeline is as it was saved, or if either side does not load, which has rules of its own."""
        saved, edited, built_in = unsaved.saved, unsaved.edited, Sample.built_in()
        if not is_recut(saved, edited):
            return None
        if unsaved.id_map.is_new_vocabulary:  # What its corpus lacks is unknown under either pipeline.
            if saved.tokenizer is None or edited.tokenizer is None:
                return None
            old = saved.tokenizer.pipeline | {"post_processor": edited.tokenizer.processor}
            saved = edited.with_files(edited.tokenizer.with_present(old))
        sample = sample or built_in
        lines = [text for _, text in sample.lines]
        pipelines = [side.tokenizer.pipeline for side in (saved, edited) if side.tokenizer]
        texts = [*probe_texts(*pipelines), *(text for _, text in built_in.lines)]
        with load_as_written(saved, context) as before, load_as_written(edited, context) as after:
            loaders = [each for each in (*before.real, *after.real) if each.report and each.report.has_backend]
            if len(loaders) != 2:
                return None
            trips = list(zip(texts, *(_trips(each, texts) for each in loaders), strict=True))
            old_ids, new_ids = (ids_of(lines, each) for each in loaders)
            report = report_on(sample.lines, saved, old_ids, edited, new_ids, by_names=True)
        known = [(text, was, now) for text, was, now in trips if not was.has_unknown]
        unknown = [(text, now.decoded) for text, _, now in known if now.has_unknown]
        garbled = [(t, now.decoded) for t, was, now in known if now.restored < was.restored and not now.has_unknown]
        return cls(unsaved, unknown, garbled, sample, report)

    @property
    def effect(self) -> str:
        report = self.report
        return (
            f"{percent(report.share_changed)} of {self.sample.name} are now cut otherwise: {report.tokens_before:,} "
            f"tokens become {report.tokens_after:,}."
        )

"""What a change of the pipeline does to some texts: which are cut otherwise, become unknown, or no longer come back."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from enum import IntEnum
from functools import partial
from importlib.resources import files
from typing import NamedTuple, Self

from ...core.formats.blank import blanks
from ...core.phrases import count, percent
from ...core.schema.probe_texts import probe_texts
from ...core.schema.settings import BERT_OPTIONS
from ...core.schema.stages import CUTTING_STAGES
from ...core.snapshot.in_effect import with_class_settings_in_steps, written_pipeline
from ...core.snapshot.snapshot import Snapshot
from ...core.values import Json
from ...encoding.context import Context, loading_meanwhile
from ...encoding.cutting import load, load_as_written, pipeline_of
from ...encoding.loader import Loader
from ...encoding.loaders import Loaders
from ...operations.unsaved import Unsaved
from .on_text import TextReport, first_parting, ids_of, report_on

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


def _text_stages(pipeline: Json) -> Json:
    """Those that a text goes through and back."""
    return {stage: pipeline.get(stage) for stage in (*CUTTING_STAGES, "decoder")}


def _before_recut(unsaved: Unsaved, context: Context) -> Snapshot | None:
    """What the edited pipeline is held against. None if it is as it was, or only writes down the class's own."""
    saved, edited = unsaved.saved, unsaved.edited
    if not (edited.vocabulary and edited.can("pipeline")) or unsaved.id_map.is_adopted:
        return None
    if unsaved.id_map.is_new_vocabulary and edited.tokenizer:  # What its corpus lacks is unknown with either pipeline.
        old = pipeline_of(saved, context) if saved.vocabulary else blanks().get(saved.class_name)
        saved = edited.with_files(edited.tokenizer.with_present(_text_stages(old))) if old else edited
        assert saved.tokenizer
        return saved if _text_stages(saved.tokenizer.pipeline) != _text_stages(written_pipeline(edited)) else None
    if saved.tokenizer and edited.tokenizer:
        is_changed = _text_stages(written_pipeline(saved)) != _text_stages(written_pipeline(edited))
        return with_class_settings_in_steps(saved) if is_changed else None
    has_other_options = any(saved.settings.get(key) != edited.settings.get(key) for key in BERT_OPTIONS)
    return saved if saved.vocabulary and (has_other_options or saved.family_in_4 != edited.family_in_4) else None


def _tried_texts(saved: Snapshot, edited: Snapshot) -> list[str]:
    """Without those that hold a renamed or removed token, since no step is to blame for what becomes of them."""
    pipelines = [side.tokenizer.pipeline for side in (saved, edited) if side.tokenizer]
    texts = [*probe_texts(*pipelines), *(text for _, text in Sample.built_in().lines)]
    whole = "\0".join(texts)
    gone = [name for name in saved.table.by_content.keys() - edited.table.by_content.keys() if name in whole]
    return [text for text in texts if not any(name in text for name in gone)]


class _Restored(IntEnum):
    NOT = 0
    WITH_LESS_WHITESPACE = 1
    WHOLLY = 2


class _Trip(NamedTuple):
    """A text's way through a tokenizer and back."""

    has_unknown: bool
    decoded: str
    restored: _Restored


def _trips(loader: Loader, texts: Sequence[str]) -> list[_Trip]:
    snapshot, unknown = loader.snapshot, loader.snapshot.unknown_id
    decoded = loader.texts(ids := loader.ids(texts))

    def grade(one: str, other: str) -> _Restored:
        one, other = (re.sub(r"\s" if snapshot.keeps_no_spaces else r"^\s+|\s+$", "", each) for each in (one, other))
        if one.split() != other.split():
            return _Restored.NOT
        return _Restored.WITH_LESS_WHITESPACE if Counter(one) - Counter(other) else _Restored.WHOLLY

    def restored(text: str, normal: str, back: str, normal_again: str) -> _Restored:
        """A decoder may also undo the normalizer, so its text counts if that is normalized to the same."""
        normal, normal_again = (each.replace("▁", " ") for each in (normal, normal_again))
        is_marked = back.count("▁") > text.count("▁")
        return _Restored.NOT if is_marked else max(grade(normal, back), grade(normal, normal_again))

    grades = map(restored, texts, loader.normalized(texts), decoded, loader.normalized(decoded))
    return list(map(_Trip, (unknown in each for each in ids), decoded, grades))


def _cut_by_class(as_written: Loader, with_class: Loaders, texts: Sequence[str]) -> tuple[str, str, str] | None:
    marked = [token.content for token in as_written.snapshot.table.tokens if token.special]
    texts = [*(text for name in marked[-1:] for text in (f"The {name} walks", f"{name}Hi")), *texts]
    return first_parting(texts, with_class.real[0], as_written) if with_class.real else None


@dataclass(frozen=True)
class Recut:
    """`unknown` are the texts that had no unknown token and now have, and `garbled` those that decode worse.

    Each comes with what it decodes as. `report` is on the `sample`. `by_old_class` is a text that the class which
    gave way did not cut as its own tokenizer.json says, with its pieces and the file's.
    """

    unsaved: Unsaved
    unknown: list[tuple[str, str]]
    garbled: list[tuple[str, str]]
    sample: Sample
    report: TextReport
    by_old_class: tuple[str, str, str] | None

    @classmethod
    def of(
        cls,
        unsaved: Unsaved,
        context: Context,
        sampling: Callable[[], Sample] = Sample.built_in,
        loaded: Loaders | None = None,
    ) -> Self | None:
        """None if the pipeline is as it was saved, or if either side does not load, which has rules of its own.

        `loaded` may have the edited files already.
        """
        if (saved := _before_recut(unsaved, context)) is None:
            return None
        edited, sample = with_class_settings_in_steps(unsaved.edited), sampling()
        lines = [text for _, text in sample.lines]
        texts = _tried_texts(saved, edited)
        ready = loaded.as_written if loaded and loaded.snapshot is edited else None
        has_old_class = saved.tokenizer and edited.family != saved.family and not saved.family.is_generic
        with (
            loading_meanwhile(partial(load, saved, context)) if has_old_class else nullcontext() as with_class,
            nullcontext() if ready else loading_meanwhile(partial(load_as_written, edited, context)) as after,
            load_as_written(saved, context) as before,
        ):
            both = (*before.real, *(after.result().real if after else filter(None, [ready])))
            loaders = [each for each in both if each.has_backend]
            if len(loaders) != 2:
                return None
            trips = list(zip(texts, *(_trips(each, texts) for each in loaders), strict=True))
            old_ids, new_ids = (ids_of(lines, each) for each in loaders)
            report = report_on(sample.lines, saved, old_ids, edited, new_ids, by_names=True)
            by_old_class = _cut_by_class(loaders[0], with_class.result(), texts) if with_class else None
        known = [(text, was, now) for text, was, now in trips if not was.has_unknown]
        unknown = [(text, now.decoded) for text, _, now in known if now.has_unknown]
        garbled = [(t, now.decoded) for t, was, now in known if now.restored < was.restored and not now.has_unknown]
        return cls(unsaved, unknown, garbled, sample, report, by_old_class)

    @property
    def effect(self) -> str:
        report = self.report
        return (
            f"{percent(report.share_changed)} of {self.sample.name} are now cut otherwise: {report.tokens_before:,} "
            f"tokens become {report.tokens_after:,}."
        )

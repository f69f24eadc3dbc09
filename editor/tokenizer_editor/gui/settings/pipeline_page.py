"""Settings → Pipeline: the steps that cut text and join it again, with the preview's text after each."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeySequence, QShowEvent
from PySide6.QtWidgets import QMenu

from ...checks.compare.cuts import Sample
from ...core.schema.pipeline_steps import STAGES, STEP_TYPES, Stage, options_text, stage_label, steps_of
from ...core.values import Json
from ...features.corpus.reading import Corpus
from ...operations.base import Operation
from ...operations.pipeline import SetStage
from ...operations.usual_changes import USUAL_CHANGES, ChangePipeline
from ..live.document import LiveDocument
from ..live.jobs import LatestJob
from ..live.loaders import LiveLoaders
from ..widgets.basics import MARGIN, STRETCH, button, column, menu_button, row, tooltip
from ..widgets.keys import Standard, sequences
from ..widgets.long_job import LongJob
from ..widgets.messages import Notice
from ..widgets.page import Page
from ..widgets.tables import PickTable, RowsModel
from .pipeline_job import Effect, StepRow, Traced
from .step_dialog import StepDialog, typed_options

_NO_STEPS = Traced({}, {})


def _cells(each: StepRow) -> tuple[str, str, str]:
    stage = "" if each.place else stage_label(each.stage or "model")
    return stage, f"{each.step.get('type')}\n{options_text(each.step)}".strip() if each.step else "none", each.output


class PipelinePage(Page):
    corpus_requested = Signal()

    def __init__(self, document: LiveDocument, live_loaders: LiveLoaders) -> None:
        super().__init__(document)
        self._live_loaders, self._text, self._traced = live_loaders, "", _NO_STEPS
        self._corpus: Corpus | None = None
        self._sample: Sample | None = None
        self._traces, self._effects = LatestJob(self), LongJob(self, document.pool, lambda _: None)
        model = RowsModel[StepRow](("stage", "step", "the preview's text after it"), _cells, mono=(2,))
        self.table = PickTable("Steps", model, ("post-processor", "replacement “▁”, prepend_scheme “always”", None))
        self.table.verticalHeader().setDefaultSectionSize(2 * self.fontMetrics().height() + 8)
        self.table.setWordWrap(True)
        self.usual = menu_button("Usual changes", self._fill_usual)
        self.add = menu_button("Add a step", self._fill_steps, "It goes after the selected step of its stage.")
        self.edit, self.remove = button("Edit…", self._edit), button("Remove", self._remove)
        self.up, self.down = (button(text, partial(self._move, by)) for text, by in (("Up", -1), ("Down", 1)))
        for each, keys in (
            (self.edit, [QKeySequence(Qt.Key.Key_F2)]),
            (self.remove, sequences(Standard.Delete)),
            (self.up, [QKeySequence("Ctrl+Up")]),
            (self.down, [QKeySequence("Ctrl+Down")]),
        ):
            self.table.add_menu_action(each.text(), each.click, keys)
        self.message, self.effect = Notice(self.table), Notice(self.table)
        top = row(self.usual, self.add, STRETCH, self.edit, self.remove, self.up, self.down)
        self.setLayout(column(top, self.table, margin=MARGIN, grow=self.table))
        self.table.activated.connect(self.edit.click)
        self.table.selectionModel().selectionChanged.connect(self._enable)
        live_loaders.changed.connect(self._trace)

    @property
    def is_settled(self) -> bool:
        return self._traces.is_idle and self._effects.is_idle and self._live_loaders.is_exact

    def follow(self, text: str) -> None:
        """The preview's."""
        self._text = text
        self._trace()

    def use(self, corpus: Corpus | None) -> None:
        self._corpus, self._sample = corpus, None
        self.invalidate()

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self._trace()

    def refresh(self) -> None:
        tokenizer = self.document.snapshot.tokenizer
        if (stages := tokenizer.pipeline if tokenizer else {}) != self._traced.stages:
            self._show(Traced(stages, {}))
        self._enable()
        self._trace()
        self.effect.say("")
        work = partial(Effect.of, self.document.unsaved, self._corpus, self._sample)
        self._effects.start("", work, self._show_effect, self.effect.say)

    def _trace(self) -> None:
        snapshot, loaders = self.document.snapshot, self._live_loaders.loaders
        self._traces.drop()
        if not self.isVisible():
            return
        if snapshot.vocabulary is None:
            self._show(_NO_STEPS, "This config has no vocabulary, and so no pipeline. Attach one first.")
        elif loaders and (loader := loaders.as_written or loaders.default).report and loader.report.has_backend:
            if loader.can_preview(snapshot):
                self._traces.submit(partial(Traced.of, loader, snapshot, self._text), self._show, self.message.say)
        elif self._live_loaders.is_exact and snapshot.tokenizer is None:
            self._show(_NO_STEPS, f"{snapshot.class_name} has no pipeline here: it is written in Python, or fails.")

    def _show(self, traced: Traced, empty: str = "Loading…") -> None:
        self._traced, vocabulary, current = traced, self.document.snapshot.vocabulary, self.table.current()
        self.table.show_rows(traced.rows(vocabulary.kind) if traced.stages and vocabulary else (), empty)
        if current and not self.table.current():
            self._select(current.stage, current.place)
        self._enable()

    def _select(self, stage: Stage | None, place: int) -> None:
        """Or the stage's last, if it has fewer."""
        rows = [n for n, each in enumerate(self.table.source.rows) if each.stage == stage and each.place <= place]
        self.table.select_rows(rows[-1:])

    def _show_effect(self, effect: Effect) -> None:
        self._sample = effect.sample
        own_text = {} if self._corpus or effect.is_harmful else {"Try it on my text…": self.corpus_requested.emit}
        self.effect.say(effect.text, "error" if effect.is_harmful else "note", own_text)

    def _steps(self, stage: Stage) -> list[Json]:
        return steps_of(stage, self._traced.stages.get(stage))

    def _chosen(self) -> tuple[Stage, int, list[Json]] | None:
        """The selected step's stage and place, and that stage's steps."""
        each = self.table.current()
        return (each.stage, each.place, self._steps(each.stage)) if each and each.stage and each.step else None

    def _enable(self) -> None:
        stage, place, steps = self._chosen() or (None, 0, [])
        for each in (self.usual, self.add):
            each.setEnabled(bool(self._traced.stages))
        self.edit.setEnabled(bool(stage and typed_options(stage, steps[place])))
        self.remove.setEnabled(bool(stage))
        self.up.setEnabled(place > 0)
        self.down.setEnabled(place < len(steps) - 1)

    def _fill_usual(self, menu: QMenu) -> None:
        for name, change in USUAL_CHANGES.items():
            self._offer(menu, change.title, change.help, partial(self._apply, ChangePipeline(change=name)))

    def _fill_steps(self, menu: QMenu) -> None:
        for stage in STAGES:
            steps = menu.addMenu(stage_label(stage).capitalize())
            for name, kind in STEP_TYPES[stage].items():
                if name != "Precompiled":  # Only SentencePiece makes one.
                    self._offer(steps, name, kind.__doc__ or "", partial(self._add, stage, {"type": name}))

    @staticmethod
    def _offer(menu: QMenu, title: str, tip: str, act: Callable[[], object]) -> None:
        menu.setToolTipsVisible(True)
        (action := menu.addAction(title)).setToolTip(tooltip(tip))
        action.triggered.connect(lambda: act())

    def _apply(self, operation: Operation, then: Callable[[], object] = lambda: None) -> None:
        self.document.apply(operation, self.message.reply(lambda _: then()))

    def _add(self, stage: Stage, step: Json) -> None:
        steps, chosen = self._steps(stage), self._chosen()
        place = chosen[1] + 1 if chosen and chosen[0] == stage else len(steps)
        self._put(stage, step, steps[:place], steps[place:])

    def _edit(self) -> None:
        if chosen := self._chosen():
            stage, place, steps = chosen
            self._put(stage, steps[place], steps[:place], steps[place + 1 :])

    def _put(self, stage: Stage, step: Json, before: list[Json], after: list[Json]) -> None:
        """By way of its form, if it has options."""

        def edit_for(filled: Json) -> Operation:
            return SetStage.of(stage, [*before, filled, *after])

        select = partial(self._select, stage, len(before))
        if typed_options(stage, step):
            StepDialog(self, self.document, stage, step, edit_for, select).open()
        else:
            self._apply(edit_for(step), select)

    def _remove(self) -> None:
        if chosen := self._chosen():
            stage, place, steps = chosen
            self._apply(SetStage.of(stage, steps[:place] + steps[place + 1 :]), partial(self._select, stage, place))

    def _move(self, by: int) -> None:
        if chosen := self._chosen():
            stage, place, steps = chosen
            steps.insert(place + by, steps.pop(place))
            self._apply(SetStage.of(stage, steps), partial(self._select, stage, place + by))

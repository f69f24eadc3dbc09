"""Settings → Pipeline: the steps that cut text and join it again, with the preview's text after each."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeySequence, QShowEvent
from PySide6.QtWidgets import QMenu

from ...core.schema.pipeline_steps import STEP_TYPES
from ...core.schema.stages import STAGES, Stage, options_text, stage_label, steps_of
from ...core.snapshot.in_effect import written_pipeline
from ...core.values import Json
from ...encoding.cutting import NO_PIPELINE
from ...features.corpus.reading import Corpus
from ...operations.base import Operation
from ...operations.pipeline import ReplaceShownStage, SetStage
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
from .pipeline_job import Effect, OwnText, StepRow, Traced
from .step_dialog import StepDialog, typed_options

_BUILT_IN = "Use the built-in text"
_NO_STEPS = Traced({}, {})


def is_about_the_pipeline(query: str) -> bool:
    """Whether a search of the settings names a stage, a step or a usual change."""
    changes = (f"{each.title} {each.help}" for each in USUAL_CHANGES.values())
    text = " ".join([*STAGES, *(name for kinds in STEP_TYPES.values() for name in kinds), *changes]).casefold()
    return all(word in text for word in query.casefold().replace("-", " ").split())


def _cells(each: StepRow) -> tuple[str, str, str]:
    stage = "" if each.place else stage_label(each.stage or "model")
    return stage, f"{each.step.get('type')}\n{options_text(each.step)}".strip() if each.step else "none", each.output


class PipelinePage(Page):
    corpus_requested = Signal()
    corpus_tab_requested = Signal()

    def __init__(self, document: LiveDocument, live_loaders: LiveLoaders) -> None:
        super().__init__(document)
        self._live_loaders, self._text, self._traced = live_loaders, "", _NO_STEPS
        self._own: OwnText | None = None
        self._traces, self._effects = LatestJob(self), LongJob(self, document.pool, self._tell_of_reading)
        model = RowsModel[StepRow](("stage", "step", "the preview's text after it"), _cells, mono=(2,))
        self.table = PickTable("Steps", model, ("post-processor", "replacement “▁”, prepend_scheme “always”", None))
        self.table.verticalHeader().setDefaultSectionSize(2 * self.fontMetrics().height() + 8)
        self.table.setWordWrap(True)
        self.usual = menu_button("Usual changes", self._fill_usual)
        self.add = menu_button("Add a step", self._fill_steps, "It goes after the selected step of its stage.")
        # Each waits for the edit before it, since it starts from the steps that are shown.
        self.edit, self.remove, self.up, self.down = (
            button(text, partial(document.when_committed, act))
            for text, act in (
                ("Edit…", self._edit),
                ("Remove", self._remove),
                ("Up", partial(self._move, -1)),
                ("Down", partial(self._move, 1)),
            )
        )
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
        self._own = OwnText(corpus) if corpus else None
        self.invalidate()

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self._trace()

    def refresh(self) -> None:
        if (stages := written_pipeline(self.document.snapshot)) != self._traced.stages:
            self._show(Traced(stages, {}))
        self._enable()
        self._trace()
        self.effect.say("")
        work = partial(Effect.of, self.document.unsaved, self._own)
        self._effects.start("", work, self._show_effect, self._fail_effect)

    def _trace(self) -> None:
        snapshot, loaders = self.document.snapshot, self._live_loaders.loaders
        self._traces.drop()
        if not self.isVisible():
            return
        if snapshot.vocabulary is None:
            self._show(_NO_STEPS, NO_PIPELINE)
        elif loaders and (loader := loaders.as_written or loaders.default).has_backend:
            if loader.can_preview(snapshot):
                self._traces.submit(partial(Traced.of, loader, snapshot, self._text), self._show, self._fail)
        elif self._live_loaders.is_exact and snapshot.tokenizer is None:
            cause = "is written in Python, and has no pipeline" if loaders and loaders.real else "does not load"
            self._show(_NO_STEPS, f"{snapshot.class_name} {cause}.")

    def _fail(self, reason: str) -> None:
        self._show(Traced(self._traced.stages, {"normalizer": [reason]}), reason)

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

    def _fail_effect(self, reason: str) -> None:
        offers: dict[str, Callable[[], object]] = {
            "Choose under Corpus": self.corpus_tab_requested.emit,
            _BUILT_IN: partial(self.use, None),
        }
        self.effect.say(reason, "error", offers if self._own else None)

    def _tell_of_reading(self, progress: str) -> None:
        if progress:
            self.effect.say(progress, "note", {_BUILT_IN: partial(self.use, None)})

    def _show_effect(self, effect: Effect) -> None:
        own_text = {} if self._own or effect.is_harmful else {"Try it on my text…": self.corpus_requested.emit}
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

    def _offer(self, menu: QMenu, title: str, tip: str, act: Callable[[], object]) -> None:
        menu.setToolTipsVisible(True)
        (action := menu.addAction(title)).setToolTip(tooltip(tip))
        action.triggered.connect(lambda: self.document.when_committed(act))

    def _apply(self, operation: Operation, then: Callable[[], object] = lambda: None) -> None:
        self.document.apply(operation, self.message.reply(lambda _: then()))

    def _replacing(self, stage: Stage, steps: list[Json]) -> Operation:
        return ReplaceShownStage(shown=self._steps(stage), change=SetStage.of(stage, steps))

    def _add(self, stage: Stage, step: Json) -> None:
        steps, chosen = self._steps(stage), self._chosen()
        place = chosen[1] + 1 if chosen and chosen[0] == stage else len(steps)
        self._put(stage, step, steps[:place], steps[place:])

    def _edit(self) -> None:
        if (chosen := self._chosen()) and self.edit.isEnabled():
            stage, place, steps = chosen
            self._put(stage, steps[place], steps[:place], steps[place + 1 :])

    def _put(self, stage: Stage, step: Json, before: list[Json], after: list[Json]) -> None:
        """By way of its form, if it has options."""

        def edit_for(filled: Json) -> Operation:
            return self._replacing(stage, [*before, filled, *after])

        select = partial(self._select, stage, len(before))
        if typed_options(stage, step):
            StepDialog(self, self.document, stage, step, edit_for, select).open()
        else:
            self._apply(edit_for(step), select)

    def _remove(self) -> None:
        if chosen := self._chosen():
            stage, place, steps = chosen
            self._apply(self._replacing(stage, steps[:place] + steps[place + 1 :]), partial(self._select, stage, place))

    def _move(self, by: int) -> None:
        if (chosen := self._chosen()) and 0 <= chosen[1] + by < len(chosen[2]):
            stage, place, steps = chosen
            steps.insert(place + by, steps.pop(place))
            self._apply(self._replacing(stage, steps), partial(self._select, stage, place + by))

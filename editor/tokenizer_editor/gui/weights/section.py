"""The part of Save and Export that offers the model, and shows what would become of it."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from PySide6.QtCore import QModelIndex, Signal
from PySide6.QtWidgets import QAbstractItemView, QSpinBox, QWidget

from ...app.document import State
from ...core import limits
from ...core.errors import EditorError, NeedsBaseError, RefusedError
from ...core.paths import typed_path
from ...core.phrases import in_a_row, size_text
from ...encoding.context import Context
from ...features.weights.model_plan import ModelPlan, plan_model
from ...features.weights.need import Need
from ...features.weights.part_plan import UnsupportedWeightsError
from ...features.weights.parts import TokenTable
from ...features.weights.report import rows_sentences, side_effects, space_sentence
from ...features.weights.row_plan import Init, RowOptions
from ...storage.space import free_space
from ..live import last_error
from ..live.document import LiveDocument
from ..live.jobs import LatestJob
from ..widgets.basics import STRETCH, Choice, button, checkbox, column, holding, label, label_for, row
from ..widgets.messages import Message
from ..widgets.tables import RowsModel, TableView
from .base_model import choose_base
from .starts import StartsModel, StartsTable

_INITS: dict[Init, str] = {"pieces": "the mean of their old pieces", "mean": "the table's mean", "zeros": "zeros"}
_MOST_ROWS_SHOWN, _NOTABLE_SIZE = 5, 10**7


class _Forecast(NamedTuple):
    plan: ModelPlan
    summary: str
    has_room: bool


def _forecast(
    state: State, options: RowOptions, context: Context, in_place: bool, target: Path | None
) -> _Forecast | EditorError:
    try:
        plan = plan_model(state.unsaved, options, context, in_place, target)
        free = free_space(target or plan.parts[0].weights.folder)
    except OSError as error:
        return RefusedError(f"{target}: {error.strerror}.")
    except EditorError as error:
        return error
    rows = " ".join(rows_sentences(plan)) or "This adapter holds no token table, and stays as it is."
    space = space_sentence(plan)
    if (kept := plan.set_aside_size) >= _NOTABLE_SIZE:
        rows += f" Undo keeps the dropped ones, which take {size_text(kept)} in the editor's data folder."
    return _Forecast(plan, f"{rows} {space} {size_text(free)} are free." if space else rows, plan.size <= free)


def _table_cells(item: tuple[TokenTable, int]) -> tuple[str, ...]:
    table, rows = item
    folder, name = table.file.rpartition("/")[0], table.tensor.name.removeprefix("base_model.model.")
    name = f"{folder}: {'.'.join(name.split('.')[-3:])}" if folder else name
    return name, table.kind, table.tensor.dtype, f"{table.rows:,}", f"{rows:,}"


def _fit_height(table: TableView[tuple[TokenTable, int]] | TableView[tuple[int, str]]) -> None:
    rows = min(len(table.source.rows), _MOST_ROWS_SHOWN) * table.verticalHeader().defaultSectionSize()
    table.setFixedHeight(rows + table.horizontalHeader().sizeHint().height() + 2 * table.frameWidth())


class ModelSection(QWidget):
    """The model is ticked where the `need` for it shows, and cannot be unticked where that is required."""

    # Whether the dialog can go ahead, and so its size too, may have changed.
    changed = Signal()

    def __init__(self, document: LiveDocument, need: Need, in_place: bool) -> None:
        super().__init__()
        self._document, self._need, self._in_place = document, need, in_place
        self._target: Path | None = None
        self._jobs = LatestJob(self)
        self.plan: ModelPlan | None = None
        # Whether an export would be the way round a base that may be shared.
        self.is_base_in_the_way = False
        weights = document.weights
        assert weights
        tip = "The rows of its token tables grow, move and go with the tokens. All else in it stays byte for byte."
        self.with_model = checkbox(
            "With the &model", tip, need.is_required or (need.is_needed and not weights.obstacle)
        )
        self.with_model.setEnabled(not (weights.obstacle or need.is_required))
        if need.is_required:
            self.with_model.setText("With the &model, since these edits change which token an id means")
        self.message, self.summary, self.effects = Message(), label(wrap=True), label(wrap=True)
        tables = RowsModel(("token table", "kind", "type", "rows now", "rows after"), _table_cells, mono=(0,))
        self.tables = TableView("Token tables", tables, (None, "embedding", "BF16", "rows now", "rows after"))
        self.tables.setSelectionMode(QAbstractItemView.SelectionMode.NoSelection)
        self._build_starts()
        self._details = holding(column(self.summary, self.tables, self._padding, self._new_rows, self.effects))
        self.changes_base = checkbox(
            "Change the &base model too", "It is overwritten where it lies, as the adapter is."
        )
        self.choose_base = button("Choose the base model…", partial(choose_base, self, document, self._work_out))
        self.setLayout(
            column(self.with_model, self.message, row(self.changes_base, self.choose_base, STRETCH), self._details)
        )
        for each in (self.changes_base, self.choose_base):
            each.hide()
        self.changes_base.toggled.connect(self._work_out)
        self.with_model.toggled.connect(self._work_out)
        self.pad_to.valueChanged.connect(self._work_out)
        self._work_out()

    def _build_starts(self) -> None:
        self._starts_model = StartsModel(self._document.snapshot)
        self._starts_model.refused.connect(self.message.say)
        self.starts = StartsTable("New rows", self._starts_model, ("0000000", None, None))
        self.init = Choice("How new rows start", _INITS.values(), "The pieces are what the model knew the text as.")
        self._donors: dict[int, str] = {}
        self.init.currentIndexChanged.connect(self._show_init)
        self.pad_to = QSpinBox(minimum=1, maximum=limits.PAD_TO)
        self.pad_to.setAccessibleName("Round the rows up to a multiple of")
        self._padding = row(label_for(self.pad_to, "&Round the rows up to a multiple of"), self.pad_to, STRETCH)
        self._caution = label(wrap=True)
        self._new_rows = holding(
            column(row(label_for(self.init, "Start &new rows from"), self.init, STRETCH), self.starts, self._caution)
        )

    @property
    def is_ready(self) -> bool:
        """With the model, only once the user has been shown what it takes."""
        return self.plan is not None or not self.with_model.isChecked()

    def options(self) -> RowOptions | None:
        if not self.with_model.isChecked():
            return None
        self.starts.setCurrentIndex(QModelIndex())  # That takes in a text which is still being typed.
        model = self._starts_model
        return replace(self._plain_options(), like=dict(model.like), uses_donors=bool(model.donated))

    def _plain_options(self) -> RowOptions:
        """The plan is always shown with its donors, so that they stay on offer."""
        return RowOptions(
            self._starts_model.init, pad_to=self.pad_to.value(), changes_base=self.changes_base.isChecked()
        )

    def aim_at(self, typed: str) -> None:
        self._target = typed_path(typed.strip())
        self._work_out()

    def _show_init(self) -> None:
        place = self.init.currentIndex() - bool(self._donors)
        self._starts_model.init = list(_INITS)[max(place, 0)]
        self._starts_model.donated = self._donors if place < 0 else {}
        self._starts_model.repaint()
        unless = ", unless they come from a model of the same base" * (place < 0)
        self._caution.setText(
            f"New rows still need training{unless}. Until then the model is worse at text that uses them."
        )

    def _work_out(self) -> None:
        is_ticked, is_possible = self.with_model.isChecked(), self.with_model.isEnabled()
        self._details.setVisible(is_ticked and self.plan is not None)
        if is_ticked or not is_possible:
            if self.plan is None and is_ticked:
                self.message.say("Reading the weights' headers…", "note")
            context, options = Context(self._document.pool), self._plain_options()
            work = partial(_forecast, self._document.state, options, context, self._in_place, self._target)
            self._jobs.submit(work, self._show)
        else:
            self._jobs.drop()
            unfit = "These edits change the model's rows. Without it, the weights will not fit this tokenizer."
            self.message.say(unfit if self._need.is_needed else "", "warning")
        self.changed.emit()

    def _show(self, forecast: _Forecast | EditorError) -> None:
        if isinstance(forecast, EditorError):
            self._show_refusal(forecast)
        else:
            self._show_plan(*forecast)
        self._details.setVisible(self.plan is not None)
        self.changed.emit()

    def _show_plan(self, plan: ModelPlan, summary: str, has_room: bool) -> None:
        self.plan = plan
        self.choose_base.setVisible(plan.lacks_base)
        self.summary.setText(summary)
        self.message.say("" if has_room else "There is not enough room on that disk.")
        self.tables.show_rows(plan.tables)
        self._offer_donors(plan)
        self._show_init()
        self.starts.show_rows(list(plan.rows.started.items()))
        self.effects.setText("\n".join(side_effects(plan, is_written=False)))
        for table in (self.tables, self.starts):
            _fit_height(table)
        shown = ((self.tables, plan.tables), (self._new_rows, plan.rows.started), (self.effects, self.effects.text()))
        for widget, content in shown:
            widget.setVisible(bool(content))

    def _offer_donors(self, plan: ModelPlan) -> None:
        if not self._donors and (donated := [each for rows in plan.row_plans for each in rows.donated]):
            self._donors = {row: f"its row in {donor.label}" for donor, rows in donated for row in rows}
            labels = in_a_row(list(dict.fromkeys(donor.label for donor, _ in donated)))
            self.init.set_items([f"the rows of {labels}", *_INITS.values()])

    def _show_refusal(self, error: EditorError) -> None:
        self.plan = None
        if isinstance(error, NeedsBaseError):
            self.is_base_in_the_way = error.is_found
            self.changes_base.setVisible(error.shared is not None)
            self.choose_base.setVisible(not error.is_found)
        if self._need.is_required or not isinstance(error, UnsupportedWeightsError):
            last_error.note(error)
            self.message.say(str(error), "error" if self.with_model.isChecked() else "note")
            return
        self.with_model.setEnabled(False)
        self.with_model.setChecked(False)
        self.message.say(str(error), "warning" if self._need.is_needed else "note")

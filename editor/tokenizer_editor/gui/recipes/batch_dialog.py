"""Applying a recipe to many folders, with the result for each shown before any is written."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QDialogButtonBox, QFileDialog, QFormLayout, QWidget

from ...app import batch
from ...app.batch import Batch, FolderResult
from ...core.cancel import Cancel
from ...core.errors import EditorError, HarmError, NeedsModelError
from ...core.paths import typed_path
from ...core.phrases import count
from ...core.progress import Progress
from ...encoding.context import Context
from ...features.recipes.recording import record_history
from ...features.recipes.replay import ApplyRecipe
from ...features.weights.row_plan import RowOptions
from ...operations.history import History
from ..widgets.basics import STRETCH, Choice, LineEdit, browse_button, button, checkbox, column, holding, row, splitter
from ..widgets.dialog import Dialog
from ..widgets.harm import ask_to_allow
from ..widgets.losses import confirm_losses
from ..widgets.messages import Level
from ..widgets.tables import PickTable, RowsModel
from ..widgets.text import TextBox
from .actions import RECIPE_FILES

_MOST_DIFF_LINES = 400


def _result_in(result: FolderResult, is_over: bool, is_odd: bool) -> str:
    """Short enough for its column. The details have the rest."""
    if result.error:
        return result.error
    if is_over and not result.written and (result.changed or result.out):
        return "Not written."
    effect = f"Changes {count(len(result.changed), 'file')}." if result.changed else "No change."
    new = sum(not problem.inherited for problem in result.report.remaining)
    parts = ["Written." if result.written else effect, "Verified." if result.loaders else result.report.proof]
    warnings = [f"{count(new, 'new warning')}."] if new else []
    return " ".join([*["Unlike the others."] * is_odd, *parts, *warnings])


def _details(result: FolderResult) -> str:
    lines = [f"{result.path} → {result.out}" if result.out else result.path, result.summary, *result.notices]
    if dry_run := result.dry_run:
        lines += [*result.notes, *(result.report.model.table_lines if result.report.model else ()), *result.advice]
        lines += [f"{'' if p.inherited else 'new '}{p.severity}: {p.message}" for p in result.report.remaining]
        diff = dry_run.diff.split("\n", _MOST_DIFF_LINES)
        lines += ["", *(line[:500] for line in diff[:_MOST_DIFF_LINES]), "…" if len(diff) > _MOST_DIFF_LINES else ""]
    return "\n".join(lines).strip()


class BatchDialog(Dialog):
    """`history` holds the window's own edits, if it has any."""

    # The id map of each folder that was written in place.
    wrote = Signal(object)

    def __init__(self, parent: QWidget, context: Context, history: History | None) -> None:
        super().__init__(parent, "Apply a recipe to folders", "Write", 860, 640)
        self._context, self._history = context, history
        self._tried: Batch | None = None
        self._is_over = False
        self._odd_paths = set[str]()
        self._build_inputs()
        model = RowsModel[FolderResult](
            ("folder", "result"),
            self._cells,
            icon=lambda result, index: self._level(result) if index else None,
        )
        empty = "Preview shows what the recipe does to each folder. Nothing is written until all pass."
        self.table = PickTable("Results", model, ("checkpoint-0000000000", None), empty)
        self.table.selectionModel().selectionChanged.connect(self._show_details)
        self.details = TextBox("Details of the selected folder", read_only=True)
        results = splitter(Qt.Orientation.Vertical, (self.table, 200), (self.details, 200))
        results.setHandleWidth(-1)  # The style's own.
        self.preview = self.buttons.addButton("Preview", QDialogButtonBox.ButtonRole.ActionRole)
        self.preview.clicked.connect(lambda: self._try_out())
        self.set_body(self._form, results, grow=results)
        self._forget()
        (self.folders if self.own_edits.isChecked() else self.recipe).setFocus()

    def _cells(self, result: FolderResult) -> tuple[str, str]:
        text = _result_in(result, self._is_over, result.path in self._odd_paths)
        return Path(result.path).name or result.path, " ".join(text.split())

    def _level(self, result: FolderResult) -> Level | None:
        return "error" if result.failure else "warning" if result.path in self._odd_paths else None

    def _build_inputs(self) -> None:
        edits = self._history.position if self._history else 0
        self.own_edits = checkbox(f"This window's edits ({edits:,})", "From opening until now.", bool(edits))
        self.recipe = LineEdit("Recipe", "A recipe file")
        self.folders = TextBox("Folders", "One a line. Such as a run folder, or run/checkpoint-*.", mono=False)
        self.folders.setFixedHeight(3 * self.fontMetrics().height() + 14)
        self.destination = Choice("Where to write", ["In place", "Into a new folder"])
        self.out = LineEdit("New folder", "A new or empty folder, which gets one for each tokenizer")
        choose_recipe = partial(QFileDialog.getOpenFileName, self, "Choose a recipe", "", RECIPE_FILES)
        choose_out = partial(QFileDialog.getExistingDirectory, self, "Write into")
        self._recipe_row = holding(row(self.recipe, browse_button(self.recipe, lambda: choose_recipe()[0])))
        self._out_row = holding(row(self.out, browse_button(self.out, choose_out)))
        self.with_model = checkbox("With each folder's model", "Its token tables follow. New rows need training.")
        self._form = QFormLayout()
        self._form.addRow("Recipe", column(self.own_edits, self._recipe_row))
        self._form.addRow("Folders", row(self.folders, column(button("Add folder…", self._browse_folder), STRETCH)))
        self._form.addRow("Write", row(self.destination, self._out_row, grow=self._out_row))
        self._form.addRow("", self.with_model)
        self.own_edits.setVisible(bool(edits))
        changes = self.own_edits.toggled, self.recipe.textChanged, self.folders.textChanged, self.out.textChanged
        for signal in (*changes, self.with_model.toggled, self.destination.currentIndexChanged):
            signal.connect(self._forget)

    def _browse_folder(self) -> None:
        if path := QFileDialog.getExistingDirectory(self, "Choose a tokenizer, or a run folder"):
            self.folders.appendPlainText(path)

    def _inputs(self) -> tuple[str | None, list[str], str | None, bool]:
        """The recipe's file, the folders, the new folder, and whether the models follow."""
        recipe = None if self.own_edits.isChecked() else self.recipe.text().strip()
        folders = [line.strip() for line in self.folders.text().split("\n") if line.strip()]
        out = self.out.text().strip() if self.destination.currentIndex() else None
        return recipe, folders, out, self.with_model.isChecked()

    def _forget(self) -> None:
        """What is shown no longer follows from the inputs."""
        self._recipe_row.setEnabled(not self.own_edits.isChecked())
        self._out_row.setEnabled(bool(self.destination.currentIndex()))
        self._show([], None, "")

    def _try_out(self, allowed: frozenset[str] = frozenset()) -> None:
        """What is `allowed` holds for this preview and for writing it, and not for another recipe or folder."""
        inputs, history, left_out = self._inputs(), self._history, list[str]()
        recipe, folders, out, with_model = inputs
        lacking = "a recipe" if recipe == "" else "a folder" if not folders else "the new folder" if out == "" else None
        if lacking or self.is_waiting:
            self.message.say(f"Choose {lacking} first." if lacking else "")
            return
        self._context = replace(self._context, allowed=allowed)

        def try_out(progress: Progress, cancel: Cancel) -> Batch:
            if recipe is None and history:
                recording = record_history(history)
                left_out.append(recording.explain_left_out(most=4))
                operation = ApplyRecipe.of("the window's edits", recording.recipe)
            else:
                operation = ApplyRecipe.read(typed_path(recipe or ""))
            target = typed_path(out) if out else None
            context = replace(self._context, progress=progress, cancel=cancel)
            model = RowOptions() if with_model else None
            return batch.try_out(folders, operation, context, target, target is None, with_diffs=True, model=model)

        def show(tried: Batch) -> None:
            if inputs != self._inputs():
                return
            self._show_dry_run(tried, " ".join([*tried.notices, *left_out]).strip())
            self._answer_refusals([result.failure for result in tried.failures])

        self._forget()
        self.run("Trying the recipe", try_out, self.reply(show, closes=False))

    def _answer_refusals(self, errors: list[EditorError | None]) -> None:
        """Ids that move take the models along, and harm is allowed by one question."""
        harms = [error for error in errors if isinstance(error, HarmError) and error.allowable]
        allowed = self._context.allowed
        if any(isinstance(error, NeedsModelError) for error in errors) and not self.with_model.isChecked():
            self.with_model.setChecked(True)
            self._try_out(allowed)
        elif harms and len(harms) == len(errors):
            # Folders may differ in their harm, and each kind that the answer allows must have been shown.
            kinds = {frozenset(harm.allowable): str(harm) for harm in harms}
            ask_to_allow(self, "\n\n".join(kinds.values()), "Go on", partial(self._try_out, allowed.union(*kinds)))

    def _show_dry_run(self, tried: Batch, left_out: str) -> None:
        results = tried.results
        if failures := tried.failures:
            self._show(
                results, None, f"{len(failures):,} of {count(len(results), 'folder')} failed, so none can be written."
            )
        elif not any(result.changed or result.out for result in results):
            self._show(results, None, f"The recipe changes none of these folders. {left_out}", "note")
        else:
            self._show(results, tried, f"Nothing has been written yet. {left_out}", "warning" if left_out else "note")

    def _show(
        self,
        results: list[FolderResult],
        ready: Batch | None,
        remark: str,
        level: Level = "error",
        is_over: bool = False,
    ) -> None:
        self._tried, self._is_over = ready, is_over
        self._odd_paths = {result.path for result in Batch(results).odd_ones}
        self.table.show_rows(results)
        self.table.select_first(lambda result: result.failure)
        self._show_details()
        self.message.say(remark.strip(), level)
        due = sum(bool(result.changed or result.out) for result in results)
        self.ok.setText(f"Write {count(due, 'folder')}" if ready else "Write")
        self.ok.setEnabled(ready is not None)
        self.cancel.setText("Close" if is_over else "Cancel")
        self.preview.setDefault(True)  # Enter never writes.

    def _show_details(self) -> None:
        result = self.table.current()
        self.details.setPlainText(_details(result) if result else "")

    def apply(self) -> None:
        if not (tried := self._tried):
            return

        def write(progress: Progress, cancel: Cancel) -> Batch:
            return batch.write(tried, replace(self._context, progress=progress, cancel=cancel))

        def start() -> None:
            self.run("Writing", write, self.reply(self._show_outcome, closes=False), writes=True)

        confirm_losses(self, [] if self.destination.currentIndex() else tried.row_plans, start)

    def _show_outcome(self, outcome: Batch) -> None:
        self._show(outcome.results, None, outcome.account(), "error" if outcome.failures else "note", is_over=True)
        in_place = (result for result in outcome.written if not result.out)
        self.wrote.emit(
            {each.source.folder: each.dry_run.unsaved.id_map for each in in_place if each.source and each.dry_run}
        )

"""The part of Compare that tells whether training moved the new tokens' rows, with the other side as its start."""

from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QApplication, QWidget

from ...checks.compare.lines import DifferenceLine, LineKind
from ...core.errors import RefusedError
from ...core.escapes import visible
from ...core.schema.vocabulary import is_reserved
from ...encoding.context import Context
from ...features.weights.at_hand import weights_on_disk
from ...features.weights.weights import weights_in
from ...operations.unsaved import Unsaved
from ...storage.reading import Opened
from ..live.document import LiveDocument
from ..widgets.basics import button, row
from ..widgets.busy import BusyBar
from ..widgets.long_job import LongJob
from ..widgets.messages import Message

if TYPE_CHECKING:
    from ...app.training_check import TrainingCheck

NOT_TRAINED: LineKind = "not trained"


def _check(trained: Unsaved, start: Opened, is_asked_for: bool, context: Context) -> "TrainingCheck | None":
    """Most comparisons are not of a checkpoint with its start, and those are passed over in silence."""
    from ...app.training_check import check_training  # It imports numpy, which a launch need not wait for.
    from ...features.weights.training import RetrainedStartError

    own = (token.content for token in start.snapshot.table.tokens if not is_reserved(token.content))
    if not is_asked_for and any(trained.saved.id_of(name) is None for name in own):
        return None  # Training takes no token away, so it is another fine-tune.
    try:
        found = check_training(trained, start, context)
    except RefusedError as error:
        if is_asked_for or isinstance(error, RetrainedStartError):
            raise
        return None
    return found if is_asked_for or any(part.is_related and part.new for part in found.parts) else None


class TrainingBar(QWidget):
    """`lines` are for the table of differences, and `changed` tells of new ones."""

    changed = Signal()

    def __init__(self, document: LiveDocument) -> None:
        super().__init__()
        self.lines: list[DifferenceLine] = []
        self._document, self._cure = document, ""
        self._start: Opened | None = None
        self._asked: tuple[object, ...] = ()
        self.message = Message()
        self.jobs = LongJob(self, document.pool, partial(self.message.say, level="note"))
        self.busy = BusyBar(self._stop)
        self.jobs.working.connect(self.busy.set_working)
        self.run = button("Check the rows", partial(self._run, True))
        self.copy = button("Copy the LoRA option", lambda: QApplication.clipboard().setText(self._cure))
        self.setLayout(row(self.message, self.busy, self.run, self.copy, grow=self.message))
        self.hide()

    def follow(self, start: Opened | None) -> None:
        """It compares what is on disk, so an edit changes nothing."""
        sides = self._document.weights, weights_in(start) if start else None
        if sides == self._asked:
            return
        self._start, self._asked = start, sides
        self.jobs.drop()
        self._show(None)
        if not (start and all(sides)):
            return
        if weights_on_disk(self._document.unsaved) and weights_on_disk(Unsaved.of(start)):
            self._run(False)
        else:
            self._offer("Checking which new rows training has moved downloads the weights.")

    def _offer(self, text: str) -> None:
        self.message.say(text, "note")
        self.run.show()
        self.show()

    def _run(self, is_asked_for: bool) -> None:
        if self._start:
            self.run.hide()
            self.show()
            work = partial(_check, self._document.unsaved, self._start, is_asked_for)
            self.jobs.start("Comparing the rows…", work, self._show, partial(self.message.say, level="warning"))

    def _stop(self) -> None:
        self.jobs.drop()
        self._offer("The rows were not compared.")

    def _show(self, found: "TrainingCheck | None") -> None:
        unmoved = [each for part in found.parts for each in part.unmoved] if found else []
        self.lines = [
            DifferenceLine(NOT_TRAINED, str(index), f"{visible(name)}, in {each.tables}", [name])
            for each in unmoved
            for name, index in each.ids.items()
        ]
        self._cure = found.parts[0].cure if found else ""
        advice = f" {found.parts[0].advice}".rstrip() if found else ""
        advice += " The old tokens' rows are unlike, so this may not be its start." * bool(
            found and not found.parts[0].is_related
        )
        is_error = found and any(problem.severity == "error" for problem in found.problems)
        self.message.say(
            found.summary + advice if found else "", "error" if is_error else "warning" if unmoved else "note"
        )
        self.run.hide()
        self.copy.setVisible(bool(self._cure))
        self.setVisible(found is not None)
        self.changed.emit()

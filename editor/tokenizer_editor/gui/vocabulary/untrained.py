"""The part of the Vocabulary tab that finds untrained entries, and offers those that a corpus leaves free."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from ...checks.rules.edits import entry_taken_over
from ...core.errors import UnreadableError
from ...core.phrases import count
from ...encoding.context import Context
from ...features.weights.at_hand import weights_on_disk
from ...operations.unsaved import Unsaved
from ..live.document import LiveDocument
from ..widgets.basics import OneLine, button, checkbox, row
from ..widgets.busy import BusyBar
from ..widgets.long_job import LongJob

if TYPE_CHECKING:
    from ...features.corpus.reading import Corpus


@dataclass(frozen=True)
class Found:
    """`scores` are in the order of the ranking. `obstacles` are known only with a corpus."""

    summary: str
    scores: Mapping[str, float] = field(default_factory=dict)
    obstacles: Mapping[str, str] | None = None


def _find(unsaved: Unsaved, corpus: "Corpus | None", context: Context) -> Found:
    from ...features.corpus.slots import slots_among  # These import numpy, which a launch need not wait for.
    from ...features.weights.candidates import rank_untrained

    ranking = rank_untrained(unsaved, context)
    scores = {each.content: each.score for each in ranking.candidates}
    if not (corpus and scores):
        return Found(ranking.summary, scores)
    try:
        obstacles = {name: slot.obstacle for name, slot in slots_among(scores, unsaved.edited, corpus, context).items()}
    except UnreadableError as error:
        return Found(f"Your text was not counted. {error}", scores)
    free = f"{count(len(scores), 'candidate')}, and {list(obstacles.values()).count(''):,} free in {corpus.name}."
    return Found(f"{free} {ranking.method}", scores, obstacles)


class UntrainedBar(QWidget):
    """It is shown while `switch` is on, and `changed` then tells of each new result."""

    changed = Signal()
    corpus_requested = Signal()
    slot_chosen = Signal(str)

    def __init__(self, document: LiveDocument) -> None:
        super().__init__()
        self.found = Found("")
        self._document, self._selected = document, ""
        self._corpus: Corpus | None = None
        self._may_download = False
        self._asked: tuple[object, ...] = ()
        self.switch = checkbox(
            "Untrained", "List the entries whose rows in the model look as if training never saw them."
        )
        self.summary = OneLine(muted=False)
        self.jobs, self.busy = LongJob(self, document.pool, self.summary.setText), BusyBar(self._stop, self._resume)
        self.jobs.working.connect(self.busy.set_working)
        self.check = button(
            "Check on my text…", self.corpus_requested.emit, "An entry is free only if your corpus never uses it."
        )
        self.take = button(
            "Take over…",
            self._take,
            "Give a new token the selected free entry's id, so that the model does not grow.",
        )
        self.download = button("Download the weights", self._download)
        self.setLayout(row(self.summary, self.busy, self.download, self.check, self.take, grow=self.summary))
        self.switch.toggled.connect(self.changed)
        self.hide()

    @property
    def is_on(self) -> bool:
        return self.switch.isChecked() and self._document.weights is not None

    def use(self, corpus: "Corpus | None") -> None:
        self._corpus, self._asked = corpus, ()  # Its files may have changed.
        if self.is_on:
            self.changed.emit()

    def refresh(self) -> None:
        self.switch.setVisible(self._document.weights is not None)
        self.setVisible(self.is_on)
        asked = (self._document.snapshot, self._document.weights, self._corpus) if self.is_on else ()
        if asked == self._asked:
            return
        self._asked, self.found = asked, Found("Reading the rows…")
        self.jobs.drop()
        is_far = bool(asked) and not self._may_download and weights_on_disk(self._document.unsaved) is None
        self.download.setVisible(is_far)
        if is_far:
            self.found = Found("This needs the model's weights, which are still on the Hub.")
        elif asked:
            work = partial(_find, self._document.unsaved, self._corpus)
            self.jobs.start(self.found.summary, work, self._show, lambda error: self._show(Found(error)))

    def _show(self, found: Found) -> None:
        self.found = found
        self.summary.setText(found.summary if found.scores else "")
        self.changed.emit()

    def _stop(self) -> None:
        self.jobs.drop()
        self._show(Found("Stopped."))
        self.busy.set_state("stopped")

    def _download(self) -> None:
        self._may_download = True
        self._resume()

    def _resume(self) -> None:
        self._asked = ()
        self.changed.emit()

    def _take(self) -> None:
        self._document.allow_rule(entry_taken_over.name)
        self.slot_chosen.emit(self._selected)

    def cell(self, name: str) -> str:
        score, obstacles = self.found.scores.get(name), self.found.obstacles
        return "" if score is None else f"{score:.2f}" + (f"   {obstacles[name] or 'free'}" if obstacles else "")

    def select(self, name: str | None) -> None:
        self._selected = name or ""
        self.take.setEnabled((self.found.obstacles or {}).get(self._selected) == "")

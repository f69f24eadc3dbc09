"""The id strip under the tabs, which follows the document."""

from functools import partial

from PySide6.QtWidgets import QWidget

from ...core.snapshot.id_space import id_space
from ..live.document import LiveDocument
from ..live.jobs import LatestJob
from ..live.quiet_timer import QuietTimer
from ..widgets.basics import MARGIN, row
from ..widgets.busy import BusyBar
from .id_strip import IdStrip

_DRAW_AFTER_MS = 100


class IdPanel(QWidget):
    def __init__(self, document: LiveDocument) -> None:
        super().__init__()
        self._document = document
        self.strip, self.busy = IdStrip(), BusyBar(self._stop, self._draw)
        self._jobs, self._quiet_timer = LatestJob(self), QuietTimer(document, _DRAW_AFTER_MS, self._draw)
        self._jobs.working.connect(self.busy.set_working)
        self.setLayout(layout := row(self.strip, self.busy, grow=self.strip))
        layout.setContentsMargins(MARGIN, 0, MARGIN - 2, MARGIN)
        document.changed.connect(self._draw_soon)
        self._draw_soon()

    def _draw_soon(self) -> None:
        self._jobs.drop()
        self.busy.set_state("working")  # For a large table the pause alone is long.
        self._quiet_timer.restart()

    def _draw(self) -> None:
        snapshot = self._document.snapshot
        self._jobs.submit(
            partial(id_space, snapshot, self._document.saved, self._document.unsaved.embedding_rows),
            self.strip.show_stretches,
        )

    def _stop(self) -> None:
        self._quiet_timer.stop()
        self._jobs.drop()
        self.busy.set_state("stopped")
        self.strip.show_stretches([])  # What it showed is out of date.

"""The id strip under the tabs, which follows the document."""

from functools import partial

from PySide6.QtWidgets import QWidget

from ...snapshot.id_space import id_space
from ..background import Latest, Pause
from ..busy import Busy
from ..document import Document
from ..widgets import row
from .id_strip import IdStrip

_DRAW_AFTER_MS = 100


class IdPanel(QWidget):
    def __init__(self, document: Document) -> None:
        super().__init__()
        self._document = document
        self.strip, self.busy = IdStrip(), Busy(self._stop, self._draw)
        self._jobs, self._pause = Latest(self), Pause(self, _DRAW_AFTER_MS, self._draw)
        self._jobs.working.connect(self.busy.set_working)
        self.setLayout(layout := row(self.strip, self.busy, grow=self.strip))
        layout.setContentsMargins(6, 0, 6, 0)
        document.changed.connect(self._draw_soon)
        self._draw_soon()

    def _draw_soon(self) -> None:
        self._jobs.drop()
        self.busy.set_state("working")  # For a large table the pause alone is long.
        self._pause.restart(self._document.snapshot)

    def _draw(self) -> None:
        snapshot = self._document.snapshot
        self._jobs.submit(
            partial(id_space, snapshot, self._document.saved),
            partial(self.strip.show_stretches, rows=snapshot.embedding_rows),
        )

    def _stop(self) -> None:
        self._pause.stop()
        self._jobs.drop()
        self.busy.set_state("stopped")
        self.strip.show_stretches([], None)  # What it showed is out of date.

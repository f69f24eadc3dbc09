"""Progress for work that the user need not wait for."""

from collections.abc import Callable
from typing import Literal

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QProgressBar, QWidget

from ..live.jobs import single_shot
from .basics import link, row
from .progress import PROGRESS_AFTER_MS

BusyState = Literal["idle", "working", "stopped"]


class BusyBar(QWidget):
    """A bar that appears once work has gone on for a while. Its button stops the work, and then resumes it."""

    appeared = Signal()

    def __init__(
        self,
        stop: Callable[[], object] | None = None,
        resume: Callable[[], object] | None = None,
        after_ms: int = PROGRESS_AFTER_MS,
    ) -> None:
        super().__init__()
        self._state: BusyState = "idle"
        self._stop, self._resume = stop, resume
        self._late = single_shot(self, after_ms, self._appear)
        self.bar = QProgressBar(maximum=0, textVisible=False)
        self.bar.setAccessibleName("Progress")
        self.bar.setFixedSize(48, 6)
        self.button = link("Stop", self._on_click)
        self.setLayout(row(self.bar, self.button))
        self.button.setVisible(stop is not None)
        self.hide()

    def set_working(self, is_working: bool) -> None:
        self.set_state("working" if is_working else "idle")

    def set_state(self, state: BusyState) -> None:
        if state == self._state:
            return
        self._state = state
        self.bar.setVisible(state == "working")
        self.button.setText("Resume" if state == "stopped" else "Stop")
        if state == "working":
            self._late.start()
        else:
            self._late.stop()
            self.setVisible(state == "stopped")

    def _appear(self) -> None:
        self.show()
        self.appeared.emit()

    def _on_click(self) -> None:
        if action := self._resume if self._state == "stopped" else self._stop:
            action()

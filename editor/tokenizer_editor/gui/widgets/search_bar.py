"""A box to find text, with its count and its steps."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QWidget

from .basics import IconButton, LineEdit, label, row


class SearchBar(QWidget):
    """Enter and Shift+Enter step through the matches."""

    # By 1 or -1.
    stepped = Signal(int)

    def __init__(self, name: str) -> None:
        super().__init__()
        self.input, self.count = LineEdit(name, "Find"), label(muted=True)
        self.count.setMinimumWidth(self.fontMetrics().horizontalAdvance("000 of 000"))
        back = IconButton("up", "Previous match (Shift+Enter)", lambda: self.stepped.emit(-1))
        on = IconButton("choose", "Next match (Enter)", lambda: self.stepped.emit(1))
        self.setLayout(row(self.input, self.count, back, on, grow=self.input))

    def begin(self) -> None:
        self.input.setFocus()
        self.input.selectAll()

    def show_count(self, current: int, total: int) -> None:
        self.count.setText(f"{current + 1:,} of {total:,}" if total else "No match" if self.input.text() else "")

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self.stepped.emit(-1 if event.modifiers() & Qt.KeyboardModifier.ShiftModifier else 1)
        else:
            super().keyPressEvent(event)

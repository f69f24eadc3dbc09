"""The table of new rows, in which each can be given a text to start from."""

from typing import Any

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QApplication

from ...core.errors import RefusedError
from ...core.escapes import escape, unescape, visible
from ...core.schema.vocabulary import piece_text
from ...core.snapshot.snapshot import Snapshot
from ...features.weights.row_plan import Init, RowOptions
from ..widgets.tables import EDIT, FOREGROUND, Index, PickTable, RowsModel

_TEXT = 2
_WITHOUT_TEXT: dict[Init, str] = {"pieces": "its own text", "mean": "the table's mean", "zeros": "zeros"}


class StartsModel(RowsModel[tuple[int, str]]):
    """`like` has the texts that the user typed, by token. A base entry of `snapshot` is shown as its text."""

    refused = Signal(str)

    def __init__(self, snapshot: Snapshot) -> None:
        super().__init__(("id", "new row", "starts from (double-click to type a text)"), self._cells_of, mono=(1,))
        self._snapshot = snapshot
        self.like: dict[str, str] = {}
        self.init: Init = RowOptions.init
        # What the rows that another model starts are said to start from.
        self.donated: dict[int, str] = {}
        self.header_tips[_TEXT] = "A marker such as <tool_call> starts better from words, such as “call a function”."

    def _cells_of(self, row: tuple[int, str]) -> tuple[str, str, str]:
        token_id, name = row
        text = name if name in self._snapshot.table.by_content else piece_text(name, self._snapshot.is_byte_level)
        start = visible(self.like[name]) if name in self.like else self.donated.get(token_id)
        return str(token_id), visible(text), start or _WITHOUT_TEXT[self.init]

    def flags(self, index: Index) -> Qt.ItemFlag:
        return super().flags(index) | (Qt.ItemFlag.ItemIsEditable if index.column() == _TEXT else Qt.ItemFlag(0))

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        if index.column() == _TEXT and role in (EDIT, FOREGROUND):
            text = self.like.get(self.rows[index.row()][1], "")
            return escape(text) if role == EDIT else None if text else QApplication.palette().placeholderText()
        return super().data(index, role)

    def setData(self, index: Index, value: Any, role: int = EDIT) -> bool:
        name = self.rows[index.row()][1]
        try:
            self.like[name] = unescape(value)
        except RefusedError as error:
            self.refused.emit(str(error))
            return False
        if not value:
            del self.like[name]
        self.refused.emit("")
        self.repaint()
        return True


class StartsTable(PickTable[tuple[int, str]]):
    def keyPressEvent(self, event: QKeyEvent) -> None:
        """F2 and typing go to the one cell of the row that takes text."""
        if self.source.rows and self.currentIndex().column() != _TEXT:
            self.setCurrentIndex(self.source.index(max(self.currentIndex().row(), 0), _TEXT))
        super().keyPressEvent(event)

"""The preview's table of pieces and ids, with another side's lined up beside them."""

from PySide6.QtCore import QModelIndex, Qt, Signal

from ...core.escapes import visible
from ...encoding.results import Encoding
from ..widgets import theme
from ..widgets.tables import RowsModel, TableView
from .job import PreviewResult

_BESIDE_COLUMNS, _TEXT_COLUMN = (2, 3, 4), 5


def _headers(beside: str) -> tuple[str, ...]:
    return ("piece", "id", "", beside, "id", "text")


def _piece_and_id(encoding: Encoding | None, token: int | None) -> tuple[str, str]:
    if encoding is None or token is None:
        return "", ""
    return visible(encoding.tokens[token]), "unknown" if encoding.ids[token] is None else str(encoding.ids[token])


class PiecesTable(TableView[int]):
    """Its signals give a token's place in the encoding, or None for a row that only the other side has."""

    pointed_at = Signal(object)
    chosen = Signal(object)

    def __init__(self) -> None:
        model = RowsModel[int](_headers("beside"), self._cells, mono=(0, 1, 3, 4, 5), tint=self._tint)
        super().__init__("Pieces", model, (None, "0000000", "", None, "0000000", None))
        self.lit: int | None = None
        self._result: PreviewResult | None = None
        self.setMouseTracking(True)
        self.horizontalHeader().setTextElideMode(Qt.TextElideMode.ElideRight)
        self._show_columns(has_other=False)
        for signal in (self.entered, self.selectionModel().currentRowChanged):
            signal.connect(self._on_point)
        for signal in (self.clicked, self.activated):
            signal.connect(self._on_choice)

    def _show_columns(self, has_other: bool) -> None:
        for index in _BESIDE_COLUMNS:
            self.setColumnHidden(index, not has_other)
        self.setColumnHidden(_TEXT_COLUMN, has_other)

    def show_result(self, result: PreviewResult, beside: str) -> None:
        self._result, self.lit = result, None
        self._show_columns(has_other=result.other is not None)
        self.source.set_headers(_headers(beside))
        self.source.header_tips[3] = result.request.beside.title if result.request.beside else ""
        self.setEnabled(True)
        self.show_rows(range(len(result.encoding.ids if result.rows is None else result.rows)))

    def show_nothing(self) -> None:
        self._result = None
        self.show_rows(())

    def light(self, token: int | None) -> None:
        self.lit = token
        self.viewport().update()

    def scroll_to_token(self, token: int) -> None:
        rows = self._result.rows if self._result else None
        number = token if rows is None else next(i for i in range(token, len(rows)) if rows[i][0] == token)
        self.scrollTo(self.source.index(number, 0))

    def _on_point(self, index: QModelIndex) -> None:
        self.pointed_at.emit(self._token_of(index.row()))

    def _on_choice(self, index: QModelIndex) -> None:
        self.chosen.emit(self._token_of(index.row()))

    def _token_of(self, row: int) -> int | None:
        if self._result is None or row < 0:
            return None
        return row if self._result.rows is None else self._result.rows[row][0]

    def _cells(self, row: int) -> tuple[str, ...]:
        if (result := self._result) is None:
            return ("",) * 6
        mine, theirs, differs = (row, None, False) if result.rows is None else result.rows[row]
        covered = "" if mine is None else result.text_of(mine)
        sign = "≠" if differs else ""
        return (*_piece_and_id(result.encoding, mine), sign, *_piece_and_id(result.other, theirs), visible(covered))

    def _tint(self, row: int) -> str | None:
        if self.lit is not None and self._token_of(row) == self.lit:
            return theme.colours().hover_tint
        differs = self._result and self._result.rows and self._result.rows[row][2]
        return theme.colours().difference_tint if differs else None

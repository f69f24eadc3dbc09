"""A list that is being imported: its encoding and, for a table, the column that holds the tokens."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Self

from PySide6.QtCore import QSignalBlocker, Signal
from PySide6.QtWidgets import QAbstractItemView, QWidget

from ...core.errors import NeedsOptionError
from ...core.escapes import visible
from ...core.formats import token_lists
from ...core.formats.tables import Column, Table, is_number
from ...core.formats.text import lines_of
from ...core.notes import add_note, collecting_notes
from ...core.phrases import count
from ...core.schema.token import NewToken
from ...core.schema.vocabulary import MARKER
from ...storage.streams import read_bytes
from ...storage.token_sources import TokenList, is_workbook, list_text, read_tokens
from ..widgets.basics import Choice, OneLine, checkbox, column, holding, label, link, row
from ..widgets.tables import PickTable, RowsModel

_ENCODINGS = {
    "UTF-8": None,
    "Western (cp1252)": "cp1252",
    "Central European (cp1250)": "cp1250",
    "Cyrillic (cp1251)": "cp1251",
    "Greek (cp1253)": "cp1253",
    "Turkish (cp1254)": "cp1254",
    "Hebrew (cp1255)": "cp1255",
    "Arabic (cp1256)": "cp1256",
    "Baltic (cp1257)": "cp1257",
    "Vietnamese (cp1258)": "cp1258",
    "Thai (cp874)": "cp874",
    "Japanese (cp932)": "cp932",
    "Chinese (gb18030)": "gb18030",
    "Chinese (big5)": "cp950",
    "Korean (cp949)": "cp949",
    "Mac Roman": "mac_roman",
    "UTF-16": "utf-16",
}
_MOST_COLUMNS, _MOST_ROWS = 100, 100_000


class EncodingChoice(Choice):
    def __init__(self) -> None:
        super().__init__("Encoding", _ENCODINGS)

    @property
    def encoding(self) -> str | None:
        return _ENCODINGS[self.currentText()]


@dataclass(frozen=True)
class Imported:
    """Tokens, or a table whose column is still to be picked. `refusal` says why the file at `path` gave neither.

    A table comes with its `text`, and the first `rows` of that to show, each with its line.
    """

    name: str = ""
    tokens: Sequence[NewToken] = ()
    grid: Table | None = None
    text: str = ""
    rows: Sequence[tuple[int, list[str]]] = ()
    path: Path | None = None
    refusal: str = ""
    ids: Mapping[str, int] = field(default_factory=dict)
    left_out: Sequence[str] = ()

    @classmethod
    def of(cls, name: str, listed: TokenList) -> Self:
        return cls(name, listed.tokens, ids=listed.ids)


def _as_table(name: str, text: str) -> Imported | None:
    kind, text = token_lists.bare_list(name, text)
    if not (grid := token_lists.table_to_pick_from(kind, text)):
        return None
    return Imported(name, grid=grid, text=text, rows=list(islice(grid.rows(lines_of(text), Column(0)), _MOST_ROWS)))


def _with_notes(read: Callable[[], Imported]) -> Imported:
    with collecting_notes() as notes:
        imported = read()
    return replace(imported, left_out=[note.text for note in notes])


def from_text(name: str, text: str) -> Imported:
    return _with_notes(lambda: _as_table(name, text) or Imported(name, token_lists.read_list(name, text)))


def from_file(path: Path, encoding: str | None) -> Imported:
    try:
        text = "" if is_workbook(path) else list_text(path.name, read_bytes(path), encoding)
    except NeedsOptionError as error:
        return Imported(path.name, path=path, refusal=f"{error} Choose its encoding in the Encoding list.")

    def read() -> Imported:
        table = _as_table(path.name, text) if text else None
        return table or Imported.of(path.name, read_tokens(str(path), encoding=encoding))

    return replace(_with_notes(read), path=path)


def _column(text: str, grid: Table, picked: Column, trims: bool) -> list[NewToken]:
    tokens = token_lists.from_table(text, grid, picked)
    return [NewToken(name.strip(), flags) for name, flags in tokens if name.strip()] if trims else tokens


def _seems_to_have_header(grid: Table) -> bool:
    """Rows above it would be dropped, so then the rows below must all be fuller than those."""
    header, below = grid.head[grid.header_row], grid.head[grid.header_row + 1 :][:20]
    may_skip = grid.header_row == 0 or all(sum(map(bool, cells)) > 1 for cells in below)
    return grid.width > 1 and may_skip and not any(is_number(cell) or MARKER.fullmatch(cell) for cell in header)


class Sheet(QWidget):
    changed = Signal()
    # A file is to be read again.
    encoding_chosen = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.imported = Imported()
        self.origin, self.forget = OneLine(muted=False), link("Clear", partial(self.show_import, Imported()))
        self.encodings, self.columns = EncodingChoice(), Choice("Column")
        self.has_header = checkbox("It has a header", "A header names the columns, and is not a token.")
        self.trims = checkbox(
            "Trim spaces", "Take the spaces off both ends of each cell. Otherwise they are part of the token."
        )
        self.table = PickTable("Columns", RowsModel[Sequence[str]]((), self._cells), (), "The table is empty.")
        self.table.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectColumns)
        self.table.horizontalHeader().setStretchLastSection(True)
        self._encoding = holding(row(label("Encoding"), self.encodings, grow=self.encodings))
        self._picking = holding(
            column(row(label("Column"), self.columns, self.has_header, grow=self.columns), self.table, self.trims)
        )
        self.setLayout(column(row(self.origin, self.forget, grow=self.origin), self._encoding, self._picking))
        self.encodings.currentIndexChanged.connect(self.encoding_chosen)
        self.has_header.clicked.connect(lambda: self._show_grid(self.columns.currentIndex()))
        self.trims.clicked.connect(self.changed)
        self.columns.currentIndexChanged.connect(self._on_column)
        self.table.clicked.connect(lambda index: self.columns.setCurrentIndex(index.column()))
        self.table.horizontalHeader().sectionClicked.connect(self.columns.setCurrentIndex)
        self.hide()

    def reader(self) -> Callable[[], Sequence[NewToken]]:
        """Read the controls now; the result gives the imported tokens and notes what it left out, on any thread."""
        imported, picked, trims = self.imported, self._picked, self.trims.isChecked()

        def read() -> Sequence[NewToken]:
            for note in imported.left_out:
                add_note(note)
            if imported.grid and imported.grid.head:
                return _column(imported.text, imported.grid, picked, trims)
            return imported.tokens

        return read

    def show_import(self, imported: Imported) -> None:
        """A file that is only read in another encoding keeps its column."""
        is_same = imported.path is not None and imported.path == self.imported.path and bool(self.columns.count())
        self.imported, grid = imported, imported.grid
        what = "A table" if grid else "Nothing yet" if imported.refusal else count(len(imported.tokens), "token")
        self.origin.setText(f"{what} from {imported.name}")
        self.setVisible(bool(imported.name))
        self._encoding.setVisible(imported.path is not None)
        self._picking.setVisible(grid is not None)
        if grid is None or not grid.head:
            self.table.show_rows(())
            if not is_same:
                self._show_columns([], 0)
            self.changed.emit()
        elif is_same:
            self._show_grid(self.columns.currentIndex())
        else:  # These are only where the choices start, and the table shows what they mean.
            self.columns.setFocus()
            self.trims.setChecked(False)
            self.has_header.setChecked(_seems_to_have_header(grid))
            self._show_grid(next((i for i, cell in enumerate(grid.head[-1]) if cell and not is_number(cell)), 0))

    @property
    def _picked(self) -> Column:
        grid, place = self.imported.grid, self.columns.currentIndex()
        if grid and grid.head and self.has_header.isChecked():
            return Column(place, grid.head[grid.header_row], grid.lines[grid.header_row])
        return Column(place)

    def _show_grid(self, place: int) -> None:
        grid, (_, header, header_line) = self.imported.grid, self._picked
        assert grid
        width = min(grid.width, _MOST_COLUMNS)
        names = [(header[i].strip()[:40] if i < len(header) else "") or f"Column {i + 1}" for i in range(width)]
        skipped = f", less {count(grid.header_row, 'row')} above its header" if header and grid.header_row else ""
        self.origin.setText(f"A table from {self.imported.name}{skipped}")
        self.table.source.set_table(names, [cells for line, cells in self.imported.rows if line > header_line])
        self._show_columns(names, place)
        self._on_column()

    def _show_columns(self, names: list[str], place: int) -> None:
        with QSignalBlocker(self.columns):
            self.columns.set_items(names, min(place, len(names) - 1))

    def _on_column(self) -> None:
        self.table.selectColumn(place := self.columns.currentIndex())
        self.trims.setVisible(
            len(self.imported.rows) == _MOST_ROWS
            or any(cell != cell.strip() for cells in self.table.source.rows for cell in cells[place : place + 1])
        )
        self.changed.emit()

    def _cells(self, cells: Sequence[str]) -> list[str]:
        return [*map(visible, cells[:_MOST_COLUMNS]), *[""] * _MOST_COLUMNS]

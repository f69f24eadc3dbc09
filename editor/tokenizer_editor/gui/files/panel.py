"""The Files tab: each file's text as a save would write it."""

from bisect import bisect_left
from functools import partial
from typing import NamedTuple

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFontMetrics, QPainter, QTextLayout
from PySide6.QtWidgets import QAbstractItemView, QApplication, QStyle, QStyledItemDelegate, QStyleOptionViewItem

from ...app.document import State
from ...core.formats import names
from ...core.formats.base import File
from ...core.phrases import size_text
from ...core.values import consecutive
from ..live.document import LiveDocument
from ..live.jobs import LatestJob
from ..widgets import theme
from ..widgets.basics import MARGIN, OneLine, button, column, holding, row, splitter
from ..widgets.keys import Standard, sequences, shown
from ..widgets.page import JobPage
from ..widgets.search_bar import SearchBar
from ..widgets.syntax import inked_lines, style_of
from ..widgets.tables import Index, PickTable, RowsModel, TableView
from ..widgets.text import Utf16
from .listing import ROW_CHARACTERS, Listing, listing_of


class _Entry(NamedTuple):
    file: File
    size: int
    is_changed: bool


def _entries(state: State) -> list[_Entry]:
    changed = state.changed_in(snapshot := state.snapshot)
    return [_Entry(file, len(file.data), name in changed) for name, file in sorted(snapshot.files.items())]


class _LineDelegate(QStyledItemDelegate):
    """Colours a row of JSON, and marks the text that is searched for."""

    def __init__(self, panel: "FilesPanel") -> None:
        super().__init__(panel)
        self._panel = panel

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        listing, shade, query = self._panel.listing, theme.colours(), self._panel.search.input.text()
        if option.state & QStyle.StateFlag.State_Selected:
            painter.fillRect(option.rect, QColor(shade.selection))
        if listing is None:
            return
        text, row = listing.row_text(index.row()), index.row()
        # A row that goes on from another may begin inside a string.
        is_json = listing.file.name.endswith(".json") and listing.number(row) and len(text) < ROW_CHARACTERS
        layout, units, ranges = QTextLayout(text, theme.monospace()), Utf16(text), []
        for start, end, ink in inked_lines("json" if is_json else None, text, [query])[0]:
            ranges.append(each := QTextLayout.FormatRange())
            each.start, each.length = units.of(start), units.of(end) - units.of(start)
            each.format = style_of(ink, shade)
        layout.setFormats(ranges)
        layout.beginLayout()
        line = layout.createLine()
        layout.endLayout()
        painter.setPen(QColor(shade.text))
        layout.draw(
            painter,
            QPointF(option.rect.left() + 4, option.rect.center().y() + 1 - line.height() / 2),
            [],
            QRectF(option.rect),
        )


class FilesPanel(JobPage):
    def __init__(self, document: LiveDocument) -> None:
        super().__init__(document)
        self.listing: Listing | None = None
        self._name = names.CONFIG
        # The key and the token to go to, once the file is listed.
        self._wanted: tuple[str, str] | None = None
        self._matches: list[int] = []
        self._match = 0
        self._reading, self._searching = LatestJob(self), LatestJob(self)
        model = RowsModel[_Entry](
            ("file", "size"), lambda each: (each.file.name + " •" * each.is_changed, size_text(each.size))
        )
        self.table = PickTable("Files", model, (None, "000 bytes"), "Reading…")
        self.lines = TableView(
            "The file's text", RowsModel[int](("line", "text"), self._cells, mono=(0, 1)), ("0000000", "")
        )
        self._set_up_lines()
        self.search, self.state = SearchBar("Search the file"), OneLine()
        self.copy = button("Copy the file", self._copy_file, f"{shown(Standard.Copy)} copies the selected lines.")
        top = row(self.search, self.busy, self.copy, grow=self.search)
        right = column(top, self.lines, self.state, margin=MARGIN, grow=self.lines)
        parts = (holding(column(self.table, margin=MARGIN)), 280), (holding(right), 1000)
        self.setLayout(column(splitter(Qt.Orientation.Horizontal, *parts)))
        self.table.selectionModel().selectionChanged.connect(self._on_choice)
        self.search.input.textChanged.connect(lambda: self._search(goes_there=True))
        self.search.stepped.connect(self._step)

    def _set_up_lines(self) -> None:
        lines, metrics = self.lines, QFontMetrics(theme.monospace())
        lines.horizontalHeader().hide()
        lines.horizontalHeader().setStretchLastSection(True)
        lines.horizontalHeader().setMinimumSectionSize(8)
        lines.setColumnWidth(1, metrics.horizontalAdvance("0" * ROW_CHARACTERS) + 8)
        lines.setHorizontalScrollMode(QAbstractItemView.ScrollMode.ScrollPerPixel)
        lines.setAlternatingRowColors(False)
        lines.verticalHeader().setDefaultSectionSize(metrics.height() + 2)
        lines.setItemDelegateForColumn(1, _LineDelegate(self))
        lines.source.muted = (0,)
        lines.add_menu_action("Copy the selected lines", self._copy_lines, sequences(Standard.Copy)[:1])

    def _cells(self, row: int) -> tuple[str, str]:
        return (self.listing.number(row), self.listing.row_text(row)) if self.listing else ("", "")

    def reveal(self, file: str, key: str = "", token: str = "") -> None:
        self._name, self._wanted = file, (key, token)
        self.refresh()
        self.lines.setFocus()

    def refresh(self) -> None:
        self.jobs.submit(partial(_entries, self.document.state), self._show_entries)

    def _show_entries(self, entries: list[_Entry]) -> None:
        name = self._name
        self.table.show_rows(entries)
        self.table.select_first(lambda each: each.file.name == name)
        self._on_choice()

    def _on_choice(self) -> None:
        if (entry := self.table.current()) is None:
            return
        self._name = entry.file.name
        self.state.setText(
            "With your unsaved edits, as a save would write it." if entry.is_changed else "It has no unsaved edits."
        )
        if self.listing and self.listing.file is entry.file:
            self._reading.drop()
            self._show_listing(self.listing)
        else:
            self.copy.setEnabled(False)
            if self.listing and self.listing.file.name != entry.file.name:
                self._forget_listing()
            self._reading.submit(partial(listing_of, entry.file), self._show_listing)

    def _forget_listing(self) -> None:
        """A large file takes a moment, and until then the last one's text would stand under its name."""
        self._searching.drop()
        self.search.count.clear()
        self.listing, self._matches = None, []
        self.lines.clearSelection()
        self.lines.scrollToTop()
        self.lines.show_rows((), "Reading…")

    def _show_listing(self, listing: Listing) -> None:
        is_another = self.listing is None
        self.listing, wanted, self._wanted = listing, self._wanted, None
        binary = "A binary SentencePiece model. The Vocabulary tab has its entries."
        self.lines.show_rows(range(len(listing.starts)), binary if listing.file.data else "It is empty.")
        self.copy.setEnabled(bool(listing.text))
        if wanted and listing.text:
            self.search.input.clear()
            self.lines.select_rows([listing.row_at(listing.place_of(*wanted))])
        self._search(goes_there=is_another)

    def _search(self, goes_there: bool) -> None:
        if self.listing:
            self._searching.submit(
                partial(self.listing.matches, self.search.input.text()), partial(self._show_matches, goes_there)
            )

    def _show_matches(self, goes_there: bool, matches: list[int]) -> None:
        current = self.lines.current()
        self._matches = matches
        self._match = bisect_left(matches, self.listing.starts[current]) if self.listing and current else 0
        self.lines.viewport().update()
        if goes_there:
            self._step(0)
        else:
            self.search.show_count(min(self._match, len(matches) - 1), len(matches))

    def _step(self, by: int) -> None:
        if self._matches and self.listing:
            self._match = (self._match + by) % len(self._matches)
            self.lines.select_rows([self.listing.row_at(self._matches[self._match])])
        self.search.show_count(self._match, len(self._matches))

    def _copy_file(self) -> None:
        if self.listing:
            QApplication.clipboard().setText(self.listing.text)
            self.state.setText(f"Copied {self.listing.file.name}.")

    def _copy_lines(self) -> None:
        if listing := self.listing:
            QApplication.clipboard().setText(
                "".join(listing.between(first, end - 1) for first, end in consecutive(self.lines.selected()))
            )

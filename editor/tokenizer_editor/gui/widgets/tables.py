"""A table that stays quick at any size, and a model over a plain sequence."""

from collections.abc import Callable, Container, Iterable, Sequence
from typing import Any, Generic, TypeVar

from PySide6.QtCore import (
    QAbstractTableModel,
    QItemSelection,
    QItemSelectionModel,
    QMetaMethod,
    QModelIndex,
    QPersistentModelIndex,
    Qt,
    Signal,
)
from PySide6.QtGui import QAction, QColor, QKeySequence, QMouseEvent, QPainter, QPaintEvent, QRegion
from PySide6.QtWidgets import QAbstractItemView, QHeaderView, QLineEdit, QTableView, QToolTip

from ...core.values import consecutive
from . import theme
from .basics import tooltip

T = TypeVar("T")
Index = QModelIndex | QPersistentModelIndex
ROOT = QModelIndex()
# Looking a role up inside data() nearly triples the time of a repaint.
DISPLAY = int(Qt.ItemDataRole.DisplayRole)
EDIT = int(Qt.ItemDataRole.EditRole)
TOOLTIP = int(Qt.ItemDataRole.ToolTipRole)
DECORATION = int(Qt.ItemDataRole.DecorationRole)
BACKGROUND = int(Qt.ItemDataRole.BackgroundRole)
FONT = int(Qt.ItemDataRole.FontRole)
CHECK = int(Qt.ItemDataRole.CheckStateRole)
ACCESSIBLE = int(Qt.ItemDataRole.AccessibleTextRole)
FOREGROUND = int(Qt.ItemDataRole.ForegroundRole)
_ALIGNMENT = int(Qt.ItemDataRole.TextAlignmentRole)
HORIZONTAL = Qt.Orientation.Horizontal
SHOWN_CHARACTERS = 400
_MOST_SEARCHED = 2000
_CHANGEABLE = Qt.ItemFlag.ItemIsEditable | Qt.ItemFlag.ItemIsUserCheckable
_ONLY_SHOWN = "This table only shows a result, so there is nothing to change here."


class RowsModel(QAbstractTableModel, Generic[T]):
    """A model over a sequence of rows. `cells` turns a row into its texts, and is called only for rows on screen."""

    # The row, the column and whether its check box is to be ticked. The model itself changes nothing.
    box_clicked = Signal(int, int, bool)

    def __init__(
        self,
        headers: Sequence[str],
        cells: Callable[[T], Sequence[str]],
        mono: Iterable[int] = (),
        icon: Callable[[T, int], str | None] | None = None,
        tint: Callable[[T], str | None] | None = None,
    ) -> None:
        super().__init__()
        self.rows: Sequence[T] = ()
        self.headers = list(headers)
        self.header_tips: dict[int, str] = {}
        self.centred: Container[int] = ()
        self.muted: Container[int] = ()
        self._cells, self._mono, self._icon, self._tint = cells, set(mono), icon, tint
        self._font = theme.monospace()
        self._last: tuple[int, Sequence[str]] = (-1, ())

    def set_rows(self, rows: Sequence[T]) -> None:
        """With as many rows as before, the selection and an open editor stay."""
        if len(rows) == len(self.rows):
            self.rows = rows
            self.repaint()
        else:
            self.set_table(self.headers, rows)

    def set_table(self, headers: Sequence[str], rows: Sequence[T]) -> None:
        """Replace the columns and the rows, which loses the selection."""
        self.beginResetModel()
        self.headers, self.rows, self._last = list(headers), rows, (-1, ())
        self.endResetModel()

    def set_headers(self, headers: Sequence[str]) -> None:
        self.headers = list(headers)
        self.headerDataChanged.emit(HORIZONTAL, 0, len(headers) - 1)

    def repaint(self) -> None:
        self._last = (-1, ())
        if self.rows:
            self.dataChanged.emit(self.index(0, 0), self.index(len(self.rows) - 1, len(self.headers) - 1))

    def rowCount(self, parent: Index = ROOT) -> int:
        return 0 if parent.isValid() else len(self.rows)

    def columnCount(self, parent: Index = ROOT) -> int:
        return 0 if parent.isValid() else len(self.headers)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = DISPLAY) -> Any:
        if orientation != HORIZONTAL or not 0 <= section < len(self.headers):
            return None
        if role == _ALIGNMENT and section in self.centred:
            return int(Qt.AlignmentFlag.AlignCenter)
        if role == TOOLTIP:
            return tooltip(self.header_tips.get(section, "")) or None
        return self.headers[section] if role == DISPLAY else None

    def text(self, row: int, column: int) -> str:
        if self._last[0] != row:
            self._last = (row, self._cells(self.rows[row]))
        return self._last[1][column]

    def data(self, index: Index, role: int = DISPLAY) -> Any:
        if role == _ALIGNMENT or (row := index.row()) < 0:
            return None
        return self.cell_data(row, index.column(), role)

    def setData(self, index: Index, value: Any, role: int = EDIT) -> bool:
        if role == CHECK:
            self.box_clicked.emit(index.row(), index.column(), Qt.CheckState(value) == Qt.CheckState.Checked)
        return False

    def cell_data(self, row: int, column: int, role: int) -> Any:
        if role == DISPLAY:
            return self.text(row, column)[:SHOWN_CHARACTERS]
        if role == FONT:
            return self._font if column in self._mono else None
        if role == FOREGROUND and column in self.muted:
            return QColor(theme.colours().muted)
        if role == DECORATION and self._icon:
            name = self._icon(self.rows[row], column)
            return theme.icon(name) if name else None
        if role == BACKGROUND and self._tint:
            colour = self._tint(self.rows[row])
            return QColor(colour) if colour else None
        if role == TOOLTIP:
            text = self.text(row, column)
            return tooltip(text) if len(text) > 16 else None
        return None


class TableView(QTableView, Generic[T]):
    """A table of whole rows. `widths` are sample texts to size each column by; None stretches."""

    def __init__(self, name: str, model: RowsModel[T], widths: Sequence[str | None], empty: str = "") -> None:
        super().__init__()
        self.source = model
        self.empty_text = empty
        # What is typed in the table goes there.
        self.search_box: QLineEdit | None = None
        # For a cell that has no editor. It acts, or returns why there is nothing to change.
        self.on_double_click: Callable[[Index], str] = lambda _: _ONLY_SHOWN
        self._answer = ""
        model.setParent(self)
        self.setModel(model)
        self.setAccessibleName(name)
        self.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        self.setAlternatingRowColors(True)
        self.setShowGrid(False)
        self.setWordWrap(False)
        self.setTabKeyNavigation(False)
        metrics, header, rows = self.fontMetrics(), self.horizontalHeader(), self.verticalHeader()
        rows.hide()
        rows.setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        rows.setMinimumSectionSize(1)
        rows.setDefaultSectionSize(metrics.height() + 6)
        header.setHighlightSections(False)
        header.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter)
        for each in (header, rows):
            # Sharing the view's selection makes a header ask for every selected cell's flags on each repaint.
            each.setSelectionModel(QItemSelectionModel(model, each))
        for index, sample in enumerate(widths):
            if sample is None:
                header.setSectionResizeMode(index, QHeaderView.ResizeMode.Stretch)
            else:
                header.resizeSection(index, metrics.horizontalAdvance(sample) + 18)

    def keyboardSearch(self, search: str) -> None:
        """Qt would ask the model for every row, which freezes the window for a second a key on a vocabulary."""
        if self.search_box:
            self.search_box.setFocus()
            self.search_box.setText(search)
        elif len(self.source.rows) <= _MOST_SEARCHED:
            super().keyboardSearch(search)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        index, signals = self.indexAt(event.position().toPoint()), (self.doubleClicked, self.activated)
        is_heard = any(self.isSignalConnected(QMetaMethod.fromSignal(each)) for each in signals)
        is_own = index.isValid() and not (is_heard or index.flags() & _CHANGEABLE)
        super().mouseDoubleClickEvent(event)
        if is_own and event.button() == Qt.MouseButton.LeftButton:
            self._answer = self.on_double_click(index)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        super().mouseReleaseEvent(event)
        answer, self._answer = self._answer, ""
        if answer:  # Only now, since a release hides any tooltip.
            QToolTip.showText(event.globalPosition().toPoint(), tooltip(answer), self)

    def selected(self) -> list[T]:
        """The selected rows, read from the selection's ranges: selectedRows() visits every cell."""
        rows: list[T] = []
        end = 0
        for top, bottom in sorted((span.top(), span.bottom()) for span in self._ranges()):
            rows += self.source.rows[max(top, end) : bottom + 1]
            end = max(end, bottom + 1)
        return rows

    def _ranges(self) -> list[Any]:
        selection = self.selectionModel().selection()
        return [selection.at(index) for index in range(selection.count())]

    def current(self) -> T | None:
        index = self.currentIndex()
        return self.source.rows[index.row()] if index.isValid() and self.selectionModel().hasSelection() else None

    def select_rows(self, rows: Sequence[int], column: int = 0) -> None:
        selection, last_column = QItemSelection(), self.source.columnCount() - 1
        for start, end in consecutive(rows):
            selection.select(self.source.createIndex(start, 0), self.source.createIndex(end - 1, last_column))
        if rows:
            first = self.source.index(rows[0], column)
            self.selectionModel().setCurrentIndex(first, QItemSelectionModel.SelectionFlag.NoUpdate)
            self.scrollTo(first, QAbstractItemView.ScrollHint.PositionAtCenter)
        self.selectionModel().select(selection, QItemSelectionModel.SelectionFlag.ClearAndSelect)

    def select_first(self, is_wanted: Callable[[T], object] = lambda _: True) -> None:
        """Select the first row that is wanted, or else the top one."""
        rows = self.source.rows
        self.select_rows([next((place for place, each in enumerate(rows) if is_wanted(each)), 0)] if rows else [])

    def add_menu_action(self, text: str, run: Callable[[], object], keys: Sequence[QKeySequence] = ()) -> None:
        """Add an entry to the context menu. Its keys act only while the table has the focus."""
        self.addAction(action := QAction(text, self, shortcutContext=Qt.ShortcutContext.WidgetShortcut))
        action.setShortcuts(keys)
        action.triggered.connect(run)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)

    def show_rows(self, rows: Sequence[T], empty: str | None = None) -> None:
        """Replace the rows without jumping back to the top. `empty` is what to say from now on if there are none."""
        if empty is not None:
            self.empty_text = empty
        position = self.verticalScrollBar().value()
        self.source.set_rows(rows)
        self.executeDelayedItemsLayout()  # Left for later, it would paint the table a second time.
        if position:
            self.updateGeometries()
            self.verticalScrollBar().setValue(position)
        self.viewport().update()

    def visualRegionForSelection(self, selection: QItemSelection) -> QRegion:
        """Qt would work out where each range is, on screen or not."""
        return QRegion(self.viewport().rect())

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if not self.source.rows and self.empty_text:
            area = self.viewport().rect().adjusted(16, 4, -16, -4)
            with QPainter(self.viewport()) as painter:
                painter.setPen(self.palette().placeholderText().color())
                painter.drawText(area, Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap, self.empty_text)


class PickTable(TableView[T]):
    """A table in which one row is selected at a time."""

    def __init__(
        self, name: str, model: RowsModel[T], widths: Sequence[str | None], empty: str = "", header: bool = True
    ) -> None:
        super().__init__(name, model, widths, empty)
        self.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        self.horizontalHeader().setHidden(not header)

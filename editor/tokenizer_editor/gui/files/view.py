"""Showing a file of any size. Qt is given only the part around what is on screen."""

from collections.abc import Iterable, Sequence

from PySide6.QtCore import QPoint, Qt, Signal
from PySide6.QtGui import QMouseEvent, QResizeEvent, QTextCursor, QTextOption
from PySide6.QtWidgets import QScrollBar

from ...core.values import changed_part
from ..live.jobs import single_shot
from ..widgets.code_edit import CodeEdit
from ..widgets.syntax import Language
from ..widgets.text import Utf16
from .buffer import Buffer, Span

# In bytes: the least that is loaded on each side of the screen.
_AROUND = 3000
# Qt would take these for breaks or drop them, so private characters stand in for them.
_UNSAFE, _STAND_INS = "\r\u2028\u2029\ufdd0\ufdd1\ufeff", "\uf8f0\uf8f1\uf8f2\uf8f3\uf8f4\uf8f5"
TO_SHOWN, TO_TRUE = str.maketrans(_UNSAFE, _STAND_INS), str.maketrans(_STAND_INS, _UNSAFE)


class FileView(CodeEdit):
    """`bar` scrolls through the whole file, and belongs beside it. A place is the buffer's, and a position Qt's."""

    # Another part is loaded.
    slid = Signal()

    def __init__(self) -> None:
        super().__init__("The file's text")
        self.buffer: Buffer | None = None
        self.bar = QScrollBar(Qt.Orientation.Vertical)
        # The loaded part's place, and its true text.
        self._start, self._end, self._part = 0, 0, ""
        # The ends of the selection that lie outside that part.
        self._far_anchor: int | None = None
        self._far_position: int | None = None
        self.setUndoRedoEnabled(False)
        self.setWordWrapMode(QTextOption.WrapMode.WrapAnywhere)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self._sliding = single_shot(self, 0, self._slide)
        self.verticalScrollBar().valueChanged.connect(lambda: self._sliding.start())
        self.bar.actionTriggered.connect(lambda: self.load(self.bar.sliderPosition()))
        self.cursorPositionChanged.connect(self._on_cursor)

    def inks(self) -> tuple[Language | None, Iterable[str]]:
        name = self.buffer.file.name if self.buffer else ""
        return "json" if name.endswith(".json") else "jinja" if name.endswith(".jinja") else None, ()

    def show_buffer(self, buffer: Buffer | None) -> None:
        """Another version of the same file stays at its place."""
        top, place = (0, 0)
        if buffer and self.buffer and buffer.file.name == self.buffer.file.name:
            _, old_end, new_end = changed_part(self.buffer.data, buffer.data)
            top, place = (at + (new_end - old_end) * (at > old_end) for at in (self.top, self.selection[1]))
        self.buffer, self.error_line, place = buffer, None, buffer.character_at(place) if buffer else 0
        self.fit_gutter(buffer.lines if buffer else 0)
        self.load(top, (place, place))

    def _place(self, position: int) -> int:
        points = len(self._text.encode("utf-16-le")[: 2 * position].decode("utf-16-le", "ignore"))
        return self._start + len(self._part[:points].encode())

    def _cursors(self, spans: Iterable[Span]) -> list[QTextCursor]:
        """Each end is kept within the loaded part."""
        units, part, cursors = Utf16(self._text), self._part.encode(), []
        for span in spans:
            anchor, position = (units.of(len(part[: max(at - self._start, 0)].decode(errors="ignore"))) for at in span)
            cursors.append(cursor := QTextCursor(self.document()))
            cursor.setPosition(anchor)
            cursor.setPosition(position, QTextCursor.MoveMode.KeepAnchor)
        return cursors

    @property
    def selection(self) -> Span:
        """Its anchor, and the cursor."""
        cursor = self.textCursor()
        anchor = self._place(cursor.anchor()) if self._far_anchor is None else self._far_anchor
        return anchor, self._place(cursor.position()) if self._far_position is None else self._far_position

    @property
    def top(self) -> int:
        return self._place(self.cursorForPosition(QPoint(0, 6)).position())

    @property
    def _bottom(self) -> int:
        return self._place(self.cursorForPosition(self.viewport().rect().bottomRight()).position())

    @property
    def _size(self) -> int:
        return len(self.buffer.data) if self.buffer else 0

    def load(self, top: int, selection: Span | None = None) -> None:
        """Show the text from this place down."""
        selection, buffer, metrics = selection or self.selection, self.buffer, self.fontMetrics()
        top, rows = min(top, self._size), self.viewport().height() // metrics.height() + 1
        self._start = self._end = 0
        if buffer:
            screen = buffer.data[top : top + rows * (self.viewport().width() // metrics.averageCharWidth() + 1)]
            on_screen = sum(map(len, screen.split(b"\n", rows)[:rows])) + rows
            around = _AROUND + 2 * on_screen
            self._start, self._end = buffer.break_before(top - around), buffer.break_before(top + on_screen + around)
            self.first_line = buffer.line_at(self._start)
        self._part = buffer.data[self._start : self._end].decode() if buffer else ""
        self.show_coloured(self._part.translate(TO_SHOWN))
        selected, first = self._cursors([selection, (top, top)])
        self.setTextCursor(selected)
        self._scroll_to(first)
        self._far_anchor, self._far_position = (None if self._start <= at <= self._end else at for at in selection)
        self._sliding.stop()
        self._show_bar()
        self.slid.emit()

    def _scroll_to(self, cursor: QTextCursor) -> None:
        block = self.document().firstBlock()
        while block.isValid():  # Qt knows a block's rows only once it is laid out.
            self.blockBoundingRect(block)
            block = block.next()
        row = cursor.block().layout().lineForTextPosition(cursor.positionInBlock())
        self.verticalScrollBar().setValue(cursor.block().firstLineNumber() + (row.lineNumber() if row.isValid() else 0))

    def _slide(self) -> None:
        top, bottom = self.top, self._bottom
        margin = max(_AROUND // 3, bottom - top)
        if (self._start and top - self._start < margin) or (self._end < self._size and self._end - bottom < margin):
            self.load(top)
        self._show_bar()

    def _show_bar(self) -> None:
        if not self.bar.isSliderDown():
            top = self.top
            self.bar.setPageStep(page := max(self._bottom - top, 1))
            self.bar.setSingleStep(max(page // 10, 1))
            self.bar.setRange(0, top if self._bottom == self._size else self._size - 1)
            self.bar.setValue(top)

    def resizeEvent(self, event: QResizeEvent) -> None:
        """A notice that takes its room from here must not hide the line that is being typed in."""
        was_shown = 0 <= self.cursorRect().top() < event.oldSize().height() and self._far_position is None
        super().resizeEvent(event)
        if was_shown:
            self.ensureCursorVisible()
        self._sliding.start()

    def select(self, span: Span) -> None:
        """And bring the cursor on screen."""
        if self.top <= span[1] <= self._bottom:
            self.load(self.top, span)
            self.ensureCursorVisible()
        else:
            self.load(span[1], span)
            self.centerCursor()

    def show_matches(self, spans: Sequence[Span]) -> None:
        self.mark_matches(self._cursors(span for span in spans if self._start <= span[0] and span[1] <= self._end))

    def _on_cursor(self) -> None:
        cursor, ends, self._far_position = self.textCursor(), (0, self.document().characterCount() - 1), None
        if not (cursor.hasSelection() and cursor.anchor() in ends):
            self._far_anchor = None

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton and not event.modifiers():
            self._far_anchor = self._far_position = None
        super().mousePressEvent(event)

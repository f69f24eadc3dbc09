"""What the template makes of the conversation, as text and as tokens."""

from collections.abc import Sequence

from PySide6.QtCore import Signal
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QPen, QTextCursor
from PySide6.QtWidgets import QStackedWidget, QWidget

from ...core.escapes import visible
from ...core.phrases import count
from ..widgets import theme
from ..widgets.basics import MARGIN, OneLine, column, holding, label, row
from ..widgets.busy import BusyBar
from ..widgets.messages import Level, Notice
from ..widgets.spans import Spans
from ..widgets.tables import RowsModel, TableView
from ..widgets.tabs import TabHeader
from ..widgets.text import Utf16
from ..widgets.tinted_text import TintedText
from .job import ChatResult


class _Swatch(QWidget):
    """How a trained token, or a stop token, looks in the text."""

    def __init__(self, is_stop: bool) -> None:
        super().__init__()
        self._is_stop = is_stop
        self.setFixedSize(14, 12)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            if self._is_stop:
                painter.setPen(QPen(QColor(theme.colours().error), 2))
                painter.drawRect(self.rect().adjusted(1, 1, -1, -1))
            else:
                painter.fillRect(self.rect(), QColor(theme.colours().trained_tints[1]))


class OutputPane(QWidget):
    # A token's id.
    token_chosen = Signal(object)

    def __init__(self, busy: BusyBar) -> None:
        super().__init__()
        self._result: ChatResult | None = None
        self.header, self.pages = TabHeader("Rendered as", "Rendered", "Tokens"), QStackedWidget()
        self.text = TintedText("Rendered conversation", read_only=True)
        model = RowsModel[int](("token", "id", "trained on", ""), self._cells, mono=(0, 1), tint=self._tint)
        self.table = TableView("Rendered tokens", model, (None, "0000000", "trained on", "generation stops"))
        self.pointed, self.count = label(muted=True), label(bold=True)
        self.training, self.stopping = OneLine(muted=False), OneLine(muted=False)
        for page in (self.text, self.table):
            self.pages.addWidget(page)
        self.header.add(self.pointed, self.count, busy)
        self.message, self._swatches = Notice(self.pages), [_Swatch(False), _Swatch(True)]
        legend = (
            row(swatch, line, grow=line)
            for swatch, line in zip(self._swatches, (self.training, self.stopping), strict=True)
        )
        body = holding(column(self.pages, column(*legend, gap=0), margin=MARGIN, grow=self.pages))
        self.setLayout(column(self.header, body, grow=body, gap=0))
        self.header.bar.currentChanged.connect(self.pages.setCurrentIndex)
        self.text.hovered.connect(self._point_at)
        self.table.activated.connect(lambda index: self._choose(index.row()))
        self.text.token_clicked.connect(self._choose)

    def show_result(self, result: ChatResult) -> None:
        assert result.chat
        is_another = self._result is None or self._result.conversation != result.conversation
        self._result = result
        self.message.say("")
        self.text.show_text(result.chat.text)
        self.text.set_spans(result.spans, Utf16(result.chat.text))
        self.table.show_rows(range(len(result.chat.ids)))
        if is_another:  # The answers, and the stop, are at the end.
            self.text.moveCursor(QTextCursor.MoveOperation.End)
        lacking = f"No {result.request.snapshot.own_runtime or 'vocabulary'}"
        self.count.setText(
            f"{lacking} to count with" if None in result.chat.ids else count(len(result.chat.ids), "token")
        )
        self.training.setText(result.training)
        self.stopping.setText(result.stopping, "warning" if result.runs_on else None)
        for swatch in self._swatches:
            swatch.show()

    def show_nothing(self, reason: str, level: Level = "error") -> None:
        self._result = None
        self.text.clear()
        self.text.set_spans(Spans(), Utf16(""))
        self.table.show_rows(())
        for line in (self.count, self.pointed, self.training, self.stopping):
            line.setText("")
        for swatch in self._swatches:
            swatch.hide()
        self.message.say(reason, level)

    def _cells(self, place: int) -> Sequence[str]:
        if not (self._result and (chat := self._result.chat)):
            return ("",) * 4
        trained = "" if chat.assistant_mask is None else "yes" if chat.assistant_mask[place] else "no"
        stop = "generation stops" if place in self._result.spans.boxed else ""
        return (
            visible(chat.tokens[place]),
            "unknown" if chat.ids[place] is None else str(chat.ids[place]),
            trained,
            stop,
        )

    def _tint(self, place: int) -> str | None:
        return theme.colours().trained_tints[0] if self._cells(place)[2] == "yes" else None

    def _point_at(self, place: int | None) -> None:
        self.text.highlight(place)
        name, token_id, *_ = ("", "") if place is None else self._cells(place)
        self.pointed.setText(f"{name[:24]} · id {token_id}" if name else "")

    def _choose(self, place: int) -> None:
        if self._result and self._result.chat:
            self.token_chosen.emit(self._result.chat.ids[place])

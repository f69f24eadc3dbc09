"""The list of problems: each rule's title, and under it the file and tokens of each of its problems."""

from collections.abc import Sequence

from PySide6.QtCore import QRect, Qt
from PySide6.QtGui import QColor, QFontMetrics, QPainter
from PySide6.QtWidgets import QAbstractItemView, QStyle, QStyledItemDelegate, QStyleOptionViewItem

from ...app.all_rules import RULES
from ...checks.problem import Problem
from ...core.escapes import visible
from ...core.phrases import some
from ..widgets import theme
from ..widgets.tables import Index, PickTable, RowsModel

_INDENT, _PADDING = 28, 3
_ALIGNED = int(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter | Qt.TextFlag.TextDontClip)


def _subject(problem: Problem) -> str:
    """Its topic, and its tokens or else its setting."""
    tokens = some((visible(name[:40]) for name in problem.tokens), len(problem.tokens))
    return ": ".join(filter(None, (problem.topic, tokens or problem.setting)))


def grouped(problems: Sequence[Problem]) -> list[Problem]:
    """The problems with each rule's together, in the order of each rule's first."""
    rules = list(dict.fromkeys(problem.rule for problem in problems))
    return sorted(problems, key=lambda problem: rules.index(problem.rule))


class _Delegate(QStyledItemDelegate):
    def __init__(self, table: "ProblemList") -> None:
        super().__init__(table)
        self._table = table

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        table, shade, cell = self._table, theme.colours(), option.rect
        problem, height = table.source.rows[index.row()], option.fontMetrics.height()
        if option.state & QStyle.StateFlag.State_Selected:
            painter.fillRect(cell, QColor(shade.selection))
        is_ignored = problem.rule in table.ignored
        area = QRect(cell.left() + _INDENT, cell.top() + _PADDING, cell.width() - _INDENT - 6, height)

        def write(text: str, colour: str, line: QRect) -> None:
            metrics = QFontMetrics(painter.font())
            painter.setPen(QColor(colour))
            shown = metrics.elidedText(text, Qt.TextElideMode.ElideRight, line.width())
            painter.drawText(line, _ALIGNED, shown)
            line.setLeft(line.left() + metrics.horizontalAdvance(shown) + 10)

        painter.setFont(option.font)
        if table.starts_group(index.row()):
            theme.icon(problem.severity).paint(painter, QRect(cell.left() + 6, area.top(), 16, height))
            line, size = QRect(area), sum(each.rule == problem.rule for each in table.source.rows)
            write(RULES[problem.rule].title, shade.muted if is_ignored else shade.text, line)
            write(" ".join([f"({size})"] * (size > 1) + ["ignored"] * is_ignored), shade.muted, line)
            area.translate(0, height)
        if not problem.inherited:
            write("new", shade.link, area)
        write(problem.file, shade.muted, area)
        painter.setFont(theme.monospace())
        write(_subject(problem), shade.muted, area)


class ProblemList(PickTable[Problem]):
    def __init__(self) -> None:
        def cells(problem: Problem) -> tuple[str]:
            origin = "" if problem.inherited else "new "
            return (
                f"{origin}{problem.severity}: {RULES[problem.rule].title}, {problem.file} {_subject(problem)}".rstrip(),
            )

        super().__init__("Problems", RowsModel(("problem",), cells), (None,), header=False)
        self.ignored: frozenset[str] = frozenset()
        self.setAlternatingRowColors(False)
        self.setVerticalScrollMode(QAbstractItemView.ScrollMode.ScrollPerPixel)
        self.setItemDelegate(_Delegate(self))

    def starts_group(self, row: int) -> bool:
        return row == 0 or self.source.rows[row].rule != self.source.rows[row - 1].rule

    def show_rows(self, rows: Sequence[Problem], empty: str | None = None) -> None:
        super().show_rows(rows, empty)
        for row in range(len(rows)):
            self.setRowHeight(row, (1 + self.starts_group(row)) * self.fontMetrics().height() + 2 * _PADDING)

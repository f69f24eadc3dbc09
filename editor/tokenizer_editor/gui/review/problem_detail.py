"""One problem in full: what will go wrong, and what its fix would change."""

from collections.abc import Sequence
from typing import NamedTuple

from PySide6.QtGui import QColor, QFont, QTextBlockFormat, QTextCharFormat, QTextCursor
from PySide6.QtWidgets import QTextEdit

from ...checks.problem import Fix, Problem
from ...checks.rules.loading import check_not_run
from ...core.snapshot.snapshot import Snapshot
from ...operations.chat_templates import ChangeTemplate
from ..widgets import theme
from .diffs import FileChange, diff_style, file_changes, template_changes

_MOST_LINES = 40


class FixPreview(NamedTuple):
    """`remark` stands where there is no diff."""

    changes: Sequence[FileChange] = ()
    remark: str = ""


def preview_of(fix: Fix, snapshot: Snapshot) -> FixPreview:
    after = fix.operation.apply(snapshot).snapshot
    is_of_templates = bool(fix.operations) and all(isinstance(each, ChangeTemplate) for each in fix.operations)
    changes = (template_changes if is_of_templates else file_changes)(snapshot, after)
    return FixPreview(changes, "It takes effect when you save or export with the model." if fix.needs_model else "")


def _trimmed(lines: Sequence[str]) -> list[str]:
    """A diff's changed lines alone, since the pane is low."""
    kept = [line for line in lines if line[:1] not in (" ", "@")]
    return kept[:_MOST_LINES] + [f"… and {len(kept) - _MOST_LINES:,} more lines"] * (len(kept) > _MOST_LINES)


class ProblemDetail(QTextEdit):
    """Its text is inserted with formats, and never read as markup."""

    def __init__(self) -> None:
        super().__init__(readOnly=True, tabChangesFocus=True)
        self.setAccessibleName("Problem details")
        self.document().setDocumentMargin(6)
        self.document().setUndoRedoEnabled(False)
        self._shown: tuple[Problem | None, Fix | None, FixPreview] = (None, None, FixPreview())
        theme.on_change(self._write)

    def show_problem(self, problem: Problem | None, fix: Fix | None, preview: FixPreview) -> None:
        if (problem, fix, preview) != self._shown:
            position = self.verticalScrollBar().value() if problem == self._shown[0] else 0
            self._shown = problem, fix, preview
            self._write()
            self.verticalScrollBar().setValue(position)

    def _write(self) -> None:
        self.document().clear()
        (problem, fix, preview), shade, cursor = self._shown, theme.colours(), QTextCursor(self.document())
        if problem is None:
            return
        plain, muted, bold = QTextCharFormat(), QTextCharFormat(), QTextCharFormat()
        muted.setForeground(QColor(shade.muted))
        bold.setFontWeight(QFont.Weight.Bold)

        def paragraph(text: str, style: QTextCharFormat, gap: int = 0) -> None:
            block = QTextBlockFormat()
            block.setTopMargin(gap)
            cursor.insertBlock(block)
            cursor.insertText(text, style)

        cursor.beginEditBlock()
        cursor.insertText(problem.message, plain)
        if fix:
            paragraph(f"Fix: {fix.title}", bold, 6)
            cursor.insertText("  safe" if fix.safe else "  not marked safe", muted)
            if preview.remark:
                paragraph(preview.remark, muted)
        for change in preview.changes:
            paragraph(f"{change.name}  {change.counts}", plain, 3)
            for line in _trimmed(change.lines):
                paragraph(line, diff_style(line))
        origin = "It is in the files as opened or last saved" if problem.inherited else "Your edits introduced it"
        said = "" if problem.rule == check_not_run.name else f"{origin}. "
        paragraph(f"{said}The rule is {problem.rule}.", muted, 6)
        cursor.endEditBlock()

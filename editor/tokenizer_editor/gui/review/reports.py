"""The dialog that tells what a save changed and left to do."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial

from PySide6.QtWidgets import QApplication, QLayout, QLineEdit, QPlainTextEdit, QWidget

from ...app.all_rules import RULES
from ...app.save_report import SaveReport
from ...checks.problem import Problem
from ..widgets.basics import button, label, label_for, row
from ..widgets.dialog import Dialog


def _section(title: str, lines: Iterable[str]) -> list[str]:
    body = "\n".join(f"• {line}" for line in lines)
    return [f"{title}\n{body}"] if body else []


def _copy(text: str) -> None:
    QApplication.clipboard().setText(text)


class SavedDialog(Dialog):
    """`remaining` are the report's problems that the user has not ignored."""

    def __init__(
        self,
        parent: QWidget,
        headline: str,
        report: SaveReport,
        remaining: Sequence[Problem],
        changes: Sequence[str],
    ) -> None:
        super().__init__(parent, "Saved", None, 760, 460 if report.model else 380)
        head = f"{headline}\n{report.proof}"
        files = f"Files: {', '.join(report.changed)}" if report.changed else "No file differs."
        rest = [*report.notices, *_section("For the model", report.advice)]
        rest += _section("Token tables", report.model.table_lines if report.model else ())
        problems = (
            f"{RULES[p.rule].title} ({'' if p.inherited else 'new '}{p.severity}). {p.message}" for p in remaining
        )
        rest += _section("Errors and warnings that remain", problems)
        parts = [*_section("What changed", [*changes, files]), *(rest or ["Nothing is left for you to do."])]
        self.details = QPlainTextEdit("\n\n".join(parts), readOnly=True, tabChangesFocus=True)
        self.details.setAccessibleName("Summary")
        body: list[QWidget | QLayout] = [
            label(headline, wrap=True, bold=True),
            label(report.proof, wrap=True),
            self.details,
        ]
        if report.upload:
            parts.append(f"To put it on the Hub\n{report.upload}")
            command = QLineEdit(report.upload, readOnly=True, cursorPosition=0)
            self.copy_upload = button("Copy", partial(_copy, report.upload))
            body.append(row(label_for(command, "To put it on the &Hub"), command, self.copy_upload, grow=command))
        self.copy = self.add_button("Copy the summary", partial(_copy, "\n\n".join([head, *parts]) + "\n"))
        self.set_body(*body, grow=self.details)
        self.ok.setFocus()

    def offer(self, text: str, action: Callable[[], object]) -> None:
        """A button that closes the dialog."""
        self.add_button(text, self.finish).clicked.connect(lambda: action())

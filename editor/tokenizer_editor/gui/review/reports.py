"""Dialogs that only tell: what a save left to do, and how two tokenizers treat a text file."""

from PySide6.QtWidgets import QApplication, QDialogButtonBox, QPlainTextEdit, QTabWidget, QWidget

from ...compare.on_text import ChangedLine, TextReport
from ...document import SaveReport
from ...model.escapes import count, visible
from ..widgets.basics import label
from ..widgets.dialog import Dialog
from ..widgets.tables import RowsModel, TableView


class SavedDialog(Dialog):
    def __init__(self, parent: QWidget, headline: str, report: SaveReport, script: str = "") -> None:
        super().__init__(parent, "Saved", None, *((720, 440) if report.model else (640, 320)))
        parts = [*report.notices]
        if script:
            parts.append("The weights are still to be made. Copy the script, and run it where you have torch.")
            copy = self.buttons.addButton("Copy the script", QDialogButtonBox.ButtonRole.ActionRole)
            copy.setAutoDefault(False)
            copy.clicked.connect(lambda: QApplication.clipboard().setText(script))
        elif report.advice:
            parts.append("For the model:\n" + "\n".join(f"• {line}" for line in report.advice))
        if report.model and report.model.table_lines:
            parts.append("Token tables:\n" + "\n".join(f"• {line}" for line in report.model.table_lines))
        if remaining := report.remaining:
            lines = (f"• {'' if p.inherited else 'new '}{p.severity}: {p.message}" for p in remaining)
            parts.append(f"It has {count(len(remaining), 'problem')}:\n" + "\n".join(lines))
        self.details = QPlainTextEdit("\n\n".join(parts) or "Nothing is left for you to do.", readOnly=True)
        self.details.setAccessibleName("What is left to do")
        self.details.setTabChangesFocus(True)
        self.set_body(
            label(headline, wrap=True, bold=True),
            label(report.proof, wrap=True),
            self.details,
            grow=self.details,
        )
        self.ok.setFocus()


class TextReportDialog(Dialog):
    def __init__(self, parent: QWidget, name: str, report: TextReport) -> None:
        super().__init__(parent, "Before and after", None, 720, 460)
        uses = RowsModel[tuple[str, int]](
            ("new token", "uses"), lambda use: (visible(use[0]), f"{use[1]:,}"), mono=(0,)
        )
        self.uses = TableView("Uses of new tokens", uses, (None, "000,000,000"), "There are no new tokens.")
        self.uses.show_rows(list(report.new_token_uses.items()))
        lines = RowsModel[ChangedLine](("line", "text", "before", "after"), lambda line: [str(cell) for cell in line])
        self.lines = TableView(
            "Changed lines", lines, ("0000000", None, "before", "before"), "Every line gives the same ids."
        )
        self.lines.show_rows(report.changed)
        tabs = QTabWidget()
        tabs.addTab(self.uses, "New tokens")
        tabs.addTab(
            self.lines,
            "Changed lines"
            + (f" (first {len(report.changed):,})" if len(report.changed) < report.changed_lines else ""),
        )
        self.summary = label(f"{name}: {report.summary()}", wrap=True)
        self.set_body(self.summary, tabs, grow=tabs)

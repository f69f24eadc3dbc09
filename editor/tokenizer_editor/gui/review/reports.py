"""The dialog that tells what a save changed and left to do."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import groupby

from PySide6.QtWidgets import QApplication, QPlainTextEdit, QWidget

from ...app.all_rules import RULES
from ...app.save_report import SaveReport
from ...checks.compare.differences import compare
from ...checks.compare.lines import describe
from ...checks.problem import Problem
from ...core.phrases import count, id_phrase
from ...core.snapshot.snapshot import Snapshot
from ..widgets.basics import label
from ..widgets.dialog import Dialog

_MOST_CHANGES = 12


def _section(title: str, lines: Iterable[str]) -> list[str]:
    body = "\n".join(f"• {line}" for line in lines)
    return [f"{title}\n{body}"] if body else []


def changes_between(before: Snapshot, after: Snapshot) -> list[str]:
    """Tokens that had the same done to them share a line."""
    lines, said = describe(compare(before, after)), []
    for (kind, is_of_entries), group in groupby(lines, key=lambda line: (line.kind, line.is_of_entries)):
        same = list(group)
        if kind in ("added", "removed") and len(same) > 1:
            names = [name for line in same for name in line.names]
            ids = id_phrase((after if kind == "added" else before).ids_of(names))
            shown = ", ".join(line.text for line in same[:8]) + ", …" * (len(same) > 8)
            said.append(f"{kind.title()} {count(len(names), 'token')}, {ids}: {shown}")
        else:
            lead = "" if kind == "moved" and not is_of_entries else f"{kind.title()} "  # That text has its own verb.
            said += [lead + line.text + (f" (id {line.ids})" if line.ids else "") for line in same]
    return said[:_MOST_CHANGES] + [f"And {len(said) - _MOST_CHANGES:,} more."] * (len(said) > _MOST_CHANGES)


class SavedDialog(Dialog):
    """`remaining` are the report's problems that the user has not ignored."""

    def __init__(
        self,
        parent: QWidget,
        headline: str,
        report: SaveReport,
        remaining: Sequence[Problem],
        changes: Sequence[str],
        script: str = "",
    ) -> None:
        super().__init__(parent, "Saved", None, 760, 460 if report.model else 380)
        self._head = f"{headline}\n{report.proof}"
        files = f"Files: {', '.join(report.changed)}" if report.changed else "No file differs."
        rest = [*report.notices]
        if script:
            rest.append("The weights are still to be made. Copy the script, and run it where you have torch.")
            self.add_button("Copy the script", partial(QApplication.clipboard().setText, script))
        else:
            rest += _section("For the model", report.advice)
        rest += _section("Token tables", report.model.table_lines if report.model else ())
        problems = (
            f"{RULES[p.rule].title} ({'' if p.inherited else 'new '}{p.severity}). {p.message}" for p in remaining
        )
        rest += _section("Errors and warnings that remain", problems)
        parts = [*_section("What changed", [*changes, files]), *(rest or ["Nothing is left for you to do."])]
        self.details = QPlainTextEdit("\n\n".join(parts), readOnly=True, tabChangesFocus=True)
        self.details.setAccessibleName("Summary")
        self.copy = self.add_button("Copy the summary", self._copy)
        self.set_body(
            label(headline, wrap=True, bold=True), label(report.proof, wrap=True), self.details, grow=self.details
        )
        self.ok.setFocus()

    def offer(self, text: str, action: Callable[[], object]) -> None:
        """A button that closes the dialog."""
        self.add_button(text, self.finish).clicked.connect(lambda: action())

    def _copy(self) -> None:
        QApplication.clipboard().setText(f"{self._head}\n\n{self.details.toPlainText()}\n")

"""Dialogs on the selected tokens: remove, and find and replace."""

from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtWidgets import QFormLayout, QWidget

from ...model.errors import RefusedError
from ...model.escapes import count, quote_some, unescape, visible
from ...model.token import AddedToken
from ...operations.removing import RemoveTokens, plan_removal
from ...operations.renaming import rename
from ...snapshot.snapshot import Snapshot
from ..background import over_tokens
from ..document import Document
from ..tables.base import RowsModel, Table
from ..tables.delegates import ESCAPES_HELP
from ..widgets import Level, LineEdit, checkbox, label
from .base import Dialog

Line = tuple[int, str, str]


def _cells(line: Line) -> tuple[str, ...]:
    return str(line[0]), visible(line[1]), line[2]


def _removal(snapshot: Snapshot, tokens: Sequence[AddedToken], renumber: bool) -> tuple[list[Line], str, Level]:
    """What becomes of each token, and what to say about it."""
    removal = plan_removal(snapshot, [token.content for token in tokens], renumber)
    held = {token.id: f"placeholder {visible(token.content)}" for token in removal.placeholders}
    in_base = "stays in the base vocabulary"
    lines = [
        (t.id, t.content, held.get(t.id, in_base if t.content in snapshot.base_ids else "removed")) for t in tokens
    ]
    if removal.moves:
        lines += [(token.id, token.content, f"moves to {new_id}") for token, new_id in removal.moves]
        moves = count(len(removal.moves), "id")
        return lines, f"{moves} will move. A model trained on the old ids will misread them.", "warning"
    hint = " A base entry cannot be deleted; to make it a spare slot again, rename it."
    stays = hint if any(token.content in snapshot.base_ids for token in tokens) else ""
    return lines, f"No other id moves.{stays}", "note"


def _replacements(tokens: Sequence[AddedToken], sought: str, replacement: str) -> tuple[list[Line], dict[str, str]]:
    """Each token that holds the text, and the names that change."""
    old, new = unescape(sought), unescape(replacement)
    lines = [(t.id, t.content, t.content.replace(old, new)) for t in tokens if old in t.content] if old else []
    return lines, {before: after for _, before, after in lines if before != after}


class RemoveDialog(Dialog):
    def __init__(self, parent: QWidget, document: Document, tokens: list[AddedToken]) -> None:
        super().__init__(parent, "Remove tokens", "Remove", 660, 400)
        self._document, self._tokens = document, tokens
        self._contents = [token.content for token in tokens]
        self.renumber = checkbox(
            "Renumber the later tokens instead of leaving placeholders",
            "Moving ids breaks a model that was trained on them.",
        )
        self.table = Table(
            "What happens",
            RowsModel[Line](("id", "token", "result"), _cells, mono=(0, 1)),
            ("000000", None, None),
        )
        self.set_body(
            label(f"Remove {quote_some(self._contents)}?", wrap=True),
            self.table,
            self.renumber,
            grow=self.table,
        )
        self.renumber.toggled.connect(self._forecast)
        self._forecast()

    def _forecast(self) -> None:
        # Ids are not renumbered before the user has been told which.
        self.ok.setEnabled(not self.renumber.isChecked())
        work = partial(_removal, self._document.snapshot, self._tokens, self.renumber.isChecked())
        self.forecasts.submit(work, self._show, self._refuse)

    def _show(self, forecast: tuple[list[Line], str, Level]) -> None:
        lines, remark, level = forecast
        self.table.show_rows(lines)
        self.message.say(remark, level)
        self.ok.setEnabled(True)

    def _refuse(self, reason: str) -> None:
        self.message.say(reason)
        self.table.empty_text = "Nothing can be removed."
        self.table.show_rows(())
        for widget in (self.ok, self.renumber):
            widget.setEnabled(False)

    def apply(self) -> None:
        edit = RemoveTokens(tokens=self._contents, renumber=self.renumber.isChecked()).edit
        self._document.edit(f"Remove {quote_some(self._contents)}", edit)


class ReplaceDialog(Dialog):
    def __init__(self, parent: QWidget, document: Document, tokens: list[AddedToken]) -> None:
        super().__init__(parent, "Find and replace", "Rename", 660, 440)
        self._document, self._tokens = document, tokens
        self.sought, self.replacement = (
            LineEdit(name, tip=ESCAPES_HELP, mono=True) for name in ("Find", "Replace with")
        )
        form = QFormLayout()
        form.addRow("&Find", self.sought)
        form.addRow("&Replace with", self.replacement)
        model = RowsModel[Line](
            ("id", "token", "becomes"), lambda line: _cells((*line[:2], visible(line[2]))), mono=(0, 1, 2)
        )
        self.table = Table("Renames", model, ("000000", None, None))
        self.set_body(
            label(f"In {count(len(tokens), 'token')}. Each keeps its id, in every file."),
            form,
            self.table,
            grow=self.table,
        )
        for edit in (self.sought, self.replacement):
            edit.textChanged.connect(self._forecast)
        self._forecast()
        self.sought.setFocus()

    def _work(self) -> Callable[[], tuple[list[Line], dict[str, str]]]:
        return partial(_replacements, self._tokens, self.sought.text(), self.replacement.text())

    def _forecast(self) -> None:
        # Enter must work straight after typing, before the list has caught up; `apply` checks again.
        self.ok.setEnabled(bool(self.sought.text()))
        self.forecasts.submit(self._work(), lambda found: self._show(*found), lambda reason: self._show([], {}, reason))

    def _show(self, lines: list[Line], names: dict[str, str], refusal: str = "") -> None:
        self.message.say(refusal)
        self.table.empty_text = "No name holds that text." if self.sought.text() else "Type the text to find."
        self.table.show_rows(lines)
        self.ok.setEnabled(bool(names))

    def apply(self) -> None:
        _, names = over_tokens(self, "Finding the names", len(self._tokens), self._work())
        if not names:
            raise RefusedError("No name would change.")
        self._document.edit(f"Rename {count(len(names), 'token')}", partial(rename, names=names))

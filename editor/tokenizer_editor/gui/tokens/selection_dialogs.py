"""Dialogs on the selected tokens: remove, and find and replace."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from PySide6.QtWidgets import QFormLayout, QWidget

from ...core.escapes import unescape, visible
from ...core.phrases import count, quote_some
from ...core.schema.token import AddedToken
from ...operations.removing import RemoveTokens, have_rows
from ...operations.renaming import ReplaceInNames
from ...operations.unsaved import Unsaved
from ..live.document import LiveDocument
from ..widgets.basics import LineEdit, checkbox, label
from ..widgets.dialog import EditDialog
from ..widgets.losses import renumbering_caution
from ..widgets.messages import Level
from ..widgets.tables import RowsModel, TableView
from ..widgets.text import ESCAPES_HELP


class Fate(NamedTuple):
    id: int
    content: str
    result: str


def _cells(line: Fate) -> tuple[str, ...]:
    return str(line.id), visible(line.content), line.result


def _removal(unsaved: Unsaved, tokens: Sequence[AddedToken], renumber: bool) -> tuple[list[Fate], str, Level]:
    """What becomes of each token, and what to say about it."""
    snapshot, contents = unsaved.edited, [token.content for token in tokens]
    removal = RemoveTokens(tokens=contents, renumber=renumber, keep_ids=have_rows(unsaved, contents)).plan(snapshot)
    held = {token.id: f"placeholder {visible(token.content)}" for token in removal.placeholders.values()}
    staying = {name for name in contents if name in snapshot.base_ids} - removal.entries
    in_base = "stays in the base vocabulary"
    lines = [Fate(t.id, t.content, held.get(t.id, in_base if t.content in staying else "removed")) for t in tokens]
    if removal.moved:
        lines += [Fate(token.id, token.content, f"moves to {new_id}") for token, new_id in removal.moves_in(snapshot)]
        moves = count(len(removal.moved), "id")
        return lines, renumbering_caution(unsaved.weights, moves), "warning"
    hint = " To make a base entry a spare slot, rename it; to delete it, remove it under Vocabulary too."
    return lines, f"No other id moves.{hint * bool(staying)}", "note"


class RemoveDialog(EditDialog):
    def __init__(self, parent: QWidget, document: LiveDocument, tokens: list[AddedToken]) -> None:
        super().__init__(parent, document, "Remove tokens", "Remove", 660, 400)
        self._tokens = tokens
        self._contents = [token.content for token in tokens]
        self.renumber = checkbox(
            "Renumber the later tokens instead of leaving placeholders",
            "Moving ids breaks a model that was trained on them.",
        )
        self.table = TableView(
            "What happens",
            RowsModel[Fate](("id", "token", "result"), _cells, mono=(0, 1)),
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
        work = partial(_removal, self.document.unsaved, self._tokens, self.renumber.isChecked())
        self.forecasts.submit(work, self._show, self.refuse)

    def _show(self, forecast: tuple[list[Fate], str, Level]) -> None:
        lines, remark, level = forecast
        self.table.show_rows(lines)
        self.message.say(remark, level)
        self.ok.setEnabled(True)

    def refuse(self, reason: str) -> None:
        self.table.empty_text = "Nothing can be removed."
        super().refuse(reason)
        self.renumber.setEnabled(False)

    def operation(self) -> RemoveTokens:
        return RemoveTokens(tokens=self._contents, renumber=self.renumber.isChecked())


class ReplaceDialog(EditDialog):
    """Renames by find and replace, among `tokens`, or among all if there are none."""

    def __init__(self, parent: QWidget, document: LiveDocument, tokens: list[AddedToken]) -> None:
        super().__init__(parent, document, "Find and replace", "Rename", 660, 440)
        self._among = [token.content for token in tokens]
        total = len(tokens or document.snapshot.table.tokens)
        self.query, self.replacement = (
            LineEdit(name, tip=ESCAPES_HELP, mono=True) for name in ("Find", "Replace with")
        )
        form = QFormLayout()
        form.addRow("&Find", self.query)
        form.addRow("&Replace with", self.replacement)
        model = RowsModel[Fate](
            ("id", "token", "becomes"), lambda line: _cells(line._replace(result=visible(line.result))), mono=(0, 1, 2)
        )
        self.table = TableView("Renames", model, ("000000", None, None))
        self.set_body(
            label(f"In {count(total, 'token')}. Each keeps its id, in every file."),
            form,
            self.table,
            grow=self.table,
        )
        for edit in (self.query, self.replacement):
            edit.textChanged.connect(self._forecast)
        self._forecast()
        self.query.setFocus()

    def operation(self) -> ReplaceInNames:
        return ReplaceInNames(
            old=unescape(self.query.text()), new=unescape(self.replacement.text()), tokens=self._among
        )

    def _forecast(self) -> None:
        self.table.empty_text = "No name holds that text." if self.query.text() else "Type the text to find."
        self.forecast(lambda: partial(self.operation().matches, self.document.snapshot), self._show)

    def _show(self, matches: list[tuple[AddedToken, str]]) -> None:
        self.message.say("")
        self.table.show_rows([Fate(token.id, token.content, new) for token, new in matches])
        self.ok.setEnabled(any(token.content != new for token, new in matches))

    def refuse(self, reason: str) -> None:
        super().refuse(reason if self.query.text() else "")

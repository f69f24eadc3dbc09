"""Dialogs on the selected tokens: remove, and find and replace."""

from functools import partial

from PySide6.QtWidgets import QFormLayout, QWidget

from ...edits.removing import plan_removal, remove
from ...edits.renaming import rename
from ...model.errors import EditorError
from ...model.escapes import count, quote_some, unescape, visible
from ...model.token import AddedToken
from ..document import Document
from ..tables.base import RowsModel, Table
from ..tables.delegates import ESCAPES_HELP
from ..widgets import LineEdit, checkbox, label
from .base import Dialog

Line = tuple[int, str, str]


def _cells(line: Line) -> tuple[str, ...]:
    return str(line[0]), visible(line[1]), line[2]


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
        snapshot = self._document.snapshot
        try:
            removal = plan_removal(snapshot, self._contents, self.renumber.isChecked())
        except EditorError as error:
            self.message.say(str(error))
            self.table.empty_text = "Nothing can be removed."
            for widget in (self.ok, self.renumber):
                widget.setEnabled(False)
            return
        held = {token.id: f"placeholder {visible(token.content)}" for token in removal.placeholders}
        in_base = "stays in the base vocabulary"
        lines = [
            (t.id, t.content, held.get(t.id, in_base if t.content in snapshot.base_ids else "removed"))
            for t in self._tokens
        ]
        self.table.show_rows(
            lines + [(token.id, token.content, f"moves to {new_id}") for token, new_id in removal.moves]
        )
        hint = " A base entry cannot be deleted; to make it a spare slot again, rename it."
        stays = hint if any(content in snapshot.base_ids for content in self._contents) else ""
        moves = f"{count(len(removal.moves), 'id')} will move. A model trained on the old ids will misread them."
        self.message.say(
            moves if removal.moves else f"No other id moves.{stays}", "warning" if removal.moves else "note"
        )

    def apply(self) -> None:
        edit = partial(remove, contents=self._contents, renumber=self.renumber.isChecked())
        self._document.edit(f"Remove {quote_some(self._contents)}", edit)


class ReplaceDialog(Dialog):
    def __init__(self, parent: QWidget, document: Document, tokens: list[AddedToken]) -> None:
        super().__init__(parent, "Find and replace", "Rename", 660, 440)
        self._document, self._tokens = document, tokens
        self._names: dict[str, str] = {}
        self.sought, self.replacement = (
            LineEdit(name, tip=ESCAPES_HELP, mono=True) for name in ("Find", "Replace with")
        )
        form = QFormLayout()
        form.addRow("&Find", self.sought)
        form.addRow("&Replace with", self.replacement)
        model = RowsModel[Line](
            ("id", "token", "becomes"), lambda line: _cells((*line[:2], visible(line[2]))), mono=(0, 1, 2)
        )
        self.table = Table("Renames", model, ("000000", None, None), "No name holds that text.")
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

    def _forecast(self) -> None:
        lines: list[Line] = []
        try:
            sought, replacement = unescape(self.sought.text()), unescape(self.replacement.text())
            lines = [
                (t.id, t.content, t.content.replace(sought, replacement))
                for t in self._tokens
                if sought and sought in t.content
            ]
            self.message.say("")
        except EditorError as error:
            self.message.say(str(error))
        self._names = {old: new for _, old, new in lines if old != new}
        self.table.empty_text = "No name holds that text." if self.sought.text() else "Type the text to find."
        self.table.show_rows(lines)
        self.ok.setEnabled(bool(self._names))

    def apply(self) -> None:
        self._document.edit(f"Rename {count(len(self._names), 'token')}", partial(rename, names=self._names))

"""Add tokens: typed, pasted or imported."""

from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QFileDialog, QPlainTextEdit, QWidget

from ...formats import token_lists
from ...model.cancel import Cancel
from ...model.errors import EditorError
from ...model.escapes import count, escape, unescape
from ...model.progress import Progress
from ...model.token import Flags, NewToken
from ...model.vocabulary import MARKER
from ...storage.token_sources import read_tokens, tokens_of
from .. import theme
from ..background import wait_for
from ..document import Document
from ..panels.tinted_text import plain_text
from ..tables.delegates import ESCAPES_HELP
from ..widgets import STRETCH, button, column, label, row
from .additions import AdditionDialog, Tokens
from .prompts import pick_tokenizer

_PASTED = "The pasted text"
# A longer list is read as a file would be: the text box would freeze the window while it took it in.
_MOST_PASTED_CHARACTERS = 500_000


def _read(text: str, imported: list[NewToken], flags: Flags) -> list[NewToken]:
    """Flags that a list gives win over the dialog's."""
    if token_lists.is_structured(text):
        typed = token_lists.read_list(_PASTED, text)
    else:
        typed = [NewToken(unescape(line), {}) for line in text.split("\n") if line]
    return [NewToken(content, _merged(flags, own) if own else flags) for content, own in (*imported, *typed)]


def _merged(defaults: Flags, own: Flags) -> Flags:
    implied = (
        {"normalized": not own["special"]} if own.get("special", defaults["special"]) != defaults["special"] else {}
    )
    return {**defaults, **implied, **own}


class AddDialog(AdditionDialog):
    def __init__(self, parent: QWidget, document: Document, added: Callable[[list[str]], None]) -> None:
        super().__init__(parent, "Add tokens", "Add", document, added)
        self._imported: list[NewToken] = []
        self.input = QPlainTextEdit(placeholderText="One token a line, or paste a CSV table or a JSON list.")
        self.input.setAccessibleName("Tokens to add")
        self.input.setFont(theme.monospace())
        self.input.setTabChangesFocus(True)
        self.input.textChanged.connect(self._on_typing)
        self.origin, self.forget = label(wrap=True), button("Clear", lambda: self._take([], ""))
        self.from_file = button("From a file…", self.import_file, "Text with one token a line, CSV, TSV or JSON.")
        from_tokenizer = button(
            "From a tokenizer…", self._import_tokenizer, "Another tokenizer's added tokens, with their flags."
        )
        hint = label(ESCAPES_HELP, wrap=True, muted=True)
        self.lay_out(
            column(
                self.input,
                hint,
                row(self.from_file, from_tokenizer, STRETCH),
                row(self.origin, self.forget, grow=self.origin),
                grow=self.input,
            )
        )
        self._take([], "")
        self._on_typing()
        self.input.setFocus()

    def _on_typing(self) -> None:
        """Until the user picks flags, names such as <|im_start|> and [ENT] are made special."""
        if not self.flags_touched:
            names = (self._long_paste or plain_text(self.input))[:2000].split()
            self.show_flags({"special": bool(names) and all(map(MARKER.fullmatch, names[:20]))}, listed=False)
        self.update_forecast()

    def paste(self, text: str) -> None:
        if len(text) > _MOST_PASTED_CHARACTERS:
            self._import("the clipboard", lambda *_: token_lists.read_list(_PASTED, text))
            self._long_paste = text[:2000] if self._imported else ""
            self._on_typing()
        elif token_lists.is_structured(text):
            self.input.setPlainText(text)
        else:
            # Pasted lines are tokens as they stand, so a backslash in them is no escape.
            self.input.setPlainText("\n".join(map(escape, text.replace("\r\n", "\n").split("\n"))))

    def import_file(self) -> None:
        path, _ = QFileDialog.getOpenFileName(
            self, "Import tokens", "", "Token lists (*.txt *.csv *.tsv *.json);;All files (*)"
        )
        if path:
            self._import(path.rpartition("/")[2], partial(read_tokens, path))

    def _import(self, origin: str, read: Callable[[Progress, Cancel], list[NewToken]]) -> None:
        try:
            self._take(wait_for(self, "Reading the list", read), origin)
        except EditorError as error:
            self.message.say(str(error))

    def _import_tokenizer(self) -> None:
        if opened := pick_tokenizer(self, "Take tokens from another tokenizer"):
            self._take(tokens_of(opened.snapshot), opened.source.name)

    def _take(self, tokens: list[NewToken], origin: str) -> None:
        self._imported, self._long_paste = tokens, ""
        self.origin.setText(f"{count(len(tokens), 'token')} from {origin}")
        for widget in (self.origin, self.forget):
            widget.setVisible(bool(origin))
        self.update_forecast()

    def tokens(self) -> Tokens:
        return partial(_read, plain_text(self.input), self._imported, self.flags)

    def apply(self) -> None:
        self.apply_tokens("Add tokens")

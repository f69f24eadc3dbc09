"""Add tokens: typed, pasted or imported."""

from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QFileDialog, QPlainTextEdit, QWidget

from ...formats import token_lists
from ...model.cancel import Cancel
from ...model.escapes import count, escape, unescape
from ...model.progress import Progress
from ...model.token import Flags, NewToken
from ...model.vocabulary import MARKER
from ...operations.adding import Addition, AddTokens
from ...storage.token_sources import read_tokens, tokens_of
from ..live.document import LiveDocument
from ..widgets import theme
from ..widgets.basics import STRETCH, button, column, label, row
from ..widgets.prompts import pick_tokenizer
from ..widgets.text import ESCAPES_HELP, plain_text
from .additions import AdditionDialog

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
    def __init__(self, parent: QWidget, document: LiveDocument, added: Callable[[list[str]], None]) -> None:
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
        self.input.setFocus()

    def _on_typing(self) -> None:
        """Until the user picks flags, names such as <|im_start|> and [ENT] are made special."""
        if not self.flags_touched:
            names = (self._long_paste or plain_text(self.input))[:2000].split()
            self.show_flags({"special": bool(names) and all(map(MARKER.fullmatch, names[:20]))}, listed=False)
        self.update_forecast()

    def paste(self, text: str) -> None:
        if len(text) > _MOST_PASTED_CHARACTERS:
            self._import("the clipboard", lambda *_: token_lists.read_list(_PASTED, text), text[:2000])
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

    def _import(self, origin: str, read: Callable[[Progress, Cancel], list[NewToken]], sample: str = "") -> None:
        self.run("Reading the list", read, self.reply(lambda tokens: self._take(tokens, origin, sample), closes=False))

    def _import_tokenizer(self) -> None:
        title = "Take tokens from another tokenizer"
        pick_tokenizer(self, title, lambda opened: self._take(tokens_of(opened.snapshot), opened.source.name))

    def _take(self, tokens: list[NewToken], origin: str, sample: str = "") -> None:
        """`sample` stands in for typed text, where the list was pasted."""
        self._imported, self._long_paste = tokens, sample
        self.origin.setText(f"{count(len(tokens), 'token')} from {origin}")
        for widget in (self.origin, self.forget):
            widget.setVisible(bool(origin))
        self._on_typing()

    def addition(self) -> Callable[[], Addition]:
        text, imported, flags, placement = plain_text(self.input), self._imported, self.flags, self.placement()
        return lambda: AddTokens.of(_read(text, imported, flags), placement)

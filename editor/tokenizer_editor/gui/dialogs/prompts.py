"""Dialogs that ask for one thing."""

from collections.abc import Callable
from pathlib import Path
from typing import Generic, TypeVar

from PySide6.QtWidgets import QFileDialog, QWidget

from ...model.cancel import Cancel
from ...model.errors import CancelledError, RefusedError
from ...model.progress import Progress
from ...storage.hub import SCHEME
from ...storage.reading import Opened, open_address
from ..background import wait_for
from ..document import prepared
from ..widgets import STRETCH, LineEdit, button, label, row
from .base import Dialog

T = TypeVar("T")
FIRST_ID_HELP = "This config has no vocabulary, so the next free id is unknown. It is usually the vocabulary's size."


class Prompt(Dialog, Generic[T]):
    """`read` turns the text into the answer, or raises to say what is wrong with it."""

    def __init__(
        self, parent: QWidget, title: str, question: str, read: Callable[[str], T], accept: str = "OK"
    ) -> None:
        super().__init__(parent, title, accept, 540)
        self._read = read
        self._answers: list[T] = []
        self.input = LineEdit(title)
        self.line = row(self.input)
        self.set_body(label(question, wrap=True), self.line, STRETCH)
        self.input.setFocus()

    def add_browser(self, text: str, browse: Callable[[], str]) -> None:
        self.line.addWidget(button(text, lambda: self.input.setText(browse() or self.input.text())))

    def apply(self) -> None:
        self._answers.append(self._read(self.input.text()))

    def answer(self) -> T | None:
        answers = self._answers
        self.exec()
        return answers[0] if answers else None


def ask_text(parent: QWidget, title: str, question: str, read: Callable[[str], T]) -> T | None:
    return Prompt(parent, title, question, read).answer()


def parse_id(text: str) -> int:
    if not text.strip().isdecimal() or len(text) > 12:
        raise RefusedError("Type the first id, as a whole number.")
    return int(text)


def ask_first_id(parent: QWidget) -> int:
    first_id = ask_text(parent, "First id", f"{FIRST_ID_HELP}\nThe id for the new token:", parse_id)
    if first_id is None:
        raise CancelledError
    return first_id


def open_with_progress(parent: QWidget, address: str) -> Opened:
    def read(progress: Progress, cancel: Cancel) -> Opened:
        opened = open_address(address, progress, cancel)
        prepared(opened.snapshot)
        return opened

    return wait_for(parent, f"Opening {address}", read)


def hub_address(text: str) -> str:
    """Accepts a name, an hf:// address, or the address of the model's page."""
    name = text.strip().removeprefix(SCHEME).removeprefix("https://").removeprefix("huggingface.co/")
    repository, _, revision = name.partition("/tree/")
    return SCHEME + repository.strip("/") + (f"@{revision.strip('/')}" if revision else "")


def pick_tokenizer(parent: QWidget, title: str, use: Callable[[Opened], None] | None = None) -> Opened | None:
    """If `use` refuses the tokenizer, the dialog stays open for another."""

    def read(text: str) -> Opened:
        address = text.strip()
        if not address:
            raise RefusedError("Choose a folder, or type a model's name.")
        # A mistyped path must not be sent to the Hub as a name.
        is_name = address.startswith("https://") or (
            not Path(address).parent.exists()
            and address.count("/") == 1
            and address[0].isalnum()
            and ":" not in address
        )
        opened = open_with_progress(prompt, hub_address(address) if is_name else address)
        if use:
            use(opened)
        return opened

    prompt = Prompt(
        parent,
        title,
        "A tokenizer folder or file, or a model on the Hub such as google-t5/t5-small:",
        read,
        "Open",
    )
    prompt.add_browser("Folder…", lambda: QFileDialog.getExistingDirectory(prompt, title))
    prompt.add_browser("File…", lambda: QFileDialog.getOpenFileName(prompt, title)[0])
    return prompt.answer()


class HubDialog(Dialog):
    def __init__(self, parent: QWidget, done: Callable[[Opened], None]) -> None:
        super().__init__(parent, "Open from the Hub", "Open", 520)
        self._opened: Opened | None = None
        self.name = LineEdit("Model name", "google-t5/t5-small")
        self.revision = LineEdit("Revision", "main")
        hint = label(
            "Only tokenizer and config files are fetched, with your own Hub login and cache.",
            wrap=True,
            muted=True,
        )
        self.set_body(row(label("Model"), self.name, label("Revision"), self.revision, grow=self.name), hint, STRETCH)
        self.accepted.connect(lambda: self._opened and done(self._opened))
        self.name.setFocus()

    def apply(self) -> None:
        revision = self.revision.text().strip()
        self._opened = open_with_progress(self, hub_address(self.name.text()) + (f"@{revision}" if revision else ""))

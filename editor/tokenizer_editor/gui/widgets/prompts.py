"""Dialogs that ask for one thing."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TypeVar

from PySide6.QtWidgets import QFileDialog, QWidget

from ...app.opening import open_address
from ...core.cancel import Cancel
from ...core.errors import RefusedError
from ...core.progress import Progress
from ...storage.hub_address import SCHEME, is_hub_address
from ...storage.reading import Opened
from ..live.document import derive_tables
from .basics import STRETCH, LineEdit, browse_button, label, row
from .dialog import Dialog

T = TypeVar("T")
_WHICH_TOKENIZER = "A tokenizer folder or file, or a model on the Hub such as google-t5/t5-small:"


class Prompt(Dialog):
    """A dialog for one line of text. `submit` gets the prompt and its text, and does as `Dialog.apply` would."""

    def __init__(
        self,
        parent: QWidget,
        title: str,
        question: str,
        submit: Callable[["Prompt", str], object],
        accept: str = "OK",
        below: QWidget | None = None,
    ) -> None:
        super().__init__(parent, title, accept, 540)
        self._submit = submit
        self.input = LineEdit(title)
        self._line = row(self.input)
        self.set_body(label(question, wrap=True), self._line, *([below] if below else []), STRETCH)
        self.input.setFocus()

    def suggest(self, text: str) -> None:
        """Fill in a text and select it, so that typing replaces it."""
        self.input.setText(text)
        self.input.selectAll()

    def add_browser(self, text: str, browse: Callable[[], str]) -> None:
        self._line.addWidget(browse_button(self.input, browse, text))

    def apply(self) -> None:
        self._submit(self, self.input.text())


def ask_text(parent: QWidget, title: str, question: str, read: Callable[[str], T], then: Callable[[T], object]) -> None:
    """`read` turns the text into the answer, or raises to say what is wrong with it."""

    def submit(prompt: Prompt, text: str) -> None:
        answer = read(text)
        prompt.finish()
        then(answer)

    Prompt(parent, title, question, submit).open()


def parse_id(text: str) -> int:
    if not text.strip().isdecimal() or len(text) > 12:
        raise RefusedError("Type an id, as a whole number.")
    return int(text)


def hub_address(text: str) -> str:
    """Accepts a name, an hf:// address, or the address of the model's page."""
    return text.strip() if is_hub_address(text.strip()) else SCHEME + text.strip().strip("/")


def open_with_tables(
    address: str, progress: Progress, cancel: Cancel, part: str | None = None, base: str | None = None
) -> Opened:
    opened = open_address(address, progress, cancel, part=part, base=base)
    derive_tables(opened.snapshot)
    return opened


def ask_address(
    parent: QWidget, title: str, use: Callable[[Prompt, str], object], question: str = _WHICH_TOKENIZER
) -> Prompt:
    """Ask for a tokenizer's path or its name on the Hub. `use` does as `Dialog.apply` would."""

    def submit(prompt: Prompt, text: str) -> None:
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
        use(prompt, hub_address(address) if is_name else address)

    prompt = Prompt(parent, title, question, submit, "Open")
    prompt.add_browser("Folder…", lambda: QFileDialog.getExistingDirectory(prompt, title))
    prompt.add_browser("File…", lambda: QFileDialog.getOpenFileName(prompt, title)[0])
    prompt.open()
    return prompt


def pick_tokenizer(parent: QWidget, title: str, then: Callable[[Opened], object]) -> None:
    def read(prompt: Prompt, address: str) -> None:
        prompt.run(f"Opening {address}", partial(open_with_tables, address), prompt.reply(then))

    ask_address(parent, title, read)

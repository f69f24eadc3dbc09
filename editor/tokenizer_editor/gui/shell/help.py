"""What the Help menu does."""

from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QApplication, QWidget

from ... import __version__
from ...app import menu_entry
from ...core.errors import EditorError
from ..live import last_error
from ..widgets.keys import shown
from ..widgets.questions import Choices, ask, tell
from .diagnostics import diagnostics
from .document_stack import DocumentStack

_QUICK_START = """1. Open a tokenizer folder, or a sample.
2. Add tokens or generate a range. Double-click a name to rename it; click a box to change a flag.
3. Type in the preview to see the result. Click a piece to find its row.
4. Read Problems, and review the files under Changes.
5. Save, or export to a new folder. The real loaders check the files first.

{palette} finds any command.
Whitespace is shown as ␣, ↵ and ⇥. When typing a token, use \\n, \\t, \\uXXXX and \\\\.
The manual is in the project's docs folder; “tokenizer-editor --help” lists the commands."""


def show_quick_start(parent: QWidget) -> None:
    tell(parent, "Quick start", _QUICK_START.format(palette=shown("Ctrl+Shift+P")))


def show_about(parent: QWidget) -> None:
    tell(parent, "About", f"Tokenizer Editor {__version__}\nAn editor for Hugging Face tokenizers and their models.")


def copy_diagnostics(stack: DocumentStack) -> None:
    QApplication.clipboard().setText(text := diagnostics(stack))
    said = (
        "The versions and the last error are on the clipboard, ready to paste into a bug report. "
        "An error can name your files and tokens, so read it before you send it."
    )
    ask(stack, "Diagnostics", said, {"OK": None}, text)


def offer_menu_entry(parent: QWidget) -> None:
    def change(how: Callable[[], str]) -> None:
        try:
            tell(parent, "Applications menu", how())
        except EditorError as error:
            last_error.note(error)
            tell(parent, "Applications menu", str(error), warn=True)

    add, path = partial(change, menu_entry.add), menu_entry.location()
    choices: Choices = {"Add": add, "Cancel": None}
    question = f"Add Tokenizer Editor to your applications? This writes {path}."
    if path.exists():
        choices = {"Update": add, "Remove": partial(change, menu_entry.remove), "Cancel": None}
        question = f"Tokenizer Editor is among your applications already, as {path}."
    ask(parent, "Applications menu", question, choices)

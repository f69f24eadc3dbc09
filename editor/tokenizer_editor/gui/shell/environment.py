"""Naming the user's own Python."""

from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QFileDialog, QWidget

from ...core.cancel import Cancel
from ...core.progress import Progress
from ...encoding.pool import Pool
from ..widgets.prompts import Prompt
from .document_stack import DocumentStack


def choose_python(stack: DocumentStack, parent: QWidget | None = None, then: Callable[[], None] = lambda: None) -> None:
    def use(python: str | None) -> None:
        stack.preferences.python = python
        stack.preferences.save()
        for workspace in stack.workspaces:
            workspace.use_python(python)
        then()

    def check(prompt: Prompt, text: str) -> None:
        prompt.run("Importing transformers there", partial(_tried, stack.pool, text.strip() or None), prompt.reply(use))

    question = (
        "The Python of your training environment, with transformers 4 or 5. "
        "The preview, the checks and every save then use it too. Leave it empty for none."
    )
    prompt = Prompt(parent or stack, "Training environment", question, check)
    options = QFileDialog.Option.DontResolveSymlinks  # A virtual environment's python is a link.
    prompt.add_browser(
        "Browse…", lambda: QFileDialog.getOpenFileName(prompt, "Choose a Python interpreter", options=options)[0]
    )
    prompt.input.setText(stack.preferences.python or "")
    prompt.open()


def _tried(pool: Pool, python: str | None, _: Progress, cancel: Cancel) -> str | None:
    if python:
        child = pool.take(python)
        try:
            child.version("transformers", cancel)
        finally:
            pool.give_back(child)
    return python

"""Asking for a token's new name, where its cell is not the place to type that."""

from collections.abc import Callable

from PySide6.QtWidgets import QWidget

from ...core.escapes import escape, unescape
from ...core.phrases import quote
from ...operations.renaming import RenameTokens
from ..live.document import LiveDocument
from .prompts import Prompt


def ask_for_name(
    parent: QWidget, document: LiveDocument, old: str, then: Callable[[str], object] = lambda _: None
) -> None:
    def submit(prompt: Prompt, text: str) -> None:
        new = unescape(text)
        document.apply(RenameTokens(old=old, new=new), prompt.reply(lambda _: then(new)))

    is_entry = old in document.snapshot.base_ids and old not in document.snapshot.table.by_content
    result = "It keeps its id, in every file" + ", and becomes an added token" * is_entry
    prompt = Prompt(parent, "Rename", f"The new name of {quote(old)}. {result}.", submit, "Rename")
    prompt.suggest(escape(old))
    prompt.open()

"""Asking where an adapter's base model is."""

from collections.abc import Callable

from PySide6.QtWidgets import QWidget

from ...storage.base_model import base_name, is_hub_name
from ...storage.hub_address import SCHEME
from ..live.document import LiveDocument
from ..widgets.prompts import Prompt, ask_address


def ask_for_base(parent: QWidget, named: str, use: Callable[[Prompt, str], object]) -> None:
    """`named` is what the adapter's config says."""
    question = "The folder of the model that this adapter was trained on, or its name on the Hub:"
    prompt = ask_address(parent, "Base model", use, question)
    prompt.suggest(SCHEME + named if is_hub_name(named) else "")


def choose_base(parent: QWidget, document: LiveDocument, then: Callable[[], object] = lambda: None) -> None:
    """The document keeps its edits."""

    def use(prompt: Prompt, address: str) -> None:
        document.use_base(address, prompt.reply(lambda _: then()))

    ask_for_base(parent, base_name(document.saved), use)

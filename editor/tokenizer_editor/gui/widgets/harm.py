"""The one question that lets through what the editor would refuse as harmful."""

from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QWidget

from ..live.document import Harm, LiveDocument
from .attaching import ATTACH, attach_vocabulary
from .questions import Choices, ask


def ask_to_allow(
    parent: QWidget,
    harm: str,
    verb: str,
    allow: Callable[[], object],
    cures: Choices | None = None,
    cancel: Callable[[], object] | None = None,
) -> None:
    """Enter never allows it: the default is the first of the `cures`, or else Cancel."""
    choices: Choices = {**(cures or {}), f"{verb} anyway": allow, "Cancel": cancel}
    ask(parent, "This would do harm", harm, choices, warn=True, default=next(iter(cures or ["Cancel"])))


def ask_about(harm: Harm, document: LiveDocument, window: QWidget) -> None:
    """An edit that has no vocabulary is in doubt for want of one, so attaching it is offered."""
    parent = harm.owner.window() if isinstance(harm.owner, QWidget) else window

    def attach() -> None:
        attach_vocabulary(parent, document, harm.retry).rejected.connect(harm.give_up)

    verb = "Edit" if harm.is_edit else "Write"
    cures = {ATTACH: attach} if harm.is_edit and document.snapshot.vocabulary is None else None
    ask_to_allow(parent, str(harm.error), verb, partial(document.allow, harm), cures, harm.give_up)

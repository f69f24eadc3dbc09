"""Asking before a save in place drops a model's learnt rows."""

from collections.abc import Callable, Iterable

from PySide6.QtWidgets import QWidget

from ...following.telling import loss_questions
from ...weights.plan import RowPlan
from .questions import ask


def confirm_losses(parent: QWidget, plans: Iterable[RowPlan], then: Callable[[], object]) -> None:
    """It goes on at once if none would be dropped."""
    if question := " ".join(loss_questions(plans)):
        ask(parent, "Drop rows", question, {"Drop the rows": then, "Cancel": None}, warn=True, default="Cancel")
    else:
        then()

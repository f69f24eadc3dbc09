"""Warning of edits that move a model's rows, and asking before a save in place drops learnt ones."""

from collections.abc import Callable, Iterable

from PySide6.QtWidgets import QWidget

from ...core.snapshot.model_rows import ModelRows
from ...features.weights.report import loss_questions
from ...features.weights.row_plan import RowPlan
from .questions import ask


def renumbering_caution(weights: ModelRows | None, ids: str = "Ids") -> str:
    if weights and weights.can_follow:
        return f"{ids} will move, so this is saved or exported with the model."
    if weights:
        return f"{ids} will move, and these weights cannot follow. Export the tokenizer first, and edit the copy."
    return f"{ids} will move. A model trained on the old ids needs its rows moved to match: see File, Save the id map."


def confirm_losses(parent: QWidget, plans: Iterable[RowPlan], then: Callable[[], object]) -> None:
    """Ask before learnt rows are dropped, and call `then` on a yes, or at once if none would be."""
    if question := " ".join(loss_questions(plans)):
        ask(parent, "Drop rows", question, {"Drop the rows": then, "Cancel": None}, warn=True, default="Cancel")
    else:
        then()

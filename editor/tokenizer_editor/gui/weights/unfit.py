"""Saying that files which came back no longer fit the weights."""

from ...features.weights.need import Need
from ..live.document import LiveDocument
from ..live.queue import Reply
from ..widgets.messages import Message

ROWS_FOLLOW = "The weights follow when you save with the model, which puts back the rows that were set aside."


def warn_of_undone_rows(document: LiveDocument, banner: Message) -> None:
    """Undo can go back past a save with the model, and the weights cannot."""
    history, weights = document.history, document.weights

    def warn(need: Need) -> None:
        if need.by_unsaved_edits and document.history is history:
            banner.say(f"This is from before a save with the model. {ROWS_FOLLOW}", "note")

    if weights and weights.rows and not weights.part.lag and history.position < (history.saved_position or 0):
        document.ask_if_model_is_needed(Reply(banner, warn))

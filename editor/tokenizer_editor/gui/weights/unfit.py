"""Saying that files which came back no longer fit the weights."""

from ...following.planning import Need
from ..live.document import LiveDocument
from ..live.queue import Reply
from ..widgets.messages import Message

UNFIT = (
    "The weights are not restored, and no longer fit these files. Save with the model to make them fit: "
    "a token that comes back then gets a new row, which needs training."
)


def warn_of_undone_rows(document: LiveDocument, banner: Message) -> None:
    """Undo can go back past a save with the model, and the weights cannot."""
    history, weights = document.history, document.snapshot.weights

    def warn(need: Need) -> None:
        if need.by_unsaved_edits and document.history is history:
            banner.say(UNFIT, "warning")

    if weights and weights.tables and not weights.lag and history.position < (history.saved_position or 0):
        document.ask_if_model_is_needed(Reply(banner, warn))

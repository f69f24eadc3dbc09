"""A dialog that shows what an edit does to each token, before it is made."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QLayout, QWidget

from ...core.escapes import visible
from ...core.phrases import count, in_a_row
from ...core.schema.token import AddedToken, short_flags
from ...encoding.context import Context
from ...operations.base import Applied, Operation
from ...operations.unsaved import Unsaved
from ..live.document import LiveDocument
from .basics import label
from .dialog import EditDialog
from .losses import renumbering_caution
from .tables import RowsModel, TableView

# A token before and after. One of them is None if it comes or goes.
TokenChange = tuple[AddedToken | None, AddedToken | None]


class _Forecast(NamedTuple):
    applied: Applied
    changes: list[TokenChange]
    summary: str


def _forecast(make: Callable[[], Operation], unsaved: Unsaved, context: Context) -> _Forecast:
    applied = make().perform(unsaved, context)
    before, back = unsaved.edited.table.by_id, applied.id_map.inverse()
    sources = ((back.follow(new.id), new) for new in applied.snapshot.table.tokens)
    pairs = ((None if old_id is None else before.get(old_id), new) for old_id, new in sources)
    gone: list[TokenChange] = [(before[i], None) for i in sorted(applied.id_map.dropped & before.keys())]
    changes = [*gone, *((old, new) for old, new in pairs if old is not new and old != new)]
    kept = [(old, new) for old, new in changes if old and new]
    totals = {
        "renames": sum(old.content != new.content for old, new in kept),
        "re-flags": sum(old.flag_values != new.flag_values for old, new in kept),
        "moves": len(applied.id_map.moved),
        "adds": max(len(changes) - len(kept) - len(gone), len(applied.id_map.new)),
        "removes": len(gone),
    }
    said = in_a_row([f"{verb} {count(number, 'token')}" for verb, number in totals.items() if number])
    summary = f"This {said}.{'' if totals['moves'] else ' No id moves.'}" if said else "No token changes."
    return _Forecast(applied, changes, summary)


def _cells(change: TokenChange) -> tuple[str, ...]:
    old, new = change
    if old is None or new is None:
        token = old or new
        assert token
        flags = short_flags(token.flags)
        return str(token.id), visible(token.content), "removed" if old else "new" + f": {flags}" * bool(flags)
    parts = [f"was {visible(old.content)}"] * (old.content != new.content)
    parts += [f"{flag} {'on' if value else 'off'}" for flag, value in new.flags.items() if value != getattr(old, flag)]
    ids = str(new.id) if old.id == new.id else f"{old.id} → {new.id}"
    return ids, visible(new.content), ", ".join(parts) or "moves"


class ChangesDialog(EditDialog):
    """`prepare` reads the `inputs`, and gives what makes the operation on any thread. `refresh` follows a change."""

    def __init__(
        self,
        parent: QWidget,
        document: LiveDocument,
        title: str,
        prepare: Callable[[], Callable[[], Operation]],
        *inputs: QWidget | QLayout,
        done: Callable[[Applied], object] | None = None,
    ) -> None:
        super().__init__(parent, document, title, "Apply", 720, 460)
        self._prepare, self._done = prepare, done
        self._operation: Operation | None = None
        model = RowsModel[TokenChange](("id", "token", "change"), _cells, mono=(0, 1))
        self.table = TableView("What changes", model, ("0000000 → 0000000", None, None))
        self.summary = label(wrap=True)
        self.set_body(*inputs, self.table, self.summary, grow=self.table)
        self.ok.setFocus()
        self.refresh()

    def refresh(self) -> None:
        document, self._operation = self.document, None
        self.table.empty_text = "Working it out…"
        context = Context(document.pool, document.python)
        self.forecast(lambda: partial(_forecast, self._prepare(), document.unsaved, context), self._show)

    def _show(self, forecast: _Forecast) -> None:
        applied, self._operation = forecast.applied, forecast.applied.operation
        self.table.show_rows(forecast.changes, "No added token changes.")
        self.summary.setText(forecast.summary)
        moving = [renumbering_caution(self.document.weights)] * bool(applied.id_map.moved)
        self.message.say("\n".join([*applied.cautions, *moving]), "warning" if moving else "note")
        self.ok.setEnabled(applied.snapshot is not self.document.snapshot)

    def refuse(self, reason: str) -> None:
        self.table.empty_text = ""
        self.summary.setText("")
        super().refuse(reason)

    def apply(self) -> None:
        """Nothing is made that has not been shown, so an Enter that comes too early is not taken."""
        if self._operation:
            self.document.apply(self._operation, self.reply(self._finish_later))

    def _finish_later(self, applied: Applied) -> None:
        """In a turn of its own: with closing this and painting the table, selecting many rows would be a freeze."""
        if done := self._done:
            QTimer.singleShot(1, self.document, lambda: done(applied))

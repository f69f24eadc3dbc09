"""The dialogs that edit ids: move, swap and sort. Each shows what shifts first."""

from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtWidgets import QWidget

from ...core.phrases import count, quote, quote_some
from ...core.schema.token import AddedToken
from ...operations.base import Operation
from ...operations.moving import MoveTokens, Reorder, SwapTokens, in_natural_order
from ..live.document import LiveDocument
from ..widgets.basics import STRETCH, Choice, LineEdit, checkbox, label, label_for, row
from ..widgets.changes_dialog import ChangesDialog
from ..widgets.prompts import parse_id

Reveal = Callable[[list[str]], None]
_ORDERS: dict[str, Callable[[list[str]], list[str]]] = {
    "By name": in_natural_order,
    "By name, descending": lambda names: in_natural_order(names)[::-1],
    "Reversed": lambda names: names[::-1],
}


class MoveDialog(ChangesDialog):
    def __init__(
        self, parent: QWidget, document: LiveDocument, reveal: Reveal, tokens: Sequence[AddedToken], to: int
    ) -> None:
        self._names = names = [token.content for token in tokens]
        self.to = LineEdit("New id", mono=True)
        self.to.setText(str(to))
        self.to.setMaximumWidth(110)
        self.swaps = checkbox("&Swap with the token that has it", "Otherwise those in between shift to make room.")
        subject = label(f"Move {quote_some(names)}.", wrap=True)
        inputs = row(label_for(self.to, "New &id" if len(names) == 1 else "First &id"), self.to, self.swaps, STRETCH)
        super().__init__(parent, document, "Move", self._prepare_move, subject, inputs, done=lambda _: reveal(names))
        self.swaps.setVisible(len(names) == 1)
        self.to.textChanged.connect(self.refresh)
        self.swaps.toggled.connect(self.refresh)
        self.to.setFocus()
        self.to.selectAll()

    def _prepare_move(self) -> Callable[[], Operation]:
        to = parse_id(self.to.text())
        if self.swaps.isChecked() and (other := self.document.snapshot.name_of(to)):
            return partial(SwapTokens, a=self._names[0], b=other)
        return partial(MoveTokens, tokens=self._names, to=to)


def swap_dialog(parent: QWidget, document: LiveDocument, reveal: Reveal, a: str, b: str) -> ChangesDialog:
    question = label(f"Exchange the ids of {quote(a)} and {quote(b)}.", wrap=True)
    swap = partial(SwapTokens, a=a, b=b)
    return ChangesDialog(parent, document, "Swap", lambda: swap, question, done=lambda _: reveal([a, b]))


class SortDialog(ChangesDialog):
    def __init__(self, parent: QWidget, document: LiveDocument, reveal: Reveal, tokens: Sequence[AddedToken]) -> None:
        self._names = names = [token.content for token in sorted(tokens, key=lambda token: token.id)]
        self.order = Choice("Order", _ORDERS)
        inputs = row(label(f"Hand out the ids of {count(len(names), 'token')} anew:"), self.order, STRETCH)
        super().__init__(parent, document, "Sort", self._prepare_order, inputs, done=lambda _: reveal(names))
        self.order.currentIndexChanged.connect(self.refresh)

    def _prepare_order(self) -> Callable[[], Operation]:
        arrange = _ORDERS[self.order.currentText()]
        return lambda: Reorder(tokens=arrange(self._names))

"""The line under the tables that shows what uses the selected token, and leads to each place."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QSizePolicy, QToolButton, QWidget

from ...core.phrases import count, quote
from ...core.schema.references import Use
from ...core.snapshot.references import uses_of
from ...operations.uses import Place, uses_through_roles
from ..live.document import LiveDocument
from ..live.jobs import LatestJob
from ..live.quiet_timer import QuietTimer
from ..widgets.basics import MARGIN, STRETCH, label, link, menu_text, row
from ..widgets.keys import with_keys
from .dialog import UsesDialog

_FIND_AFTER_MS = 40
_ORDER = ("role", "template", "stop", "list", "file")


class UsesBar(QWidget):
    # The token, and one of its uses.
    chosen = Signal(object, object)

    def __init__(self, document: LiveDocument) -> None:
        super().__init__()
        self._document = document
        self.token: str | None = None
        self.links: list[QToolButton] = []
        self._jobs, self._timer = LatestJob(self), QuietTimer(document, _FIND_AFTER_MS, self._find)
        self.caption, self._links = label(muted=True), row(gap=0)
        self.all = link(
            "", self.show_all, with_keys("Every file and key, and what a rename or a removal would mean", "Ctrl+U")
        )
        self.setLayout(layout := row(self.caption, self._links, STRETCH, self.all))
        layout.setContentsMargins(MARGIN, 0, MARGIN - 4, 4)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.setFixedHeight(self.fontMetrics().height() + 10)
        self._show()

    def follow(self, token: str | None) -> None:
        self._jobs.drop()
        if token != self.token:  # Until the new links are found, a click must not lead to the last token's.
            self.token = token
            self._show(is_known=False)
        if token is not None:
            self._timer.restart()

    def show_all(self) -> None:
        if self.token is not None:
            UsesDialog(self, self._document.snapshot, self.token, partial(self.chosen.emit, self.token)).open()

    def _find(self) -> None:
        if (token := self.token) is not None:
            snapshot = self._document.snapshot
            self._jobs.submit(
                lambda: (uses_of(snapshot, token), uses_through_roles(snapshot, token)),
                lambda found: self._show(*found),
            )

    def _show(self, uses: Sequence[Use] = (), indirect: Sequence[Use] = (), is_known: bool = True) -> None:
        for old in self.links:
            old.hide()
            old.deleteLater()
        places: dict[str, Use] = {}
        for use in sorted((*uses, *indirect), key=lambda use: _ORDER.index(Place.of(use).kind)):
            if use.bond not in ("defines", "mentions"):
                places.setdefault(Place.of(use).label, use)
        self.links = [
            link(menu_text(title), partial(self.chosen.emit, self.token, use), f"{use.key} in {use.file} {use.effect}.")
            for title, use in places.items()
        ]
        for each in self.links:
            self._links.addWidget(each)
        if self.token is None:
            self.caption.setText("Select a token to see what uses it.")
        elif is_known and not places:
            self.caption.setText(f"Nothing relies on {quote(self.token)}.")
        else:
            self.caption.setText(quote(self.token[:30]) + " is used by" * is_known)
        self.all.setText(f"{count(len(uses), 'place')} in the files…")
        self.all.setVisible(bool(uses))
        self._fit()

    def _fit(self) -> None:
        """Hide the links that there is no room for. The dialog has them all."""
        room = self.width() - self.caption.sizeHint().width() - self.all.sizeHint().width() - 3 * MARGIN
        for each in self.links:
            room -= each.sizeHint().width()
            each.setVisible(room >= 0)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit()

"""File → New: a config for a tokenizer class, or a whole tokenizer that is trained on some text."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QWidget

from ...core.formats import names
from ...core.snapshot.families.classes import class_choices
from ...encoding.pool import Pool
from ...features.corpus.new_tokenizer import trained_kind, why_not_trained
from ...operations.base import Operation
from ...storage.new_config import new_config
from ...storage.reading import Opened
from ..corpus.train_dialog import NewTokenizerDialog
from ..widgets.basics import LineEdit, column, label, row, tooltip
from ..widgets.dialog import Dialog
from ..widgets.tables import PickTable, RowsModel
from ..widgets.text import TextBox


class NewDialog(Dialog):
    """`done` gets the config, and the edit that trains it if that was asked for."""

    def __init__(self, parent: QWidget, pool: Pool, done: Callable[[Opened, Operation | None], None]) -> None:
        super().__init__(parent, "New tokenizer", "Create the config", 820, 440)
        self._pool, self._done = pool, done
        self.train = self.add_button("&Train on text…", self._open_training)
        self.filter = LineEdit("Class", "Type a class or a kind, such as Llama")
        classes = RowsModel[str](("class", "kind"), lambda name: (name, trained_kind(name) or "only a config"))
        classes.muted = (1,)
        self.table = PickTable("Classes", classes, (None, "BPE with byte fallback"), "No class matches.", header=False)
        self.config = TextBox("The config", read_only=True)
        hint = (
            "Train a whole tokenizer of a class's kind on your own text. Or create only a config with its usual roles "
            "and settings, to which File → Attach vocabulary gives ids."
        )
        left = column(self.filter, self.table)
        self.set_body(label(hint, wrap=True), row(left, self.config, grow={left: 6, self.config: 5}))
        self.filter.textChanged.connect(self._filter)
        self.table.selectionModel().selectionChanged.connect(self._show_config)
        self.table.doubleClicked.connect(self.accept)
        self._filter()
        self.filter.setFocus()

    def _filter(self) -> None:
        text = self.filter.text().strip().casefold()
        found = [
            name
            for name in class_choices()
            if text.removesuffix("fast") in f"{name} {trained_kind(name) or ''}".casefold()
        ]
        found.sort(key=lambda name: (not name.casefold().startswith(text), len(name) if text else 0))
        self.table.show_rows(found)
        self.table.select_first()
        self._show_config()

    def _show_config(self) -> None:
        name = self.table.current()
        self.config.setPlainText(new_config(name).snapshot.files[names.CONFIG].data.decode() if name else "")
        self.ok.setEnabled(name is not None)
        self.train.setEnabled(bool(name and trained_kind(name)))
        self.train.setToolTip(tooltip(why_not_trained(name) if name and not trained_kind(name) else ""))

    def _open_training(self) -> None:
        if name := self.table.current():
            opened = new_config(name)
            NewTokenizerDialog(self, self._pool, opened.snapshot, partial(self._hand_over, opened)).open()

    def _hand_over(self, opened: Opened, training: Operation | None) -> None:
        self.finish()
        self._done(opened, training)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Up, Qt.Key.Key_Down):
            self.table.keyPressEvent(event)
        else:
            super().keyPressEvent(event)

    def apply(self) -> None:
        if name := self.table.current():
            self._hand_over(new_config(name), None)

"""File → New: a config for a tokenizer class."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QWidget

from ...core.formats import names
from ...core.snapshot.families.classes import class_choices
from ...storage.new_config import new_config
from ...storage.reading import Opened
from ..widgets.basics import LineEdit, column, label, row
from ..widgets.dialog import Dialog
from ..widgets.tables import PickTable, RowsModel
from ..widgets.text import TextBox


class NewDialog(Dialog):
    def __init__(self, parent: QWidget, done: Callable[[Opened], None]) -> None:
        super().__init__(parent, "New config", "Create", 760, 440)
        self._done = done
        self.filter = LineEdit("Class", "Type a class, such as Llama")
        classes = RowsModel[str](("class",), lambda name: (name,))
        self.table = PickTable("Classes", classes, (None,), "No class matches.", header=False)
        self.config = TextBox("The config", read_only=True)
        hint = "A config with the class's usual roles and settings. File → Attach vocabulary then gives it ids."
        left = column(self.filter, self.table)
        self.set_body(label(hint, wrap=True), row(left, self.config, grow={left: 2, self.config: 3}))
        self.filter.textChanged.connect(self._filter)
        self.table.selectionModel().selectionChanged.connect(self._show_config)
        self.table.doubleClicked.connect(self.accept)
        self._filter()
        self.filter.setFocus()

    def _filter(self) -> None:
        text = self.filter.text().strip().casefold()
        found = [name for name in class_choices() if text.removesuffix("fast") in name.casefold()]
        found.sort(key=lambda name: (not name.casefold().startswith(text), len(name) if text else 0))
        self.table.show_rows(found)
        self.table.select_first()
        self._show_config()

    def _show_config(self) -> None:
        name = self.table.current()
        self.config.setPlainText(new_config(name).snapshot.files[names.CONFIG].data.decode() if name else "")
        self.ok.setEnabled(name is not None)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Up, Qt.Key.Key_Down):
            self.table.keyPressEvent(event)
        else:
            super().keyPressEvent(event)

    def apply(self) -> None:
        if name := self.table.current():
            self.finish()
            self._done(new_config(name))

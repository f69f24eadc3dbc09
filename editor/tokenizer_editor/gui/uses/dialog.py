"""Every place that names one token."""

from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QWidget

from ...core.escapes import visible
from ...core.phrases import count, quote
from ...core.schema.references import Use
from ...core.snapshot.snapshot import Snapshot
from ...operations.uses import find_uses
from ..widgets.basics import label
from ..widgets.dialog import Dialog
from ..widgets.tables import PickTable, RowsModel


class UsesDialog(Dialog):
    def __init__(self, parent: QWidget, snapshot: Snapshot, content: str, go_to: Callable[[Use], object]) -> None:
        super().__init__(parent, "Uses", None, 760, 400)
        self._subject = f"{quote(content)}, id {snapshot.id_of(content)},"
        self._keeps_rows = not snapshot.can("resize")
        self.summary = label("Looking…", wrap=True)
        model = RowsModel[Use](("file", "key", "what it does"), lambda use: (use.file, visible(use.key), use.effect))
        self.table = PickTable("Uses", model, ("video_preprocessor_config.json", None, "has a copy that is ignored"))
        self._go_to, self.go = go_to, self.add_button("Go to", self._go)
        self.table.doubleClicked.connect(self._go)
        self.set_body(self.summary, self.table, grow=self.table)
        self.forecasts.submit(partial(find_uses, snapshot, content), self._show, self.message.say)

    def _go(self) -> None:
        if use := self.table.current():
            self.finish()
            self._go_to(use)

    def _show(self, uses: list[Use]) -> None:
        self.table.show_rows(uses)
        self.table.select_first()
        self.summary.setText(f"{self._subject} is in {count(len(uses), 'place')}.")
        if obstacle := next((use.obstacle for use in uses if use.obstacle), None):
            self.message.say(f"It cannot be renamed: {obstacle}", "warning")
        elif caution := next((use.caution for use in uses if use.caution), None):
            self.message.say(f"It cannot be removed. After a rename, {caution}", "note")
        elif self._keeps_rows:
            self.message.say("A rename reaches every place. No token can be removed from a GGUF.", "note")
        elif any(use.bond == "needs" for use in uses):
            self.message.say("A rename reaches them all. It cannot be removed while something relies on it.", "note")
        else:
            self.message.say("Nothing relies on it, so it can be renamed or removed.", "note")

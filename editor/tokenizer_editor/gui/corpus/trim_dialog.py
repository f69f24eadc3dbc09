"""What a trim would keep and save, before it is applied."""

from PySide6.QtWidgets import QAbstractItemView, QWidget

from ...features.corpus.trimming import Trimming
from ...operations.base import Operation
from ..live.document import LiveDocument
from ..widgets.basics import label
from ..widgets.dialog import EditDialog
from ..widgets.losses import renumbering_caution
from ..widgets.tables import RowsModel, TableView


class TrimDialog(EditDialog):
    def __init__(self, parent: QWidget, document: LiveDocument, trimming: Trimming) -> None:
        super().__init__(parent, document, "Trim the vocabulary", "Trim", 700, 360)
        self._trimming = trimming
        first, *rest = trimming.sentences
        self.headline, self.summary = label(first, wrap=True, bold=True), label("\n".join(rest), wrap=True)
        model = RowsModel[tuple[str, int]](("ids kept", "why"), lambda reason: (f"{reason[1]:,}", reason[0]))
        self.table = TableView("What stays", model, ("00,000,000", None))
        self.table.setSelectionMode(QAbstractItemView.SelectionMode.NoSelection)
        self.table.show_rows([reason for reason in trimming.reasons.items() if reason[1]])
        self.set_body(self.headline, self.summary, self.table, grow=self.table)
        self.ok.setEnabled(trimming.removed > 0)
        self.ok.setFocus()
        if trimming.removed:
            self.message.say(renumbering_caution(document.weights), "warning")

    def operation(self) -> Operation:
        return self._trimming.operation.model_copy(update={"remarks": ()})

"""The lower half of an audit: the lengths with their limit, and how often each added token is trained on."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QSpinBox, QWidget

from ...core.escapes import visible
from ...features.corpus.audit import Audit, TokenTraining
from ..widgets.basics import GAP, OneLine, column, label_for, row
from ..widgets.tables import RowsModel, TableView
from .histogram import LengthHistogram

_LONGEST_LIMIT = 2**31 - 1


class LengthsPane(QWidget):
    limit_changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self._audit: Audit | None = None
        self._is_chosen = False
        self.histogram, self.loss = LengthHistogram(), OneLine(muted=False)
        self.box = QSpinBox(maximum=_LONGEST_LIMIT, singleStep=64)
        self.box.setSpecialValueText("none")
        self.box.setKeyboardTracking(False)
        self.box.setAccessibleName("Length limit")
        self.box.lineEdit().setAccessibleName("Length limit")
        self.box.setToolTip("The trainer's max_length. At 0 there is none.")
        self.box.setMaximumWidth(90)
        model = RowsModel[TokenTraining](
            ("added token", "uses", "trained on", "row"),
            lambda each: (visible(each.content), f"{each.uses:,}", f"{each.trained:,}", "new" * each.new),
            mono=(0,),
        )
        model.header_tips[2] = "How often it is a label. A token that is only read, in a prompt, has none."
        model.header_tips[3] = "A new token's embedding row has not been trained yet."
        self.tokens = TableView("Tokens trained on", model, (None, "0,000,000", "trained on", "new"))
        limit = row(label_for(self.box, "Limit"), self.box, self.loss, grow=self.loss)
        lengths = column(self.histogram, limit, grow=self.histogram)
        self.setLayout(layout := row(lengths, self.tokens, grow={lengths: 5, self.tokens: 4}))
        layout.setContentsMargins(0, GAP, 0, 0)
        self.histogram.chosen.connect(self.box.setValue)
        self.box.valueChanged.connect(self._on_limit)

    @property
    def limit(self) -> int | None:
        return self.box.value() or None

    def show_audit(self, audit: Audit | None) -> None:
        """The limit is the model's own until the user moves it."""
        self._audit = audit
        self.tokens.show_rows(audit.added if audit else (), "There are no added tokens." if audit else "")
        if audit is None:
            self.histogram.show_bins(1, (), False)
        else:
            # A few very long records would squeeze all the others into one bin.
            longest, usual = audit.length_figures["max"], audit.length_figures["p99"]
            most = longest if longest <= 4 * usual else 2 * usual
            self.histogram.show_bins(*audit.histogram(most), most < longest)
            if not self._is_chosen:
                self.box.blockSignals(True)
                self.box.setValue(min(audit.usual_limit or 0, _LONGEST_LIMIT))
                self.box.blockSignals(False)
        self._show_loss()

    def _on_limit(self) -> None:
        self._is_chosen = True
        self._show_loss()
        self.limit_changed.emit()

    def _show_loss(self) -> None:
        self.histogram.show_limit(self.box.value())
        self.loss.setText(str(self._audit.loss_at(self.limit)) if self._audit and self.limit else "")

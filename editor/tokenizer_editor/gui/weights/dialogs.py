"""Save and Export, for a tokenizer that has a model."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QWidget

from ...features.weights.need import Need
from ...features.weights.row_plan import RowOptions
from ..live.document import LiveDocument
from ..widgets.basics import STRETCH, label
from ..widgets.dialog import Dialog
from ..widgets.losses import confirm_losses
from .section import ModelSection

WIDTH = 720


def follow_section(dialog: Dialog, section: ModelSection) -> None:
    def update() -> None:
        # Qt gives Cancel the focus while OK waits for the plan, but Enter does not cancel.
        has_waited = dialog.focusWidget() is dialog.cancel and not dialog.ok.isEnabled()
        dialog.ok.setEnabled(section.is_ready)
        if has_waited:
            dialog.ok.setFocus()
        QTimer.singleShot(0, dialog, dialog.fit_height)

    section.changed.connect(update)
    dialog.resize(WIDTH, dialog.height())
    update()


class SaveDialog(Dialog):
    """`save` starts the job with a `reply` of this dialog, so that a cancelled save keeps what was chosen."""

    def __init__(
        self,
        parent: QWidget,
        document: LiveDocument,
        need: Need,
        save: Callable[[RowOptions | None, Dialog], object],
        export: Callable[[], object],
    ) -> None:
        super().__init__(parent, "Save", "Save", WIDTH)
        self._save = save
        self.model = ModelSection(document, need, in_place=True)
        self.set_body(label(f"Save over the files in {document.source.folder}.", wrap=True), self.model, STRETCH)
        self.export = self.add_button("&Export instead…", self.reject)
        self.export.clicked.connect(lambda: export())
        self.model.changed.connect(lambda: self.export.setVisible(self.model.is_base_in_the_way))
        self.export.hide()
        follow_section(self, self.model)

    def apply(self) -> None:
        options, plan = self.model.options(), self.model.plan
        confirm_losses(self, plan.row_plans if options and plan else [], partial(self._save, options, self))

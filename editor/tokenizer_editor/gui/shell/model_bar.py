"""The end of the toolbar, which shows what else an edit reaches: a model's other parts, or an adapter's base."""

from PySide6.QtWidgets import QComboBox, QWidget

from ...core.phrases import in_a_row
from ...storage.base_model import base_name
from ..weights.base_model import choose_base
from ..widgets.basics import MARGIN, STRETCH, Choice, label, label_for, link, row, tooltip
from .document_stack import DocumentStack
from .opening import Opening

_LONGEST_NAME = 40


class ModelBar(QWidget):
    """It is empty for a plain folder."""

    def __init__(self, stack: DocumentStack, opening: Opening) -> None:
        super().__init__()
        self._stack, self._opening = stack, opening
        self._names: list[str | None] = []
        self.parts = Choice("Edits reach")
        self.parts.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.parts.activated.connect(self._pick)
        self.base, self.choose_base = label(), link("Choose…", self._choose_base)
        self._for_parts = (label_for(self.parts, "Edits reach"), self.parts)
        self.setLayout(row(STRETCH, *self._for_parts, self.base, self.choose_base))
        self.setContentsMargins(0, 0, MARGIN, 0)
        stack.changed.connect(self._follow)

    def _follow(self) -> None:
        document = self._stack.workspace.document if self._stack.workspace else None
        weights = document.weights if document else None
        has_parts, is_adapter = bool(document and document.saved.parts), bool(weights and weights.is_adapter)
        for each in self._for_parts:
            each.setVisible(has_parts)
        for widget in (self.base, self.choose_base):
            widget.setVisible(is_adapter and not has_parts)
        if document and has_parts:
            self._show_parts(sorted([document.saved.place.name, *document.saved.parts]), document.source.part)
        elif document and weights and is_adapter:
            found = weights.base.source if weights.base and weights.of_base else None
            name = found.name if found else base_name(document.saved) or "none named"
            name = name if len(name) <= _LONGEST_NAME else f"…{name[-_LONGEST_NAME:]}"
            self.base.setText(f"Base model: {name}{'' if found else ' (not found)'}")
            self.base.setToolTip(tooltip(found.address if found else "Its rows can follow once you choose it."))

    def _show_parts(self, names: list[str], picked: str | None) -> None:
        texts = [f"all {len(names)} tokenizers", *(f"only {name}" for name in names)]
        self._names = [None, *names]
        if texts != [self.parts.itemText(index) for index in range(self.parts.count())]:
            self.parts.set_items(texts)
            self.parts.setToolTip(tooltip(f"This model's tokenizers are {in_a_row(names)}."))
        self.parts.setCurrentIndex(self._names.index(picked))

    def _pick(self, index: int) -> None:
        workspace, part = self._stack.usable_workspace, self._names[index]
        self._follow()  # The user may yet cancel.
        if workspace and part != workspace.document.source.part:
            self._opening.pick_part(workspace, part)

    def _choose_base(self) -> None:
        if workspace := self._stack.usable_workspace:
            choose_base(self._stack, workspace.document)

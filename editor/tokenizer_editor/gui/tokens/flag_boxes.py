"""The flags of the tokens that a dialog is about to add."""

from collections.abc import Container, Sequence
from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QCheckBox, QGridLayout, QWidget

from ...core.schema.token import FLAG_HELP, Flags, make_token
from ..widgets.basics import GAP, checkbox, column, label, tooltip


class _FlagBox(QCheckBox):
    """It shows a dash where the tokens differ, but a click only ticks or clears it."""

    def nextCheckState(self) -> None:
        self.setCheckState(
            Qt.CheckState.Unchecked if self.checkState() == Qt.CheckState.Checked else Qt.CheckState.Checked
        )


class FlagBoxes(QWidget):
    """`chosen` are those that the user has clicked. The other boxes show what suits the tokens."""

    changed = Signal()

    def __init__(self, offered: Container[str], has_list: bool) -> None:
        super().__init__()
        self._always_off = {flag: False for flag in FLAG_HELP if flag not in offered}
        self.chosen = dict(self._always_off)
        self.is_touched = False
        self.boxes = {flag: _FlagBox(flag) for flag in FLAG_HELP}
        self.listed = checkbox(
            "listed", "Also put them in additional_special_tokens, so that all_special_tokens has them."
        )
        grid = QGridLayout()
        grid.setSpacing(GAP)
        for index, (flag, box) in enumerate((*self.boxes.items(), ("listed", self.listed))):
            grid.addWidget(box, index // 3, index % 3)
            box.setToolTip(box.toolTip() or tooltip(FLAG_HELP[flag]))
            box.clicked.connect(partial(self._on_click, flag, box))
        self.setLayout(column(label("Flags", bold=True), grid))
        for box in (*map(self.boxes.__getitem__, self._always_off), *[self.listed] * (not has_list)):
            box.hide()

    @property
    def shown(self) -> Flags:
        return {flag: box.isChecked() for flag, box in self.boxes.items()}

    def suggest(self, each_tokens: Sequence[Flags]) -> None:
        for flag, box in self.boxes.items():
            values = {self.chosen.get(flag, flags.get(flag, False)) for flags in each_tokens or [{}]}
            is_mixed, state = len(values) > 1, Qt.CheckState
            box.setCheckState(
                state.PartiallyChecked if is_mixed else state.Checked if True in values else state.Unchecked
            )

    def choose(self, flags: Flags, listed: bool) -> None:
        """Set every box as if the user had. A flag that is not given is as the loaders default it."""
        self.chosen = make_token(0, "", flags).flags | self._always_off
        self.is_touched = True
        self.suggest([])
        self.listed.setChecked(listed and not self._always_off)

    def _on_click(self, flag: str, box: QCheckBox) -> None:
        is_on, self.is_touched = box.isChecked(), True
        if is_on and flag in ("listed", "special"):
            self.chosen |= {"special": True, "normalized": False}
        elif flag != "listed":
            self.chosen[flag] = is_on
        if flag == "special" and not is_on:
            self.listed.setChecked(False)
        for name, value in self.chosen.items():
            self.boxes[name].setCheckState(Qt.CheckState.Checked if value else Qt.CheckState.Unchecked)
        self.changed.emit()

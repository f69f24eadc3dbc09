"""Message boxes. They return at once, and the answer comes to a function."""

from collections.abc import Callable, Mapping

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QMessageBox, QWidget

Choices = Mapping[str, Callable[[], object] | None]


def ask(
    parent: QWidget, title: str, text: str, choices: Choices, details: str = "", warn: bool = False, default: str = ""
) -> None:
    """The first choice is the default unless another is named, and Escape gives the last."""
    box, icons = QMessageBox(parent), QMessageBox.Icon
    box.setWindowTitle(title)
    box.setIcon(icons.Warning if warn else icons.Question if len(choices) > 1 else icons.Information)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    box.setText(text if len(text) < 2000 else text[:2000] + "…")
    box.setDetailedText(details)
    buttons = [box.addButton(choice, QMessageBox.ButtonRole.AcceptRole) for choice in choices]
    box.setDefaultButton(buttons[list(choices).index(default) if default else 0])
    box.setEscapeButton(buttons[-1])

    def answer() -> None:
        chosen = next((place for place, each in enumerate(buttons) if each is box.clickedButton()), -1)
        box.deleteLater()
        if action := list(choices.values())[chosen]:
            action()

    box.finished.connect(answer)
    box.open()


def tell(parent: QWidget, title: str, text: str, warn: bool = False) -> None:
    ask(parent, title, text, {"OK": None}, warn=warn)

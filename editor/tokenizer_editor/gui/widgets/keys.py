"""Keys that differ on a Mac. There Qt's “Ctrl” is Command, and its “Meta” is Control."""

import sys

from PySide6.QtGui import QKeySequence

Standard = QKeySequence.StandardKey
IS_MAC = sys.platform == "darwin"
# As in a spreadsheet. On X11, Qt would also give it to Delete, and then neither would work.
FILL_DOWN = "Ctrl+D"
# The system takes these for itself, or a laptop needs Fn for them. Qt's standard keys cover none of that.
_ON_A_MAC: dict[Standard | str, tuple[str, ...]] = {
    Standard.Delete: ("Backspace", "Ctrl+Backspace", "Del"),
    "F2": ("F2", "Return"),
    "F5": ("Ctrl+Shift+R", "F5"),
    "Ctrl+H": ("Ctrl+Alt+F",),
    "Ctrl+Tab": ("Ctrl+}", "Meta+Tab"),
    "Ctrl+Shift+Tab": ("Ctrl+{", "Meta+Shift+Tab"),
    "Ctrl+Space": ("Meta+Space", "Alt+Esc"),
}


def sequences(keys: Standard | str) -> list[QKeySequence]:
    """All that stand for `keys` on this system. Menus show the first."""
    if IS_MAC and keys in _ON_A_MAC:
        return list(map(QKeySequence, _ON_A_MAC[keys]))
    if isinstance(keys, str):
        return [QKeySequence(keys)]
    return [each for each in QKeySequence.keyBindings(keys) if each != QKeySequence(FILL_DOWN)]


def shown(keys: Standard | str) -> str:
    return sequences(keys)[0].toString(QKeySequence.SequenceFormat.NativeText)


def with_keys(text: str, keys: Standard | str) -> str:
    return f"{text} ({shown(keys)})"

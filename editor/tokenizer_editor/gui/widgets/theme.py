"""Light and dark colours, the monospaced font, and icons tinted to match."""

from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Literal

from PySide6.QtCore import QByteArray, Qt
from PySide6.QtGui import QColor, QFont, QFontDatabase, QGuiApplication, QIcon, QPainter, QPalette, QPixmap
from PySide6.QtSvg import QSvgRenderer
from PySide6.QtWidgets import QApplication

Scheme = Literal["system", "light", "dark"]


@dataclass(frozen=True)
class Colours:
    window: str
    base: str
    alternate: str
    button: str
    text: str
    muted: str
    line: str
    accent: str
    error: str
    warning: str
    good: str
    tints: tuple[str, ...]
    added_tint: str
    hover_tint: str
    difference_tint: str


LIGHT = Colours(
    window="#f2f3f5",
    base="#ffffff",
    alternate="#f6f7f9",
    button="#fbfbfc",
    text="#1b1f24",
    muted="#5b6470",
    line="#c5cad1",
    accent="#1f63c6",
    error="#b3261e",
    warning="#8a5a00",
    good="#1a6b35",
    tints=("#d5e5fb", "#e3f1d3", "#eadff7", "#d3f0ee"),
    added_tint="#ffdf9e",
    hover_tint="#8fbcf7",
    difference_tint="#fbd5d2",
)
DARK = Colours(
    window="#26292e",
    base="#1a1c20",
    alternate="#202328",
    button="#33373d",
    text="#e6e8eb",
    muted="#a0a8b3",
    line="#4a5058",
    accent="#3572cf",
    error="#ff9b93",
    warning="#f0c060",
    good="#7fd49a",
    tints=("#27405f", "#31472a", "#45355c", "#1f4a48"),
    added_tint="#6a4c0c",
    hover_tint="#2f62ad",
    difference_tint="#652b28",
)


def colours() -> Colours:
    return DARK if QGuiApplication.palette().window().color().lightness() < 128 else LIGHT


def apply(scheme: Scheme) -> None:
    dark = scheme == "dark" or (
        scheme == "system" and QGuiApplication.styleHints().colorScheme() == Qt.ColorScheme.Dark
    )
    chosen, role = DARK if dark else LIGHT, QPalette.ColorRole
    palette = QPalette(QColor(chosen.button), QColor(chosen.window))
    for roles, colour in (
        ((role.WindowText, role.Text, role.ButtonText, role.ToolTipText), chosen.text),
        ((role.Base, role.ToolTipBase), chosen.base),
        ((role.AlternateBase,), chosen.alternate),
        ((role.PlaceholderText,), chosen.muted),
        ((role.Highlight, role.Accent, role.Link), chosen.accent),
        ((role.HighlightedText,), "#ffffff"),
        ((role.Mid,), chosen.line),
    ):
        for each in roles:
            palette.setColor(each, QColor(colour))
    faded = QColor(chosen.muted)
    faded.setAlpha(150)
    for each in (role.WindowText, role.Text, role.ButtonText, role.PlaceholderText):
        palette.setColor(QPalette.ColorGroup.Disabled, each, faded)
    palette.setColor(QPalette.ColorGroup.Disabled, role.Base, QColor(chosen.window))
    if QApplication.style().name() != "fusion":
        QApplication.setStyle("Fusion")
    QApplication.setPalette(palette)
    if dark:  # Fusion outlines a check box darker than the window, which vanishes here.
        palette.setColor(role.Base, QColor(chosen.line))
    QApplication.setPalette(palette, "QCheckBox")  # type: ignore[arg-type]  # The stub says bytes.


def monospace() -> QFont:
    font = QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont)
    font.setPointSizeF(QApplication.font().pointSizeF())
    return font


def icon(name: str) -> QIcon:
    shade = colours()
    return _icon(name, {"error": shade.error, "warning": shade.warning, "note": shade.muted}.get(name, shade.text))


@cache
def _icon(name: str, colour: str) -> QIcon:
    source = files("tokenizer_editor_resources").joinpath("icons").joinpath(f"{name}.svg").read_bytes()
    result = QIcon()
    for mode, ink in ((QIcon.Mode.Normal, colour), (QIcon.Mode.Selected, "#ffffff")):
        renderer = QSvgRenderer(QByteArray(source.replace(b"currentColor", ink.encode())))
        for size in (16, 32, 64, 256) if name == "app" else (16, 32):
            pixmap = QPixmap(size, size)
            pixmap.fill(Qt.GlobalColor.transparent)
            painter = QPainter(pixmap)
            renderer.render(painter)
            painter.end()
            result.addPixmap(pixmap, mode)
    return result

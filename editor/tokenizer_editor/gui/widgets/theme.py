"""Light and dark colours for the style sheet and the palette, the monospaced font, and icons tinted to match."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import Literal

from PySide6.QtCore import QByteArray, QObject, Qt, Signal
from PySide6.QtGui import QColor, QFont, QFontDatabase, QGuiApplication, QIcon, QPainter, QPalette, QPixmap
from PySide6.QtSvg import QSvgRenderer
from PySide6.QtWidgets import QApplication

Scheme = Literal["system", "light", "dark"]


@dataclass(frozen=True, eq=False)
class Colours:
    """`chrome` is behind bars and headers, `window` behind pages, and `base` behind text."""

    chrome: str
    window: str
    base: str
    alternate: str
    button: str
    hover: str
    selection: str
    text: str
    muted: str
    line: str
    edge: str
    accent: str
    link: str
    keyword: str
    error: str
    warning: str
    good: str
    tints: tuple[str, ...]
    plain_tints: tuple[str, str]
    trained_tints: tuple[str, str]
    added_tint: str
    hover_tint: str
    difference_tint: str


LIGHT = Colours(
    chrome="#eff1f4",
    window="#f9fafb",
    base="#ffffff",
    alternate="#f7f8fa",
    button="#ffffff",
    hover="#e4e8ed",
    selection="#d3e3fb",
    text="#1b1f24",
    muted="#59626e",
    line="#dde1e6",
    edge="#b9c0c9",
    accent="#1f63c6",
    link="#1a57b0",
    keyword="#7a3bb8",
    error="#b3261e",
    warning="#8a5a00",
    good="#1a6b35",
    tints=("#d5e5fb", "#e3f1d3", "#eadff7", "#d3f0ee"),
    plain_tints=("#f1f3f6", "#e2e6eb"),
    trained_tints=("#d6f2d9", "#b9e6c0"),
    added_tint="#ffdf9e",
    hover_tint="#8fbcf7",
    difference_tint="#fbd5d2",
)
DARK = Colours(
    chrome="#17191c",
    window="#202328",
    base="#1a1c20",
    alternate="#1e2125",
    button="#2c3037",
    hover="#363b43",
    selection="#24406b",
    text="#e6e8eb",
    muted="#a3abb6",
    line="#33383f",
    edge="#535a64",
    accent="#3572cf",
    link="#8ab8ff",
    keyword="#cfa5f5",
    error="#ff9b93",
    warning="#f0c060",
    good="#7fd49a",
    tints=("#27405f", "#31472a", "#45355c", "#1f4a48"),
    plain_tints=("#25282e", "#333840"),
    trained_tints=("#1f4229", "#2a5a37"),
    added_tint="#6a4c0c",
    hover_tint="#2f62ad",
    difference_tint="#652b28",
)


def colours() -> Colours:
    return DARK if QGuiApplication.palette().window().color().lightness() < 128 else LIGHT


def _palette(chosen: Colours) -> QPalette:
    palette, role = QPalette(QColor(chosen.button), QColor(chosen.window)), QPalette.ColorRole
    for roles, colour in (
        ((role.WindowText, role.Text, role.ButtonText, role.ToolTipText, role.HighlightedText), chosen.text),
        ((role.Base, role.ToolTipBase), chosen.base),
        ((role.AlternateBase,), chosen.alternate),
        ((role.PlaceholderText,), chosen.muted),
        ((role.Highlight,), chosen.selection),
        ((role.Accent,), chosen.accent),
        ((role.Link,), chosen.link),
        ((role.Mid,), chosen.edge),
    ):
        for each in roles:
            palette.setColor(each, QColor(colour))
    faded = QColor(chosen.muted)
    faded.setAlpha(150)
    for each in (role.WindowText, role.Text, role.ButtonText, role.PlaceholderText):
        palette.setColor(QPalette.ColorGroup.Disabled, each, faded)
    return palette


class _Notifier(QObject):
    changed = Signal()


_notifier = cache(_Notifier)


def on_change(repaint: Callable[[], object]) -> None:
    """For what holds colours of its own. `repaint` must be a widget's method, so that it goes with the widget."""
    _notifier().changed.connect(repaint)


def apply(scheme: Scheme) -> None:
    application = QApplication.instance()
    assert isinstance(application, QApplication)
    is_dark = scheme == "dark" or (scheme == "system" and application.styleHints().colorScheme() == Qt.ColorScheme.Dark)
    chosen, resources = DARK if is_dark else LIGHT, files("tokenizer_editor_resources")
    icons = Path(str(resources.joinpath("icons"))).as_posix()
    sheet = Template(resources.joinpath("style.qss").read_text("utf-8")).substitute(vars(chosen), icons=icons)
    if sheet != application.styleSheet():
        if not application.styleSheet():
            application.setStyle("Fusion")
        application.setPalette(_palette(chosen))
        application.setStyleSheet(sheet)
        _notifier().changed.emit()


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
    renderer = QSvgRenderer(QByteArray(source.replace(b"currentColor", colour.encode())))
    for size in (16, 32, 64, 256) if name == "app" else (16, 32):
        pixmap = QPixmap(size, size)
        pixmap.fill(Qt.GlobalColor.transparent)
        with QPainter(pixmap) as painter:
            renderer.render(painter)
        for mode in (QIcon.Mode.Normal, QIcon.Mode.Selected):
            result.addPixmap(pixmap, mode)
    return result

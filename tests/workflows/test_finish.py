import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QTextDocumentFragment
from PySide6.QtWidgets import (
    QAbstractItemView,
    QComboBox,
    QHeaderView,
    QLabel,
    QLineEdit,
    QPlainTextEdit,
    QSizePolicy,
    QSpacerItem,
)

from tests.support import CONFIG, update
from tokenizer_editor.gui.shell.preferences import Preferences
from tokenizer_editor.gui.shell.window import Window
from tokenizer_editor.gui.widgets import theme

TABS = (
    "Special tokens",
    "Settings",
    "Chat template",
    "Vocabulary",
    "Compare",
    "Files",
    "Changes",
    "History",
    "Added tokens",
)


def test_markup_in_a_token_stays_text(user, make):
    name = "<img src=x>&<s>"
    update(folder := make("bert"), CONFIG, **{"<b>key": 1})
    user.open(folder)
    user.click_token("[MASK]", double=True)
    user.press("Ctrl+A")
    user.type(name + "\n")
    user.wait(lambda: user.sees_unsaved_mark)
    shown, undo = "<img␣src=x>&<s>", user.action("Undo")
    assert undo.text().endswith(f"“{shown.replace('&', '&&')}”")
    assert shown in QTextDocumentFragment.fromHtml(undo.toolTip()).toPlainText()
    for title in TABS:
        user.tab(title)
    with_tokens = [label for label in user.window.findChildren(QLabel) if "<" in label.text()]
    assert with_tokens and all(label.textFormat() == Qt.TextFormat.PlainText for label in with_tokens)


def test_a_tab_that_is_not_shown_asks_for_no_height(user, make):
    user.open(make("chat"))
    least = user.window.minimumSizeHint().height()
    user.tab("Files")
    user.workspace.tabs.current.layout().addItem(QSpacerItem(1, 900, vData=QSizePolicy.Policy.Fixed))
    user.tab("Added tokens")
    user.wait(lambda: user.window.minimumSizeHint().height() == least)


def test_every_input_has_an_accessible_name_and_the_window_fits_720p(user, make):
    user.open(make("chat"))
    for title in TABS:
        user.tab(title)
        assert user.window.minimumSizeHint().width() <= 1280 and user.window.minimumSizeHint().height() <= 660
    user.press("Ctrl+G")
    assert user.dialog().height() <= 660
    inputs = [
        widget
        for kind in (QLineEdit, QPlainTextEdit, QComboBox, QAbstractItemView)
        for widget in user.window.findChildren(kind)
    ]
    own = [
        widget
        for widget in inputs
        if not isinstance(widget, QHeaderView) and widget.window() in (user.window, user.dialog())
    ]
    assert len(own) > 40 and [widget for widget in own if not widget.accessibleName()] == []


def contrast(one, other):
    def luminance(colour):
        linear = [c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in QColor(colour).getRgbF()[:3]]
        return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2] + 0.05

    return max(luminance(one), luminance(other)) / min(luminance(one), luminance(other))


@pytest.mark.parametrize("shade", [theme.LIGHT, theme.DARK], ids=["light", "dark"])
def test_text_is_readable_on_every_tint(shade):
    assert all(
        contrast(shade.text, tint) >= 4.5
        for tint in (
            *shade.tints,
            *shade.plain_tints,
            *shade.trained_tints,
            shade.selection,
            shade.added_tint,
            shade.hover_tint,
            shade.difference_tint,
        )
    )
    assert all(
        contrast(ink, shade.base) >= 4.5
        for ink in (shade.muted, shade.link, shade.keyword, shade.error, shade.warning, shade.good)
    )


def test_the_theme_and_layout_are_remembered(user, make, pool):
    user.open(folder := make("bert"))
    user.menu("Dark")
    assert user.window.grab().toImage().pixelColor(300, 300).lightness() < 80
    user.click(user.workspace.tokens.grouped)
    user.workspace.preview.splitter.setSizes([300, 150, 150])
    tallest = user.workspace.preview.splitter.sizes()[0]
    user.window.close()
    user.window = Window(pool)
    user.window.show()
    user.open(folder)
    sizes = user.workspace.preview.splitter.sizes()
    assert (
        theme.colours() is theme.DARK
        and user.workspace.tokens.grouped.isChecked()
        and sizes[0] == max(sizes) > tallest / 2
    )


def test_version_1_preferences_open_and_unknown_keys_are_kept(home):
    (home / "preferences.json").write_text('{"version": 1, "recent": ["/m"], "theme": "dark", "later": 5}')
    Preferences.load().remember("/n")
    assert Preferences.load().model_dump(include={"recent", "theme", "later"}) == {
        "recent": ["/n", "/m"],
        "theme": "dark",
        "later": 5,
    }

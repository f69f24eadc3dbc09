"""The preview paints its own tints, so they are read from the pixels. Qt's selection says where letters are."""

from itertools import accumulate, groupby, pairwise

import pytest
from PySide6.QtCore import QPoint, QRect, Qt
from PySide6.QtGui import QColor, QInputMethodEvent, QPalette, QTextCursor
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from tests.workflows.holding_up import hold_up
from tokenizer_editor.gui.preview import panel as preview_module
from tokenizer_editor.gui.widgets import theme
from tokenizer_editor.gui.widgets.spans import Spans
from tokenizer_editor.gui.widgets.text import Utf16
from tokenizer_editor.gui.widgets.text_lines import lines_between
from tokenizer_editor.gui.widgets.tinted_text import TintedText


def caret(text, position):
    cursor = QTextCursor(text.document())
    cursor.setPosition(position)
    return text.cursorRect(cursor)


def tint_in(picture, box):
    shade = theme.colours()
    found = {picture.pixelColor(box.center().x(), y).name() for y in range(box.top(), box.bottom())}
    return next(iter(found & {*shade.tints, shade.added_tint, shade.hover_tint, shade.difference_tint}), None)


def tinted(text, start=0, length=None):
    """Each run of letters in one tint, with the tint. For left-to-right text that is on screen."""
    picture, letters, whole = text.viewport().grab().toImage(), [], text.text()
    units = Utf16(whole)
    for point in range(start, len(whole) if length is None else start + length):
        before, after = caret(text, units.of(point)), caret(text, units.of(point + 1))
        letters.append((whole[point], tint_in(picture, before.united(after)) if before.y() == after.y() else None))
    runs = groupby(letters, lambda each: each[1])
    return [("".join(letter for letter, _ in run), tint) for tint, run in runs if tint]


def typed_and_tinted(user, make, words):
    user.open(make("bert"))
    user.fill(text := user.workspace.preview.text, words)
    user.settle()
    return text, tinted(text)


def columns_in(text, colour):
    """For each line's top row of pixels, the columns that have a colour."""
    picture = text.viewport().grab().toImage()
    rows = {caret(text, position).top() + 1 for position in range(text.document().characterCount())}
    return {(x, y) for y in rows for x in range(picture.width()) if picture.pixelColor(x, y) == QColor(colour)}


def test_tints_follow_the_text_past_emoji_and_hover_links_both_ways(user, make):
    user.open(make("clap-asm-style"))
    preview = user.workspace.preview
    user.paste_into(preview.text, "🙂\u00a0mov INSTR2")
    assert user.pieces() == ["<s>", "<unk>", "mov", "INSTR2", "</s>"]
    assert [letters for letters, _ in tinted(preview.text)] == ["🙂", "mov", "INSTR2"]
    assert preview.count.text() == "5 tokens" and preview.decoded.text() == "<s> <unk> mov INSTR2 </s>"
    QTest.mouseMove(preview.pieces.viewport(), preview.pieces.visualRect(preview.pieces.model().index(2, 0)).center())
    user.wait(lambda: ("mov", theme.colours().hover_tint) in tinted(preview.text))
    QTest.mouseMove(preview.text.viewport(), caret(preview.text, 9).center() + QPoint(2, 0))
    user.wait(lambda: preview.pieces.model().index(3, 0).data(Qt.ItemDataRole.BackgroundRole) is not None)
    user.click(preview.special)
    user.tab("Pair")
    user.fill(preview.pair, "ret")
    assert user.pieces() == ["<unk>", "mov", "INSTR2", "ret"]
    user.tab("Pipeline")
    user.settle()
    assert user.column(preview.stages, 1)[1] == "🙂 mov INSTR2"


@pytest.mark.parametrize(
    "pieces",
    [
        ["one", " two", "\t", "three", "  ", "\n", "\n", "four"],
        ["a", "🙂", "b", "\u00a0", "c"],
        ["one", " של", "ום", " עולם", " two", " 12", "3"],
        ["של", "ום", " one", " two", " עולם", "\t", "סוף"],
        [*"words that go on and on,  past the end of a line"],
    ],
)
def test_a_tint_covers_what_selecting_its_letters_covers(pieces, qtbot):
    qtbot.addWidget(text := TintedText("Text"))
    text.resize(260, 200)
    text.setCursorWidth(0)
    # Tall letters would hide pixels of the row that is read, and which ones depends on how the font is rendered.
    inkless = text.palette()
    for role in (QPalette.ColorRole.Text, QPalette.ColorRole.HighlightedText):
        inkless.setColor(role, Qt.GlobalColor.transparent)
    text.setPalette(inkless)
    text.show()
    text.setPlainText(whole := "".join(pieces))
    units = Utf16(whole)
    for start, end in pairwise(accumulate(map(len, pieces), initial=0)):
        piece = whole[start:end]
        text.set_spans(Spans([(start, end)], [0], [0]), units)
        ours = columns_in(text, theme.colours().tints[0])
        assert ours and {text.token_at(QPoint(*point)) for point in ours} == {0}
        cursor = text.textCursor()
        cursor.setPosition(units.of(start))
        cursor.setPosition(units.of(end), QTextCursor.MoveMode.KeepAnchor)
        text.setTextCursor(cursor)
        selected = columns_in(text, text.palette().highlight().color())
        text.moveCursor(QTextCursor.MoveOperation.Start)
        if piece == " " and caret(text, start).y() < caret(text, end).y():
            continue  # Qt's selection leaves out the space at a wrap.
        # Each edge may be rounded the other way, and Qt sizes the box of a line break by another rule.
        slack = text.fontMetrics().horizontalAdvance(" ") if piece == "\n" else 1
        for some, others in ((ours, selected), (selected, ours)):
            assert all(any((x + step, y) in others for step in range(-slack, slack + 1)) for x, y in some), piece


@pytest.mark.parametrize("words", ["hello world ", "שלום hello עולם ", "hello\n"])
def test_every_letter_on_screen_is_tinted_wherever_a_long_text_is_scrolled_to(words, user, make):
    user.open(make("bert"))
    text = user.workspace.preview.text
    user.paste_into(text, whole := words * 300)
    user.settle()
    area = text.viewport().rect()
    for position in (0, text.verticalScrollBar().maximum() // 2, text.verticalScrollBar().maximum()):
        text.verticalScrollBar().setValue(position)
        picture = text.viewport().grab().toImage()
        inside_words = [caret(text, at) for at in range(1, len(whole)) if whole[at - 1 : at + 1].isalpha()]
        on_screen = [QRect(box.x(), box.y(), 1, box.height()) for box in inside_words if area.contains(box)]
        assert on_screen and all(tint_in(picture, box) for box in on_screen)
        assert sum(line.end - line.start for line in lines_between(text, 0, area.bottom())) < len(whole) / 2


@pytest.mark.parametrize("lines", [30, 3000])
def test_a_long_text_can_be_pasted_over_a_tinted_one(lines, user, make):
    user.open(make("bert"))
    preview = user.workspace.preview
    for line in ("hello world " * 9, "hello", "hello"):
        user.paste_into(preview.text, whole := f"{line}\n" * lines)
        user.settle()
        assert preview.count.text() == f"{len(line.split()) * lines + 2:,} tokens"
        last = line.split()[-1]
        assert [letters for letters, _ in tinted(preview.text, whole.rindex(last), len(last))] == [last]


def test_neighbours_differ_in_tint_and_typing_leaves_far_tints_alone(user, make):
    text, before = typed_and_tinted(user, make, "hello hello hello, the quick brown fox jumps over the lazy dog")
    assert len(before) == len(user.pieces()) - 2 and all(one[1] != other[1] for one, other in pairwise(before))
    user.press("Ctrl+Home")
    user.type("hello ")
    user.settle()
    assert len(tinted(text)) == len(before) + 1 and tinted(text)[-5:] == before[-5:]


def test_tints_stay_on_their_letters_until_the_next_result(user, make, monkeypatch):
    text, before = typed_and_tinted(user, make, "hello world hello world")
    _, go_on = hold_up(monkeypatch, preview_module, "work_out")
    user.press("Home", "Ctrl+Right")
    user.type("the ")
    assert tinted(text) == before
    user.press("Ctrl+Delete")
    assert tinted(text) == [before[0], *before[2:]]
    user.paste_into(text, "something else")
    assert tinted(text) == []
    go_on.set()
    user.settle()
    assert tinted(text)


def test_a_draft_of_an_input_method_is_not_tinted_and_giving_it_up_brings_the_tints_back(user, make):
    text, before = typed_and_tinted(user, make, "hello world")
    user.press("Ctrl+Left")
    QApplication.sendEvent(text, QInputMethodEvent("draft", []))
    assert tinted(text) == before[:1]
    QApplication.sendEvent(text, QInputMethodEvent("", []))
    assert tinted(text) == before


def test_spaces_past_the_edge_are_not_measured(qtbot):
    qtbot.addWidget(text := TintedText("Text"))
    text.show()
    text.setPlainText("a" + " " * 5000)
    (line,) = lines_between(text, 0, 20)
    assert caret(text, line.end - 2).x() < caret(text, line.end - 1).x() == caret(text, 5000).x()

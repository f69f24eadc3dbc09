"""A large table is filtered, grouped and forecast off the window's thread. Here every table counts as large."""

import pytest
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication

from tests.workflows.holding_up import cancelling_at, hold_up
from tokenizer_editor.edits.adding import add, named
from tokenizer_editor.gui import background
from tokenizer_editor.gui.dialogs import additions, selection

NAMES = [f"<t{number}>" for number in range(12)]


@pytest.fixture
def panel(user, make, monkeypatch):
    monkeypatch.setattr(background, "_FEW_TOKENS", 0)
    user.open(make("bert"))
    user.space.document.edit("Add", lambda state: add(state, named(NAMES, {})))
    user.settle()
    return user.space.tokens


def test_a_cancelled_arrangement_shows_every_token_and_the_controls_agree(user, panel, monkeypatch):
    everything = user.column(panel.table, 1)
    user.fill(panel.filter, "<t1")
    assert user.column(panel.table, 1) == ["<t1>", "<t10>", "<t11>"]
    _, go_on = hold_up(monkeypatch, panel.model, "_kind_filter")
    with cancelling_at(user, ""):
        user.click(panel.grouped)
    go_on.set()
    assert user.column(panel.table, 1) == everything and panel.message.text().startswith("Cancelled")
    assert (panel.filter.text(), panel.grouped.isChecked()) == ("", False)
    user.click(panel.grouped)
    assert user.column(panel.table, 1)[-1] == "<t0..11>  (12)"


def test_an_arrangement_that_an_edit_overtook_is_not_shown(user, panel, monkeypatch):
    _, go_on = hold_up(monkeypatch, panel.model, "_kind_filter")

    def edit_meanwhile():
        monkeypatch.undo()
        user.space.document.edit("Add", lambda state: add(state, named(["<t100>"], {})))
        go_on.set()

    user.click(panel.filter)
    QTimer.singleShot(50, edit_meanwhile)
    user.type("<")
    assert user.column(panel.table, 1) == [*NAMES, "<t100>"]


def test_cancelling_the_search_for_spare_tokens_opens_no_dialog(user, panel, monkeypatch):
    _, go_on = hold_up(monkeypatch, additions, "_spare")
    with cancelling_at(user, ""):
        user.tool("Add")
    go_on.set()
    assert QApplication.activeModalWidget() is None and not user.space.findChildren(additions.AdditionDialog)


def test_a_slow_forecast_shows_progress_in_its_dialog(user, panel, monkeypatch):
    _, go_on = hold_up(monkeypatch, selection, "plan_removal")
    user.click_token("<t3>")
    user.press("Delete")
    dialog = user.dialog()
    user.wait(dialog.busy.bar.isVisible)
    go_on.set()
    user.wait(lambda: user.column(dialog.table, 1) == ["<t3>"])
    assert not dialog.busy.isVisible()


def test_nothing_is_renumbered_before_the_moves_are_shown(user, panel, monkeypatch):
    user.click_token("<t3>")
    user.press("Delete")
    dialog, (_, go_on) = user.dialog(), hold_up(monkeypatch, selection, "plan_removal")
    user.click(dialog.renumber)
    assert not dialog.ok.isEnabled()
    go_on.set()
    user.wait(dialog.ok.isEnabled)
    assert dialog.message.text().startswith("8 ids will move")


def test_replacing_uses_what_was_typed_and_not_the_list_that_lags_behind(user, panel, monkeypatch):
    user.menu("Find and replace")
    dialog = user.dialog()
    user.type("<t1\t<u")
    user.wait(lambda: user.column(dialog.table, 2) == ["<u>", "<u0>", "<u1>"])
    monkeypatch.setattr(dialog.forecasts, "submit", lambda *_: None)
    user.type("v\n")
    assert [name for name in user.token_ids() if name.startswith("<u")] == ["<uv>", "<uv0>", "<uv1>"]

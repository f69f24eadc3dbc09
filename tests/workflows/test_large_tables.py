"""A large table is filtered, grouped and forecast off the window's thread. Here every table counts as large."""

from functools import partial

import pytest
from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QApplication

from tests.workflows.holding_up import cancelling_at, hold_up
from tokenizer_editor.checks.problem import Problem
from tokenizer_editor.gui import background
from tokenizer_editor.gui.dialogs import additions, selection
from tokenizer_editor.gui.live import Monitor
from tokenizer_editor.gui.tables.token_model import TokenModel
from tokenizer_editor.operations.adding import add, named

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


def test_cancelling_after_a_double_click_on_a_range_is_no_error(user, panel, monkeypatch):
    user.click(panel.grouped)
    _, go_on = hold_up(monkeypatch, additions, "_spare")
    with cancelling_at(user, ""):
        user.click_token("<t0..11>  (12)", double=True)
    go_on.set()
    assert QApplication.activeModalWidget() is None


def test_an_edit_whose_arrangement_is_cancelled_is_made_and_says_why_the_filter_went(user, panel, monkeypatch):
    user.fill(panel.filter, "<t3")
    _, go_on = hold_up(monkeypatch, panel.model, "_kind_filter")
    with cancelling_at(user, ""):
        user.click_token("<t3>", column=4)
        user.wait(lambda: not panel.filter.text())
    go_on.set()
    assert panel.message.text().startswith("Cancelled") and user.space.document.snapshot.table.by_content["<t3>"].lstrip


def test_the_selection_follows_its_token_when_problems_arrive_during_an_arrangement(user, panel, monkeypatch):
    def find_problems(names):
        problems = [Problem("id-gap", "warning", "", "", tokens=tuple(names))]
        monkeypatch.setattr(Monitor, "problems", problems)
        user.space.monitor.changed.emit()

    def meanwhile():
        if arranging.is_set():
            poll.stop()
            panel.model._kind_filter = partial(TokenModel._kind_filter, panel.model)
            find_problems(["<t2>", "<t1>"])
            go_on.set()

    find_problems(["<t1>", "<t2>"])
    user.choose(panel.kind, "With problems")
    panel.table.horizontalHeader().setSortIndicator(4, Qt.SortOrder.AscendingOrder)
    user.click_token("<t1>")
    arranging, go_on = hold_up(monkeypatch, panel.model, "_kind_filter")
    poll = QTimer(interval=10)
    poll.timeout.connect(meanwhile)
    poll.start()
    user.click_token("<t1>", column=4)
    user.wait(lambda: user.column(panel.table, 1) == ["<t2>", "<t1>"])
    assert [token.content for token in panel.selected_tokens()] == ["<t1>"]


def test_remembered_grouping_is_worked_out_once_the_window_shows_the_document(user, make, monkeypatch):
    monkeypatch.setattr(background, "_FEW_TOKENS", 0)
    user.window.preferences.group_ranges = True
    shown, kind_filter = [], TokenModel._kind_filter
    monkeypatch.setattr(TokenModel, "_kind_filter", lambda model: shown.append(user.space) or kind_filter(model))
    user.open(make("codegen2-style"))
    assert shown == [user.space] and any("×" in name for name in user.column(user.space.tokens.table, 1))

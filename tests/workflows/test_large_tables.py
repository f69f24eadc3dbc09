"""A large table is filtered, grouped and forecast off the window's thread. Here every table counts as large."""

import pytest
from PySide6.QtCore import Qt

from tests.workflows.holding_up import hold_up
from tokenizer_editor.gui.live import jobs
from tokenizer_editor.gui.tokens import additions, browser
from tokenizer_editor.gui.tokens import selection_dialogs as selection

NAMES = [f"<t{number}>" for number in range(12)]


@pytest.fixture
def panel(user, make, monkeypatch):
    monkeypatch.setattr(jobs, "FEW_TOKENS", 0)
    user.open(make("bert"))
    user.add(*NAMES)
    user.settle()
    return user.workspace.tokens


def shown(user):
    user.let_background_finish()
    return user.column(user.workspace.tokens.table, 1)


def test_a_stopped_arrangement_shows_every_token_and_the_controls_agree(user, panel, monkeypatch):
    everything = shown(user)
    user.fill(panel.filter, "<t1")
    assert shown(user) == ["<t1>", "<t10>", "<t11>"]
    _, go_on = hold_up(monkeypatch, browser, "arrange")
    user.click(panel.grouped)
    user.wait(panel.busy.button.isVisible)
    user.click(panel.busy.button)
    go_on.set()
    assert shown(user) == everything and panel.message.text().startswith("Stopped")
    assert (panel.filter.text(), panel.grouped.isChecked()) == ("", False)
    user.click(panel.grouped)
    assert shown(user)[-1] == "<t0..11>  (12)"


def test_an_arrangement_that_an_edit_overtook_is_not_shown(user, panel, monkeypatch):
    arranging, go_on = hold_up(monkeypatch, browser, "arrange")
    user.fill(panel.filter, "<")
    user.wait(arranging.is_set)
    user.tool("Undo")
    go_on.set()
    assert shown(user) == []


def test_the_add_dialog_opens_before_the_spare_tokens_have_been_found(user, panel, monkeypatch):
    _, go_on = hold_up(monkeypatch, additions, "spare_slots")
    user.tool("Add")
    dialog = user.dialog()
    assert dialog.place.count() == 1
    go_on.set()
    user.wait(lambda: dialog.place.itemText(1) == "Into [unused{n}] (6 free)")


def test_a_slow_forecast_shows_progress_in_its_dialog(user, panel, monkeypatch):
    _, go_on = hold_up(monkeypatch, selection, "_removal")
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
    dialog, (_, go_on) = user.dialog(), hold_up(monkeypatch, selection, "_removal")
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


def test_the_selection_follows_its_token_when_an_edit_reorders_the_rows(user, panel):
    panel.table.horizontalHeader().setSortIndicator(4, Qt.SortOrder.AscendingOrder)
    assert shown(user)[-1] == "<t11>"
    user.click_token("<t1>")
    user.click_token("<t1>", column=4)
    user.settle()
    assert shown(user)[-1] == "<t1>" and [token.content for token in panel.selected_tokens()] == ["<t1>"]


def test_a_range_is_found_and_a_new_token_revealed_inside_its_fold(user, panel):
    user.click_token("<t3>")
    user.press("Ctrl+R")
    assert user.dialog().last.text() == "11"
    user.press("Escape")
    user.click(panel.grouped)
    user.add("<t12>")
    assert shown(user)[5:7] == ["<t0..12>  (13)", "<t0>"]
    assert [token.content for token in panel.selected_tokens()] == ["<t12>"]


def test_remembered_grouping_is_worked_out_as_a_job(user, make, monkeypatch):
    monkeypatch.setattr(jobs, "FEW_TOKENS", 0)
    user.window.preferences.group_ranges = True
    user.open(make("codegen2-style"))
    assert "␣×31..2  (30)" in shown(user)

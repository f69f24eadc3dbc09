"""A config with no vocabulary: no id is guessed, and Attach is offered wherever one is needed."""

import threading

import pytest
from PySide6.QtWidgets import QApplication, QPushButton

from tests.support import CONFIG, contents, snapshot
from tests.workflows.test_harm import rename

ATTACH = "Attach vocabulary…"


@pytest.fixture
def open_alone(user, make, tmp_path):
    """Opens a sample's config in a folder of its own, and returns the whole sample."""

    def open_config(kind):
        (tmp_path / "lone").mkdir()
        (tmp_path / "lone" / CONFIG).write_bytes(((whole := make(kind)) / CONFIG).read_bytes())
        user.open(tmp_path / "lone")
        return whole

    return open_config


def rename_by(user, way):
    """[MASK] to [HIDDEN]."""
    if way == "cell":
        rename(user, "[MASK]", "[HIDDEN]")
    elif way == "replacing":
        user.menu("Find and replace")
        user.dialog()
        user.type("MASK\tHIDDEN")
    else:
        user.tab("Special tokens")
        user.click_special("mask")
        user.menu("Rename")
        user.dialog()
        user.type("[HIDDEN]")


def names(user):
    return user.workspace.document.snapshot.table.by_content


@pytest.mark.parametrize("way", ["cell", "replacing", "prompt"])
def test_a_rename_can_be_cancelled_or_goes_through_once_the_vocabulary_is_attached(way, user, open_alone):
    whole = open_alone("bert")
    for answers in (["Cancel"], [ATTACH, "Cancel"]):
        rename_by(user, way)
        with user.answering(*answers) as asked:
            user.press("Return")
        assert "no vocabulary here to change “[MASK]” in" in asked[0] and not user.sees_unsaved_mark
        if way != "cell":
            user.wait(lambda: "Attach the vocabulary first" in user.dialog().message.text())
            user.press("Escape")
        assert QApplication.activeModalWidget() is None
    rename_by(user, way)
    with user.answering(ATTACH, whole):
        user.press("Return")
    assert user.workspace.document.snapshot.base_ids["[HIDDEN]"] == snapshot(whole).id_of("[MASK]")
    assert QApplication.activeModalWidget() is None


def test_one_answer_holds_for_the_document_and_a_save_waits_for_it(user, open_alone, tmp_path):
    open_alone("bert")
    files = contents(lone := tmp_path / "lone")
    user.click_token("[PAD]", column=4)
    rename_by(user, "cell")
    with user.answering("Cancel"):
        user.press("Ctrl+S")
    assert contents(lone) == files
    rename_by(user, "cell")
    with user.answering("Edit anyway"):
        user.press("Ctrl+S")
    assert snapshot(lone).id_of("[HIDDEN]") == 4 and not user.sees_unsaved_mark
    rename(user, "[UNK]", "[WHAT]\n")
    user.press("Ctrl+S")
    assert snapshot(lone).id_of("[WHAT]") == 1


def test_a_known_first_id_is_filled_in_and_a_token_added_since_opening_is_renamed_unasked(user, open_alone):
    size = snapshot(open_alone("t5-style")).size
    user.tool("Add")
    assert user.dialog().first_id.input.text() == str(size)
    user.type("<a>")
    user.click(user.dialog().ok)
    rename(user, "<a>", "<b>\n")
    assert QApplication.activeModalWidget() is None and names(user)["<b>"].id == size


@pytest.mark.parametrize(
    ("command", "typed", "first"),
    [
        ("Add", "<a>", "<a>"),
        ("Generate range", "<a{n}>\t0\t3", "<a0>"),
        ("Start a chat template", "", "<|im_start|>"),
    ],
)
def test_an_unknown_first_id_is_left_empty_and_attaching_tells_it(command, typed, first, user, open_alone):
    whole = open_alone("pegasus-style")
    user.menu(command)
    dialog = user.dialog()
    user.type(typed)
    assert user.forecast().first_id.input.text() == "" and not dialog.ok.isEnabled()
    with user.answering(whole):
        user.click(dialog.first_id.attach)
    assert not user.forecast().first_id.isVisible()
    user.click(dialog.ok)
    assert names(user)[first].id == snapshot(whole).size


def test_attaching_offers_the_vocabularys_spare_slots(user, open_alone):
    whole = open_alone("bert")
    user.tool("Add")
    dialog = user.dialog()
    with user.answering(whole):
        user.click(dialog.first_id.attach)
    user.let_background_finish()
    assert dialog.place.itemText(1) == "Into [unused{n}] (6 free)"


def test_a_new_special_token_can_attach_instead_of_being_given_an_id(user, open_alone):
    whole = open_alone("pegasus-style")
    user.type_special("listed", "<a>\n")
    user.click(user.workspace.roles.message.buttons[0])
    prompt = user.dialog()
    assert prompt.input.text() == ""
    with user.answering(whole):
        user.click(next(each for each in prompt.findChildren(QPushButton) if each.text() == ATTACH))
    assert names(user)["<a>"].id == snapshot(whole).size and "<a>" in user.workspace.document.snapshot.listed


def test_a_forecast_that_comes_after_a_refusal_leaves_it_standing(user, open_alone):
    open_alone("bert")
    rename_by(user, "replacing")
    dialog, late = user.dialog(), threading.Event()
    dialog.forecast(lambda: lambda: late.wait(30), lambda _: dialog.message.say(""))
    with user.answering("Cancel"):
        dialog.accept()
    user.wait(dialog.message.text)
    late.set()
    user.let_background_finish()
    assert "Attach the vocabulary first" in dialog.message.text()

from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QMenu

from tests.support import CONFIG, TOKENIZER, contents, read, snapshot, update
from tokenizer_editor.gui.widgets.tables import TableView

SHIFT = Qt.KeyboardModifier.ShiftModifier


def test_filter_sort_and_toggle_a_flag_on_a_selection_in_one_undo_step(user, make):
    user.open(make("codegen2-style"))
    panel = user.workspace.tokens
    assert user.column(panel.table, 1)[1:3] == ["␣×31", "␣×30"]
    user.press("Ctrl+F")
    user.type("dummy")
    header = panel.table.horizontalHeader()
    point = header.rect().center()
    point.setX(10)
    QTest.mouseClick(header.viewport(), Qt.MouseButton.LeftButton, pos=point)
    assert user.column(panel.table, 1) == [f"<dummy_{n}>" for n in (3, 2, 1, 0)]
    user.click_token("<dummy_3>")
    user.click_token("<dummy_1>", modifier=SHIFT)
    user.click_token("<dummy_2>", column=4)
    user.wait(lambda: user.column(panel.table, 8) == ["changed"] * 3 + ["reserved"])
    assert [token.content for token in user.workspace.document.snapshot.table.tokens if token.lstrip] == [
        "<dummy_1>",
        "<dummy_2>",
        "<dummy_3>",
    ]
    user.press("Ctrl+Z")
    assert not user.sees_unsaved_mark
    user.tool("Redo")
    assert user.column(panel.table, 8)[0] == "changed"


def test_flags_and_roles_from_the_menus_and_the_keyboard(user, make):
    user.open(make("codegen2-style"))
    user.click_token("<sep>")
    user.press("Right", "Space")
    user.wait(lambda: user.workspace.document.snapshot.table.by_content["<sep>"].special)
    for title, entry in (("&Flags", "listed"), ("&Flags", "rstrip"), ("R&ole", "pad")):
        menu = QMenu.menuInAction(next(each for each in user.workspace.tokens.table.actions() if each.text() == title))
        menu.popup(user.window.pos())
        action = next(action for action in menu.actions() if action.text() == entry)
        QTest.mouseClick(menu, Qt.MouseButton.LeftButton, pos=menu.actionGeometry(action).center())
        user.rest()
    state = user.workspace.document.snapshot
    assert state.listed == ["<sep>"] and state.table.by_content["<sep>"].rstrip and state.roles["pad_token"] == "<sep>"


def test_a_cell_refuses_a_taken_name_and_saving_commits_the_open_editor(user, make, judges):
    user.open(folder := make("chat"))
    old = user.token_ids()["<|im_start|>"]
    user.click_token("<|im_start|>", double=True)
    user.press("Ctrl+A")
    user.type("<sep>\n")
    assert "already id" in user.workspace.tokens.message.text() and user.focus().text() == "<sep>"
    user.press("Ctrl+A")
    user.type(r"\ufeff<go> \t")
    user.press("Ctrl+S")
    assert (
        snapshot(folder).id_of("\ufeff<go> \t") == old and "<|im_start|>" not in read(folder, CONFIG)["chat_template"]
    )
    user.click_token("\\ufeff<go>␣⇥")
    user.press("F2", "Return")
    assert not user.sees_unsaved_mark
    judges.assert_agree(folder)


def test_find_and_replace_over_a_selection(user, make):
    user.open(make("codegen2-style"))
    before = user.token_ids()
    user.click_token("<dummy_0>")
    user.click_token("<dummy_1>", modifier=SHIFT)
    user.tool("Rename")
    user.dialog()
    user.type("dummy\ttool\n")
    assert user.token_ids() == {
        name.replace("dummy_0", "tool_0").replace("dummy_1", "tool_1"): i for name, i in before.items()
    }


def test_remove_says_what_uses_a_token_and_lists_moves_before_renumbering(user, make):
    user.open(make("chat"))
    user.click_token("<|im_end|>")
    user.press("Delete")
    dialog = user.forecast()
    assert "the eos role" in dialog.message.text() and not dialog.ok.isEnabled()
    user.press("Escape")
    last = user.token_ids()["<mask_1>"]
    user.click_token("<mask_1>")
    user.press("Delete")
    dialog = user.forecast()
    assert user.column(dialog.table, 2) == [f"placeholder <|unused_{last}|>"]
    user.click(dialog.renumber)
    user.forecast()
    assert user.column(dialog.table, 2) == ["removed", f"moves to {last}", f"moves to {last + 1}"]
    user.click(dialog.ok)
    assert user.token_ids()["<|im_start|>"] == last


def test_a_folded_range_is_opened_and_edited_as_a_whole(user, make):
    user.open(make("codegen2-style"))
    table, before = user.workspace.tokens.table, user.token_ids()
    user.click(user.workspace.tokens.grouped)
    assert user.column(table, 1) == [
        "<|endoftext|>",
        "␣×31..2  (30)",
        "⇥×9..2  (8)",
        "<dummy_0..3>  (4)",
        "<sep>",
        "<eom>",
        "<mask_99..1>  (99)",
    ]
    user.click_token("<dummy_0..3>  (4)", column=0)
    assert "<dummy_2>" in user.column(table, 1)
    user.click_token("<mask_99..1>  (99)", double=True)
    dialog = user.dialog()
    user.type("<m{n}>\t100\t1")
    user.wait(lambda: "1 added, 99 renamed" in dialog.summary.text())
    user.press("Return")
    assert user.workspace.document.snapshot.ids_of(["<m99>", "<m100>"]) == [
        before["<mask_99>"],
        before["<mask_1>"] + 1,
    ]


def test_add_into_reserved_slots_and_from_a_preset(user, make):
    user.open(make("bert"))
    user.tool("Add")
    dialog = user.dialog()
    user.type("[ENT]\n[REL]")
    user.choose(dialog.place, "Into [unused{n}]")
    user.wait(lambda: user.column(dialog.table, 3) == ["replaces [unused0]", "replaces [unused1]"])
    user.press("Ctrl+Return")
    assert user.token_ids()["[REL]"] == 6 and user.workspace.document.snapshot.table.by_id[6].special
    user.press("Ctrl+G")
    dialog = user.dialog()
    user.choose(dialog.preset, "Timestamps")
    user.click(dialog.ok)
    assert list(user.token_ids())[-1] == "<|30.00|>"


def test_copy_paste_export_and_import_a_list(user, make, tmp_path):
    user.open(make("codegen2-style"))
    user.click_token("⇥⇥")
    user.click_token("<dummy_0>", modifier=SHIFT)
    user.press("Ctrl+C")
    with user.answering(tmp_path / "list.csv"):
        user.menu("Export selection")
    copied = QApplication.clipboard().text()
    user.open(make("word-level"))
    QApplication.clipboard().setText(copied + "9\t[PAD]\ttrue\ttrue\ttrue\ttrue\tfalse\n")
    user.click_token("[PAD]")
    user.press("Ctrl+V")
    user.click(next(each for each in user.forecast().buttons.buttons() if each.text().startswith("Add as")))
    dialog = user.dialog()
    user.wait(lambda: user.column(dialog.table, 3) == ["new", "new", "skipped: already added"])
    with user.answering(tmp_path / "list.csv"):
        user.click(dialog.from_file)
    user.click(dialog.ok)
    assert (
        list(user.token_ids())[5:] == ["⇥⇥", "<dummy_0>"] and user.workspace.document.snapshot.table.tokens[0].special
    )


def test_without_a_vocabulary_the_first_id_is_asked_for_and_one_can_be_attached(user, make):
    full, alone = make("t5-style"), make("t5-style")
    (alone / TOKENIZER).unlink()
    user.open(alone)
    assert "no vocabulary" in user.workspace.preview.loader.text()
    user.tool("Add")
    dialog = user.dialog()
    user.type("<new>")
    assert dialog.first_id.input.text() == str(snapshot(full).size)
    user.fill(dialog.first_id.input, "")
    user.wait(lambda: "next free id is unknown" in dialog.message.text())
    user.fill(dialog.first_id.input, f"{snapshot(full).size}\n")
    user.fill(user.workspace.preview.text, "the<new>")
    user.settle()
    assert user.column(user.workspace.preview.pieces, 1) == ["unknown", str(snapshot(full).size)]
    with user.answering(full):
        user.menu("Attach vocabulary")
    assert user.pieces() == ["▁the", "<new>", "</s>"]


def test_roles_and_add_bos(user, make):
    user.open(make("codegen2-style"))
    user.fill(user.workspace.preview.text, "the")
    plain = user.pieces()
    user.type_special("bos", "<start>\n")
    notice = user.workspace.roles.message
    assert "no token “<start>”" in notice.text() and not user.sees_unsaved_mark
    user.click(notice.buttons[0])
    user.click_special("bos", "starts")
    assert user.pieces() == ["<start>", *plain]
    user.type_special("bos", "\n")
    assert user.pieces() == plain
    user.type_special("listed", "<eom>\n")
    assert user.column(user.workspace.roles.table, 1)[-1] == "<eom>"


def test_settings_are_refused_where_typed_and_saved_exactly(user, make):
    update(folder := make("bert"), CONFIG, model_max_length=int(1e30), mine={"a": 1})
    user.open(folder)
    user.tab("Settings")
    settings = user.workspace.settings
    length = settings.rows["model_max_length"]
    assert length.field.text() == "no limit"
    user.fill(length.field, "0\n")
    assert "from 1" in length.message.text()
    before = contents(folder)
    user.press("Ctrl+S")
    assert contents(folder) == before and "been refused" in user.workspace.banner.text()
    user.fill(length.field, "9\n")
    user.press("Ctrl+Z")
    assert length.field.text() == "no limit"
    user.click(user.setting("truncation"))
    user.fill(user.setting("truncation.stride"), "600\n")
    assert "stride must be below" in settings.rows["truncation.stride"].message.text()
    user.press("Escape")
    user.click(user.setting("padding"))
    user.fill(user.setting("padding.strategy"), "8\n")
    user.choose(user.setting("padding_side"), "left")
    user.fill(user.setting("mine"), '{"a": [true]}')
    user.press("Ctrl+S")
    assert (read(folder, CONFIG)["model_max_length"], read(folder, CONFIG)["mine"]) == (
        int(1e30),
        {"a": [True]},
    )
    user.fill(user.workspace.preview.text, "hello")
    user.click(user.workspace.preview.stored)
    assert user.pieces() == ["[PAD]"] * 5 + ["[CLS]", "hello", "[SEP]"]


def test_every_model_keeps_qts_rules(user, make, qtmodeltester):
    user.open(make("bert"))
    user.click_token("[MASK]", column=4)
    for title in (
        "Special tokens",
        "Vocabulary",
        "Compare",
        "Files",
        "Chat template",
        "Changes",
        "History",
        "Pipeline",
    ):
        user.tab(title)
        user.settle()
    tables = user.window.findChildren(TableView)
    assert len(tables) >= 10
    for table in tables:
        qtmodeltester.check(table.model())


def test_the_switches_show_what_a_class_adds_without_tokenizer_json(user, make):
    user.open(make("codereviewer-style"))
    user.tab("Special tokens")
    assert (user.pieces()[0], user.pieces()[-1]) == ("<s>", "</s>")
    assert user.special("bos", "starts") is user.special("eos", "ends") is True

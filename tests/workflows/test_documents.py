"""Several tokenizers at once, new ones, their files, and the window around them."""

from PySide6.QtCore import QPoint
from PySide6.QtWidgets import QAbstractButton, QAbstractScrollArea, QApplication, QLabel

from tests.support import CONFIG, TOKENIZER, contents, read, snapshot, update
from tokenizer_editor.gui.shell.window import Window


def edit(user):
    user.click_token("[MASK]", column=4)
    user.wait(lambda: user.sees_unsaved_mark)


def test_several_are_open_each_with_its_own_edits_and_closing_asks_for_each(user, make):
    first, second, third = make("bert"), make("bert"), make("chat")
    for folder in (first, second):
        user.open(folder)
        edit(user)
    user.open(third)
    tabs, stack = user.window.document_tabs, user.window.stack
    assert [tabs.tabText(index) for index in range(3)] == [f"{first.name} •", f"{second.name} •", third.name]
    assert [each.live_loaders.loaders is None for each in stack.workspaces] == [True, False, False]
    user.open(first / CONFIG)
    assert tabs.count() == 3 and user.sees_unsaved_mark and user.pieces()[0] == "[CLS]"
    user.press("Ctrl+B", "Ctrl+Tab")
    assert user.workspace.document.source.folder == second and not user.workspace.preview.isVisible()
    with user.answering("Discard", "Cancel"):
        user.window.close()
    assert tabs.count() == 3
    with user.answering("Save", "Discard"):
        user.window.close()
    user.wait(lambda: not user.window.isVisible())
    assert [snapshot(folder).table.by_content["[MASK]"].lstrip for folder in (first, second)] == [True, False]


def test_a_change_on_disk_is_told_at_once_but_a_save_of_our_own_is_not(user, make):
    user.open(folder := make("bert"))
    edit(user)
    user.press("Ctrl+S")
    user.settle()
    (folder / TOKENIZER).touch()
    update(folder, CONFIG, theirs=1)
    notice = user.workspace.disk_notice
    user.wait(notice.isVisible)
    assert f"changed {CONFIG} on disk" in notice.text()
    user.click(notice.buttons[0])
    assert user.workspace.document.snapshot.settings["theirs"] == 1 and len(user.window.stack.workspaces) == 1
    before = contents(folder)
    update(folder, CONFIG, theirs=2)
    user.wait(user.workspace.disk_notice.isVisible)
    user.workspace.disk_notice.say("")
    update(folder, CONFIG, theirs=3)
    user.wait(user.workspace.disk_notice.isVisible)
    (folder / CONFIG).write_bytes(before[CONFIG])
    user.wait(user.workspace.disk_notice.isHidden)


def test_a_new_config_is_made_from_the_palette_and_exported(user, tmp_path):
    user.press("Ctrl+Shift+P")
    user.type("new\n")
    user.dialog()
    user.type("bert\n")
    user.type_special("mask", "[HIDE]\n")
    with user.answering(tmp_path / "out", "Close"):
        user.press("Ctrl+E")
    saved = read(tmp_path / "out", CONFIG)
    assert (saved["tokenizer_class"], saved["mask_token"], saved["do_lower_case"]) == ("BertTokenizer", "[HIDE]", True)


def test_the_palette_has_the_submenus_entries_and_only_what_can_run(user, make):
    user.open(make("bert"))
    user.press("Ctrl+Shift+P")
    user.type("lstrip")
    assert user.column(user.focus().window().table, 0) == []
    user.press("Escape")
    user.click_token("[MASK]")
    user.press("Ctrl+Shift+P")
    user.type("flags lstrip\n")
    assert user.workspace.document.snapshot.table.by_content["[MASK]"].lstrip


def test_an_exports_summary_is_copied_and_leads_to_the_comparison(user, make, tmp_path):
    user.open(make("bert"))
    user.add("<a>", "<b>")

    def read_summary(_):
        user.click(user.forecast().copy)

    with user.answering(tmp_path / "out", read_summary):
        user.press("Ctrl+E")
    copied = QApplication.clipboard().text()
    assert "Verified with" in copied and "• Added 2 tokens, ids" in copied and "<a>, <b>" in copied
    user.click(next(each for each in user.dialog().buttons.buttons() if each.text().startswith("Compare")))
    user.wait(lambda: user.column(user.workspace.compare.table, 2) == ["<a>", "<b>"])
    assert user.workspace.compare.isVisible()


def test_the_preview_starts_with_the_tokenizers_own_tokens_and_keeps_the_users_text(user, make, pool):
    user.open(folder := make("t5-style"))
    assert "<extra_id_99>" in user.pieces()
    user.open(make("chat"))
    assert "<eom>" in user.pieces()
    user.fill(user.workspace.preview.text, "my own text")
    user.window.close()
    user.window = Window(pool)
    user.window.show()
    user.open(folder)
    assert user.workspace.preview.text.text() == "my own text"
    user.click(user.workspace.preview.sample)
    assert "<extra_id_99>" in user.pieces()


def test_notices_cover_nothing_and_move_nothing_and_panes_fold(user, make):
    user.open(make("bert"))
    workspace, notices = user.workspace, (user.workspace.banner, user.workspace.tokens.message)

    def areas(*kinds):
        QApplication.processEvents()
        shown = (each for kind in kinds for each in workspace.findChildren(kind) if each.isVisible())
        others = (each for each in shown if not any(notice.isAncestorOf(each) for notice in notices))
        return [each.rect().translated(each.mapTo(workspace, QPoint())) for each in others]

    def corners():
        return [area.topLeft() for area in areas(QAbstractScrollArea)]

    before = corners()
    user.press("Ctrl+S")
    user.click_token("[MASK]", column=2)
    assert corners() == before
    for notice in notices:
        area = notice.rect().translated(notice.mapTo(workspace, QPoint()))
        assert notice.isVisible() and not any(map(area.intersects, areas(QAbstractScrollArea, QAbstractButton, QLabel)))
    width, height = workspace.tokens.table.size().toTuple()
    user.press("Ctrl+J", "Ctrl+B")
    assert workspace.tokens.table.width() > width + 300 and workspace.tokens.table.height() > height + 150
    user.tab("Problems")
    user.press("Ctrl+B")
    assert corners() == before
    user.click(workspace.arrangement.enlarge)
    assert workspace.problems.height() > 420
    workspace.banner.say("It shows while the tabs are hidden.", "warning")
    assert workspace.banner.visibleRegion().boundingRect().height() > 20
    user.press("Ctrl+1")
    assert corners() == before


def test_settings_start_with_the_classs_own_and_show_what_is_in_effect(user, make):
    user.open(make("vocab-txt"))
    user.tab("Settings")
    heading, keys = next(iter(user.workspace.settings.sections.items()))
    assert (
        heading.startswith("BertTokenizer")
        and "strip_accents" in keys
        and "extra_ids" not in user.workspace.settings.rows
    )
    assert user.setting("tokenize_chinese_chars").currentText() == "not set: true"
    assert user.setting("padding_side").currentText() == "not set: right"


def test_edits_to_a_folder_that_changed_are_offered_an_export_and_the_notice_outlasts_cancel(user, make):
    user.open(folder := make("bert"))
    edit(user)
    update(folder, CONFIG, theirs=1)
    user.wait((notice := user.workspace.disk_notice).isVisible)

    def cancel(box):
        assert box.defaultButton().text() == "Export…" and f"has changed {CONFIG}" in box.text()
        user.press("Escape")

    with user.answering(cancel):
        user.click(notice.buttons[0])
    assert notice.isVisible() and user.sees_unsaved_mark


def test_own_texts_outlast_a_reload_after_samples_in_another_document(user, make):
    user.open(make("chat"))
    user.fill(user.workspace.preview.text, "My words")
    user.tab("Chat template")
    user.fill(user.workspace.chat.conversation.editor, "user: Mine")
    user.rendered()
    user.open(make("llava"))
    user.click(user.workspace.preview.sample)
    user.tab("Chat template")
    user.pick(user.workspace.chat.conversation.examples, "Image")
    user.rendered()
    user.press("Ctrl+Tab", "F5")
    assert "Mine" in user.rendered() and user.workspace.preview.text.text() == "My words"


def test_an_export_says_that_it_lacks_a_change_on_disk(user, make, tmp_path):
    user.open(folder := make("bert"))
    edit(user)
    update(folder, CONFIG, theirs=1)
    user.wait((notice := user.workspace.disk_notice).isVisible)
    user.click(notice.buttons[1])
    user.dialog()
    user.type(f"{tmp_path / 'out'}\n")
    user.wait(lambda: hasattr(user.dialog(), "details"))
    user.click(user.dialog().copy)
    assert f"It lacks what something else changed in {CONFIG}" in QApplication.clipboard().text() and notice.isHidden()


def test_closing_a_document_does_not_bring_back_its_older_text(user, make):
    user.open(make("chat"))
    user.fill(user.workspace.preview.text, "Older")
    user.open(make("bert"))
    user.fill(user.workspace.preview.text, "Newer")
    user.press("Ctrl+W", "Ctrl+W")
    user.open(make("llava"))
    assert user.workspace.preview.text.text() == "Newer"

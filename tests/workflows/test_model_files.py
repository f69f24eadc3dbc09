from tests.support import read, snapshot


def test_uses_are_shown_and_a_rename_is_saved_to_the_processor(user, make):
    user.open(folder := make("llava"))
    user.click_token("<image>")
    user.press("Ctrl+U")
    dialog = user.forecast()
    assert ("config.json", "image_token_index") in zip(
        user.column(dialog.table, 0), user.column(dialog.table, 1), strict=True
    )
    assert "is in 5 places" in dialog.summary.text() and "cannot be removed" in dialog.message.text()
    user.click(dialog.ok)
    user.click_token("<image>")
    user.press("F2", "Ctrl+A")
    user.type("<img>\n")
    user.press("Ctrl+S")
    assert read(folder, "processor_config.json")["image_token"] == "<img>"
    assert "and LlavaProcessor. Not loaded: the weights." in user.workspace.banner.text()


def test_stop_tokens_are_edited_beside_the_roles(user, make):
    user.open(folder := make("llava"))
    user.tab("Special tokens")
    user.click_special("eos", "stops")
    assert "would never stop" in user.workspace.roles.message.text() and user.special("eos", "stops")
    user.type_special("listed", "<spare>\n")
    user.click_special("listed", "stops", "<spare>")
    user.click_special("eos", "stops")
    user.click_special("listed", token="<spare>")
    user.press("Delete")
    assert user.special("stop", "stops", "<spare>") and not user.special("eos", "stops")
    user.press("Ctrl+S")
    assert read(folder, "generation_config.json")["eos_token_id"] == snapshot(folder).id_of("<spare>")


def test_a_tokenizer_alone_shows_no_stop_tokens(user, make):
    user.open(make("bert"))
    user.tab("Special tokens")
    assert user.workspace.roles.table.isColumnHidden(user.workspace.roles.model.headers.index("stops"))


def test_the_processors_own_template_is_edited_apart(user, make):
    user.open(folder := make("llava"))
    user.tab("Chat template")
    panel, before = user.workspace.chat.template, snapshot(folder).templates
    assert "chat_template.json" not in panel.where.text()
    user.choose(panel.names, "default (processor)")
    assert panel.editor.text().startswith("<image>") and "AutoProcessor" in panel.where.text()
    assert user.rendered().startswith("<image><|im_start|>user")
    user.paste_into(panel.editor, "<image>!")
    user.press("Ctrl+S")
    assert read(folder, "chat_template.json") == {"chat_template": "<image>!"} and snapshot(folder).templates == before

"""The special-token table, and the way from a token to its uses."""

from tests.support import CONFIG, read, snapshot, update
from tests.workflows.holding_up import hold_up
from tokenizer_editor.features.recipes.recording import record_difference
from tokenizer_editor.gui.uses import bar


def shown_links(user):
    return {link.text(): link for link in user.workspace.uses.links if link.isVisible()}


def follow_link(user, title):
    user.wait(lambda: title in shown_links(user))
    user.click(shown_links(user)[title])
    user.let_background_finish()


def test_a_row_says_all_of_its_token(user, make):
    user.open(make("bert"))
    user.tab("Special tokens")
    user.let_background_finish()
    shown = [
        user.special("cls", header) for header in ("token", "id", "special", "lstrip", "starts", "ends", "used by")
    ]
    assert shown == ["[CLS]", "2", True, False, True, False, "post-processor"]
    assert user.special("sep", "ends") and user.special("bos") == "not set"


def test_an_id_a_flag_a_new_name_and_a_new_role_are_typed_in_place(user, make, judges):
    user.open(folder := make("chat"))
    user.tab("Special tokens")
    user.click_special("pad", "id", double=True)
    user.type("999999\n")
    assert "No token has the id 999999" in user.workspace.roles.message.text()
    user.press("Ctrl+A")
    user.type(f"{snapshot(folder).id_of('<eom>')}\n")
    user.click_special("pad", "rstrip")
    user.type_special("eos", "<|end|>\n")
    user.click(user.workspace.roles.message.buttons[1])
    with user.answering(lambda _: user.type("image_token\n")):
        user.click(user.workspace.roles.add_role)
    user.type("<sep>\n")
    user.press("Ctrl+S")
    saved = snapshot(folder)
    assert (saved.roles["pad_token"], saved.roles["image_token"]) == ("<eom>", "<sep>")
    assert saved.table.by_content["<eom>"].rstrip and "<|end|>" in read(folder, CONFIG)["chat_template"]
    judges.assert_agree(folder)


def test_a_selected_token_leads_to_each_of_its_uses(user, make):
    user.open(make("llava"))
    workspace = user.workspace
    user.click_token("<|im_end|>")
    follow_link(user, "eos role")
    assert workspace.roles.isVisible() and workspace.roles.table.current().role == "eos_token"
    follow_link(user, "stop ids")
    assert workspace.files.table.current().file.name == "generation_config.json"
    user.let_background_finish()
    assert "eos_token_id" in workspace.files.editor.textCursor().block().text()
    user.tab("Added tokens")
    user.click_token("<image>")
    follow_link(user, "chat template")
    template = workspace.chat.template
    assert (template.names.currentText(), template.editor.textCursor().selectedText()) == (
        "default (processor)",
        "<image>",
    )
    user.tab("Added tokens")
    user.press("Ctrl+U")
    user.click((user.forecast()).go)
    user.let_background_finish()
    user.let_background_finish()
    assert '"content": "<image>"' in workspace.files.editor.textCursor().block().text()


def test_no_link_leads_to_the_token_that_was_selected_before(user, make, monkeypatch):
    user.open(make("llava"))
    user.click_token("<|im_end|>")
    user.wait(lambda: "eos role" in shown_links(user))
    _, go_on = hold_up(monkeypatch, bar, "uses_of")
    user.click_token("<image>")
    uses = user.workspace.uses
    assert not shown_links(user) and not uses.all.isVisible() and uses.caption.text() == "“<image>”"
    go_on.set()
    user.wait(lambda: "chat template" in shown_links(user))
    assert uses.caption.text() == "“<image>” is used by"


def test_a_template_uses_a_token_through_its_role(user, make):
    update(folder := make("chat"), CONFIG, chat_template="{{ bos_token }}")
    user.open(folder)
    user.tab("Special tokens")
    user.click_special("bos")
    follow_link(user, "chat template")
    assert user.special("bos", "used by").startswith("chat template")
    assert user.workspace.chat.template.editor.textCursor().selectedText() == "bos_token"


def test_the_toolbar_renames_the_token_of_a_role(user, make, judges):
    user.open(folder := make("chat"))
    before = snapshot(folder)
    user.tab("Special tokens")
    user.click_special("mask")
    assert not user.action("Rename").isEnabled()
    user.click_special("eos")
    user.tool("Rename")
    prompt = user.dialog()
    assert prompt.input.selectedText() == before.roles["eos_token"]
    user.type("<eom>\n")
    assert prompt.isVisible() and "already" in prompt.message.text()
    user.press("Ctrl+A")
    user.type("<|end|>\n")
    user.let_background_finish()
    assert user.special("eos") == "<|end|>"
    user.press("Ctrl+S")
    saved = snapshot(folder)
    assert saved.roles["eos_token"] == "<|end|>" and saved.id_of("<|end|>") == before.id_of(before.roles["eos_token"])
    judges.assert_agree(folder)


def test_a_stop_token_that_makes_the_generation_config_is_in_the_summary_and_in_a_recipe(user, make, tmp_path):
    ((folder := make("chat")) / "generation_config.json").unlink()
    before = snapshot(folder)
    user.open(folder)
    user.click_token("<eom>")
    user.pick(user.action("Role"), "stops generation")
    user.tool("Export")
    user.dialog()
    user.type(f"{tmp_path / 'out'}\n")
    user.wait(lambda: hasattr(user.dialog(), "details"))
    eos, eom = before.ids_of([before.roles["eos_token"], "<eom>"])
    assert f"generation_config.json:eos_token_id: [{eos}] → [{eos}, {eom}]" in user.dialog().details.toPlainText()
    recording = record_difference(before, snapshot(tmp_path / "out"))
    assert [(step.op, step.tokens) for step in recording.steps] == [("stop", ["<eom>"])] and not recording.left_out

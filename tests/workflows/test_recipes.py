from tests.support import CHATML, append, contents, make_run, read, snapshot, write


def test_edits_are_saved_as_a_recipe_and_applied_to_another_tokenizer(user, make, tmp_path):
    append(first := make("chat"), "<late>", skip=1, special=True)
    append(second := make("chat"), "<late>", skip=1, special=True)
    user.open(first)
    user.click_cell(user.workspace.problems.table, 0, 0)
    user.click(user.workspace.problems.fix)
    user.add("<think>")
    user.tab("Settings")
    user.fill(user.setting("model_max_length"), "99")
    with user.answering(tmp_path / "recipe.json"):
        user.menu("Save edits as a recipe")
    user.wait(lambda: "Recorded 3 steps" in user.workspace.banner.text())
    assert [step["op"] for step in read(tmp_path, "recipe.json")["steps"]] == ["fill-gaps", "add", "set"]
    with user.answering("Close"):
        user.press("Ctrl+S")
    user.open(second)
    for said in ("Applied recipe.json", "changes nothing"):
        with user.answering(tmp_path / "recipe.json"):
            user.menu("Apply a recipe here")
        user.wait(lambda said=said: said in user.workspace.banner.text())
    with user.answering("Close"):
        user.press("Ctrl+S")
    assert contents(second) == contents(first)
    user.tool("Undo")
    assert "<think>" not in user.token_ids() and not user.action("Undo").isEnabled()


def test_a_restored_version_is_recorded_by_its_effect(user, make, tmp_path):
    user.open(make("bert"))
    user.click_token("[MASK]", column=4)
    user.press("Ctrl+S")
    user.menu("Restore previous version")
    with user.answering(tmp_path / "recipe.json"):
        user.menu("Save edits as a recipe")
    user.rest()
    assert read(tmp_path, "recipe.json")["steps"] == [
        {"op": "flags", "tokens": ["[MASK]"], "lstrip": on} for on in (True, False)
    ]


def test_the_windows_edits_go_to_a_whole_run_after_a_preview(user, tmp_path):
    run = make_run(tmp_path / "run", "chat", 3)
    before = contents(tmp_path / "run")
    user.open(run[0])
    user.add("<think>")
    user.menu("Apply a recipe to folders")
    dialog = user.dialog()
    user.type(str(tmp_path / "run"))
    assert not dialog.ok.isEnabled()
    user.click(dialog.preview)
    assert user.column(dialog.table, 0) == [folder.name for folder in run] and contents(tmp_path / "run") == before
    assert user.column(dialog.table, 1) == ["Changes 3 files. Verified."] * 3
    assert "Verified with" in dialog.details.toPlainText()
    assert '+      "content": "<think>",' in dialog.details.toPlainText() and dialog.ok.text() == "Write 3 folders"
    dialog.ok.setFocus()
    dialog.details.setFocus()
    user.press("Return")
    user.wait(dialog.ok.isEnabled)
    assert contents(tmp_path / "run") == before
    user.click(dialog.ok)
    assert dialog.message.text() == "Wrote 3 folders." and all(snapshot(folder).id_of("<think>") for folder in run)
    user.click(dialog.cancel)
    assert not user.sees_unsaved_mark


def test_a_run_is_checked_for_where_it_will_run(user, make, tmp_path):
    write(tmp_path, "recipe.json", {"version": 1, "steps": [{"op": "add", "tokens": ["word"], "single_word": True}]})
    user.menu("Where it will run")
    user.click(user.dialog().ticks["transformers.js"])
    user.click(user.dialog().ok)
    user.menu("Apply a recipe to folders")
    dialog = user.dialog()
    user.fill(dialog.recipe, str(tmp_path / "recipe.json"))
    user.fill(dialog.folders, str(make("bert")))
    user.click(dialog.preview)
    assert "transformers.js" in dialog.details.toPlainText()


def test_a_folder_that_fails_keeps_all_from_being_written(user, make, tmp_path):
    write(tmp_path, "recipe.json", {"version": 1, "steps": [{"op": "rename", "old": "<sep>", "new": "<cut>"}]})
    sound, other = make("chat"), make("bert")
    user.menu("Apply a recipe to folders")
    dialog = user.dialog()
    user.fill(dialog.recipe, str(tmp_path / "recipe.json"))
    user.fill(dialog.folders, f"{sound}\n{other}")
    user.click(dialog.preview)
    assert (
        user.column(dialog.table, 1)[1] == "Step 1 (rename): There is no token “<sep>”." and not dialog.ok.isEnabled()
    )
    user.fill(dialog.folders, str(sound))
    assert user.column(dialog.table, 0) == []
    user.choose(dialog.destination, "Into a new folder")
    user.fill(dialog.out, f"{tmp_path / 'out'}\n")
    assert not (tmp_path / "out").exists()
    user.click(dialog.ok)
    assert snapshot(tmp_path / "out").id_of("<cut>") and not snapshot(sound).id_of("<cut>")


def test_bring_over_carries_roles_flags_settings_and_templates_and_says_what_it_cannot(user, make, cli, tmp_path):
    other = make("chat")
    for words in (("role", "pad", "<dummy_0>"), ("flags", "<eom>", "--lstrip"), ("set", "padding_side", '"left"')):
        cli(words[0], other, *words[1:], "--in-place")
    user.open(folder := make("codegen2-style"))
    user.tab("Compare")
    panel = user.workspace.compare
    with user.answering(other):
        user.click(panel.choose)
    user.wait(lambda: "pad: “<dummy_0>” → unset" in user.column(panel.table, 2))
    with user.answering(tmp_path / "recipe.json"):
        user.click(panel.record)
    user.rest()
    assert {"op": "role", "role": "pad", "unset": True} in read(tmp_path, "recipe.json")["steps"]
    user.click_cell(panel.table, user.column(panel.table, 2).index("<eom>: lstrip off"), 2)
    user.click(panel.bring)
    user.wait(lambda: "<eom>: lstrip off" not in user.column(panel.table, 2))
    assert len(user.column(panel.table, 2)) > 5 and not panel.message.text()
    user.click_cell(panel.table, 0, 2)
    user.press("Ctrl+A")
    user.click(panel.bring)
    user.wait(lambda: len(user.column(panel.table, 2)) == 1)
    assert panel.message.text().startswith("Not brought over") and "vocab_size" in panel.message.text()
    with user.answering("Close"):
        user.press("Ctrl+S")
    assert [item["key"] for item in cli("diff", folder, other, "--json", status=1).json["settings"]] == [
        "config.json:vocab_size"
    ]
    assert snapshot(folder).templates == {"default": CHATML} and snapshot(folder).roles == snapshot(other).roles


def test_bring_over_sets_the_flags_of_a_renamed_id_and_explains_a_lone_move_until_the_next_edit(user, make, cli):
    ours, other = make("chat"), make("chat")
    cli("add", ours, "<mine>", "<a>", "--in-place")
    cli("add", other, "<theirs>", "<extra>", "<a>", "--lstrip", "--in-place")
    user.open(ours)
    user.tab("Compare")
    panel = user.workspace.compare
    with user.answering(other):
        user.click(panel.choose)

    def bring(text):
        user.wait(lambda: text in user.column(panel.table, 2))
        user.click_cell(panel.table, user.column(panel.table, 2).index(text), 2)
        user.click(panel.bring)
        user.rest()

    bring("<mine>: lstrip off")
    user.wait(lambda: "<mine>: lstrip off" not in user.column(panel.table, 2))
    bring("<a> moved by -1")
    assert "<a> moved by -1. A token can move only together" in panel.message.text()
    user.tool("Undo")
    user.wait(lambda: not panel.message.text())


def test_a_recipe_written_to_the_open_folder_is_one_more_step_of_its_history(user, make, tmp_path):
    write(tmp_path, "recipe.json", {"version": 1, "steps": [{"op": "add", "tokens": ["<late>"]}]})
    user.open(folder := make("chat"))
    user.add("<think>")
    with user.answering("Close"):
        user.press("Ctrl+S")
    user.menu("Apply a recipe to folders")
    dialog = user.dialog()
    user.click(dialog.own_edits)
    user.fill(dialog.recipe, str(tmp_path / "recipe.json"))
    user.fill(dialog.folders, str(folder))
    user.click(dialog.preview)
    user.click(dialog.ok)
    user.click(dialog.cancel)
    user.wait(lambda: "has saved" in user.workspace.banner.text())
    assert "<late>" in user.token_ids() and not user.sees_unsaved_mark
    with user.answering(tmp_path / "both"):
        user.menu("Save edits as a recipe")
    user.rest()
    assert [step["tokens"] for step in read(tmp_path, "both.json")["steps"]] == [["<think>"], ["<late>"]]


def test_the_preview_points_out_the_checkpoint_that_is_unlike_the_others(user, tmp_path):
    append(make_run(tmp_path / "run", "chat", 3)[1], "<extra>")
    write(tmp_path, "recipe.json", {"version": 1, "steps": [{"op": "add", "tokens": ["<late>"]}]})
    user.menu("Apply a recipe to folders")
    dialog = user.dialog()
    user.fill(dialog.recipe, str(tmp_path / "recipe.json"))
    user.fill(dialog.folders, str(tmp_path / "run" / "checkpoint-*"))
    user.click(dialog.preview)
    assert [text.startswith("Unlike the others.") for text in user.column(dialog.table, 1)] == [False, True, False]
    user.click(dialog.cancel)

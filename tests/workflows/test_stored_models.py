"""An adapter with its base, and a pipeline, by clicks and keys."""

import pytest

from tests.support import contents, snapshot, update
from tests.weights.rows import make_adapter, make_pipeline, rows_by_token, rows_of_pipeline, small_model
from tests.workflows.test_with_the_model import model_section, read_summary


@pytest.fixture
def base(tmp_path):
    return small_model(tmp_path / "model")


@pytest.fixture
def adapter(base, tmp_path):
    return make_adapter(base, tmp_path / "adapter", {"layers.0.q_proj.lora_A.weight": (2, 8)})


def test_a_shared_base_is_saved_over_only_once_that_is_ticked(user, base, adapter):
    user.open(adapter)
    assert user.window.model_bar.base.text() == "Base model: model"
    user.add("<new>")
    user.menu("Save")
    dialog, model = model_section(user)
    assert "Other adapters may share it" in model.message.text() and not dialog.ok.isEnabled()
    user.click(model.changes_base)
    user.let_background_finish()
    user.click(dialog.ok)
    assert "was changed too" in read_summary(user) and "<new>" in rows_by_token(base)


def test_a_base_that_is_not_found_is_chosen_in_the_export_and_the_edits_stay(user, base, adapter, tmp_path):
    update(adapter, "adapter_config.json", base_model_name_or_path="/gone/model")
    shared = contents(base)
    user.open(adapter)
    assert "(not found)" in user.window.model_bar.base.text()
    user.add("<new>")
    user.tool("Export")
    dialog, model = model_section(user)
    user.fill(dialog.input, str(out := tmp_path / "out"))
    user.click(model.choose_base)
    user.fill(user.dialog().input, f"{base}\n")
    user.let_background_finish()
    user.click(dialog.ok)
    assert "a copy of its own" in read_summary(user) and contents(base) == shared
    assert "<new>" in rows_by_token(out / "base") and user.window.model_bar.base.text() == "Base model: base"


def test_an_adapter_with_no_tokenizer_asks_for_its_base(user, base, adapter):
    for name in snapshot(adapter).files.keys() - {"adapter_config.json"}:
        (adapter / name).unlink()
    update(adapter, "adapter_config.json", base_model_name_or_path=None)
    with user.answering("Choose the base model…", lambda prompt: user.fill(prompt.input, f"{base}\n")):
        user.start_opening(adapter)
    user.wait(lambda: user.workspace)
    assert user.workspace.document.snapshot.id_of("<c>") == snapshot(base).id_of("<c>")


def test_an_edit_reaches_the_whole_pipeline_or_the_part_that_is_picked(user, tmp_path):
    def add_and_save(name):
        user.add(name)
        user.menu("Save")
        user.click(model_section(user)[0].ok)
        read_summary(user)
        return [name in rows for rows in rows_of_pipeline(pipeline)]

    user.open(pipeline := make_pipeline(tmp_path / "pipeline"))
    assert add_and_save("<both>") == [True, True]
    user.choose(user.window.model_bar.parts, "only tokenizer_2")
    user.wait(lambda: user.workspace.document.source.part)
    assert add_and_save("<second>") == [False, True]


def test_a_save_that_a_shared_base_stops_goes_on_as_an_export(user, adapter):
    user.open(adapter)
    user.add("<new>")
    user.menu("Save")
    user.click(model_section(user)[0].export)
    assert model_section(user)[0].input.text() == f"{adapter}-edited"


def test_another_parts_problem_is_listed_and_fixed_there(user, tmp_path):
    update(pipeline := make_pipeline(tmp_path / "pipeline"), "tokenizer_2/tokenizer_config.json", padding_side="RIGHT")
    user.open(pipeline)
    problem, document = user.problems()["invalid-setting"], user.workspace.document
    assert problem.message.startswith("In tokenizer_2: ")
    document.apply(problem.fix.operation, user.workspace.banner.reply())
    assert "invalid-setting" not in user.problems()
    assert document.state.changed_in(document.snapshot) == ["tokenizer_2/tokenizer_config.json"]
    user.menu("Undo")
    assert "invalid-setting" in user.problems()

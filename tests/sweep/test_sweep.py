"""Every kind of edit on a tiny model of each type. It is refused for a true reason, or the model still runs."""

import re
from contextlib import suppress

import pytest

from tests.checks.harness import problems_of, state_of
from tests.support import contents, snapshot
from tests.sweep.model_names import MODELS
from tokenizer_editor.app.document import Document
from tokenizer_editor.app.opening import open_address
from tokenizer_editor.core.errors import RefusedError
from tokenizer_editor.encoding.context import Context
from tokenizer_editor.features.weights.row_plan import RowOptions
from tokenizer_editor.operations.renaming import RenameTokens

pytestmark = pytest.mark.torch

TEXT = "hello <kept> world"
# The names that the code of a class or a processor looks up. A CTC word delimiter must stay one character.
FIXED = {
    "whisper": r"<\|(startoftranscript|de|translate|transcribe|startofprev|notimestamps)\|>",
    **dict.fromkeys(("wav2vec2", "hubert", "mms"), r"\|"),
    "pegasus_x": r"<pad>|</s>|<unk>",
    "m2m_100": r"__\w+__",
    "mbart": r"\w\w_\w\w",
    "mbart50": r"\w\w_\w\w",
    "blip-2": r"<image>",
    "paligemma": r"<image>|<loc\d+>|<seg\d+>",
    "idefics3": r"<image>|<fake_token_around_image>|<global-img>|<end_of_utterance>",
}
FIXED_ROLES = {"phobert": "gives a fixed id", "pegasus_x": "transformers 4 rebuilds"}
COUNTS_FROM_PAD = ("mpnet", "roberta", "xlm-roberta", "m2m_100", "nllb", "speech_to_text")


class Model:
    def __init__(self, name, folder, torch_judge, cli):
        self.name, self.folder, self._judge, self._cli = name, folder, torch_judge, cli

    def run(self, text=TEXT, advice=()):
        return self._judge("run", self.folder, text, advice)

    def edit(self, command, *words, status=0):
        return self._cli(command, self.folder, *words, "--in-place", "--json", status=status)

    def run_as_advised(self, saved, text):
        return self.run(text, [found[1] for line in saved.json["advice"] if (found := re.search("Run: (.*)", line))])


@pytest.fixture(params=MODELS)
def model(request, tiny_model, torch_judge, cli):
    return Model(request.param, tiny_model(request.param), torch_judge, cli)


def renamed(value, names):
    if isinstance(value, dict):
        return {key: renamed(item, names) for key, item in value.items()}
    return [renamed(item, names) for item in value] if isinstance(value, list) else names.get(value, value)


def test_there_are_enough_types():
    assert len(MODELS) >= 25


def test_a_healthy_model_has_no_error_and_every_fix_on_offer_is_saved(model, pool, cli):
    checked = cli("check", model.folder, "--json").json
    assert not checked["not_loaded"] and "config.json" in checked["loaded"]
    for fix in (fix for problem in problems_of(state_of(model.folder), pool) for fix in problem.fixes):
        document = Document(open_address(str(model.folder)))
        document.apply(fix.operation, Context(pool))
        assert document.verify(Context(pool), RowOptions() if fix.needs_model else None).changed, fix.title


def test_an_added_token_reaches_the_model_once_the_advice_is_followed(model):
    before, size = model.run(), snapshot(model.folder).size
    after = model.run_as_advised(model.edit("add", "<new>", "--special"), f"{TEXT}<new>")
    assert after["ids"][after["tokens"].index("<new>")] == size
    assert [each for each in after["ids"] if each != size] == before["ids"] and after["named"] == before["named"]


def test_renaming_every_token_leaves_the_model_the_same_ids(model, pool):
    before, state = model.run(), snapshot(model.folder)
    tokens = list(dict.fromkeys([*state.roles.values(), *state.table.by_content, *state.listed]))[:100]
    names, document = {}, Document(open_address(str(model.folder)))
    for number, old in enumerate(tokens):
        with suppress(RefusedError):
            document.apply(RenameTokens(old=old, new=(new := f"<renamed-{number}>")), Context(pool))
            names[old] = new
    assert set(tokens) - names.keys() == {name for name in tokens if re.fullmatch(FIXED.get(model.name, ""), name)}
    document.save(Context(pool))
    assert model.run(TEXT.replace("<kept>", names["<kept>"])) == renamed(before, names)


def test_renumbering_moves_every_reference_and_drops_the_token_from_lists(model):
    before = model.run()
    assert "--weights" in model.edit("remove", "<spare>", "--renumber", status=1).err
    model.edit("remove", "<spare>", "--renumber", "--weights")
    after = model.run()
    lists = {"generation.suppress_tokens": ["<kept>"], "generation.bad_words_ids": [["<kept>"]]}
    assert after["named"] == before["named"] | {key: lists[key] for key in lists.keys() & before["named"].keys()}
    assert after["tokens"] == before["tokens"] and after["ids"] != before["ids"]


def test_a_new_pad_token_leaves_a_model_that_can_be_built_and_resized(model):
    before, files = model.run(), contents(model.folder)
    if model.name in FIXED_ROLES:
        said = model.edit("role", "pad", "<padding>", status=1).err
        assert FIXED_ROLES[model.name] in said and contents(model.folder) == files
        return
    saved = model.edit("role", "pad", "<padding>")
    assert "id-waits-for-rows" in {problem["rule"] for problem in saved.json["problems"]}
    after = model.run_as_advised(saved, TEXT)
    assert after["roles"]["pad_token"] == "<padding>" and after["named"] == before["named"]


def test_a_pad_token_that_has_a_row_reaches_the_model_unless_it_would_shift_positions(model):
    if reason := FIXED_ROLES.get(model.name) or (model.name in COUNTS_FROM_PAD and "counts positions from its pad id"):
        assert reason in model.edit("role", "pad", "<end>", status=1).err
        return
    model.edit("role", "pad", "<end>")
    after = model.run()
    assert (
        {name for key, name in after["named"].items() if key.endswith("pad_token_id")}
        == {after["roles"]["pad_token"]}
        == {"<end>"}
    )


def test_a_role_that_has_a_row_reaches_the_models_configs(model):
    role = "eos" if "eos_token" in (before := model.run())["roles"] else "sep"
    if model.name in FIXED_ROLES:
        assert FIXED_ROLES[model.name] in model.edit("role", role, "<end>", status=1).err
        return
    model.edit("role", role, "<end>")
    after = model.run("hello")
    assert after["roles"][f"{role}_token"] == "<end>"
    assert all(name == "<end>" for key, name in after["named"].items() if key.endswith(f"{role}_token_id"))
    if before["tokens"][-1] == before["roles"][f"{role}_token"]:
        assert after["tokens"][-1] in ("<end>", after["roles"].get("sep_token"))

"""A failed load names its file and key, and its fix is one with which the folder loads."""

import pytest

from tests.checks.harness import after, problems_of, state_of, with_fixes
from tests.support import CONFIG, SPECIALS, TOKENIZER, V4_PYTHON, dump, editing, entry, read, update, write
from tokenizer_editor.app.all_rules import RULES
from tokenizer_editor.core.cancel import Cancel
from tokenizer_editor.core.errors import CancelledError
from tokenizer_editor.encoding.loader import Loader
from tokenizer_editor.encoding.loaders import Loaders

MODEL, GENERATION, IMAGES = "config.json", "generation_config.json", "preprocessor_config.json"
LLAMA = {"model_type": "llama"}
BAD_REGEX = {"type": "Replace", "pattern": {"Regex": "("}, "content": ""}
STEPS = {"type": "Sequence", "normalizers": [{"type": "NFC"}, BAD_REGEX]}
TRUNCATION = {"direction": "right", "max_length": 16, "strategy": "LongestFirst", "stride": 0}
TWO = {"tokenizer_class": "GPT2Tokenizer", "add_prefix_space": "false", "padding_side": "Left"}


def failures(state, pool):
    return [problem for problem in problems_of(state, pool) if problem.rule in ("load-fails", "model-file-fails")]


@pytest.fixture
def attempts(monkeypatch):
    """Each copy of a folder that a search loads."""
    made, attempt = [], Loader.attempt
    monkeypatch.setattr(Loader, "attempt", lambda *given: made.append(given) or attempt(*given))
    return made


@pytest.mark.parametrize(
    ("kind", "file", "values", "key", "fix", "is_safe"),
    [
        ("bert", CONFIG, {"do_lower_case": None}, "do_lower_case", "Set do_lower_case to true", True),
        ("vocab-txt", CONFIG, {"do_lower_case": None}, "do_lower_case", "Set do_lower_case to true", False),
        ("chat", CONFIG, TWO, "add_prefix_space", 'Set add_prefix_space to false and set padding_side to "left"', True),
        ("bert", CONFIG, {"mask_token": {"content": "[MASK]"}}, "mask_token", 'to "[MASK]"', True),
        ("bert", CONFIG, {"encode": True}, "encode", "Delete encode", False),
        ("bert", CONFIG, {"tokenizer_class": "T5Tokenizer"}, "tokenizer_class", "Use PreTrainedTokenizerFast", False),
        ("vocab-txt", SPECIALS, {"mask_token": entry("[MASK]", lstrip=1)}, "mask_token.lstrip", "to true", True),
        ("bert", TOKENIZER, {"truncation": TRUNCATION}, "truncation.direction", 'to "Right"', True),
        ("bert", TOKENIZER, {"normalizer": STEPS}, "normalizer.normalizers.1", "Delete", False),
        ("chat", MODEL, LLAMA | {"rms_norm_eps": "1e-5"}, "rms_norm_eps", "to 1e-05", True),
        ("chat", MODEL, LLAMA | {"use_cache": None}, "use_cache", "to false", False),
        # "Linear" would load too, but only because nothing checks an unknown kind.
        ("chat", MODEL, LLAMA | {"rope_scaling": {"rope_type": "linear"}}, "rope_scaling.rope_type", "Delete", False),
        ("chat", MODEL, LLAMA | {"hidden_size": 15}, "hidden_size", None, False),
        ("chat", GENERATION, {"max_new_tokens": "20"}, "max_new_tokens", "to 20", True),
        ("llava", IMAGES, {"size": "big"}, "size", "Delete size", False),
    ],
)
def test_the_key_is_named_and_its_fix_loads(kind, file, values, key, fix, is_safe, make, pool):
    update(folder := make(kind), file, **values)
    found = failures(state := state_of(folder), pool)
    assert found
    for problem in found:
        assert problem.file == file and f"because of {key} in {file}" in problem.message
        assert (fix in problem.fix.title and problem.fix.safe == is_safe) if fix else not problem.fixes
    assert not fix or not failures(after(found[0].fix.operation, state, pool), pool)


def test_an_option_that_the_model_requires_is_found(make, pool):
    with editing(folder := make("bert"), TOKENIZER) as tokenizer:
        tokenizer["model"]["max_input_chars_per_word"] = "100"
    assert with_fixes(state_of(folder), pool).edited.tokenizer.model["max_input_chars_per_word"] == 100


def test_a_file_that_lacks_a_key_is_named_as_a_whole(make, pool):
    write(folder := make("llava"), "chat_template.json", {"template": "a"})
    assert [(each.file, each.fixes) for each in failures(state_of(folder), pool)] == [("chat_template.json", ())]


@pytest.mark.parametrize("key", ["extra_special_tokens", "additional_special_tokens"])
@pytest.mark.parametrize("lstrip", [False, True])
def test_listed_objects_in_the_map_stay_special_in_both_majors(key, lstrip, make, pool, judges, tmp_path):
    write(folder := make("vocab-txt"), SPECIALS, {key: [entry("[unused1]", special=True, lstrip=lstrip)]})
    (problem,) = failures(state := state_of(folder), pool)
    assert problem.file == SPECIALS and key in problem.message
    fixed = dump(with_fixes(state, pool).edited, tmp_path / "fixed")
    # transformers 4 loads an object with "__type" too, but prints a line that would garble the judge's answer.
    for judge in ("v5", "v4") if V4_PYTHON and not lstrip else ("v5",):
        assert judges.ask(judge, fixed)["added"]["[unused1]"] == [6, False, lstrip, False, False, True]


def test_moving_the_maps_list_keeps_the_configs_own(make, pool, judges, tmp_path):
    write(folder := make("vocab-txt"), SPECIALS, {"extra_special_tokens": ["[unused1]"]})
    update(folder, CONFIG, additional_special_tokens=["[unused2]"])
    fixed = dump(with_fixes(state_of(folder), pool).edited, tmp_path / "fixed")
    assert {"[unused1]", "[unused2]"} <= judges.ask("v5", fixed)["added"].keys()


def test_plain_fix_mends_a_null_switch(make, cli):
    update(folder := make("chat"), CONFIG, tokenizer_class="GPT2Tokenizer", add_prefix_space=None)
    cli("fix", folder, "--in-place")
    assert read(folder, CONFIG)["add_prefix_space"] is False


def test_only_a_failure_is_searched_and_by_halves(make, pool, attempts):
    assert not failures(state_of(folder := make("llava")), pool) and not attempts
    update(folder := make("bert"), CONFIG, **{f"note_{n}": n for n in range(1000)}, strip_accents="maybe")
    assert "strip_accents" in failures(state_of(folder), pool)[0].message and len(attempts) < 20


@pytest.mark.parametrize(("most", "said"), [(0, "folder: TypeError"), (1, "because of a key in tokenizer_config.json")])
def test_a_search_that_is_cut_short_says_what_it_knows(most, said, make, pool, monkeypatch):
    monkeypatch.setattr("tokenizer_editor.encoding.attempts.MOST_ATTEMPTS", most)
    update(folder := make("bert"), CONFIG, strip_accents="maybe")
    (problem,) = failures(state_of(folder), pool)
    assert said in problem.message and not problem.fixes


def test_a_search_can_be_cancelled(make, pool, monkeypatch):
    update(folder := make("bert"), CONFIG, strip_accents="maybe")
    cancel, attempt, made = Cancel(), Loader.attempt, []
    monkeypatch.setattr(Loader, "attempt", lambda *given: (made.append(attempt(*given)), cancel.set(), made[-1])[-1])
    with Loaders(state_of(folder).edited, pool) as loaders, pytest.raises(CancelledError):
        RULES.loader_findings(loaders, cancel)
    assert len(made) == 1

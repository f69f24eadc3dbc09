import pytest

from tests.checks.cases import CASES
from tests.checks.harness import problems_of, prove_fixes, state_of
from tests.support import KINDS, TOKENIZER, V4_PYTHON, append, contents, update
from tokenizer_editor.app.all_rules import GROUPS, RULES

# With these faults a new token would load with another id than is written, or decode as other text.
SPOIL_NEW_TOKENS = {
    *("vocabulary_hole", "id_gap", "duplicate_token", "duplicate_id", "empty_token", "id_differs_from_vocabulary"),
    *("id_taken_by_vocabulary", "orphaned_merge", "token_not_matched"),
}


def test_every_rule_has_a_case():
    """Those of the targets and of a GGUF are in tests/serving, and those that judge a save in test_edit_rules.py.

    merges-as-pairs needs an older library, and is in test_library_formats.py. Those that need weights are in
    tests/weights.
    """
    elsewhere = {
        "merges-as-pairs",
        "tied-head-differs",
        *(rule.name for group in ("An adapter", "After training") for rule in GROUPS[group]),
    }
    assert {rule for rule, _, _ in CASES.values()} | elsewhere == {
        name
        for name, rule in RULES.items()
        if not rule.target and rule.reads != "GGUF" and rule.given not in ("edit", "recut")
    }


@pytest.mark.parametrize("name", CASES)
@pytest.mark.sampled(3)
def test_a_rule_passes_the_healthy_folder_fails_the_faulty_one_and_its_fixes_are_sound(
    name, make, pool, judges, tmp_path
):
    rule, kind, spoil = CASES[name]
    folder = make(kind)
    assert rule not in {problem.rule for problem in problems_of(state_of(folder), pool)}
    spoil(folder)
    assert rule in {problem.rule for problem in problems_of(state_of(folder), pool)}
    prove_fixes(state_of(folder), rule, pool, judges, tmp_path)


@pytest.mark.parametrize("name", [name for name in CASES if name != "rows_not_moved"])  # That one needs --weights.
@pytest.mark.sampled(5)
def test_an_inherited_fault_never_blocks_an_edit_that_it_does_not_spoil(name, make, cli):
    _, kind, spoil = CASES[name]
    spoil(folder := make(kind))
    cli("set", folder, "note", '"mine"', "--in-place")
    cli("add", folder, "<brand_new>", "--in-place", status=int(name in SPOIL_NEW_TOKENS))


def test_tokens_that_clashed_before_stop_no_save_whichever_wins(make, cli):
    _, kind, spoil = CASES["tokens_equal_once_normalized"]
    spoil(folder := make(kind))
    for length in range(10, 16):
        cli("set", folder, "model_max_length", length, "--in-place")


@pytest.mark.parametrize("kind", KINDS)
def test_a_healthy_folder_has_no_error(kind, make, cli):
    severities = [problem["severity"] for problem in cli("check", make(kind), "--json").json["problems"]]
    assert "error" not in severities and severities.count("warning") <= 2


def test_one_problem_covers_a_whole_range(make, cli):
    folder = make("bert")
    cli("range", folder, "<Loc{n}>", 1, 300, "--in-place")
    (problem,) = cli("check", folder, "--json").json["problems"][:1]
    assert problem["rule"] == "token-decodes-differently" and "296 more" in problem["message"]


def test_fix_applies_only_safe_fixes_unless_a_rule_is_named(make, cli):
    folder = make("bert")
    append(folder, "<a>", skip=1, special=True)
    update(
        folder,
        TOKENIZER,
        truncation={"direction": "Right", "max_length": 9, "strategy": "LongestFirst", "stride": 0},
    )
    cli("check", folder, status=1)
    cli("fix", folder, "--in-place")
    assert "[id-gap]" in cli("check", folder, status=1).out
    cli("fix", folder, "--rule", "id-gap", "--in-place")
    cli("check", folder)
    assert "stored-truncation" in cli("check", folder, "--strict", status=1).out
    cli("fix", folder, "--rule", "stored-truncation", "--in-place")
    cli("check", folder, "--strict")
    before = contents(folder)
    cli("fix", folder, "--in-place")
    cli("fix", folder, "--rule", "nonsense", "--in-place", status=2)
    assert contents(folder) == before


def test_no_vocabulary_is_no_pass(make, cli):
    (folder := make("t5-style")).joinpath(TOKENIZER).unlink()
    result = cli("check", folder, "--json").json
    assert result["loaders"] == [] and "check-not-run" in [problem["rule"] for problem in result["problems"]]


@pytest.mark.v4
def test_the_users_own_environment_checks_the_folder_and_the_export(make, cli):
    folder = make("pegasus-style")
    assert any(
        label.startswith("transformers 4")
        for label in cli("check", folder, "--json", "--python", V4_PYTHON).json["loaders"]
    )
    # Only transformers 4 forces a listed token to be special.
    folder = make("chat")
    update(folder, "tokenizer_config.json", additional_special_tokens=["<sep>"])
    assert "transformers 4" in cli("check", folder, "--python", V4_PYTHON, "--strict", status=1).out
    assert (
        "cannot load"
        in cli("set", folder, "tokenizer_class", '"Unheard"', "--dry-run", "--python", V4_PYTHON, status=1).err
    )


def test_a_python_that_cannot_run_is_a_usage_error(make, cli, tmp_path):
    assert "could not be started" in cli("check", make("bert"), "--python", tmp_path / "nothing", status=2).err


def test_a_problem_that_every_loader_shows_is_listed_once(make, cli):
    append(folder := make("bert"), "<late>", skip=1)
    problems = cli("check", folder, "--json", status=1).json["problems"]
    (message,) = [each["message"] for each in problems if each["rule"] == "loads-with-other-id"]
    assert message.count("<late>") == 1 and "in transformers 5" in message and " and tokenizers 0" in message


@pytest.mark.v4
def test_a_failure_that_the_files_foretell_is_listed_once_with_its_safe_fix(make, cli):
    update(folder := make("bert"), "tokenizer_config.json", extra_special_tokens=["[MASK]"])
    problems = cli("check", folder, "--json", "--python", V4_PYTHON, status=1).json["problems"]
    errors = [(each["rule"], each["fix"]["safe"]) for each in problems if each["severity"] == "error"]
    assert errors == [("list-breaks-transformers-4", True)]

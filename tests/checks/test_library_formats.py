"""Forms of tokenizer.json that some version of tokenizers does not know."""

import os

import pytest

from tests.checks.harness import problems_of, state_of
from tests.support import CONFIG, TOKENIZER, dump, editing, read, snapshot, update
from tokenizer_editor.core.errors import RefusedError
from tokenizer_editor.operations.repairs.portability import SpellMerges

# A Python with transformers 4.44 and tokenizers 0.19.
OLD_PYTHON = os.environ.get("TOKENIZER_EDITOR_OLD_PYTHON")
needs_old = pytest.mark.skipif(not OLD_PYTHON, reason="TOKENIZER_EDITOR_OLD_PYTHON is not set")
NEW = {"type": "Novel"}


def with_merge(folder, left, right):
    with editing(folder, TOKENIZER) as tokenizer:
        tokenizer["model"]["merges"].append([left, right])
        for name in (left, right, left + right):
            tokenizer["model"]["vocab"].setdefault(name, len(tokenizer["model"]["vocab"]))
    return folder


@pytest.mark.parametrize(
    ("stage", "step", "named"),
    [
        ("normalizer", {"type": "Sequence", "normalizers": [{"type": "NFC"}, NEW]}, "normalizer"),
        ("pre_tokenizer", NEW, "pre-tokenizer"),
        ("model", NEW, "model"),
        ("post_processor", NEW, "post-processor"),
        ("decoder", NEW, "decoder"),
    ],
)
def test_an_unknown_type_is_named_in_place_of_the_librarys_error(stage, step, named, make, pool):
    with editing(folder := make("word-level"), TOKENIZER) as tokenizer:
        tokenizer[stage] = tokenizer["model"] | step if stage == "model" else step
    errors = [problem for problem in problems_of(state_of(folder), pool) if problem.severity == "error"]
    assert {problem.rule for problem in errors} == {"unknown-format"}
    assert all(f"does not know the {named} “Novel”" in problem.message for problem in errors)


def test_a_type_that_the_library_lets_through_hides_no_other_cause(make, pool):
    update(folder := make("bert"), TOKENIZER, decoder=NEW | {"prefix": "##", "cleanup": True})
    update(folder, CONFIG, strip_accents="maybe")
    assert [each.rule for each in problems_of(state_of(folder), pool) if each.severity == "error"] == ["load-fails"]


def test_spelt_merges_give_the_same_ids(make, judges, tmp_path):
    spelt = SpellMerges().apply(snapshot(folder := make("chat"))).snapshot
    assert SpellMerges().apply(spelt).snapshot is spelt
    fixed, texts = dump(spelt, tmp_path / "fixed"), ["def the_function(self): return these things"]
    assert read(fixed, TOKENIZER)["model"]["merges"] == list(map(" ".join, read(folder, TOKENIZER)["model"]["merges"]))
    assert judges.ask("raw", fixed, texts) == judges.ask("raw", folder, texts)


@pytest.mark.parametrize("left", ["a ", "#version"])
def test_a_merge_that_one_string_cannot_hold_is_refused(left, make):
    with pytest.raises(RefusedError, match="cannot be written as one string"):
        SpellMerges().apply(snapshot(with_merge(make("chat"), left, "b")))


@needs_old
def test_an_older_library_gets_merges_that_it_reads(make, cli):
    folder = make("chat")
    assert "[merges-as-pairs]" in cli("check", folder, "--python", OLD_PYTHON, status=1).out
    cli("fix", folder, "--python", OLD_PYTHON, "--in-place")
    cli("check", folder, "--python", OLD_PYTHON)
    spaced = with_merge(make("chat"), "a ", "b")
    assert "Upgrade to tokenizers 0.20" in cli("check", spaced, "--python", OLD_PYTHON, status=1).out


@needs_old
def test_an_older_library_is_told_which_step_it_lacks(make, cli):
    update(folder := make("word-level"), TOKENIZER, pre_tokenizer={"type": "FixedLength", "length": 3})
    assert "know the pre-tokenizer “FixedLength”. Upgrade" in cli("check", folder, "--python", OLD_PYTHON, status=1).out

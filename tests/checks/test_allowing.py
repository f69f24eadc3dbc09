"""`--allow` and `allow=` let one rule's harm through, but never a token that would read another's row."""

import numpy as np
import pytest

import tokenizer_editor
from tests.support import append, contents, read, snapshot, update, with_weights, write
from tests.weight_files import EMBEDDING, load
from tokenizer_editor import EditorError, RefusedError
from tokenizer_editor.app.all_rules import RULES

RULE = "token-decodes-differently"


def test_an_unknown_rule_is_an_error(make, cli):
    before = contents(folder := make("chat"))
    assert "nonsense" in cli("add", folder, "<a>", "--in-place", "--allow", "nonsense", status=2).err
    with pytest.raises(EditorError, match="nonsense"):
        tokenizer_editor.open(folder, allow="nonsense")
    assert contents(folder) == before


def test_in_python_a_rule_is_allowed_for_one_call_or_for_the_document(make, tmp_path):
    with tokenizer_editor.open(folder := make("chat")) as editor:
        editor.add("Müller", single_word=True)
        editor.export(tmp_path / "out", allow=[RULE])
        for others in ([], ["old-name-remains"]):
            with pytest.raises(RefusedError, match=rf"pass allow=\['{RULE}'\] to this call"):
                editor.save(allow=others)
    with tokenizer_editor.open(folder, allow=RULE) as editor:
        editor.add("Müller", single_word=True)
        editor.save()
    assert "Müller" in snapshot(folder).table.by_content and contents(folder) == contents(tmp_path / "out")


def test_a_recipe_takes_it_too(make, tmp_path):
    write(tmp_path, "r.json", {"version": 2, "steps": [{"op": "add", "tokens": ["café"], "single_word": True}]})
    with pytest.raises(EditorError, match="pass allow="):
        tokenizer_editor.apply(folder := make("chat"), tmp_path / "r.json", in_place=True)
    tokenizer_editor.apply(folder, tmp_path / "r.json", in_place=True, allow=[RULE])
    assert "café" in snapshot(folder).table.by_content


def test_a_token_after_a_gap_is_allowed_only_where_there_are_no_rows(make, cli):
    for folder in (alone := make("chat"), model := make("chat")):
        append(folder, "<late>", skip=1, special=True)
    before, words = (
        contents(with_weights(model)),
        ["<new>", "--in-place", "--allow", "id-gap", "--allow", "loads-with-other-id"],
    )
    assert "--allow id-gap" in cli("add", alone, "<new>", "--in-place", status=1).err
    cli("add", alone, *words)
    assert "--allow" not in cli("add", model, *words, status=1).err and contents(model) == before


def test_no_allowance_moves_ids_without_the_model(make, cli):
    before, everything = contents(folder := make("model")), [word for rule in RULES for word in ("--allow", rule)]
    assert "--weights" in cli("remove", folder, "<sep>", "--renumber", "--in-place", *everything, status=1).err
    assert contents(folder) == before


def test_a_fix_that_would_change_an_id_that_loads_is_not_safe(make, cli, judges):
    """<b> was deleted by hand. The model was trained with <c> at the id that it has loaded with since."""
    ids = [append(folder := make("chat"), "<a>", special=True)]
    ids.append(append(folder, "<c>", skip=1, special=True) - 1)
    update(with_weights(folder, spare=-1), "generation_config.json", eos_token_id=ids[1:])
    rows = load(folder)[EMBEDDING]
    cli("fix", folder, "--in-place")
    assert judges.ids(folder, "<a><c>") == ids == [len(rows) - 2, len(rows) - 1]
    assert ids[1] in read(folder, "generation_config.json")["eos_token_id"]
    assert np.array_equal(load(folder)[EMBEDDING], rows)

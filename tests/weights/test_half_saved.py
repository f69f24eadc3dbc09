"""After a kill in a save in place, the real loaders find the old folder, the new one or an error."""

from functools import partial
from itertools import product

import pytest

from tests.support import CONFIG, TOKENIZER, V4_PYTHON, contents, editing, snapshot, write
from tests.weight_files import load, store_sharded
from tests.weights.half_saved import distinct, lay_out, states_during, states_of_rollbacks, visible
from tokenizer_editor.app.opening import open_address
from tokenizer_editor.storage import transaction

RENUMBER = ["remove", "<a>", "--renumber", "--weights"]
EDITS = {"shards": RENUMBER, "a second copy": RENUMBER, "the tokenizer alone": ["rename", "[MASK]", "[HIDDEN]"]}


@pytest.mark.parametrize("case", EDITS)
@pytest.mark.sampled(2)
def test_a_half_saved_folder_does_not_load_and_opening_it_makes_it_whole(case, folder, cli, judges, tmp_path):
    if case == "shards":
        store_sharded(folder, load(folder))
    elif case == "a second copy":
        (folder / "pytorch_model.bin").write_bytes(b"the old rows")
    old, (command, *words), copy = contents(folder), EDITS[case], tmp_path / "copy"
    states = states_during(partial(cli, command, folder, *words, "--in-place"), folder)
    new = contents(folder)
    states = distinct([*states, *states_of_rollbacks(old, new, copy)])
    mixed = distinct(visible(state) for state in states if visible(state) not in (old, new))
    assert len(mixed) > 2 and "error" not in judges.ask("v5", folder)
    for state in mixed:
        assert "JSON" in judges.ask("v5", lay_out(state, copy)).get("error", ""), sorted(state)
    for state in states:
        open_address(str(lay_out(state, copy)))
        is_undone = f"{transaction.WORK}/backward.json" in state
        is_done = f"{transaction.WORK}/forward.json" in state or (not is_undone and visible(state) == new)
        assert contents(copy) == (new if is_done else old)


def test_a_second_copy_never_stands_in_and_the_config_never_loads_beside_other_rows(folder, cli):
    """For a program that loads the model alone, with a tokenizer that it already has."""
    from transformers import AutoConfig

    store_sharded(folder, load(folder))
    (folder / "pytorch_model.bin").write_bytes(b"the old rows")
    size, loaded = snapshot(folder).size, set()
    states = states_during(partial(cli, RENUMBER[0], folder, *RENUMBER[1:], "--in-place"), folder)
    for state in distinct(map(visible, states)):
        try:
            config = AutoConfig.from_pretrained(lay_out(state, folder))
        except OSError:
            continue
        tensors = load(folder)
        rows = frozenset(len(tensor) for tensor in tensors.values()) - {8, 24}
        loaded.add((config.vocab_size, *rows, len(tensors), "pytorch_model.bin" in state))
    assert loaded == {(size, size, 5, True), (size - 1, size - 1, 5, False)}


@pytest.mark.parametrize("others", [[], [CONFIG], [CONFIG, TOKENIZER]], ids=["alone", "config", "both"])
def test_a_vocabulary_is_never_loaded_with_the_merges_of_another(others, make, cli, judges, tmp_path):
    """Neither config changes here, and a slow tokenizer does not read tokenizer.json."""
    whole, folder = make("codegen2-style"), tmp_path / "gpt2"
    lay_out({name: (whole / name).read_bytes() for name in ["vocab.json", "merges.txt", *others]}, folder)
    write(folder, "config.json", {"model_type": "gpt2"})
    if CONFIG in others:
        write(folder, CONFIG, {"tokenizer_class": "GPT2Tokenizer", "added_tokens_decoder": {}})
    if TOKENIZER in others:
        with editing(folder, TOKENIZER) as tokenizer:
            del tokenizer["added_tokens"][1:]
    old, states = contents(folder), states_during(partial(cli, "add-words", folder, "zebra", "--in-place"), folder)
    mixed = [state for state in distinct(map(visible, states)) if state not in (old, contents(folder))]
    assert mixed and contents(folder).keys() == old.keys()
    for loader, state in product(["v5", *["slow"] * bool(V4_PYTHON)], mixed):
        assert "JSON" in judges.ask(loader, lay_out(state, tmp_path / "copy")).get("error", "")

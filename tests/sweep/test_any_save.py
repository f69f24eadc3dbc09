"""Random edits with default options, by a user who reads no warning and whose data folder is always empty.

Each save writes nothing, or leaves a model that torch finds right.
"""

import json
import random
import shutil

import pytest

import tokenizer_editor
from tests.support import contents, snapshot

pytestmark = pytest.mark.torch

STEPS = 12
WORDS = ["Müller", "café", "São Paulo", "ell", "orl", "zebra", "hello"]
# A word that is new to the tokenizer decodes better than before, so these hold the words only inside others.
TEXTS = ["hello world", "a yellow shell, the worlds", "tell the world hello"]


def any_edit(chance, state, number):
    """A recipe's step, the same as a command's words, and the same as a call."""
    tokens = [token.content for token in state.table.tokens if token.content not in state.roles.values()]
    token, new = chance.choice(tokens[-4:] or ["<none>"]), f"<n{number}>"
    words, renumber = chance.sample(WORDS, 2), chance.random() < 0.6
    entry = chance.choice([name for name in state.base_ids if len(name) > 1])
    slots = "<|unused_{n}|>"
    edits = [
        ({"op": "add", "tokens": [new]}, ["add", new], lambda e: e.add(new)),
        ({"op": "add", "tokens": words}, ["add", *words], lambda e: e.add(*words)),
        (
            {"op": "add", "tokens": [new], "into": slots},
            ["add", new, "--into", slots],
            lambda e: e.add(new, into=slots),
        ),
        (
            {"op": "range", "pattern": f"<r{number}_{{n}}>", "first": 11, "last": 13},
            ["range", f"<r{number}_{{n}}>", 11, 13],
            lambda e: e.add_range(f"<r{number}_{{n}}>", 11, 13),
        ),
        ({"op": "rename", "old": token, "new": new}, ["rename", token, new], lambda e: e.rename(token, new)),
        ({"op": "role", "role": "pad", "token": new}, ["role", "pad", new], lambda e: e.set_role("pad", new)),
        ({"op": "remove-entries", "entries": [entry]}, ["remove-entries", entry], lambda e: e.remove_entries(entry)),
        ({"op": "fix"}, ["fix"], lambda e: e.fix()),
        (
            {"op": "remove", "tokens": [token], "renumber": renumber},
            ["remove", token, *["--renumber"] * renumber],
            lambda e: e.remove(token, renumber=renumber),
        ),
    ]
    return chance.choices(edits, weights=[2, 1, 2, 1, 1, 1, 1, 1, 6])[0]


def save(chance, cli, edit, folder, out, with_model):
    """Through any of the faces. Returns whether it was written."""
    step, (command, *words), call = edit
    where = [*(["--out", out] if out else ["--in-place"]), *["--weights"] * with_model]
    face = chance.choice(["command", "recipe", "Python"])
    if face == "command":
        return cli(command, folder, *words, *where, status=None).status == 0
    if face == "recipe":
        (recipe := folder.parent / "recipe.json").write_text(json.dumps({"version": 2, "steps": [step]}))
        return cli("apply", folder, "--recipe", recipe, *where, status=None).status == 0
    try:
        with tokenizer_editor.open(folder) as editor:
            call(editor)
            editor.export(out, weights=with_model) if out else editor.save(weights=with_model)
    except tokenizer_editor.RefusedError:
        return False
    return True


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("name", ["gpt2", "llama", "bert", "t5"])
def test_no_save_leaves_the_model_wrong(name, seed, tiny_model, torch_judge, cli, tmp_path, monkeypatch):
    chance, folder = random.Random(f"{name} {seed}"), tiny_model(name)
    cli("range", folder, "<old{n}>", 1, 5, "--weights", "--pad-to", chance.choice([1, 16]), "--in-place")
    before, removed_rows, written = torch_judge("rows_by_token", folder, TEXTS), set(), 0
    never_learnt = {None}  # Spare rows may all be alike, so one that a token only borrowed is not that token's.
    for number in range(STEPS):
        monkeypatch.setenv("TOKENIZER_EDITOR_HOME", str(tmp_path / f"home-{number}"))
        edit, files = any_edit(chance, snapshot(folder), number), contents(folder)
        out, with_model = tmp_path / f"out-{number}" if chance.random() < 0.3 else None, chance.random() < 0.5
        is_written = save(chance, cli, edit, folder, out, with_model)
        assert contents(folder) == files or (is_written and not out), edit[0]
        if not is_written:
            assert not (out and out.exists())
            continue
        if out and not with_model:  # As users do.
            shutil.copy(folder / "model.safetensors", out)
        folder, written, step = out or folder, written + 1, edit[0]
        after = torch_judge("rows_by_token", folder, TEXTS)
        old, new = dict(before["rows"]), after["rows"]
        if step["op"] == "rename":
            old[step["new"]] = old.pop(step["old"])
        real = {name for name in {*old, *new} if not name.startswith("<|unused_")}
        removed_rows |= {old[name] for name in real - new.keys()} - never_learnt
        assert [name for name in real & old.keys() & new.keys() if old[name] not in (None, new[name])] == [], step
        assert [name for name in real - old.keys() if new[name] in removed_rows] == [], step
        assert after["decoded"] == before["decoded"], step
        before = after
        never_learnt |= set() if with_model else {new[name] for name in real - old.keys()}
    assert written >= 3

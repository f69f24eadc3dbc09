"""Any sequence of edits, recorded and replayed, gives the same bytes, and a second replay changes nothing."""

import random
import shutil
from contextlib import suppress

import pytest

from tests.operations.test_any_sequence import random_edit
from tests.support import KINDS, snapshot
from tokenizer_editor.checks.fixing import FixProblems
from tokenizer_editor.compare.differences import compare
from tokenizer_editor.document import Document
from tokenizer_editor.encoding.context import Context
from tokenizer_editor.model.errors import RefusedError
from tokenizer_editor.model.ranges import Range
from tokenizer_editor.model.token import make_token
from tokenizer_editor.operations.adding import AddTokens
from tokenizer_editor.operations.flags import ChangeFlags
from tokenizer_editor.operations.ranges import AddRange, EditRange, range_fields
from tokenizer_editor.operations.removing import RemoveTokens
from tokenizer_editor.operations.renaming import RenameTokens, ReplaceInNames
from tokenizer_editor.operations.roles import AssignRole
from tokenizer_editor.operations.settings import ChangeSetting
from tokenizer_editor.operations.starters import STARTERS, UseStarter
from tokenizer_editor.operations.stopping import StopAt
from tokenizer_editor.operations.templates import ChangeTemplate
from tokenizer_editor.operations.trimming import RemoveEntries
from tokenizer_editor.operations.words import AddWords
from tokenizer_editor.recipes.files import write_recipe
from tokenizer_editor.recipes.recording import record_difference, record_history
from tokenizer_editor.recipes.replay import ApplyRecipe
from tokenizer_editor.storage.reading import open_address, snapshot_of

SEEDS = range(8)


def any_edit(chance, state, number):
    some = chance.choice(state.table.tokens[-3:] or [make_token(0, "<none>", {})]).content
    ranges = [run.spec for run in state.table.runs if run.spec] or [Range.of("<none{n}>", 0, 1)]
    spec = chance.choice(ranges)
    changed = chance.choice([{"new_last": spec.last + 2}, {"new_pattern": f"<e{number}_{{n}}>", "new_repeat": False}])
    wider = [
        AddRange(pattern=f"<r{number}_{{n}}>", first=3, last=0, listed=chance.random() < 0.3),
        EditRange(**range_fields(spec), **changed),
        ReplaceInNames(old=chance.choice("nr_"), new=chance.choice(["X", "n_"]), tokens=chance.choice([[], [some]])),
        RemoveTokens(tokens=[some], renumber=True),
        RenameTokens(old=some, new=f"<m{number}>"),
        ChangeTemplate(text=f"{some}{{{{ messages }}}}", name=chance.choice(["default", "tool_use"])),
        ChangeSetting.of("truncation", chance.choice([None, {"max_length": 20 + number}])),
        ChangeSetting.of("add_bos_token", chance.random() < 0.5),
        AssignRole.of("pad", None),
        UseStarter(format=chance.choice(list(STARTERS))),
        StopAt(tokens=[some], unset=chance.random() < 0.3),
        FixProblems(rules=["pad-equals-eos"]),
        AddWords(words=["".join(chance.choices("abet", k=4))]),
        RemoveEntries(entries=[state.name_of(state.size - chance.randint(1, 20)) or "none"]),
    ]
    return chance.choice(wider) if chance.random() < 0.5 else random_edit(chance, state, number)[0]


def edited(folder, seed, context):
    chance, document = random.Random(seed), Document(open_address(str(folder)))
    for number in range(12):
        with suppress(RefusedError):
            document.apply(any_edit(chance, document.state.snapshot, number), context)
        if chance.random() < 0.1:
            document.undo(context)
    return document.state


def applied(steps, start, path, context):
    """Through a file, and from bytes, as another run would."""
    write_recipe(path, steps)
    print(path.read_text(encoding="utf-8"))
    start = snapshot_of(start.contents())
    return ApplyRecipe.read(path).resolve(start, context).apply(start)


def replayed(steps, start, path, context):
    return applied(steps, start, path, context).snapshot


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.sampled(7)
def test_a_recorded_history_gives_the_same_bytes_once_and_no_more(kind, seed, make, pool, tmp_path, home):
    state = edited(make(kind), f"{kind}{seed}", context := Context(pool))
    recording, path = record_history(state.history), tmp_path / "recipe.json"
    recording.write(path)
    steps, by_hand = recording.steps, state.snapshot
    assert replayed(steps, by_hand, path, context).contents() == by_hand.contents()
    shutil.rmtree(home / "applied-1")
    first = applied(steps, state.saved, path, context)
    assert (once := first.snapshot).contents() == by_hand.contents()
    assert replayed(steps, once, path, context).contents() == once.contents()
    # On another machine nothing is remembered: the same must load, unless the first run warned.
    shutil.rmtree(home / "applied-1", ignore_errors=True)
    if not any("on this machine" in note.text for note in first.notes):
        with suppress(RefusedError):
            assert not compare(once, replayed(steps, once, path, context))


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.sampled(7)
def test_a_recorded_difference_leads_to_the_other_side_or_says_where_not(kind, seed, make, pool, tmp_path):
    state = edited(make(kind), f"{kind}{seed}", context := Context(pool))
    recording = record_difference(state.saved, state.snapshot)
    once = replayed(recording.steps, state.saved, tmp_path / "recipe.json", context)
    assert bool(compare(once, state.snapshot)) == bool(recording.left_out)
    assert replayed(recording.steps, once, tmp_path / "recipe.json", context).contents() == once.contents()
    if state.saved.tokenizer:
        # Adding bos and taking it off again leaves an empty template, which frames a text as none does.
        is_same_frame = once.tokenizer.frame == state.snapshot.tokenizer.frame
        assert [line for line in recording.left_out if not (is_same_frame and ":post_processor" in line)] == []


def rename(old, new):
    return RenameTokens(old=old, new=new)


RENAMING = {
    "added, then renamed": [AddTokens(tokens=["<a>", "<z>"]), rename("<a>", "<b>")],
    "renamed twice": [rename("<sep>", "<b>"), ChangeFlags(tokens=["<b>"], lstrip=True), rename("<b>", "<c>")],
    "used, then renamed": [AssignRole.of("pad", "<a>"), ChangeTemplate(text="<a>"), rename("<a>", "<b>")],
    "renamed, then removed": [
        ChangeFlags(tokens=["<sep>"], lstrip=True),
        rename("<sep>", "<b>"),
        RemoveTokens(tokens=["<b>"]),
    ],
    "renamed, then added anew": [
        ChangeFlags(tokens=["<sep>"], lstrip=True),
        rename("<sep>", "<b>"),
        AddTokens(tokens=["<sep>"]),
    ],
    "range renamed": [
        AddRange(pattern="<a{n}>", first=0, last=4),
        EditRange(pattern="<a{n}>", first=0, last=4, new_pattern="<b{n}>", new_last=2),
    ],
    "replaced": [AddTokens(tokens=["<q1>"]), ReplaceInNames(old="<q", new="<w")],
}


@pytest.mark.parametrize("name", RENAMING)
def test_the_files_alone_show_how_much_of_a_recipe_they_have_had(name, make, pool, tmp_path, home):
    steps, start, arguments = RENAMING[name], snapshot(make("chat")), (tmp_path / "recipe.json", Context(pool))
    whole = replayed(steps, start, *arguments)
    assert list(home.iterdir()) == []
    for done in range(1, len(steps) + 1):
        assert replayed(steps, replayed(steps[:done], start, *arguments), *arguments).contents() == whole.contents()

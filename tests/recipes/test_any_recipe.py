"""Any sequence of edits, recorded and replayed, gives the same bytes, and a second replay changes nothing."""

import random
from contextlib import suppress
from dataclasses import replace

import pytest

from tests.operations.test_any_sequence import assert_id_map_fits_the_names, random_edit
from tests.support import KINDS, snapshot
from tokenizer_editor.app.document import Document
from tokenizer_editor.app.fixing import FixProblems
from tokenizer_editor.app.opening import open_address
from tokenizer_editor.checks.compare.differences import compare
from tokenizer_editor.core.errors import RefusedError
from tokenizer_editor.core.schema.ranges import Range
from tokenizer_editor.core.schema.token import make_token
from tokenizer_editor.core.snapshot.parsing import parse_folder
from tokenizer_editor.encoding.context import Context
from tokenizer_editor.features.recipes.files import Recipe, write_recipe
from tokenizer_editor.features.recipes.recording import append_edit, record_difference, record_history
from tokenizer_editor.features.recipes.replay import ApplyRecipe
from tokenizer_editor.operations.adding import AddTokens
from tokenizer_editor.operations.chat_templates import ChangeTemplate
from tokenizer_editor.operations.flags import ChangeFlags
from tokenizer_editor.operations.ranges import AddRange, EditRange, range_fields
from tokenizer_editor.operations.removing import RemoveTokens
from tokenizer_editor.operations.renaming import RenameTokens, ReplaceInNames
from tokenizer_editor.operations.roles import AssignRole
from tokenizer_editor.operations.settings import ChangeSetting
from tokenizer_editor.operations.starters import STARTERS, UseStarter
from tokenizer_editor.operations.stopping import StopAt
from tokenizer_editor.operations.trimming import RemoveEntries
from tokenizer_editor.operations.unsaved import Unsaved
from tokenizer_editor.operations.words import AddWords

SEEDS = range(8)


def any_edit(chance, state, number, earlier=()):
    """It may use one of the `earlier` names again, which a token has lost."""
    some, other = (chance.choice(state.table.tokens[-3:] or [make_token(0, "<none>", {})]).content for _ in range(2))
    freed = chance.choice([name for name in earlier if state.id_of(name) is None] or ["<free>"])
    ranges = [run.spec for run in state.table.runs if run.spec] or [Range.of("<none{n}>", 0, 1)]
    spec = chance.choice(ranges)
    changed = chance.choice([{"new_last": spec.last + 2}, {"new_pattern": f"<e{number}_{{n}}>", "new_repeat": False}])
    wider = [
        AddRange(pattern=f"<r{number}_{{n}}>", first=3, last=0, listed=chance.random() < 0.3),
        EditRange(**range_fields(spec), **changed),
        ReplaceInNames(old=chance.choice("nr_"), new=chance.choice(["X", "n_"]), tokens=chance.choice([[], [some]])),
        RemoveTokens(tokens=[some], renumber=True),
        RenameTokens(old=some, new=f"<m{number}>"),
        RenameTokens.of({some: other, other: some}),
        RenameTokens(old=some, new=freed),
        AddTokens(tokens=[freed], special=chance.random() < 0.5),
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
    chance, document, names = random.Random(seed), Document(open_address(str(folder))), {}
    for number in range(12):
        names |= (before := document.state.snapshot).table.by_content
        with suppress(RefusedError):
            edit = any_edit(chance, before, number, names)
            assert_id_map_fits_the_names(before, replace(document.apply(edit, context), operation=edit))
        if chance.random() < 0.1:
            document.undo(context)
    return document.state


def applied(recipe, start, path, context):
    """Through a file, and from bytes, as another run would."""
    write_recipe(path, recipe)
    print(path.read_text(encoding="utf-8"))
    start = parse_folder(start.contents())[0]
    return ApplyRecipe.read(path).perform(Unsaved.alone(start), context)


def replayed(recipe, start, path, context):
    return applied(recipe, start, path, context).snapshot


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.sampled(7)
def test_a_recorded_history_gives_the_same_bytes_once_and_no_more(kind, seed, make, pool, tmp_path, home):
    state = edited(make(kind), f"{kind}{seed}", context := Context(pool))
    recipe, path = record_history(state.history).recipe, tmp_path / "recipe.json"
    first = applied(recipe, state.saved, path, context)
    once = first.snapshot
    assert once.contents() == state.snapshot.contents()
    assert first.id_map == state.history.id_map
    second = applied(recipe, once, path, context)
    assert second.snapshot.contents() == once.contents() and not second.id_map
    assert not [note for note in first.notes if "runs each time" in note.text]
    assert list(home.iterdir()) == []


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.sampled(7)
def test_a_recorded_difference_leads_to_the_other_side_or_says_where_not(kind, seed, make, pool, tmp_path):
    state = edited(make(kind), f"{kind}{seed}", context := Context(pool))
    recording = record_difference(state.saved, state.snapshot)
    once = replayed(recording.recipe, state.saved, tmp_path / "recipe.json", context)
    assert bool(compare(once, state.snapshot)) == bool(recording.left_out)
    assert replayed(recording.recipe, once, tmp_path / "recipe.json", context).contents() == once.contents()
    # Two sides alone do not show that a name went from one token to another.
    if state.saved.tokenizer and not record_history(state.history).recipe.result:
        # Adding bos and taking it off again leaves an empty template, which frames a text as none does.
        is_same_frame = once.tokenizer.frame == state.snapshot.tokenizer.frame
        assert [line for line in recording.left_out if not (is_same_frame and ":post_processor" in line)] == []


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.sampled(13)
def test_steps_that_are_recorded_one_by_one_give_the_same_tokenizer_once_and_no_more(kind, seed, make, pool, tmp_path):
    state, path = edited(make(kind), f"{kind}{seed}", context := Context(pool)), tmp_path / "recipe.json"
    end = state.saved
    for step in state.history.steps[: state.history.position]:
        append_edit(path, edit := step.operation.apply(end), Unsaved.alone(end), context)
        end = edit.snapshot
    print(path.read_text(encoding="utf-8"))
    for start in (state.saved, end):
        assert not compare(ApplyRecipe.read(path).perform(Unsaved.alone(start), context).snapshot, end)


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
    whole = replayed(recipe := Recipe(steps), start, *arguments)
    assert list(home.iterdir()) == []
    for done in range(1, len(steps) + 1):
        partly = replayed(Recipe(steps[:done]), start, *arguments)
        assert replayed(recipe, partly, *arguments).contents() == whole.contents()

"""After any sequence of edits the loaders agree with the table, other ids stand still, and undo restores the bytes."""

import random
from functools import partial

import pytest

from tests.support import KINDS, contents, dump, snapshot
from tokenizer_editor.model.errors import RefusedError
from tokenizer_editor.model.ranges import pattern_of
from tokenizer_editor.model.token import FLAGS
from tokenizer_editor.operations.adding import Placement, add, free_slots, named
from tokenizer_editor.operations.flags import set_flags, set_listed
from tokenizer_editor.operations.removing import remove
from tokenizer_editor.operations.renaming import rename
from tokenizer_editor.operations.roles import set_role
from tokenizer_editor.operations.settings import set_setting
from tokenizer_editor.snapshot.history import History
from tokenizer_editor.storage.reading import snapshot_of


def random_edit(chance, state, number):
    """An edit, and the names whose ids it may change."""
    known = [*state.table.by_content][-4:] + [*state.table.by_content][:6] + [*state.roles.values()]
    some, fresh = (
        chance.choice(known),
        chance.choice(["<n{}>", "[N_{}]", 'q"{}\\', "<extra_id_9{}0>"]).format(number),
    )
    flags = {flag: chance.random() < 0.5 for flag in chance.sample(FLAGS, 2)}
    slot = next(iter(free_slots(state)), "<none{n}>")
    return chance.choice(
        [
            (partial(add, tokens=named([fresh, fresh + "b"], flags)), []),
            (partial(add, tokens=named([fresh], {}), placement=Placement(listed=True)), []),
            (partial(add, tokens=named([fresh], flags), placement=Placement(into=pattern_of(slot))), [slot]),
            (partial(rename, names={some: fresh}), [some]),
            (partial(remove, contents=[some]), [some]),
            (partial(set_flags, contents=[some], flags=flags), []),
            (partial(set_listed, contents=[some], listed=chance.random() < 0.5), []),
            (
                partial(
                    set_role,
                    name=chance.choice(["pad", "eos", "sep", "mask", "bos"]),
                    content=chance.choice([some, fresh]),
                ),
                [],
            ),
            (partial(set_setting, key="model_max_length", value=number + 1), []),
        ]
    )


def stored_tokens(state):
    return [file and file.tokens for file in (state.tokenizer, state.config)]


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("kind", KINDS)
def test_any_sequence_of_edits(kind, seed, make, judges, tmp_path):
    folder, chance = make(kind), random.Random(f"{kind}{seed}")
    history = History(snapshot(folder))
    for number in range(14):
        before = history.current
        edit, named_by_edit = random_edit(chance, before, number)
        try:
            history.do(repr(edit), edit)
        except RefusedError:
            continue
        reread = snapshot_of(history.current.contents())
        assert stored_tokens(history.current) == stored_tokens(reread)
        others = {*before.base_ids, *before.table.by_content} - set(named_by_edit)
        assert {name: history.current.id_of(name) for name in others} == {name: before.id_of(name) for name in others}
    print(*(step.title for step in history.steps), sep="\n")
    assert len(history.steps) > 4
    judges.assert_agree(dump(history.current, tmp_path / "edited"))
    history.go_to(0)
    assert history.current.contents() == contents(folder)

"""After any sequence of edits the loaders agree with the table, other ids stand still, and undo restores the bytes.

Each edit's id map says what became of the names.
"""

import random

import pytest

from tests.support import KINDS, contents, dump, snapshot
from tokenizer_editor.core.errors import RefusedError
from tokenizer_editor.core.schema.ranges import pattern_of
from tokenizer_editor.core.schema.token import FLAGS
from tokenizer_editor.core.schema.vocabulary import is_reserved
from tokenizer_editor.core.snapshot.parsing import parse_folder
from tokenizer_editor.operations.adding import AddTokens
from tokenizer_editor.operations.flags import ChangeFlags, ListTokens
from tokenizer_editor.operations.history import History
from tokenizer_editor.operations.placing import free_slots
from tokenizer_editor.operations.removing import RemoveTokens
from tokenizer_editor.operations.renaming import RenameTokens
from tokenizer_editor.operations.roles import AssignRole
from tokenizer_editor.operations.settings import ChangeSetting


def random_edit(chance, state, number):
    """An edit, and the names whose ids it may change."""
    known = [*state.table.by_content][-4:] + [*state.table.by_content][:6] + [*state.roles.values()]
    some, fresh = (
        chance.choice(known),
        chance.choice(["<n{}>", "[N_{}]", 'q"{}\\', "<extra_id_9{}0>"]).format(number),
    )
    flags = {flag: chance.random() < 0.5 for flag in chance.sample(FLAGS, 2)}
    slot = next(iter(free_slots(state)), "<none{n}>")
    role = chance.choice(["pad", "eos", "sep", "mask", "bos"])
    return chance.choice(
        [
            (AddTokens(tokens=[fresh, fresh + "b"], **flags), []),
            (AddTokens(tokens=[fresh], listed=True), []),
            (AddTokens(tokens=[fresh], into=pattern_of(slot), **flags), [slot]),
            (RenameTokens(old=some, new=fresh), [some]),
            (RemoveTokens(tokens=[some]), [some]),
            (ChangeFlags(tokens=[some], **flags), []),
            (ListTokens(tokens=[some], unset=chance.random() < 0.5), []),
            (AssignRole.of(role, chance.choice([some, fresh])), []),
            (ChangeSetting.of("model_max_length", number + 1), []),
        ]
    )


def assert_id_map_fits_the_names(before, applied):
    """A token is followed to its name, or to its new one. Every other id is dropped, or is new."""
    after, id_map = applied.snapshot, applied.id_map
    old, new = ({**state.base_ids, **{t.content: t.id for t in state.table.tokens}} for state in (before, after))
    renamed = applied.operation.renamed_in(after)
    # A reserved slot that gets a real name is another token.
    kept = {name: renamed.get(name, name) for name in old}
    kept = {name: now for name, now in kept.items() if now in new and (is_reserved(now) or not is_reserved(name))}
    followed = {old[name]: new[now] for name, now in kept.items()}
    assert {i: now for i in old.values() if (now := id_map.follow(i)) is not None} == followed, applied.operation
    assert id_map.new == set(new.values()) - set(followed.values()), applied.operation


def stored_tokens(state):
    return [file and file.tokens for file in (state.tokenizer, state.config)]


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.sampled(3)
def test_any_sequence_of_edits(kind, seed, make, judges, tmp_path):
    folder, chance = make(kind), random.Random(f"{kind}{seed}")
    history = History.starting_at(snapshot(folder))
    for number in range(14):
        before = history.current
        edit, named_by_edit = random_edit(chance, before, number)
        try:
            history = history.after(applied := edit.apply(before))
        except RefusedError:
            continue
        assert_id_map_fits_the_names(before, applied)
        reread = parse_folder(history.current.contents())[0]
        assert stored_tokens(history.current) == stored_tokens(reread)
        others = {*before.base_ids, *before.table.by_content} - set(named_by_edit)
        assert {name: history.current.id_of(name) for name in others} == {name: before.id_of(name) for name in others}
    print(*(step.operation for step in history.steps), sep="\n")
    assert len(history.steps) > 3
    judges.assert_agree(dump(history.current, tmp_path / "edited"))
    assert history.at(0).current.contents() == contents(folder)

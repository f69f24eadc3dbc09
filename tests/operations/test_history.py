import gc
import random
import weakref

import pytest

from tests.support import snapshot
from tokenizer_editor.core.schema.id_map import IdMap
from tokenizer_editor.operations.adding import AddTokens
from tokenizer_editor.operations.flags import ChangeFlags
from tokenizer_editor.operations.history import History
from tokenizer_editor.operations.removing import RemoveTokens
from tokenizer_editor.operations.renaming import RenameTokens
from tokenizer_editor.operations.roles import AssignRole
from tokenizer_editor.operations.settings import ChangeSetting


def after(history, operation):
    return history.after(operation.apply(history.current))


def test_every_step_can_be_reached_while_few_snapshots_are_kept(make):
    history, made = History.starting_at(snapshot(make("word-level"))), weakref.WeakSet()
    for number in range(1, 1001):
        history = after(history, ChangeSetting.of("step", number))
        made.add(history.current)
    gc.collect()
    assert len(made) < 25
    for position in (999, 998, 500, 3, 0, 1000, 777):
        history = history.at(position)
        assert history.current.settings.get("step", 0) == position


def test_only_the_last_few_snapshots_keep_their_tables(make):
    history, tables = History.starting_at(first := snapshot(make("bert"))), weakref.WeakSet()
    saved_table = first.table
    for number in range(100):
        history = after(history, AddTokens(tokens=[f"<t{number}>"]))
        tables.add(history.current.table)
    assert len(tables) == 3 and first.table is saved_table
    for position in (37, 64, 0, 99):
        history = history.at(position)
        tables.add(history.current.table)
        assert len(history.current.table.tokens) == len(first.table.tokens) + position
    assert len(tables) <= 4


def test_a_table_that_was_derived_again_is_let_go_again(make):
    history, tables, held = History.starting_at(snapshot(make("bert"))), weakref.WeakSet(), []
    for number in range(100):
        history = after(history, AddTokens(tokens=[f"<t{number}>"]))
        held = [*held[-4:], history.current]
        tables.add(held[0].table)
    assert len(tables) == 1


def test_each_kind_of_edit_yields_its_id_map(make):
    state = snapshot(make("chat"))
    sep, spare, last, end = (*state.ids_of(["<sep>", "<dummy_0>", "<mask_1>"]), state.size)
    for operation, expected in (
        (AddTokens(tokens=["<a>", "<sep>", "Ġthe"]), IdMap(new={end})),
        (AddTokens(tokens=["<a>"], into="<dummy_{n}>"), IdMap(dropped={spare}, new={spare})),
        (RenameTokens(old="<sep>", new="<cut>"), IdMap()),
        (RenameTokens(names={"<sep>": "<eom>", "<eom>": "<sep>"}), IdMap()),
        (RenameTokens(old="<dummy_0>", new="<tool>"), IdMap(dropped={spare}, new={spare})),
        (RemoveTokens(tokens=["<sep>"]), IdMap(dropped={sep}, new={sep})),
        (RemoveTokens(tokens=["<mask_1>"], renumber=True), IdMap({last + 1: last, last + 2: last + 1}, {last})),
        (AssignRole.of("pad", "<p>"), IdMap(new={end})),
        (ChangeFlags(tokens=["<sep>"], lstrip=True), IdMap()),
    ):
        assert operation.apply(state).id_map == expected, operation


@pytest.mark.parametrize("seed", range(20))
def test_id_maps_compose_along_the_history_and_back_past_a_save(seed, make):
    chance, history = random.Random(seed), History.starting_at(snapshot(make("codegen2-style")))
    for number in range(25):
        names = [token.content for token in history.current.table.tokens[-6:]]
        operation = chance.choice(
            [AddTokens(tokens=[f"<n{number}>"]), RemoveTokens(tokens=[chance.choice(names)], renumber=True)]
        )
        history = chance.choice(
            [after(history, operation)] * 4 + [history.at(history.position - 2), history.marked_saved()]
        )
        saved, current, id_map = history.saved, history.current, history.id_map
        assert [id_map.follow(t.id) for t in saved.table.tokens] == [
            current.id_of(t.content) for t in saved.table.tokens
        ]
        assert id_map.new == {token.id for token in current.table.tokens if saved.id_of(token.content) is None}


def test_a_row_to_restart_follows_its_token_and_is_no_change_of_ids():
    restart, removal = IdMap(restarted=frozenset({5, 7})), IdMap({6: 5, 7: 6}, dropped=frozenset({5}))
    assert not restart
    assert restart.then(removal).restarted == {6}
    assert removal.then(restart).restarted == {5, 7}
    assert restart.then(removal).inverse() == removal.inverse()

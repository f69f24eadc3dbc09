"""Making a setting that counts tokens true, such as T5's `extra_ids`: the tokens grow or are cut to match it."""

from collections.abc import Iterator

from ..core.errors import NeedsRenumberingError
from ..core.notes import add_note, collecting_notes
from ..core.phrases import count, id_phrase, quote_some
from ..core.schema.changes import SetFlags
from ..core.schema.id_map import IdMap
from ..core.schema.token import Flags
from ..core.snapshot.families.base import Family, Recount, without
from ..core.snapshot.loaded_ids import all_ids
from ..core.snapshot.snapshot import Snapshot
from ..core.values import consecutive
from .adding import AddTokens
from .base import Operation
from .entries import editable_vocabulary
from .flags import set_list
from .placing import Placement, check_room, known_next_id
from .removing import RemoveTokens, is_placeholder
from .renaming import rename_everywhere
from .renumbering import renumbered
from .token_store import keep_family_rules, with_ids_written
from .token_writing import named
from .uses import tokens_in_use

_PREFIX = "add_prefix_space"


def counting_family(snapshot: Snapshot, key: str) -> Family | None:
    """The class for which this setting counts tokens."""
    return next((family for family in snapshot.families if family.count_key == key), None)


class MatchCount(Operation):
    """What `ChangeSetting` does for such a key. `keep_ids` is as for `RemoveTokens`."""

    key: str
    value: int
    renumber: bool = False
    keep_ids: bool = False

    def recount(self, snapshot: Snapshot) -> Recount:
        family = counting_family(snapshot, self.key)
        assert family
        return family.recount(snapshot, self.value)

    def edit(self, snapshot: Snapshot) -> Snapshot:
        family, recount = counting_family(snapshot, self.key), self.recount(snapshot)
        assert family
        if snapshot.vocabulary is None and not snapshot.table.tokens:
            return self._by_name_only(snapshot, recount)
        new = [name for name in recount.wanted if name not in snapshot.table.by_content]
        check_room(snapshot, set(new), leaving=recount.gone)
        if family.count_moves_ids and (new or recount.gone):
            editable_vocabulary(snapshot)
            if not self.renumber:
                raise NeedsRenumberingError(
                    f"{self.key} is how far {family.name} shifts its pieces, so another value moves all their ids. "
                    "To add markers and move no id, add them as a range."
                )
        # As many come as go if some were renamed, and those are not missed.
        is_true_already = family.stated_count(snapshot.settings) == self.value and len(new) == len(recount.gone)
        if is_true_already and not self.renumber:
            return snapshot.with_setting(self.key, self.value)
        result = self._matched(snapshot, family, recount)
        for line in _explained(snapshot, result, new, recount.gone):
            add_note(line, is_routine=True)
        return snapshot if not (new or recount.gone) and result.contents() == snapshot.contents() else result

    def _matched(self, snapshot: Snapshot, family: Family, recount: Recount) -> Snapshot:
        """Each step keeps the family's rules, which would count half-done work, so the value is written after each."""
        result = with_ids_written(snapshot)
        # Only the end result shows whether transformers 4 can still do with this key.
        if has_prefix := result.settings.get(_PREFIX) is not None:
            result = result.with_setting(_PREFIX, None)
        if result.written_list is None:
            result = result.with_listed(result.listed)
        with collecting_notes() as notes:
            result = self._grown(self._cut(result.with_setting(self.key, self.value), recount), recount)
            result = set_list(result, [*result.listed, *recount.wanted]).with_setting(self.key, self.value)
            if self.renumber:
                result = _in_own_order(result, family, recount)
        for note in (note for note in notes if not note.is_routine):
            add_note(note.text)
        result = result.with_setting(_PREFIX, snapshot.settings[_PREFIX]) if has_prefix else result
        return keep_family_rules(snapshot, result).with_setting(self.key, self.value)

    def _by_name_only(self, snapshot: Snapshot, recount: Recount) -> Snapshot:
        result = snapshot.with_setting(self.key, self.value)
        if result is not snapshot:
            add_note("These tokens have no ids until there is a vocabulary. To keep a model's ids, attach that first.")
        if snapshot.written_list is None:
            return result
        return result.with_listed(list(dict.fromkeys([*without(snapshot.listed, recount.gone), *recount.wanted])))

    def _cut(self, snapshot: Snapshot, recount: Recount) -> Snapshot:
        gone = [name for name in recount.gone if name in snapshot.table.by_content]
        if self.renumber and not snapshot.family_in_4.count_moves_ids:
            held = _placeholders_among(snapshot, [*recount.wanted, *gone])
            gone += without(held, tokens_in_use(snapshot, held))
        result = (
            RemoveTokens(tokens=gone, renumber=self.renumber, keep_ids=self.keep_ids).edit(snapshot)
            if gone
            else snapshot
        )
        return result.with_listed(without(result.listed, recount.gone))

    def _grown(self, snapshot: Snapshot, recount: Recount) -> Snapshot:
        added = snapshot.table.by_content
        flags: Flags = next((added[name].flags for name in reversed(recount.wanted) if name in added), {})
        if back := _left_by_a_cut(snapshot, recount):
            snapshot = rename_everywhere(snapshot, back)
            snapshot = snapshot.apply(SetFlags(set(back.values()), flags))
        if not (new := [name for name in recount.wanted if name not in snapshot.table.by_content]):
            return snapshot
        first_id = None if snapshot.vocabulary else known_next_id(snapshot, snapshot)
        return AddTokens.of(named(new, {**flags, "special": True}), Placement(True, first_id=first_id)).edit(snapshot)

    def id_map(self, before: Snapshot, after: Snapshot) -> IdMap:
        return IdMap.by_name(all_ids(before), all_ids(after))


def _last_entry(snapshot: Snapshot) -> int:
    """Where T5 has <extra_id_0>."""
    return snapshot.vocabulary.size - 1 if snapshot.vocabulary else -1


def _placeholders_among(snapshot: Snapshot, counted: list[str]) -> list[str]:
    """Those that an earlier cut has left: they adjoin the counted tokens, or stand where those would."""
    held = {token.id: name for name, token in snapshot.table.by_content.items() if is_placeholder(name)}
    anchors = {*map(snapshot.id_of, counted), _last_entry(snapshot)}
    spans = (range(*span) for span in consecutive({*held, *snapshot.ids_of(counted)}))
    return [held[i] for span in spans if not anchors.isdisjoint(span) for i in span if i in held]


def _left_by_a_cut(snapshot: Snapshot, recount: Recount) -> dict[str, str]:
    """The placeholders that go on where the counted tokens end, each with the missing token whose id it holds."""
    ids, back = [snapshot.id_of(name) for name in recount.wanted], {}
    for place, name in enumerate(recount.wanted):
        if ids[place] is None and (neighbour := ids[place - 1] if place else _last_entry(snapshot) + 1) is not None:
            beside = ((i, snapshot.name_of(i) or "") for i in (neighbour - 1, neighbour + 1))
            ids[place], holder = next(
                (each for each in beside if is_placeholder(each[1]) and each[1] not in back), (None, "")
            )
            if holder:
                back[holder] = name
    return back


def _in_own_order(snapshot: Snapshot, family: Family, recount: Recount) -> Snapshot:
    ids = all_ids(snapshot)
    order = family.own_order(sorted(ids, key=ids.__getitem__), recount)
    wanted = dict(zip(order, sorted(ids.values()), strict=True))
    # The class has them in its base vocabulary, whose size some code counts from.
    is_unigram = snapshot.tokenizer is not None and snapshot.tokenizer.vocabulary.kind == "Unigram"
    last = max(map(wanted.__getitem__, [*snapshot.base_ids, *recount.wanted])) if is_unigram else -1
    return renumbered(snapshot, wanted, last + 1)


def _explained(before: Snapshot, after: Snapshot, new: list[str], gone: list[str]) -> Iterator[str]:
    if gone:
        yield f"Removed {count(len(gone), 'token')}: {quote_some(gone)}"
    if new:
        yield f"Added {count(len(new), 'token')}, {id_phrase(after.ids_of(new))}: {quote_some(new)}"
    moved = len(IdMap.by_name(all_ids(before), all_ids(after)).moved)
    yield f"{count(moved, 'id')} moved." if moved else "No id moved."

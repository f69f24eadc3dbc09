"""Which rows stay, move, go or are new, worked out from the id map. It reads no tensor."""

import math
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Literal, NamedTuple, Self, get_args

from ...core import limits
from ...core.derived import cached
from ...core.errors import RefusedError
from ...core.formats.model_config import ModelConfigFile
from ...core.formats.referring import ids_in, role_of
from ...core.formats.token_keys import spelt
from ...core.phrases import quote
from ...core.schema.id_map import Donor, IdMap
from ...core.schema.merges import spelling
from ...core.schema.token import check_text
from ...core.snapshot.references import spare_among
from ...core.snapshot.snapshot import Snapshot
from ...core.snapshot.spelling import Spelling, texts_of
from ...operations.unsaved import Unsaved
from ...storage.backups import SetAside
from .parts import Part, TokenTable
from .set_aside import StoredRow, stored_rows_of

Init = Literal["pieces", "mean", "zeros"]
# Spare rows are there to reach a multiple of up to this, which tensor parallelism needs.
_LARGEST_BLOCK = 128


@dataclass(frozen=True)
class RowOptions:
    """How new rows start. `like` gives tokens a text to start from, and `pad_to` rounds the number of rows up.

    With `changes_base`, a save in place may overwrite an adapter's base, which others may share. `uses_donors`
    puts the rows of a model that the tokens came from before `init`.
    """

    init: Init = "pieces"
    like: Mapping[str, str] = field(default_factory=dict)
    pad_to: int | None = None
    changes_base: bool = False
    uses_donors: bool = True

    def __post_init__(self) -> None:
        if self.init not in get_args(Init):
            raise RefusedError(f"New rows start as {', '.join(get_args(Init))}, not as {self.init!r}.")
        if self.pad_to is not None and not (type(self.pad_to) is int and 0 < self.pad_to <= limits.PAD_TO):
            raise RefusedError(f"Rows are padded to a multiple of 1 to {limits.PAD_TO:,}, not of {self.pad_to!r}.")
        if not isinstance(self.like, Mapping) or not all(isinstance(s, str) for s in (*self.like, *self.like.values())):
            raise RefusedError("Each token that is to start like a text needs one string for it.")
        for token, text in self.like.items():
            check_text(text)
            if not 0 < len(text) <= limits.TOKEN_CHARACTERS:
                most = limits.TOKEN_CHARACTERS
                raise RefusedError(f"The text that {quote(token)} starts from must have 1 to {most:,} characters.")

    @classmethod
    def given(cls, **options: Any) -> Self:
        """An option that is None has its default. An `init` that is chosen holds for a donor's tokens too."""
        chosen = {name: value for name, value in options.items() if value is not None}
        return cls(**chosen, uses_donors="init" not in chosen)


class Run(NamedTuple):
    """Consecutive rows of the new table. They are the old ones from `source` on, or with None are new."""

    start: int
    length: int
    source: int | None


@dataclass(frozen=True)
class RowPlan:
    """`before` and `after` are values of `vocab_size`, and `readable` the ids that had a row.

    `sources` has each id whose row is not its own old one: the id that the row comes from, or None for a new row.
    Those of the new rows that belong to a token are `started`. `given_up` are the old rows of tokens that no
    longer have them, and `lost` those among them that look learnt. `block` is what spare rows pad the model to.
    `spellings` has, for each new base entry, the old rows that it is built from. Those of a new vocabulary are built
    from none, and are `retrained`: the old model cuts their names. `restored` rows are read back from where a save set
    them aside. No new row may equal one of the `marker_rows`, those of the old added tokens. `donated` has each
    donor whose model has rows, with the started ones that it is asked for.
    """

    before: int
    after: int
    readable: int
    sources: Mapping[int, int | None] = field(default_factory=dict)
    started: Mapping[int, str] = field(default_factory=dict)
    lost: Mapping[int, str] = field(default_factory=dict)
    given_up: Mapping[int, str] = field(default_factory=dict)
    options: RowOptions = field(default_factory=RowOptions)
    block: int = 1
    spellings: Mapping[int, Sequence[int]] = field(default_factory=dict)
    restored: Mapping[int, StoredRow] = field(default_factory=dict)
    marker_rows: Sequence[int] = ()
    retrained: Container[int] = ()
    donated: Sequence[tuple[Donor, Sequence[int]]] = ()
    # The other model's, which a draft for it must have, and so must a model to average with it.
    wanted: int | None = None

    def __bool__(self) -> bool:
        return self.before != self.after or bool(self.sources)

    @property
    def moved(self) -> dict[int, int]:
        """By the new id."""
        return {new: old for new, old in self.sources.items() if old is not None}

    @property
    def last_placed(self) -> int:
        """The highest id of a token that gets another row."""
        return max((*self.started, *self.moved, *self.restored), default=-1)

    @cached
    def texts(self) -> dict[int, str]:
        """The text of each row that starts from pieces which only a loader can tell."""
        like, wants_all = self.options.like, self.options.init == "pieces"
        wanted = ((i, name) for i, name in self.started.items() if wants_all or name in like)
        return {i: like.get(name, name) for i, name in wanted if i not in self.spellings}

    def rows_of(self, table: TokenTable) -> int:
        """How many rows a table has afterwards."""
        if table.kind == "head" and table.rows < self.before:  # It is pruned, and no edit may touch the later ids.
            return table.rows
        if table.kind != "per layer" or table.rows == self.before:
            return table.rows + self.after - self.before
        # A per-layer table may end early. It grows only if a token needs it to.
        return self.after if self.last_placed >= table.rows or self.after < table.rows < self.before else table.rows

    def per_layer_rows(self, tables: Iterable[TokenTable]) -> int | None:
        """None if that size of the config stays."""
        changing = (table for table in tables if table.kind == "per layer" and self.rows_of(table) != table.rows)
        return next(map(self.rows_of, changing), None)

    def changes(self, table: TokenTable) -> bool:
        return self.rows_of(table) != table.rows or any(index < table.rows for index in self.sources)

    def runs(self, table: TokenTable) -> list[Run]:
        """The whole new table in order, in as few stretches as it can be copied in."""
        runs: list[Run] = []
        for run in self._runs_unjoined(table.rows, self.rows_of(table)):
            last = runs[-1] if runs else None
            if last and run.source == (None if last.source is None else last.source + last.length):
                runs[-1] = last._replace(length=last.length + run.length)
            elif run.length:
                runs.append(run)
        return runs

    def _runs_unjoined(self, old_rows: int, new_rows: int) -> Iterator[Run]:
        position = 0
        for index in [*sorted(index for index in self.sources if index < new_rows), new_rows]:
            kept = max(min(index, old_rows) - position, 0)
            yield Run(position, kept, position)
            yield Run(position + kept, index - position - kept, None)
            if index < new_rows:
                source = self.sources[index]
                yield Run(index, 1, source if source is not None and source < old_rows else None)
            position = index + 1


def plan_rows(part: Part, unsaved: Unsaved, options: RowOptions, rows: int | None = None) -> RowPlan:
    """Work out where each row of a part's tables comes from, once the unsaved edits are written.

    A token that survives gets the row that it has now, wherever its id has gone. Any other row that changes is read
    back from what a save set aside, or else is started anew. The tables grow to hold the last token that needs a row,
    and shrink only by the rows that removed tokens leave at the end, so spare rows stay. An adapter and its base are
    given the same number of `rows`.

    Raises RefusedError if `options.like` names no token.
    """
    old, edited = part.tokenizer, unsaved.edited
    before = part.rows or old.architecture.output_rows or old.size
    readable = part.readable_rows or before
    needed = _rows_needed(edited, unsaved.embedding_rows)
    id_map = _with_returning_tokens(part.lag.then(unsaved.id_map), old, edited)

    # Where each row comes from.
    sources = _sources(id_map, readable, needed)
    restarted = [*_ids_with_texts(edited, options), *unsaved.id_map.restarted]
    restored = _restored(
        [each for each in unsaved.set_aside if each.part == edited.place.name], part.tables, sources, restarted
    )
    overwritten = {i: row for i in (*restarted, *restored) if (row := sources.get(i, i)) is not None}
    sources |= dict.fromkeys([*restarted, *restored])
    placed = sorted(index for index in sources if edited.name_of(index) is not None)

    # The old rows that go, and those of them that have learnt something.
    ended = sorted(id_map.dropped.union(overwritten.values()))
    given_up = {row: name for row in ended if row < readable and (name := old.name_of(row))}
    spare, untrained = spare_among(old, given_up.values()), set(map(overwritten.get, unsaved.id_map.restarted))
    lost = {row: name for row, name in given_up.items() if name not in spare and row not in untrained}
    taken = {row: key for row, key in _rows_of_no_token(old, readable).items() if row in sources}
    given_up, lost = given_up | taken, lost | taken

    # The new size. An id that gets a spare row back had not grown the model.
    block = math.gcd(before, _LARGEST_BLOCK) if before > old.size else 1
    vacated = id_map.dropped.difference(index for index in restored if index >= edited.size)
    freed = min(max(min(old.size, before) - edited.size, 0), len(vacated))
    freed = min(freed, before - 1 - max(_rows_of_no_token(edited, before), default=-1))
    after = max(placed[-1] + 1, needed) if placed and placed[-1] >= before else before - freed // block * block
    written = edited.architecture.output_rows
    wanted = next((each.vocab_size for each in reversed(id_map.donors) if each.vocab_size), None)
    if written and written != old.architecture.output_rows and written >= needed:
        after = written  # An undo or a restored version has brought back an earlier size.
    elif wanted and wanted >= needed:
        after = wanted
    after = rows or after + -after % (options.pad_to or 1)
    sources = {index: source for index, source in sources.items() if index < after + readable - before}

    # How the new rows start.
    started = {i: edited.name_of(i) or "" for i in placed if sources[i] is None and i not in restored}
    unguided = {i: name for i, name in started.items() if options.init == "pieces" and name not in options.like}
    entries = {i: name for i, name in unguided.items() if name not in edited.table.by_content}
    retrained = frozenset(entries if id_map.is_new_vocabulary else ())
    spellings = {} if retrained else _spellings(old, edited, entries, readable)
    restored = {index: row for index, row in restored.items() if index in sources}
    markers = [token.id for token in old.table.tokens if token.id not in given_up] if started else []
    return RowPlan(
        before,
        after,
        readable,
        sources,
        started,
        lost,
        given_up,
        options,
        block,
        spellings,
        restored,
        markers,
        retrained,
        _donated(id_map.donors if options.uses_donors else (), started.keys() - restarted),
        wanted,
    )


def _donated(donors: Sequence[Donor], rows: set[int]) -> list[tuple[Donor, Sequence[int]]]:
    """The first donor that has a token is the one that brought it."""
    found: list[tuple[Donor, Sequence[int]]] = []
    for donor in donors:
        if donor.has_rows and (own := rows & donor.names.keys()):
            found.append((donor, sorted(own)))
            rows = rows - own
    return found


def _rows_needed(snapshot: Snapshot, rows: int | None) -> int:
    """A CTC tokenizer appends a bos and an eos that its model never uses, and those need no row."""
    size, unused = snapshot.size, [snapshot.roles.get(role) for role in ("bos_token", "eos_token")]
    while snapshot.architecture.is_ctc and size > (rows or size) and snapshot.name_of(size - 1) in unused:
        size -= 1
    return size


def _restored(
    set_aside: Sequence[SetAside], tables: Sequence[TokenTable], sources: Mapping[int, int | None], restarted: list[int]
) -> dict[int, StoredRow]:
    found: dict[int, StoredRow] = {}
    for kept in set_aside if tables else ():
        rows = stored_rows_of(kept, tables).items()
        found |= {index: row for index, row in rows if kept.overwrites or sources.get(index, index) is None}
    for index in restarted:
        found.pop(index, None)
    return found


def _spellings(old: Snapshot, edited: Snapshot, entries: Mapping[int, str], readable: int) -> dict[int, list[int]]:
    """A base entry's name, such as “Ġthe” or “##ing”, is no text that a loader could cut up."""
    vocabulary, rows, new = edited.vocabulary, old.base_ids, set(entries.values())

    def has_row(name: str) -> bool:
        return rows.get(name, readable) < readable and name not in new

    found = {i: spelling(vocabulary, name, has_row) for i, name in entries.items()} if vocabulary else {}
    return {index: [rows[piece] for piece in pieces] for index, pieces in found.items() if pieces}


def _rows_of_no_token(snapshot: Snapshot, rows: int) -> dict[int, str]:
    """Those past the tokenizer that a config names, such as a decoder's start, by their keys. They are not spare."""
    return {
        index: spelt(key)
        for file in snapshot.files_of(ModelConfigFile)
        for key, value in file.token_ids().items()
        for index in ids_in(value)
        if snapshot.size <= index < rows and role_of(key[-1]) != "pad_token"
    }


def _with_returning_tokens(id_map: IdMap, old: Snapshot, edited: Snapshot) -> IdMap:
    """A token that was removed and then added again gets its own row back."""
    was_at = {now: old.id_of(edited.name_of(now) or "") for now in id_map.new} if id_map.dropped else {}
    back = {was: now for now, was in was_at.items() if was is not None and was in id_map.dropped}
    if back and id_map.is_adopted:  # In another spelling, the same name may be another text.
        before, after = (partial(texts_of, side, Spelling.of(side)) for side in (old, edited))
        names = {was: old.name_of(was) or "" for was in back}
        back = {was: now for was, now in back.items() if before(names[was]) == after(names[was])}
    moved = {was: now for was, now in {**id_map.moved, **back}.items() if was != now}
    new = id_map.new - {*back.values()}
    copied = {now: was for now, was in id_map.copied.items() if now in new}
    return replace(id_map, moved=moved, dropped=id_map.dropped.difference(back), new=new, copied=copied)


def _sources(id_map: IdMap, readable: int, needed: int) -> dict[int, int | None]:
    """A row that a token has left is not left as it was, or the model would have it twice."""
    emptied = dict.fromkeys([*id_map.dropped, *id_map.moved, *id_map.new, *range(readable, needed)])
    filled = {now: was for was, now in id_map.moved.items()} | dict(id_map.copied)
    return emptied | {now: was if was < readable else None for now, was in filled.items()}


def _ids_with_texts(edited: Snapshot, options: RowOptions) -> list[int]:
    for name, text in options.like.items():
        if edited.id_of(name) is None:
            raise RefusedError(f"There is no token {quote(name)} to start like {quote(text)}.")
    return edited.ids_of(options.like)

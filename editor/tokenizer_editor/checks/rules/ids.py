"""Written ids that are not the ids that load. Loaders count added tokens and ignore the numbers."""

from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

from ...core.formats import names
from ...core.formats.vocabulary_files import VocabTextFile
from ...core.phrases import count, id_phrase, id_spans, quote, quote_some
from ...core.schema.token import AddedToken
from ...core.schema.vocabulary import MARKER, is_reserved, merge_parts
from ...core.snapshot.loaded_ids import loaded_ids, support_for, written_ids
from ...core.snapshot.snapshot import Snapshot
from ...operations.renaming import merge_obstacle
from ...operations.repairs.agreement import UnifyNames
from ...operations.repairs.ids import (
    MOST_PLACEHOLDERS,
    CloseGaps,
    Deduplicate,
    DropEmptyToken,
    FillGaps,
    MoveToEnd,
    SortTokens,
    TakeIds,
    closing_moves,
)
from ...operations.repairs.vocabulary import (
    DropOrphanedMerges,
    DropStrayLines,
    FillHoles,
    RestoreEntry,
    can_fill_holes,
    only_free_id,
)
from ..problem import Finding, Fix, file_rule
from .agreement import name_conflicts
from .row_warnings import warning_of_row
from .shared import known_vocabulary


def _stores(snapshot: Snapshot) -> Iterator[tuple[str, list[AddedToken]]]:
    for file in (snapshot.tokenizer, snapshot.config):
        if file and file.tokens:
            yield file.name, file.tokens


def _moving_fix(snapshot: Snapshot, title: str, contents: list[str]) -> Fix:
    return warning_of_row(snapshot, Fix(title, False, [MoveToEnd(tokens=contents)]), snapshot.size + len(contents) - 1)


@file_rule("error", "A gap in the ids")
def id_gap(snapshot: Snapshot) -> Iterator[Finding]:
    """No token has some id. Fast loaders close the gap, so every later token loads with a lower id than is written."""
    vocabulary = known_vocabulary(snapshot)
    if vocabulary is None or vocabulary.holes:
        return
    if moves := closing_moves(snapshot):
        first, loaded = moves[0]
        is_learnt = support_for(loaded_ids(snapshot), snapshot) > support_for(written_ids(snapshot), snapshot)
        fixes = [Fix("Renumber to the ids that load", is_learnt, [CloseGaps()])]
        if moves[-1][0].id - moves[-1][1] <= MOST_PLACEHOLDERS:
            fixes.insert(int(is_learnt), Fix("Fill the gap with placeholders", False, [FillGaps()]))
        yield Finding(
            snapshot.token_file,
            f"No token has id {loaded}, so {quote(first.content)} is written {first.id} but loads as {loaded}"
            + (f", and {count(len(moves) - 1, 'later token')} shift too." if len(moves) > 1 else "."),
            [token.content for token, _ in moves],
            fixes,
            ("gap", loaded),
        )


@file_rule("error", "Tokens are out of id order")
def tokens_out_of_order(snapshot: Snapshot) -> Iterator[Finding]:
    """Tokens beyond the base vocabulary are not in id order in tokenizer.json, and load in the order written."""
    if snapshot.tokenizer is None:
        return
    appended = [token for token in snapshot.tokenizer.tokens if token.content not in snapshot.base_ids]
    if swapped := [(one, other) for one, other in pairwise(appended) if one.id > other.id]:
        one, other = swapped[0]
        yield Finding(
            names.TOKENIZER,
            f"{quote(one.content)} (id {one.id}) is written before {quote(other.content)} (id {other.id}). "
            "tokenizers and transformers 4 number them in that order, and transformers 5 may not.",
            [token.content for pair in swapped for token in pair],
            [Fix("Sort by id", True, [SortTokens()])],
        )


@file_rule("error", "A token is written twice")
def duplicate_token(snapshot: Snapshot) -> Iterator[Finding]:
    """A name is written twice in one file. Loaders merge the two, and later ids shift."""
    for file, tokens in _stores(snapshot):
        if twice := [name for name, times in Counter(t.content for t in tokens).items() if times > 1 and name]:
            ids = id_spans(token.id for token in tokens if token.content == twice[0])
            message = (
                f"{quote_some(twice)} is written more than once (ids {ids}). Loaders keep one, and shift later ids."
            )
            fix = Fix(
                "Keep the first, and hold the other ids with placeholders",
                True,
                [Deduplicate(tokens=twice)],
            )
            yield Finding(file, message, twice, [fix], file)


@file_rule("error", "Two tokens share an id")
def duplicate_id(snapshot: Snapshot) -> Iterator[Finding]:
    """Two tokens are written with one id. Loaders renumber or drop one of them."""
    conflicts = {token.content for pair in name_conflicts(snapshot) for token in pair}
    tokens = [token for token in snapshot.table.tokens if token.content not in conflicts]
    if clashes := [(a, b) for a, b in pairwise(tokens) if a.id == b.id and a.content != b.content]:
        one, other = clashes[0]
        movable = [a if b.content in snapshot.base_ids else b for a, b in clashes]
        contents = [token.content for token in movable]
        fix = _moving_fix(snapshot, f"Give {quote_some(contents)} the next free id", contents)
        yield Finding(
            snapshot.token_file,
            f"{quote(one.content)} and {quote(other.content)} both have id {one.id}. "
            "tokenizers renumbers one; most transformers 5 classes drop it.",
            [token.content for pair in clashes for token in pair],
            [fix] if snapshot.vocabulary and not any(t.content in snapshot.base_ids for t in movable) else [],
        )


@file_rule("error", "A token is empty")
def empty_token(snapshot: Snapshot) -> Iterator[Finding]:
    """A token has no content. Loaders drop it, and later ids shift."""
    if token := snapshot.table.by_content.get(""):
        fix = Fix("Replace it with a placeholder", True, [DropEmptyToken()])
        yield Finding(
            snapshot.token_file,
            f"Id {token.id} is empty. Loaders drop it and shift every later id.",
            [""],
            [fix],
        )


@file_rule("error", "An id belongs to the vocabulary")
def id_taken_by_vocabulary(snapshot: Snapshot) -> Iterator[Finding]:
    """A token's id belongs to another entry of the base vocabulary: usually a rename that missed it."""
    vocabulary = known_vocabulary(snapshot)
    if vocabulary is None:
        return
    conflicts = {token.content for pair in name_conflicts(snapshot) for token in pair}
    outside = [
        t for t in snapshot.table.tokens if t.content not in vocabulary.ids and t.content not in conflicts and t.content
    ]
    if taken := [token for token in outside if token.id in vocabulary.names]:
        renames = {vocabulary.names[token.id]: token.content for token in taken}
        first, owner = taken[0], vocabulary.names[taken[0].id]
        fixes = [] if vocabulary.holes else [_moving_fix(snapshot, "Give it the next free id", list(renames.values()))]
        if not merge_obstacle(snapshot, renames) and not any(name in snapshot.table.by_content for name in renames):
            spare = all(is_reserved(name) or MARKER.fullmatch(name) for name in renames)
            fixes.insert(
                0 if spare else len(fixes),
                Fix(f"Rename {quote(owner)} in the vocabulary too", spare, [UnifyNames(names=renames)]),
            )
        yield Finding(
            vocabulary.file,
            f"{quote_some(t.content for t in taken)} is written with id {first.id}, which is {quote(owner)} in the "
            f"base vocabulary. Loaders give it a new id, from {vocabulary.size}, and id {first.id} keeps its old name.",
            [token.content for token in taken],
            fixes,
        )


@file_rule("error", "The vocabulary gives another id")
def id_differs_from_vocabulary(snapshot: Snapshot) -> Iterator[Finding]:
    """The base vocabulary has the token under another id. That id loads, and later ids shift."""
    vocabulary = known_vocabulary(snapshot)
    base = vocabulary.ids if vocabulary else {}
    if wrong := [
        token for token in snapshot.table.by_content.values() if base.get(token.content, token.id) != token.id
    ]:
        contents = [token.content for token in wrong]
        yield Finding(
            snapshot.token_file,
            f"{quote_some(contents)} is written with id {wrong[0].id}, but loads as {base[contents[0]]}, "
            "its id in the base vocabulary.",
            contents,
            [Fix("Write the vocabulary's id", False, [TakeIds(tokens=contents, source="vocabulary")])],
        )


@file_rule("warning", "The vocabulary skips an id", blocks=True)
def vocabulary_hole(snapshot: Snapshot) -> Iterator[Finding]:
    """The base vocabulary skips an id, so the next added token takes an id that is in use."""
    vocabulary = known_vocabulary(snapshot)
    if vocabulary and vocabulary.file != names.VOCAB_TXT and vocabulary.holes and not vocabulary.orphaned_merges:
        yield Finding(
            vocabulary.file,
            f"The base vocabulary has no entry for {id_phrase(vocabulary.holes)}. Loaders count entries, so the next "
            f"added token would take id {vocabulary.size}, which may be in use.",
            fixes=[Fix("Fill the holes with placeholders", True, [FillHoles()])] if can_fill_holes(vocabulary) else [],
        )


@file_rule("error", "A merge needs a missing entry")
def orphaned_merge(snapshot: Snapshot) -> Iterator[Finding]:
    """A BPE merge needs an entry that the vocabulary lacks. Loaders fail with an error that names no token."""
    vocabulary = snapshot.vocabulary
    if not (vocabulary and (orphans := vocabulary.orphaned_merges)):
        return
    index, name = orphans[0]
    missing = {entry for _, entry in orphans}
    fixes = [Fix(f"Delete {count(len({i for i, _ in orphans}), 'merge')}", False, [DropOrphanedMerges()])]
    if len(missing) == 1 and (free := only_free_id(snapshot)) is not None:
        fixes.insert(0, Fix(f"Put {quote(name)} back at id {free}", True, [RestoreEntry(token=name)]))
    merge = " + ".join(map(quote, merge_parts(vocabulary.merges[index])))
    yield Finding(
        names.TOKENIZER if snapshot.tokenizer else names.MERGES,
        f"Merge {index + 1}, {merge}, needs {quote(name)}, which is not in the vocabulary"
        + (f" ({count(len(missing), 'such name')} in all)" if len(missing) > 1 else "")
        + ". No loader can load this.",
        fixes=fixes,
    )


@file_rule("warning", "A stray line in vocab.txt", blocks=True)
def stray_vocabulary_line(snapshot: Snapshot) -> Iterator[Finding]:
    """vocab.txt has a blank or repeated line. An entry's id is its line number, so it shifts all later ones."""
    file = snapshot.file(names.VOCAB_TXT, VocabTextFile)
    if file is None or snapshot.tokenizer:
        return
    first: dict[str, int] = {}
    if stray := [index for index, line in enumerate(file.lines) if first.setdefault(line, index) != index or not line]:
        line = file.lines[stray[0]]
        yield Finding(
            file.name,
            f"Line {stray[0] + 1} {f'repeats {quote(line)}' if line else 'is blank'}"
            + (f", as do {len(stray) - 1:,} more" if len(stray) > 1 else "")
            + ". It takes an id, so every later entry and added token is off by one.",
            fixes=[Fix("Delete the stray lines", False, [DropStrayLines()])],
        )

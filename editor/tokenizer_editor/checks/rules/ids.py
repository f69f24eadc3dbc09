"""Written ids that are not the ids that load. Loaders count added tokens and ignore the numbers."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import pairwise

from ...formats import names
from ...formats.vocabulary_files import MergesFile, VocabJsonFile, VocabTextFile
from ...model.changes import Add, Drop
from ...model.escapes import count, id_spans, quote, quote_some
from ...model.token import AddedToken
from ...model.vocabulary import MARKER, Vocabulary, is_reserved, merge_parts
from ...operations.files import with_tokenizer_key
from ...operations.removing import move_tokens, placeholder
from ...operations.renaming import merge_obstacle
from ...snapshot.snapshot import Snapshot
from ..fixes import rename_fix, rewrite_fix
from ..problem import Finding, Fix, reads
from .agreement import name_conflicts

_MOST_PLACEHOLDERS = 100_000


def known_vocabulary(snapshot: Snapshot) -> Vocabulary | None:
    vocabulary = snapshot.vocabulary
    guessed = vocabulary and vocabulary.file in names.SENTENCEPIECE and not snapshot.family.layout_is_known
    return None if guessed else vocabulary


def token_file(snapshot: Snapshot) -> str:
    return names.TOKENIZER if snapshot.tokenizer else names.CONFIG if snapshot.config else names.ADDED


def _stores(snapshot: Snapshot) -> Iterator[tuple[str, list[AddedToken]]]:
    for file in (snapshot.tokenizer, snapshot.config):
        if file and file.tokens:
            yield file.name, file.tokens


def _to_the_end(snapshot: Snapshot, tokens: list[AddedToken]) -> Snapshot:
    moved = [replace(token, id=index) for index, token in enumerate(tokens, snapshot.size)]
    return snapshot.apply(Add(moved, snapshot.base_ids, overwrite=True))


@reads("error")
def id_gap(snapshot: Snapshot) -> Iterator[Finding]:
    """No token has some id. Fast loaders close the gap, so every later token loads with a lower id than is written."""
    vocabulary = known_vocabulary(snapshot)
    if vocabulary is None or vocabulary.holes:
        return
    appended = [token for token in snapshot.table.tokens if token.id >= vocabulary.size]
    ranks = {written: index for index, written in enumerate(sorted({t.id for t in appended}), vocabulary.size)}
    if moves := [(token, ranks[token.id]) for token in appended if ranks[token.id] != token.id]:
        first, loaded = moves[0]
        fixes = [Fix("Renumber to the ids that load", False, partial(move_tokens, moves=moves))]
        if snapshot.size - vocabulary.size - len(ranks) <= _MOST_PLACEHOLDERS:
            fixes.insert(0, Fix("Fill the gap with placeholders", True, _fill_gaps))
        yield Finding(
            token_file(snapshot),
            f"No token has id {loaded}, so {quote(first.content)} is written {first.id} but loads as {loaded}"
            + (f", and {count(len(moves) - 1, 'later token')} shift too." if len(moves) > 1 else "."),
            [token.content for token, _ in moves],
            fixes,
            ("gap", loaded),
        )


def _fill_gaps(snapshot: Snapshot) -> Snapshot:
    assert snapshot.vocabulary
    free = [i for i in range(snapshot.vocabulary.size, snapshot.size) if i not in snapshot.table.by_id]
    return snapshot.apply(Add([placeholder(snapshot, token_id) for token_id in free], snapshot.base_ids))


@reads("error")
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
            [Fix("Sort by id", True, lambda s: s.apply(Add((), (), overwrite=True)))],
        )


@reads("error")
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
                partial(_deduplicate, contents=twice),
            )
            yield Finding(file, message, twice, [fix], file)


def _deduplicate(snapshot: Snapshot, contents: list[str]) -> Snapshot:
    first = [snapshot.table.by_content[content] for content in contents]
    return _hold_ids(snapshot, snapshot.apply(Add(first, snapshot.base_ids, overwrite=True)))


def _hold_ids(before: Snapshot, after: Snapshot) -> Snapshot:
    base = after.vocabulary.size if after.vocabulary else 0
    freed = [i for i in before.table.by_id if i not in after.table.by_id and base <= i < after.size]
    return after.apply(Add([placeholder(after, token_id) for token_id in freed], after.base_ids))


@reads("error")
def duplicate_id(snapshot: Snapshot) -> Iterator[Finding]:
    """Two tokens are written with one id. Loaders renumber or drop one of them."""
    conflicts = {token.content for pair in name_conflicts(snapshot) for token in pair}
    tokens = [token for token in snapshot.table.tokens if token.content not in conflicts]
    if clashes := [(a, b) for a, b in pairwise(tokens) if a.id == b.id and a.content != b.content]:
        one, other = clashes[0]
        movable = [a if b.content in snapshot.base_ids else b for a, b in clashes]
        fix = Fix(
            f"Give {quote_some(t.content for t in movable)} the next free id",
            False,
            partial(_to_the_end, tokens=movable),
        )
        yield Finding(
            token_file(snapshot),
            f"{quote(one.content)} and {quote(other.content)} both have id {one.id}. "
            "tokenizers renumbers one; most transformers 5 classes drop it.",
            [token.content for pair in clashes for token in pair],
            [fix] if snapshot.vocabulary and not any(t.content in snapshot.base_ids for t in movable) else [],
        )


@reads("error")
def empty_token(snapshot: Snapshot) -> Iterator[Finding]:
    """A token has no content. Loaders drop it, and later ids shift."""
    if token := snapshot.table.by_content.get(""):
        fix = Fix("Replace it with a placeholder", True, lambda s: _hold_ids(s, s.apply(Drop({""}))))
        yield Finding(
            token_file(snapshot),
            f"Id {token.id} is empty. Loaders drop it and shift every later id.",
            [""],
            [fix],
        )


@reads("error")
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
        fixes = (
            [Fix("Give it the next free id", False, partial(_to_the_end, tokens=taken))] if not vocabulary.holes else []
        )
        if not merge_obstacle(snapshot, renames) and not any(name in snapshot.table.by_content for name in renames):
            spare = all(is_reserved(name) or MARKER.fullmatch(name) for name in renames)
            fixes.insert(
                0 if spare else len(fixes),
                rename_fix(f"Rename {quote(owner)} in the vocabulary too", spare, renames),
            )
        yield Finding(
            vocabulary.file,
            f"{quote_some(t.content for t in taken)} is written with id {first.id}, which is {quote(owner)} in the "
            f"base vocabulary. Loaders give it a new id, from {vocabulary.size}, and id {first.id} keeps its old name.",
            [token.content for token in taken],
            fixes,
        )


@reads("error")
def id_differs_from_vocabulary(snapshot: Snapshot) -> Iterator[Finding]:
    """The base vocabulary has the token under another id. That id loads, and later ids shift."""
    vocabulary = known_vocabulary(snapshot)
    base = vocabulary.ids if vocabulary else {}
    if wrong := [
        token for token in snapshot.table.by_content.values() if base.get(token.content, token.id) != token.id
    ]:
        right = [replace(token, id=base[token.content]) for token in wrong]
        rewrite = rewrite_fix("Write the vocabulary's id", False, right)
        yield Finding(
            token_file(snapshot),
            f"{quote_some(t.content for t in wrong)} is written with id {wrong[0].id}, but loads as {right[0].id}, "
            "its id in the base vocabulary.",
            [token.content for token in wrong],
            [replace(rewrite, edit=lambda s: _hold_ids(s, rewrite.edit(s)))],
        )


@reads("warning")
def vocabulary_hole(snapshot: Snapshot) -> Iterator[Finding]:
    """The base vocabulary skips an id, so the next added token takes an id that is in use."""
    vocabulary = known_vocabulary(snapshot)
    if vocabulary and vocabulary.file != names.VOCAB_TXT and vocabulary.holes and not vocabulary.orphaned_merges:
        fixable = vocabulary.kind != "Unigram" and max(vocabulary.names) - vocabulary.size < _MOST_PLACEHOLDERS
        yield Finding(
            vocabulary.file,
            f"The base vocabulary has no entry for id {id_spans(vocabulary.holes)}. Loaders count entries, so the next "
            f"added token would take id {vocabulary.size}, which may be in use.",
            fixes=[Fix("Fill the holes with placeholders", True, _fill_holes)] if fixable else [],
        )


def _with_entries(snapshot: Snapshot, entries: dict[str, int]) -> Snapshot:
    ordered = dict(sorted({**snapshot.base_ids, **entries}.items(), key=lambda entry: entry[1]))
    if snapshot.tokenizer:
        return with_tokenizer_key(snapshot, "model", {**snapshot.tokenizer.model, "vocab": ordered})
    return snapshot.with_files(*(file.with_value(ordered) for file in snapshot.files_of(VocabJsonFile)))


def _fill_holes(snapshot: Snapshot) -> Snapshot:
    assert snapshot.vocabulary
    taken, added = snapshot.vocabulary.names, snapshot.table.by_id
    free = [index for index in range(max(taken)) if index not in taken]
    return _with_entries(snapshot, {(added.get(i) or placeholder(snapshot, i)).content: i for i in free})


@reads("error")
def orphaned_merge(snapshot: Snapshot) -> Iterator[Finding]:
    """A BPE merge needs an entry that the vocabulary lacks. Loaders fail with an error that names no token."""
    vocabulary = snapshot.vocabulary
    if not (vocabulary and (orphans := vocabulary.orphaned_merges)):
        return
    index, name = orphans[0]
    missing = {entry for _, entry in orphans}
    fixes = [Fix(f"Delete {count(len({i for i, _ in orphans}), 'merge')}", False, _drop_orphans)]
    free = [i for i in range(vocabulary.size + 1) if i not in vocabulary.names]
    if (
        len(missing) == len(free) == 1
        and (vocabulary.holes or snapshot.size > vocabulary.size)
        and free[0] not in snapshot.table.by_id
    ):
        fixes.insert(
            0,
            Fix(
                f"Put {quote(name)} back at id {free[0]}",
                True,
                partial(_with_entries, entries={name: free[0]}),
            ),
        )
    merge = " + ".join(map(quote, merge_parts(vocabulary.merges[index])))
    yield Finding(
        names.TOKENIZER if snapshot.tokenizer else names.MERGES,
        f"Merge {index + 1}, {merge}, needs {quote(name)}, which is not in the vocabulary"
        + (f" ({count(len(missing), 'such name')} in all)" if len(missing) > 1 else "")
        + ". No loader can load this.",
        fixes=fixes,
    )


def _drop_orphans(snapshot: Snapshot) -> Snapshot:
    vocabulary = snapshot.vocabulary
    assert vocabulary
    indexes = {index for index, _ in vocabulary.orphaned_merges}
    lines = {" ".join(merge_parts(vocabulary.merges[index])) for index in indexes}
    result = snapshot.with_files(
        *(f.with_lines([x for x in f.lines if x not in lines]) for f in snapshot.files_of(MergesFile))
    )
    if snapshot.tokenizer:
        kept = [merge for index, merge in enumerate(vocabulary.merges) if index not in indexes]
        result = with_tokenizer_key(result, "model", {**snapshot.tokenizer.model, "merges": kept})
    # A missing entry may have left its id empty.
    return _fill_holes(result) if vocabulary.holes else _fill_gaps(result)


@reads("warning")
def stray_vocabulary_line(snapshot: Snapshot) -> Iterator[Finding]:
    """vocab.txt has a blank or repeated line. An entry's id is its line number, so it shifts all later ones."""
    file = snapshot.file(names.VOCAB_TXT, VocabTextFile)
    if file is None or snapshot.tokenizer:
        return
    first: dict[str, int] = {}
    if stray := [index for index, line in enumerate(file.lines) if first.setdefault(line, index) != index or not line]:
        line = file.lines[stray[0]]
        kept = [entry for entry in first if entry]
        yield Finding(
            file.name,
            f"Line {stray[0] + 1} {f'repeats {quote(line)}' if line else 'is blank'}"
            + (f", as do {len(stray) - 1:,} more" if len(stray) > 1 else "")
            + ". It takes an id, so every later entry and added token is off by one.",
            fixes=[Fix("Delete the stray lines", False, lambda s: s.with_files(file.with_lines(kept)))],
        )

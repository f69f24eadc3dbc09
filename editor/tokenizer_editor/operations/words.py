"""Making single words base entries, with the merges that they need."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import reduce
from itertools import chain, groupby, pairwise
from typing import Annotated

from ..core.errors import RefusedError
from ..core.phrases import quote, quote_some
from ..core.schema.token import check_content
from ..core.schema.vocabulary import byte_of, joined
from ..core.snapshot.snapshot import Snapshot
from ..encoding.context import Context
from ..encoding.cutting import cut_as_written, load, real_loader, require_pipeline, text_of
from ..encoding.loader import Loader
from .base import Operation
from .compound import Compound
from .entries import AddEntries, NewEntry, extensible_vocabulary
from .fields import Option, Positional
from .unsaved import Unsaved
from .usual_flags import UNSPACED


class AddWords(Operation):
    """Make words base entries, with the merges that they need. No id moves."""

    op = "add-words"

    words: Annotated[list[str], Positional("WORD", count="+")]
    without_space: Annotated[bool, Option("as a word is written with no space before it, not as after one")] = False

    @property
    def title(self) -> str:
        return f"Add {quote_some(self.words)} to the vocabulary"

    def resolve(self, unsaved: Unsaved, context: Context) -> Compound:
        snapshot = unsaved.edited
        extensible_vocabulary(snapshot)
        with load(snapshot, context) as loaders:
            loader = require_pipeline(real_loader(loaders))
            cut_words = _stretches(dict.fromkeys(self.words, self.without_space), loader)
        found = {word: _only_part(snapshot, word, parts) for word, parts in cut_words.items()}
        texts = {text_of(snapshot, pieces): word for word, pieces in found.items()}
        if cut := cut_as_written(snapshot, list(texts), context):
            raise _cut_up(texts[cut[0]])
        whole = [word for word, pieces in found.items() if len(pieces) == 1]
        remarks = [f"The vocabulary has {quote_some(whole)} as one entry already."] if whole else []
        return Compound(name=self.title, operations=[joining(snapshot, found.values())], remarks=remarks)


def _stretches(without_space: Mapping[str, bool], loader: Loader) -> dict[str, list[list[str]]]:
    """For each word, the pieces of each part that the tokenizer cuts it into before it looks in the vocabulary.

    A word is tried after other text, since many tokenizers put a space of their own at the very start.
    """
    snapshot, leads = loader.snapshot, dict[str, str]()
    is_wordpiece = snapshot.vocabulary is not None and snapshot.vocabulary.kind == "WordPiece"
    for word, is_unspaced in without_space.items():
        check_content(word)
        leads[word] = "a" if not is_unspaced else "" if is_wordpiece else "." if word[0].isdigit() else "0"
    texts = [lead + " " * (lead == "a" and not word.startswith(" ")) + word for word, lead in leads.items()]
    distinct = list(set(leads.values()))
    skipped = {lead: sum(map(len, ids)) for lead, ids in zip(distinct, loader.words(distinct), strict=True)}
    found: dict[str, list[list[str]]] = {}
    for (word, lead), stretches in zip(leads.items(), loader.words(texts), strict=True):
        parts, last = found.setdefault(word, []), None
        for place, token_id in [(place, i) for place, ids in enumerate(stretches) for i in ids][skipped[lead] :]:
            name = snapshot.name_of(token_id) or ""
            if place != last or name.startswith("▁"):
                parts.append([])
            parts[-1].append(name)
            last = place
    return found


def _obstacle(snapshot: Snapshot, word: str, parts: Iterable[Sequence[str]]) -> str | None:
    """Why no entries can spell a word that is cut into these parts."""
    for name in chain.from_iterable(parts):
        if name == snapshot.roles.get("unk_token") and not snapshot.is_byte_level:
            return f"The vocabulary lacks a character of {quote(word)}. Add it as a token instead."
        if name in snapshot.table.by_content:
            return f"The added token {quote(name)} matches in {quote(word)} first. Remove that token."
    return None


def _only_part(snapshot: Snapshot, word: str, parts: list[list[str]]) -> list[str]:
    if obstacle := _obstacle(snapshot, word, parts):
        raise RefusedError(obstacle)
    if len(parts) != 1:
        raise _cut_up(word)
    return parts[0]


def parts_of_words(snapshot: Snapshot, words: Sequence[str], context: Context) -> dict[str, list[list[str]]]:
    """For each word, its parts that are not yet one entry, as their pieces. One that can have none is left out."""
    found: dict[str, list[list[str]]] = {}
    if not words:
        return found
    with suppress(RefusedError), load(snapshot, context) as loaders:
        extensible_vocabulary(snapshot)
        loader = require_pipeline(real_loader(loaders))
        for word, parts in _stretches({word: bool(UNSPACED.match(word)) for word in words}, loader).items():
            if not _obstacle(snapshot, word, parts):
                found[word] = [part for part in parts if len(part) > 1]
    texts = [text_of(snapshot, part) for parts in found.values() for part in parts]
    cut = set(cut_as_written(snapshot, texts, context)) if texts else set()
    return {word: [part for part in parts if text_of(snapshot, part) not in cut] for word, parts in found.items()}


def _cut_up(word: str) -> RefusedError:
    return RefusedError(
        f"This tokenizer cuts {quote(word)} up before it looks in the vocabulary, so no entry could match it. "
        "Add its parts, or add it as a token."
    )


def joining(snapshot: Snapshot, words: Iterable[Sequence[str]]) -> AddEntries:
    """The entries that make one token of each word, which is given as its pieces."""
    vocabulary, entries, characters = extensible_vocabulary(snapshot), list[NewEntry](), set[str]()
    # Each with its rank, its parts and its result.
    merges: dict[tuple[str, str], tuple[int, tuple[str, str], str]] = {}
    for pieces in words:
        if vocabulary.kind == "WordPiece":
            entries.append(reduce(lambda left, right: joined(left, right, vocabulary.prefix), pieces))
            continue
        pieces = _with_characters(pieces)
        missing = [name for name in dict.fromkeys(pieces) if name not in vocabulary.ids and name not in characters]
        entries += missing
        characters.update(missing)
        # The merges for earlier words come first, and so decide how this one goes on.
        while earlier := [merges[pair] for pair in pairwise(pieces) if pair in merges]:
            _, pair, name = min(earlier)
            pieces = _merged(pieces, pair, name)
        while len(pieces) > 1:
            ways = ((pair, joined(*pair, vocabulary.prefix)) for pair in pairwise(pieces))
            free = [(pair, name) for pair, name in ways if snapshot.id_of(name) is None]
            if not free:
                name = joined(pieces[0], pieces[1], vocabulary.prefix)
                raise RefusedError(f"{quote(name)} is id {snapshot.id_of(name)} already, though no merge leads to it.")
            merges[free[0][0]] = len(merges), *free[0]
            entries.append(list(free[0][0]))
            pieces = _merged(pieces, *free[0])
    return AddEntries(entries=entries)


def _with_characters(pieces: Sequence[str]) -> list[str]:
    """In place of the bytes that spell them."""
    found: list[str] = []
    for is_bytes, group in groupby(pieces, lambda name: byte_of(name) is not None):
        run = list(group)
        found += bytes(byte_of(name) or 0 for name in run).decode(errors="ignore") if is_bytes else run
    return found


def _merged(pieces: Sequence[str], pair: tuple[str, str], name: str) -> list[str]:
    found: list[str] = []
    for piece in pieces:
        if found and (found[-1], piece) == pair:
            found[-1] = name
        else:
            found.append(piece)
    return found

"""Making single words base entries, with the merges that they need."""

from collections.abc import Iterable, Sequence
from functools import reduce
from itertools import groupby, pairwise
from typing import Annotated

from ..compare.on_text import real_loader
from ..encoding.context import Context
from ..encoding.loader import Loader
from ..model.errors import RefusedError
from ..model.escapes import quote, quote_some
from ..model.token import check_content
from ..model.vocabulary import byte_of, joined
from ..operations.base import Operation
from ..operations.compound import Compound
from ..operations.entries import AddEntries, NewEntry, extensible_vocabulary
from ..operations.fields import InvalidFieldError, Option, Positional
from ..snapshot.snapshot import Snapshot
from .tally import cut_as_written, load, require_pipeline, text_of


class AddWords(Operation):
    """Make words base entries, with the merges that they need. No id moves."""

    op = "add-words"

    words: Annotated[list[str], Positional("WORD", count="+")]
    without_space: Annotated[bool, Option("as a word is written with no space before it, not as after one")] = False

    @property
    def title(self) -> str:
        return f"Add {quote_some(self.words)} to the vocabulary"

    def check_complete(self) -> None:
        if not self.words:
            raise InvalidFieldError("words", "give at least one word.")

    def resolve(self, snapshot: Snapshot, context: Context) -> Compound:
        extensible_vocabulary(snapshot)
        with load(snapshot, context) as loaders:
            loader = require_pipeline(real_loader(loaders))
            found = {word: self._pieces(word, loader) for word in self.words}
        texts = {text_of(snapshot, pieces): word for word, pieces in found.items()}
        if cut := cut_as_written(snapshot, list(texts), context):
            raise _cut_up(texts[cut[0]])
        whole = [word for word, pieces in found.items() if len(pieces) == 1]
        remarks = [f"The vocabulary has {quote_some(whole)} as one entry already."] if whole else []
        return Compound(name=self.title, operations=[_joining(snapshot, found.values())], remarks=remarks)

    def _pieces(self, word: str, loader: Loader) -> list[str]:
        """After other text, since many tokenizers put a space of their own at the very start."""
        check_content(word)
        snapshot, lead = loader.snapshot, "a" if not self.without_space else "." if word[0].isdigit() else "0"
        text = lead + " " * (not self.without_space and not word.startswith(" ")) + word
        if self.without_space and snapshot.vocabulary and snapshot.vocabulary.kind == "WordPiece":
            lead, text = "", word
        skipped = sum(map(len, loader.words(lead)))
        stretches = [(place, i) for place, ids in enumerate(loader.words(text)) for i in ids][skipped:]
        pieces = [snapshot.name_of(token_id) or "" for _, token_id in stretches]
        if snapshot.roles.get("unk_token") in pieces and not snapshot.is_byte_level:
            raise RefusedError(f"The vocabulary lacks a character of {quote(word)}. Add it as a token instead.")
        if added := [name for name in pieces if name in snapshot.table.by_content]:
            raise RefusedError(f"The added token {quote(added[0])} matches in {quote(word)} first. Remove that token.")
        if len({place for place, _ in stretches}) != 1 or any(name.startswith("▁") for name in pieces[1:]):
            raise _cut_up(word)
        return pieces


def _cut_up(word: str) -> RefusedError:
    return RefusedError(
        f"This tokenizer cuts {quote(word)} up before it looks in the vocabulary, so no entry could match it. "
        "Add its parts, or add it as a token."
    )


def _joining(snapshot: Snapshot, words: Iterable[Sequence[str]]) -> AddEntries:
    """The entries that make one token of each word, which is given as its pieces."""
    vocabulary, entries = extensible_vocabulary(snapshot), list[NewEntry]()
    merges: dict[tuple[str, str], str] = {}
    for pieces in words:
        if vocabulary.kind == "WordPiece":
            entries.append(reduce(lambda left, right: joined(left, right, vocabulary.prefix), pieces))
            continue
        pieces = _with_characters(pieces)
        entries += [name for name in pieces if name not in vocabulary.ids and name not in entries]
        # The merges for earlier words come first, and so decide how this one goes on.
        for pair, name in merges.items():
            pieces = _merged(pieces, pair, name)
        while len(pieces) > 1:
            ways = ((pair, joined(*pair, vocabulary.prefix)) for pair in pairwise(pieces))
            free = [(pair, name) for pair, name in ways if snapshot.id_of(name) is None]
            if not free:
                name = joined(pieces[0], pieces[1], vocabulary.prefix)
                raise RefusedError(f"{quote(name)} is id {snapshot.id_of(name)} already, though no merge leads to it.")
            merges.update(free[:1])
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

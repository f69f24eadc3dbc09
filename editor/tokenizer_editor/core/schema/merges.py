"""How a vocabulary's entries are built from each other."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from ..derived import derived
from .vocabulary import WORD_END, Vocabulary, byte_of, byte_pieces, joined, merge_parts

# A character, or the two sides of a merge.
Tree = str | tuple["Tree", "Tree"]


class Maker(NamedTuple):
    """A merge that makes an entry. A SentencePiece model lists no merges, so there it has no `rank`."""

    left: str
    right: str
    rank: int | None


@derived
def makers(vocabulary: Vocabulary) -> Mapping[str, Sequence[Maker]]:
    """By the entry that they make. Files converted from SentencePiece have several for one entry."""
    found: dict[str, list[Maker]] = {}
    for rank, merge in enumerate(vocabulary.merges):
        if len(parts := merge_parts(merge)) == 2:
            found.setdefault(joined(parts[0], parts[1], vocabulary.prefix), []).append(Maker(parts[0], parts[1], rank))
    if vocabulary.kind == "BPE" and (pieces := vocabulary.scores):  # It joins any two that spell a third.
        for name in pieces:
            splits = ((name[:cut], name[cut:]) for cut in range(1, len(name)))
            if ways := [Maker(left, right, None) for left, right in splits if left in pieces and right in pieces]:
                found[name] = ways if byte_of(name) is None else []
    return found


def with_ancestors(vocabulary: Vocabulary, names: Iterable[str]) -> set[str]:
    """These entries, and all that any merge on the way to them needs."""
    made, found = makers(vocabulary), set(names)
    waiting = list(found)
    while waiting:
        parts = {part for maker in made.get(waiting.pop(), ()) for part in maker[:2]} - found
        found |= parts
        waiting += parts
    return found


def dependants(vocabulary: Vocabulary, names: Collection[str]) -> dict[str, Maker]:
    """The other entries that are built on these, each with a merge that it would lose."""
    built_on: dict[str, list[tuple[str, Maker]]] = {}
    for name, ways in makers(vocabulary).items():
        for maker in ways:
            for part in maker[:2]:
                built_on.setdefault(part, []).append((name, maker))
    found: dict[str, Maker] = {}
    waiting = list(names)
    for part in waiting:
        for name, maker in built_on.get(part, ()):
            if name not in found and name not in names:
                found[name] = maker
                waiting.append(name)
    return found


def spelling(vocabulary: Vocabulary, name: str, is_known: Callable[[str], bool]) -> list[str]:
    """An entry in the known entries that stood for its text before it. Empty if they cannot spell it."""
    if vocabulary.kind == "WordPiece":
        return _longest_first(name, vocabulary.prefix, is_known)
    made, found, waiting = makers(vocabulary), list[str](), [name]
    while waiting:
        if is_known(part := waiting.pop()):
            found.append(part)
        elif ways := made.get(part):
            waiting += ways[0].right, ways[0].left
        elif len(part) == 1 and all(map(is_known, fallback := byte_pieces(part))):
            found += fallback
        else:
            return []
    return found


def _longest_first(name: str, prefix: str, is_known: Callable[[str], bool]) -> list[str]:
    found: list[str] = []
    while name != prefix:
        shortest = len(prefix) + 1 if name.startswith(prefix) else 1
        cut = next((cut for cut in range(len(name), shortest - 1, -1) if is_known(name[:cut])), None)
        if cut is None:
            return []
        found.append(name[:cut])
        name = prefix + name[cut:]
    return found


def merge_trees(vocabulary: Vocabulary, name: str) -> list[Tree]:
    """What the merges make of an entry's own text. It is one tree if text can reach the entry."""
    made, prefix, text = makers(vocabulary), vocabulary.prefix, name.removesuffix(WORD_END) or name
    goes_on = bool(prefix) and text.startswith(prefix) and text != prefix
    pieces = [prefix * (goes_on or place > 0) + each for place, each in enumerate(text[len(prefix) * goes_on :])]
    pieces[-1] += name[len(text) :]
    trees = list[Tree](pieces)
    while True:
        results = [(pair, joined(*pair, prefix)) for pair in pairwise(pieces)]
        ways = [
            (-vocabulary.scores[result] if maker.rank is None else maker.rank, place, result)
            for place, (pair, result) in enumerate(results)
            for maker in made.get(result, ())
            if maker[:2] == pair
        ]
        if not ways:
            return trees
        _, place, result = min(ways)
        pieces[place : place + 2], trees[place : place + 2] = [result], [(trees[place], trees[place + 1])]

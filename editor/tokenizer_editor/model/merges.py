"""How a vocabulary's entries are built from each other."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from .derived import derived
from .vocabulary import WORD_END, Vocabulary, byte_of, byte_pieces, joined, merge_parts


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


def merge_steps(vocabulary: Vocabulary, name: str) -> list[list[str]]:
    """The pieces of an entry's text at the start and after each merge. They end in the entry if text can reach it."""
    made, prefix, text = makers(vocabulary), vocabulary.prefix, name.removesuffix(WORD_END)
    goes_on = bool(prefix) and text.startswith(prefix)
    pieces = [prefix * (goes_on or place > 0) + each for place, each in enumerate(text[len(prefix) * goes_on :])]
    steps = [[*pieces[:-1], *(last + name[len(text) :] for last in pieces[-1:])]]
    while True:
        results = [(pair, joined(*pair, prefix)) for pair in pairwise(steps[-1])]
        ways = [
            (-vocabulary.scores[result] if maker.rank is None else maker.rank, place, result)
            for place, (pair, result) in enumerate(results)
            for maker in made.get(result, ())
            if maker[:2] == pair
        ]
        if not ways:
            return steps
        _, place, result = min(ways)
        steps.append([*steps[-1][:place], result, *steps[-1][place + 2 :]])

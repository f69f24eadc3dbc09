"""Where an entry comes from, in words. It is pure."""

from ...core.escapes import visible
from ...core.schema.merges import Tree, makers, merge_trees, spelling
from ...core.schema.vocabulary import Vocabulary, byte_of

_LONGEST_EXPLAINED = 200


def origin_header(vocabulary: Vocabulary | None) -> str:
    """The title of the column for `origin`. It is empty where entries have neither a score nor a merge."""
    return "" if vocabulary is None else "score" if vocabulary.scores else "merge" if makers(vocabulary) else ""


def origin(vocabulary: Vocabulary, name: str) -> str:
    if name in vocabulary.scores:
        return f"{vocabulary.scores[name]:.6g}"
    if not (ways := makers(vocabulary).get(name)):
        return ""
    left, right, rank = ways[0]
    return f"{(rank or 0) + 1:,}: {visible(left)} + {visible(right)}" + ", …" * (len(ways) > 1)


def how_built(vocabulary: Vocabulary, name: str, is_added: bool) -> str:
    if is_added:
        return "An added token is matched whole, before the vocabulary is used."
    if byte_of(name) is not None:
        return "One byte of a character that has no entry."
    if vocabulary.kind == "Unigram":
        return "Unigram merges nothing: of all the ways to cut a word, it takes the one whose scores add up highest."
    if vocabulary.kind == "WordPiece":
        pieces = spelling(vocabulary, name, lambda part: part != name and part in vocabulary.ids)
        without = " + ".join(map(visible, pieces)) or "unknown"
        return f"WordPiece takes the longest entry that fits. Without this one, its text would be {without}."
    if vocabulary.kind != "BPE" or not 0 < len(name) <= _LONGEST_EXPLAINED:
        return ""
    match trees := merge_trees(vocabulary, name):
        case [str()]:
            return "One of the characters or bytes from which the others are merged."
        case [(left, right)]:
            return f"Merged from {_spelt(left)} + {_spelt(right)}"
    return f"No merges lead to it. Its text gives {', '.join(map(_spelt, trees))}"


def _spelt(tree: Tree) -> str:
    return visible(tree) if isinstance(tree, str) else f"({_spelt(tree[0])} + {_spelt(tree[1])})"

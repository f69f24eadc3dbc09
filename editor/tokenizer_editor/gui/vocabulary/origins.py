"""Where an entry comes from, in words. It is pure."""

from ...model.escapes import visible
from ...model.merges import makers, merge_steps, spelling
from ...model.vocabulary import Vocabulary, byte_of

_LONGEST_EXPLAINED = 200


def origin_header(vocabulary: Vocabulary | None) -> str:
    """Empty where entries have neither."""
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
    if vocabulary.kind != "BPE" or len(name) > _LONGEST_EXPLAINED:
        return ""
    steps = merge_steps(vocabulary, name)
    if len(steps[0]) == 1:
        return "One of the characters or bytes from which the others are merged."
    shown = "  →  ".join(" ".join(map(visible, pieces)) for pieces in steps)
    return f"Built by merges: {shown}" if len(steps[-1]) == 1 else f"No merges lead to it: {shown}"

"""Counting the words that a pipeline makes of a corpus, which is all that a trainer needs of it."""

from __future__ import annotations

import json
from collections import Counter
from itertools import compress
from operator import not_
from typing import Any

from .distinct import DistinctCounter
from .loaded import LibraryTokenizer
from .protocol import Words
from .safe_cuts import Cuts, safe_cuts
from .stages import bare, sequence, steps_of

# The trainers take time by the square of a word's length.
_LONGEST_WORD = 250
_MOST_MARKS = 8


def _with_words_apart(stages: dict[str, Any]) -> dict[str, Any]:
    """Llama's pipeline leaves a text whole. Its entries must still not reach across a space or a newline."""
    backend = bare(stages)
    if len(words := backend.encode("a a").tokens) > 1:
        return stages
    gap, newline = ("Ġ", "Ċ") if "Ġ" in "".join(words) else (" ▁", "\\n")
    pattern = f"[{gap}]*[^{gap}{newline}]+|[{gap}]+|[{newline}]+"
    split = {"type": "Split", "pattern": {"Regex": pattern}, "behavior": "Isolated", "invert": False}
    steps = [*steps_of(backend, "pre_tokenizer"), split]
    return {**stages, "pre_tokenizer": sequence("pre_tokenizer", steps)}


class WordCounting(DistinctCounter):
    """`stages` are the normalizer and the pre-tokenizer. The `added` tokens are cut out, and are part of no word.

    Text that `is_short` is not worth looking for safe cuts.
    """

    # A trainer holds every distinct word anyway.
    most_waiting = 2_000_000

    def __init__(self, stages: dict[str, Any], added: list[dict[str, Any]], is_short: bool) -> None:
        from tokenizers import Tokenizer

        tokens = {"added_tokens": [{**token, "id": index} for index, token in enumerate(added, 1)]}
        # No entry that is learnt will join two words, and neither does this one.
        model = {"type": "BPE", "vocab": {"▁": 0}, "merges": []}
        stand_in = LibraryTokenizer(Tokenizer.from_str(json.dumps({**stages, **tokens, "model": model})))
        cuts = None if is_short else safe_cuts(stand_in)
        super().__init__(bare({**_with_words_apart(stages), **tokens}), cuts)
        self._words = Counter[str]()
        self._added = 0
        self._marks = {"  ", "\n", *(token["content"].lstrip(" ")[:1] or "  " for token in added)}

    def _split(self, cuts: Cuts, texts: list[str]) -> list[list[str]]:
        """Away from added tokens and other whitespace, each space ends a word, and `str.split` is far quicker."""
        if len(self._marks) > _MOST_MARKS:
            return super()._split(cuts, texts)
        return [
            cuts.split(text) if text[:1] == " " or any(map(text.__contains__, self._marks)) else text.split(" ")
            for text in texts
        ]

    def _count(self, texts: list[tuple[str, int]], encodings: list[Any]) -> None:
        words = self._words
        for (_, times), encoded in zip(texts, encodings):
            found, ids = encoded.tokens, encoded.ids
            if any(ids):
                found = list(compress(found, map(not_, ids)))
                self._added += times * (len(ids) - len(found))
            if times == 1:
                words.update(found)
            else:
                for word in found:
                    words[word] = words.get(word, 0) + times

    def finish(self) -> Words:
        self._drain()
        words = {word: times for word, times in self._words.items() if times > 0}
        for word in [word for word in words if len(word) > _LONGEST_WORD]:
            times = words.pop(word)
            for part in (word[start : start + _LONGEST_WORD] for start in range(0, len(word), _LONGEST_WORD)):
                words[part] = words.get(part, 0) + times
        return Words(words, self._added)

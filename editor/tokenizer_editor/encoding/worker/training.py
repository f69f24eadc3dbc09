"""Giving counted words to the library's trainers, and continuing BPE: each old token is one character to it."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterator
from typing import Any

from .distinct import use_all_cores
from .protocol import Trained

_LINE_CHARACTERS, _FEW_WORDS = 20_000, 2_000_000
# Unicode keeps it out of text.
_BETWEEN_WORDS = "\ufdd0"


def train_on_counts(model: Any, trainer: Any, words: dict[str, int]) -> Any:
    """A tokenizer around the trained model."""
    from tokenizers import Tokenizer, pre_tokenizers

    tokenizer = Tokenizer(model)
    tokenizer.pre_tokenizer = pre_tokenizers.CharDelimiterSplit(_BETWEEN_WORDS)
    # More cores speed up the reading, and slow BPE's merges down.
    use_all_cores(type(model).__name__ != "BPE" or sum(words.values()) > _FEW_WORDS)
    tokenizer.train_from_iterator(_lines(words), trainer)
    use_all_cores(False)
    return tokenizer


def _lines(words: dict[str, int]) -> Iterator[str]:
    """The trainer takes text and no counts, so each word is written out as often as it was seen."""
    line, length = [], 0
    for word, times in words.items():
        while times:
            repeats = min(times, _LINE_CHARACTERS // (len(word) + 1) + 1)
            line.append((word + _BETWEEN_WORDS) * repeats)
            times, length = times - repeats, length + len(line[-1])
            if length >= _LINE_CHARACTERS:
                yield "".join(line)
                line, length = [], 0
    yield "".join(line)


def _uses(tokenizer: Any, merges: list[tuple[str, str]], words: dict[str, int]) -> list[int]:
    """A merge was applied once for each use of its result, alone or inside a later one."""
    found: Counter[str] = Counter()
    for times, encoded in zip(words.values(), tokenizer.encode_batch(list(words))):
        for token in encoded.tokens:
            found[token] += times
    uses = []
    for left, right in reversed(merges):
        uses.append(times := found.pop(left + right, 0))
        found[left] += times
        found[right] += times
    return uses[::-1]


def train(words: dict[str, int], alphabet: list[str], most: int, tried_on: list[dict[str, int]]) -> Trained:
    """`alphabet` has the symbols of all these words. Another would be dropped, and its neighbours joined."""
    from tokenizers import models, trainers

    trainer = trainers.BpeTrainer(
        vocab_size=len(alphabet) + most, min_frequency=2, initial_alphabet=alphabet, show_progress=False
    )
    tokenizer = train_on_counts(models.BPE(), trainer, words)
    use_all_cores(True)
    merges = [(left, right) for left, right in json.loads(tokenizer.model.__getstate__())["merges"]]
    uses = [_uses(tokenizer, merges, counts) for counts in tried_on]
    use_all_cores(False)
    return Trained(merges, uses)

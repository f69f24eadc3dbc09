"""Learning a whole vocabulary from counted words, with the library's trainers."""

from __future__ import annotations

import json
import re
from collections import Counter
from typing import Any
from zlib import crc32

from .protocol import LearntVocabulary
from .training import train_on_counts

# A trainer may learn a name that is taken, or one name twice.
_MARGIN = 20
# Unigram's rounds. With the library's 0.75 and 2 it takes half as long again, and cuts no better.
_ROUNDS: dict[str, Any] = {"shrinking_factor": 0.7, "n_sub_iterations": 1}
# A trainer reads each use of a word, and more uses than these teach it next to nothing.
_WORDS_AN_ENTRY, _LEAST_WORDS = 250, 4_000_000


def thinned(words: dict[str, int], most: int) -> dict[str, int]:
    """With all counts scaled down alike. A word's checksum rounds its count up or down, so rare words still weigh."""
    if (total := sum(words.values())) <= most:
        return words
    scale = (most << 32) // total
    return {word: kept for word, times in words.items() if (kept := (times * scale + crc32(word.encode())) >> 32)}


class _Learner:
    """`model` has the options of tokenizer.json's. `room` entries are wanted, and the `kept` names cost none.

    Only characters are taken from the `held_back` words. The `usual_letters` are added if they cost little, and
    always if it `is_byte_level`.
    """

    def __init__(
        self,
        model: dict[str, Any],
        words: dict[str, int],
        held_back: dict[str, int],
        room: int,
        kept: list[str],
        usual_letters: list[str],
        is_byte_level: bool,
    ) -> None:
        self._kind, self._held_back, self._room, self._kept = model["type"], held_back, room, set(kept)
        self._prefix = model.get("continuing_subword_prefix") or ""
        self._suffix = model.get("end_of_word_suffix") or ""
        self._marks = {key: model[key] for key in ("continuing_subword_prefix", "end_of_word_suffix") if model.get(key)}
        self._falls_back = bool(model.get("byte_fallback")) and "<0xFF>" in kept
        self._alphabet = self._letters([*words, *held_back])
        more = self._letters([each * times for each in usual_letters for times in (1, 3)])
        if is_byte_level or len(more - self._alphabet) <= room // 4:
            self._alphabet |= more
        self._words = thinned(words, max(_WORDS_AN_ENTRY * room, _LEAST_WORDS))
        if self._falls_back:
            self._drop_rare_letters()

    def _letters(self, words: list[str]) -> set[str]:
        """Each character, and each marked form in which it stands in these words."""
        found = set("".join(words))
        if self._prefix:
            found.update(self._prefix + each for each in set("".join(word[1:] for word in words)))
        if self._suffix:
            found.update(self._prefix * (len(word) > 1) + word[-1] + self._suffix for word in words)
        return found

    def _drop_rare_letters(self) -> None:
        """Bytes can spell them, so they get at most half of the room. No entry may reach across one that goes."""
        if len(self._alphabet) <= (most := max(self._room // 2, 1)):
            return
        seen = Counter(dict.fromkeys(self._alphabet, 0))
        for word, times in self._words.items():
            for letter in word:
                seen[letter] += times
        rare = sorted(seen, key=lambda letter: (letter != "▁", -seen[letter], letter))[most:]
        self._alphabet.difference_update(rare)
        words, split = Counter[str](), re.compile(f"[{re.escape(''.join(rare))}]").split
        for word, times in self._words.items():
            for part in filter(None, split(word)):
                words[part] += times
        self._words = words

    def learn(self, sizes: list[int]) -> LearntVocabulary:
        letters = sorted(self._alphabet, key=lambda name: (len(name), name))
        if (least := len(self._alphabet - self._kept)) > self._room:
            return LearntVocabulary([], 0, least, {})
        most = self._room + len(self._alphabet & self._kept) + _MARGIN
        found = self._unigram(letters, most) if self._kind == "Unigram" else self._merged(letters, most)
        names, ends = set[str](), {least: len(letters)}
        for end, (name, _) in enumerate(found, 1):
            names.update([name] * (name not in self._kept))
            if end >= len(letters) and len(names) <= self._room:
                ends[len(names)] = end
        size = max(ends)
        # A part of a Unigram is far worse than one that was trained to that size.
        tried = [size, *(each for each in sizes if each in ends and self._kind != "Unigram")]
        tokens = {each: self._tokens_with(found[: ends[each]]) for each in tried}
        return LearntVocabulary([entry for _, entry in found[: ends[size]]], size, least, tokens)

    def _merged(self, letters: list[str], most: int) -> list[tuple[str, Any]]:
        """The library learns WordPiece as BPE too. Numbering the letters first makes it break ties alike each time."""
        from tokenizers import models, trainers

        trainer = trainers.BpeTrainer(vocab_size=most, special_tokens=letters, show_progress=False, **self._marks)
        merges = json.loads(train_on_counts(models.BPE(), trainer, self._words).model.__getstate__())["merges"]
        named = ((left + right[len(self._prefix) :], (left, right)) for left, right in merges)
        return [*zip(letters, letters), *((name, pair if self._kind == "BPE" else name) for name, pair in named)]

    def _unigram(self, letters: list[str], most: int) -> list[tuple[str, Any]]:
        from tokenizers import models, trainers

        scores: dict[str, float] = {}
        # Its last round drops the pieces that are hardly used, so near the corpus's limit it has to aim higher.
        for size in (most, most * 5 // 4, most * 4):
            trainer = trainers.UnigramTrainer(vocab_size=size, initial_alphabet=letters, show_progress=False, **_ROUNDS)
            found = json.loads(train_on_counts(models.Unigram(), trainer, self._words).model.__getstate__())["vocab"]
            scores = max(scores, dict(found), key=len)
            if len(scores) >= most - _MARGIN or len(found) < size // 2:
                break
        lowest = min(scores.values(), default=-20.0)
        longer = sorted(scores.keys() - self._alphabet, key=lambda name: (-scores[name], name))
        return [(name, (name, float(scores.get(name, lowest)))) for name in (*letters, *longer)]

    def _tokens_with(self, entries: list[tuple[str, Any]]) -> int:
        from tokenizers import models

        bytes_ = [f"<0x{byte:02X}>" for byte in range(256)] * self._falls_back
        ids = {name: index for index, name in enumerate(dict.fromkeys(["<unk>", *bytes_, *dict(entries)]))}
        model: Any
        if self._kind == "Unigram":
            scores = dict(entry for _, entry in entries)
            model = models.Unigram([(name, scores.get(name, -100.0)) for name in ids], 0, self._falls_back)
        elif self._kind == "WordPiece":
            model = models.WordPiece(ids, unk_token="<unk>", continuing_subword_prefix=self._prefix)
        else:
            merges = [entry for _, entry in entries if isinstance(entry, tuple)]
            model = models.BPE(ids, merges, unk_token="<unk>", byte_fallback=self._falls_back, **self._marks)
        return sum(len(model.tokenize(word)) * times for word, times in self._held_back.items())


def learn_vocabulary(sizes: list[int], **request: Any) -> LearntVocabulary:
    """`sizes` are smaller numbers of entries, to try on the held-back words too."""
    return _Learner(**request).learn(sizes)

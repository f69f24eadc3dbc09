"""Learning new base entries from a tally, by continuing the tokenizer's own training."""

import re
from collections import Counter
from collections.abc import Container, Iterable, Mapping, Sequence
from itertools import accumulate
from typing import NamedTuple

from ...core.schema.vocabulary import byte_of, joined, piece_bytes
from ...core.snapshot.spelling import Spelling
from ...encoding.context import Context
from ...encoding.cutting import ask_library, cut_as_written
from ...encoding.worker.protocol import FIRST_SYMBOL, Trained, are_letters
from ...operations.entries import AddEntries, extensible_vocabulary
from .tally import Tally

# Past these, a word is no word, and an entry is longer than WordPiece and llama.cpp expect.
_LONGEST_WORD, _LONGEST_ENTRY = 200, 100


class Candidate(NamedTuple):
    """`needs` are the entries that its merge joins. `saved` are the tokens that it saves in the held-back part."""

    name: str
    needs: tuple[str, ...]
    saved: int


def without_struck(candidates: Iterable[Candidate], struck: Container[str]) -> list[Candidate]:
    """An entry cannot be reached without those that it is merged from, so it goes with them."""
    kept, gone = [], set[str]()
    for each in candidates:
        if each.name in struck or not gone.isdisjoint(each.needs):
            gone.add(each.name)
        else:
            kept.append(each)
    return kept


def adding(candidates: Iterable[Candidate]) -> AddEntries:
    return AddEntries(entries=[list(each.needs) or each.name for each in candidates])


def learn(tally: Tally, most: int, keep_ascii: bool, context: Context) -> list[Candidate]:
    """The most useful first. Fewer than `most` means that no other pair is seen twice."""
    context.progress("Learning entries…")
    learner = _Learner(tally, keep_ascii, context)
    wanted = (most + most // 50 + 20) * (2 if keep_ascii else 1)  # Some will be unfit.
    while True:
        trained = learner.train(wanted)
        found = learner.candidates(trained)
        if len(found) >= most or len(trained.merges) < wanted:
            return found[:most]
        wanted *= 4


class _Learner:
    """It works on symbols: one for each old id, and one for each character that only bytes could spell."""

    def __init__(self, tally: Tally, keep_ascii: bool, context: Context) -> None:
        self._snapshot, self._vocabulary = tally.snapshot, extensible_vocabulary(tally.snapshot)
        self._keep_ascii, self._context = keep_ascii, context
        seen = set("".join((*tally.learning.words, *tally.trial.words)))
        self._names = {symbol: self._snapshot.name_of(ord(symbol) - FIRST_SYMBOL) or "" for symbol in seen}
        self._bytes = {symbol: byte for symbol, name in self._names.items() if (byte := byte_of(name)) is not None}
        self._byte_run = re.compile(f"[{''.join(self._bytes)}]+") if self._bytes else None
        self._characters: dict[str, str] = {}
        self._character_uses = [Counter[str](), Counter[str]()]
        self._words, self._trial = map(self._prepared, (tally.learning.words, tally.trial.words), self._character_uses)

    def _prepared(self, words: Mapping[str, int], characters: Counter[str]) -> dict[str, int]:
        found = {word: times for word, times in words.items() if len(word) > 1}
        odd = [word for word in found if len(word) > _LONGEST_WORD or (self._byte_run and self._byte_run.search(word))]
        for word, times in [(word, found.pop(word)) for word in odd]:
            if self._byte_run:
                word = self._byte_run.sub(self._as_characters, word)
                for symbol in word:
                    characters[symbol] += times
            for part in word.split():
                for stretch in (part[start : start + _LONGEST_WORD] for start in range(0, len(part), _LONGEST_WORD)):
                    found[stretch] = found.get(stretch, 0) + times
        if not self._keep_ascii:
            return found
        others = {symbol for symbol, name in self._names.items() if not self._is_ascii(name)}
        return {word: times for word, times in found.items() if not others.isdisjoint(word)}

    def _as_characters(self, run: re.Match[str]) -> str:
        """Joining the names of byte entries would break decoding, so their character becomes an entry itself."""
        written = []
        for character in bytes(map(self._bytes.__getitem__, run[0])).decode(errors="ignore"):
            if character.isascii() or character.isspace():
                written.append(" ")
                continue
            symbol = self._characters.setdefault(
                character, chr(FIRST_SYMBOL + self._snapshot.size + len(self._characters))
            )
            self._names[symbol] = character
            written.append(symbol if are_letters(character) else f" {symbol} ")
        return "".join(written)

    def train(self, most: int) -> Trained:
        tried_on = [self._trial, self._words] if self._characters else [self._trial]
        request = {"words": self._words, "alphabet": list(self._names), "most": most, "tried_on": tried_on}
        return ask_library(self._context, Trained, "train", **request)

    def candidates(self, trained: Trained) -> list[Candidate]:
        found, names, prefix = [], dict(self._names), self._vocabulary.prefix
        for (left, right), saved in zip(trained.merges, trained.uses[0], strict=True):
            parts = names[left], names[right]
            names[left + right] = name = joined(*parts, prefix)
            found.append(Candidate(name, parts if self._vocabulary.kind == "BPE" else (), saved))
        if self._characters:
            found = self._with_characters(found, trained.uses[1])
        first = {each.name: each for each in reversed(found)}
        found = [each for each in found if first[each.name] is each]
        bare_text = Spelling.of(self._snapshot).bare_text
        texts = {each.name: bare_text(each.name).decode(errors="ignore") for each in found}
        cut = set(cut_as_written(self._snapshot, list(texts.values()), self._context))
        return without_struck(found, {name for name, text in texts.items() if text in cut or self._is_unfit(name)})

    def _with_characters(self, merged: Sequence[Candidate], uses: Sequence[int]) -> list[Candidate]:
        """Each goes where its gain puts it. That is before any merge of it, which cannot be used more often."""
        seen, tried = self._character_uses
        ranked = []
        for character, symbol in sorted(self._characters.items()):
            if seen[symbol] > 1:
                gain = len(character.encode()) - 1
                ranked.append((seen[symbol] * gain, Candidate(character, (), tried[symbol] * gain)))
        ranked += zip(accumulate(uses, min), merged, strict=True)
        return [each for _, each in sorted(ranked, key=lambda item: -item[0])]

    def _is_ascii(self, name: str) -> bool:
        return piece_bytes(name, self._snapshot.is_byte_level).isascii()

    def _is_unfit(self, name: str) -> bool:
        is_taken = self._snapshot.id_of(name) is not None or self._snapshot.roles_of(name) or byte_of(name) is not None
        is_left_alone = self._keep_ascii and self._is_ascii(name)
        return bool(is_taken or is_left_alone or len(name) > _LONGEST_ENTRY)

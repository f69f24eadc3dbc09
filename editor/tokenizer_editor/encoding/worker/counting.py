"""Counting a stream of texts by the ids that a tokenizer gives them. Only the distinct words are kept."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from itertools import chain, compress, count
from operator import getitem, ne, not_
from typing import Any

from .distinct import DistinctCounter
from .loaded import LibraryTokenizer
from .protocol import FIRST_SYMBOL, Counted, TokenUse, are_letters
from .safe_cuts import safe_cuts

_CONTEXT_CHARACTERS = 20
_MOST_WORDS, _MOST_CONTEXTS, _MOST_UNKNOWN = 2_000_000, 100_000, 200


class _Symbols(dict):  # type: ignore[type-arg]
    """How each id is written inside a word, and at the start of one."""

    def __init__(self, backend: Any, apart: set[int], marks_spaces: bool) -> None:
        self._backend, self._apart = backend, apart
        # SentencePiece keeps words, digits and punctuation apart in training, with no pre-tokenizer to show for it.
        self._marks_spaces = marks_spaces

    def __missing__(self, token_id: int) -> tuple[str, str]:
        symbol = chr(FIRST_SYMBOL + token_id)
        name = self._backend.id_to_token(token_id) if self._marks_spaces else ""
        if token_id in self._apart or not (name.startswith("<0x") or are_letters(name.replace("▁", "", 1))):
            forms = (f" {symbol} ",) * 2
        else:
            forms = (f" {symbol}" if name.startswith("▁") else symbol, f" {symbol}")
        self[token_id] = forms
        return forms


class Counting(DistinctCounter):
    """`unspaced` is a pattern for the scripts that put no spaces between words."""

    def __init__(
        self, loaded: LibraryTokenizer, unknown: str | None, unspaced: str, marks_spaces: bool, keeps_ids: bool
    ) -> None:
        super().__init__(loaded.backend, None if keeps_ids else safe_cuts(loaded))
        self._loaded, self._unspaced = loaded, re.compile(unspaced)
        self._added = {token_id: token.content for token_id, token in loaded.added_tokens()}
        self._unknown_name, self._unknown_id = unknown, loaded.id_of(unknown) if unknown else None
        self._watched = {*self._added, *([] if self._unknown_id is None else [self._unknown_id])}
        self._symbols = _Symbols(self._backend, self._watched, marks_spaces)
        self._words: Counter[str] = Counter()
        self._contexts: Counter[tuple[int, str, str, str]] = Counter()
        self._unknown: Counter[str] = Counter()
        self._unknown_tokens = 0
        self._ids: list[list[int]] | None = [] if keeps_ids else None
        self._uses: defaultdict[str, TokenUse] = defaultdict(TokenUse)
        self._examples: dict[str, int] = {}
        if self._backend:
            # It would trim the offsets of tokens that hold spaces.
            self._post_processor, self._backend.post_processor = self._backend.post_processor, None

    def add(self, texts: list[str]) -> None:
        if self._backend is None:
            self._count_tokens(texts)
        else:
            super().add(texts)

    def finish(self) -> Counted:
        self._drain()
        if self._backend:
            self._weigh_contexts()
            self._backend.post_processor = self._post_processor
        unknown = dict((+self._unknown).most_common(_MOST_UNKNOWN))
        for word in list(compress(self._words, map(not_, self._words.values()))):  # The anchor may be one.
            del self._words[word]
        return Counted(self._words, self._uses, unknown, self._unknown_tokens, self._ids or [])

    def _count_tokens(self, texts: list[str]) -> None:
        """A class that is written in Python tells neither words nor offsets."""
        found = [self._loaded.encode(text, None, False, False).ids for text in texts]
        if self._ids is not None:
            self._ids += found
        for token_id, times in Counter(chain.from_iterable(found)).items():
            self._words[chr(FIRST_SYMBOL + token_id)] += times
            if token_id == self._unknown_id:
                self._unknown_tokens += times
            elif token_id in self._added:
                self._uses[self._added[token_id]].uses += times

    def _count(self, texts: list[tuple[str, int]], encodings: list[Any]) -> None:
        by_times: defaultdict[int, tuple[list[int], list[bool]]] = defaultdict(lambda: ([], []))
        for (text, times), encoded in zip(texts, encodings):
            ids, places = encoded.ids, encoded.word_ids
            all_ids, starts = by_times[times]
            all_ids += ids
            starts += map(ne, places, [None, *places])
            if self._ids is not None:
                self._ids.append(ids)
            if not self._watched.isdisjoint(ids):
                found = compress(count(), map(self._watched.__contains__, ids))
                self._note_matches(text, times, [(ids[place], *encoded.token_to_chars(place)) for place in found])
        for times, (all_ids, starts) in by_times.items():
            words = "".join(map(getitem, map(self._symbols.__getitem__, all_ids), starts)).split()
            if times == 1:
                self._words.update(words)
            else:
                for word in words:
                    self._words[word] = self._words.get(word, 0) + times
        if len(self._contexts) > _MOST_CONTEXTS:
            self._weigh_contexts()
        if len(self._words) > _MOST_WORDS:
            self._break_up_rare_words()

    def _note_matches(self, text: str, times: int, matches: list[tuple[int, int, int]]) -> None:
        """Each with the rest of its word, as far as the next match. An "a" stands for the word beyond a space."""
        ends, starts = [0, *(match[2] for match in matches)], [*(match[1] for match in matches[1:]), len(text)]
        for (token_id, start, end), low, high in zip(matches, ends, starts):
            if token_id == self._unknown_id and text[start:end].strip() != self._unknown_name:
                self._unknown_tokens += times
                if len(self._unknown) < _MOST_CONTEXTS or text[start:end] in self._unknown:
                    self._unknown[text[start:end]] += times
            elif token_id in self._added:
                _, space, left = text[max(low, start - _CONTEXT_CHARACTERS) : start].rpartition(" ")
                right, gap, _ = text[end : min(high, end + _CONTEXT_CHARACTERS)].partition(" ")
                self._contexts[token_id, "a " * len(space) + left, text[start:end], right + " a" * len(gap)] += times

    def _weigh_contexts(self) -> None:
        """A match saves what its surroundings take without the added tokens, less what they take with them."""
        contexts, self._contexts = self._contexts, Counter()
        if not contexts:
            return
        texts = ["".join(context[1:]) for context in contexts]
        backends = self._loaded.with_tokens([]).backend, self._backend
        without, within = (map(len, each.encode_batch(texts, add_special_tokens=False)) for each in backends)
        for ((token_id, left, match, right), times), before, after in zip(contexts.items(), without, within):
            use = self._uses[name := self._added[token_id]]
            use.uses += times
            use.saved += times * (before - after)
            if self._are_one_word(left[-1:], match[:1]) or self._are_one_word(match[-1:], right[:1]):
                use.inside += times
                if times > self._examples.get(name, 0):
                    self._examples[name] = times
                    use.example = re.split(r"\W", left)[-1] + match + re.split(r"\W", right)[0]

    def _are_one_word(self, one: str, other: str) -> bool:
        return one.isalnum() and other.isalnum() and not self._unspaced.search(one + other)

    def _break_up_rare_words(self) -> None:
        """Into their tokens, so that every id keeps its count."""
        for most in count(1):
            for word in [word for word, times in self._words.items() if 0 <= times <= most and len(word) > 1]:
                self._words.update(word * self._words.pop(word))
            if len(self._words) <= _MOST_WORDS * 3 // 4:
                return

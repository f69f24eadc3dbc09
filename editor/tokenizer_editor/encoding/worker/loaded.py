"""A loaded tokenizer of each kind, behind the same few methods."""

from __future__ import annotations

import copy
from collections import defaultdict
from collections.abc import Iterable
from operator import attrgetter
from typing import Any, NamedTuple

from .protocol import LoadedToken, TokenGroup

_flag_values = attrgetter("single_word", "lstrip", "rstrip", "normalized", "special")


class Pieces(NamedTuple):
    ids: list[Any]
    tokens: list[str]
    offsets: list[tuple[int, int]]
    sequences: list[int | None]


def _add_tokens(backend: Any, rows: list[LoadedToken]) -> None:
    from tokenizers import AddedToken

    backend.add_tokens(
        [
            AddedToken(
                t.content,
                single_word=t.single_word,
                lstrip=t.lstrip,
                rstrip=t.rstrip,
                normalized=t.normalized,
                special=t.special,
            )
            for t in rows
        ]
    )


class LibraryTokenizer:
    """The tokenizers library on tokenizer.json alone."""

    def __init__(self, backend: Any) -> None:
        self.backend = backend
        self.padding: Any = backend.padding if backend else None
        self.truncation: Any = backend.truncation if backend else None
        if backend:
            backend.no_padding()
            backend.no_truncation()

    def added_tokens(self) -> Iterable[tuple[int, Any]]:
        return dict(self.backend.get_added_tokens_decoder()).items()

    def groups(self) -> list[TokenGroup]:
        by_flags: defaultdict[tuple[bool, ...], dict[str, int]] = defaultdict(dict)
        for token_id, token in self.added_tokens():
            by_flags[_flag_values(token)][token.content] = token_id
        return [TokenGroup(flag_values, ids) for flag_values, ids in by_flags.items()]

    def roles(self) -> dict[str, str] | None:
        return None

    def id_of(self, name: str) -> Any:
        return self.backend.token_to_id(name)

    def decode(self, ids: list[Any], skip_special: bool) -> str:
        return str(self.backend.decode(ids, skip_special_tokens=skip_special))

    def encode(self, text: str, pair: str | None, special: bool, stored: bool) -> Pieces:
        try:
            if stored and self.truncation:
                self.backend.enable_truncation(**self.truncation)
            if stored and self.padding:
                self.backend.enable_padding(**self.padding)
            return self._describe(self.backend.encode(text, pair, add_special_tokens=special))
        finally:
            self.backend.no_padding()
            self.backend.no_truncation()

    def _describe(self, encoding: Any) -> Pieces:
        ids = encoding.ids
        # An encoding's own `tokens` holds the matched text, not the entry, for unknown and stripped tokens.
        entries = {i: self.backend.id_to_token(i) for i in set(ids)}
        tokens = [entries[i] for i in ids]
        if not all(entries.values()):
            tokens = [entry or token for entry, token in zip(tokens, encoding.tokens)]
        return Pieces(ids, tokens, encoding.offsets, encoding.sequence_ids)

    def with_tokens(self, rows: list[LoadedToken]) -> LibraryTokenizer:
        """The same model object and pipeline with other added tokens: far quicker than a load."""
        from tokenizers import Tokenizer

        backend = Tokenizer(self.backend.model)
        for stage in ("normalizer", "pre_tokenizer", "post_processor", "decoder"):
            if getattr(self.backend, stage) is not None:
                setattr(backend, stage, getattr(self.backend, stage))
        backend.encode_special_tokens = self.backend.encode_special_tokens
        _add_tokens(backend, rows)
        other = copy.copy(self)
        other.backend = backend
        return other


class TransformersTokenizer(LibraryTokenizer):
    """AutoTokenizer. Pure-Python classes have no backend, and so no offsets."""

    def __init__(self, auto: Any) -> None:
        super().__init__(getattr(auto, "backend_tokenizer", None))
        self.auto = auto

    def added_tokens(self) -> Iterable[tuple[int, Any]]:
        return dict(self.auto.added_tokens_decoder).items()

    def roles(self) -> dict[str, str] | None:
        return {role: name for role, name in self.auto.special_tokens_map.items() if isinstance(name, str)}

    def id_of(self, name: str) -> Any:
        return super().id_of(name) if self.backend else self.auto.convert_tokens_to_ids(name)

    def decode(self, ids: list[Any], skip_special: bool) -> str:
        return str(self.auto.decode(ids, skip_special_tokens=skip_special))

    def encode(self, text: str, pair: str | None, special: bool, stored: bool) -> Pieces:
        if self.backend and stored and (self.padding or self.truncation):
            return super().encode(text, pair, special, stored)
        batch = self.auto(text, pair, add_special_tokens=special, verbose=False)
        ids = batch["input_ids"]
        if batch.encodings and batch.encodings[0].ids == ids:
            return self._describe(batch.encodings[0])
        tokens = self.auto.convert_ids_to_tokens(ids)
        return Pieces(ids, tokens, [(0, 0)] * len(ids), [None] * len(ids))

    def with_tokens(self, rows: list[LoadedToken]) -> LibraryTokenizer:
        other = super().with_tokens(rows)
        assert isinstance(other, TransformersTokenizer)
        # copy.copy would go through __getstate__, which some classes use to rebuild themselves.
        other.auto = object.__new__(type(self.auto))
        other.auto.__dict__.update(self.auto.__dict__, _tokenizer=other.backend)
        return other


class AddedTokensOnly(LibraryTokenizer):
    """Where there is no vocabulary: real matching of the added tokens, and the rest unknown."""

    def __init__(self, rows: list[LoadedToken]) -> None:
        from tokenizers import Tokenizer, models

        unknown = "\0unknown\0"
        super().__init__(Tokenizer(models.WordLevel({unknown: 0}, unk_token=unknown)))
        _add_tokens(self.backend, rows)
        self._rows = rows
        self._by_content = {row.content: row for row in rows}
        self._last = Pieces([], [], [], [])

    def added_tokens(self) -> Iterable[tuple[int, Any]]:
        return ((row.id, row) for row in self._rows)

    def id_of(self, name: str) -> Any:
        return self._by_content[name].id if name in self._by_content else None

    def encode(self, text: str, pair: str | None, special: bool, stored: bool) -> Pieces:
        found = super().encode(text, pair, False, False)
        texts = (text, pair or "")
        for index, (start, end) in enumerate(found.offsets):
            known = found.ids[index] != 0
            if not known:
                found.tokens[index] = texts[found.sequences[index] or 0][start:end]
            found.ids[index] = self.id_of(found.tokens[index]) if known else None
        self._last = found
        return found

    def decode(self, ids: list[Any], skip_special: bool) -> str:
        """Unknown stretches have no ids, so this spells out the text last encoded."""
        pieces = zip(self._last.ids, self._last.tokens)
        return "".join(
            name for i, name in pieces if not (skip_special and i is not None and self._by_content[name].special)
        )

    def with_tokens(self, rows: list[LoadedToken]) -> LibraryTokenizer:
        return AddedTokensOnly(rows)

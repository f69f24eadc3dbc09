"""A SentencePiece model. It is parsed on first use, since tokenizer.json usually makes it redundant."""

import hashlib
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any, Self

from ..derived import cached
from ..errors import RefusedError, UnreadableError
from ..phrases import quote
from ..schema.changes import AppendEntries, Change, DropEntries, PlaceEntries, Rename, ReplaceEntries
from ..schema.references import Reference, TokenQuery
from ..schema.vocabulary import Vocabulary
from . import names as file_names
from .base import CarriedFile, Facts, PiecesFile

_NORMAL, _UNKNOWN, _CONTROL, _USER_DEFINED, _BYTE = 1, 2, 3, 4, 6
_BPE = 2


class SentencePieceFile(PiecesFile):
    _fits: tuple[Vocabulary, bool] | None = None

    def parse(self) -> Any:
        from google.protobuf.message import DecodeError
        from sentencepiece import sentencepiece_model_pb2

        model = sentencepiece_model_pb2.ModelProto()
        try:
            model.ParseFromString(self.data)
        except DecodeError:
            model.Clear()
        if not model.pieces:
            raise UnreadableError(self.name, "this is not a SentencePiece model, or it is cut off.")
        return model

    @cached
    def _summary(self) -> tuple[str, list[str]]:
        try:
            model = self.parse()
        except UnreadableError:
            # Beside a tokenizer.json, fast loaders do without it.
            return "Unigram", []
        return "BPE" if model.trainer_spec.model_type == _BPE else "Unigram", [p.piece for p in model.pieces]

    @cached
    def pieces(self) -> list[str]:
        return self._summary[1]

    @property
    def kind(self) -> str:
        return self._summary[0]

    @cached
    def control_pieces(self) -> Mapping[int, str]:
        """With the unknown piece, by their place."""
        pieces = enumerate(self.parse().pieces if self.pieces else ())
        return {index: piece.piece for index, piece in pieces if piece.type in (_UNKNOWN, _CONTROL)}

    def given_pieces(self) -> list[str]:
        """Those that its trainer was given and did not learn, such as Pegasus's <n>."""
        pieces = self.parse().pieces if self.pieces else ()
        return [piece.piece for piece in pieces if piece.type in (_CONTROL, _USER_DEFINED)]

    def scores(self) -> Mapping[str, float]:
        return {piece.piece: piece.score for piece in self.parse().pieces}

    def definitions(self, query: TokenQuery) -> Iterator[Reference]:
        return self._defining(query, "pieces", self.pieces)

    def facts_beside(self, other: Self) -> Facts:
        if self.data == other.data:
            return Facts()
        try:
            model = self.parse()
        except UnreadableError:
            return CarriedFile(self.name, self.data).facts()
        trainer, normalizer = model.trainer_spec, model.normalizer_spec
        values = {
            name: getattr(trainer, name) for name in ("model_type", "byte_fallback", "treat_whitespace_as_suffix")
        }
        for name in ("add_dummy_prefix", "remove_extra_whitespaces", "escape_whitespaces"):
            values[name] = getattr(normalizer, name)
        values["precompiled_charsmap"] = hashlib.sha256(normalizer.precompiled_charsmap).hexdigest()
        lists = {"scores": [p.score for p in model.pieces], "types": [p.type for p in model.pieces]}
        return Facts(values, lists, [p.piece for p in model.pieces])

    def fits(self, vocabulary: Vocabulary) -> bool:
        """Whether the vocabulary has every piece. It keeps the answer, not the pieces."""
        if self._fits is None or self._fits[0] is not vocabulary:
            try:
                self._fits = vocabulary, all(piece.piece in vocabulary.ids for piece in self.parse().pieces)
            except UnreadableError:
                self._fits = vocabulary, True
        return self._fits[1]

    def apply(self, change: Change) -> Self:
        match change:
            case Rename(names):
                return self._renamed(names)
            case AppendEntries() if self.pieces:
                return self._extended(change)
            case DropEntries(gone) if self.pieces:
                return self._with_order([index for index, name in enumerate(self.pieces) if name not in gone])
            case PlaceEntries() if self.name in file_names.SENTENCEPIECE:
                return self._placed(change)
            case ReplaceEntries() if self.pieces and self.name in file_names.SENTENCEPIECE:
                return self._replaced(change)
        return self

    def _replaced(self, change: ReplaceEntries) -> Self:
        """Its own pieces keep their order, which a class may count on, and the learnt ones follow them."""
        old, controls = self.parse().pieces, self.control_pieces
        pieces = {p.piece: p for i, p in enumerate(old) if i in controls or p.piece in change.ids}
        first = min(map(change.ids.__getitem__, change.learnt), default=0)
        front = {name for name in pieces if change.ids.get(name, -1) < first}
        rest = [name for name in islice(change.ids, first, None) if name in change.learnt or name in pieces]
        model = self._with_order([index for index, name in enumerate(self.pieces) if name in front]).parse()
        for name in rest:
            if name in change.learnt:
                model.pieces.add(piece=name, score=change.learnt[name], type=_NORMAL)
            else:
                model.pieces.append(pieces[name])
        return self._with_other_pieces(model)

    def _extended(self, change: AppendEntries) -> Self:
        """BPE joins the pair whose piece has the highest score, so falling scores stand for later merges."""
        model, known = self.parse(), set(self.pieces)
        score = min(piece.score for piece in model.pieces)
        step = max(1.0, -score / 2**20)  # A score is a 32-bit float, and Llama's lowest is -1e9.
        last_id = change.ids.get(self.pieces[-1], len(self.pieces) - 1)
        for name in islice(change.ids, last_id + 1, None):
            if name in known:
                raise RefusedError(f"{self.name} has {quote(name)} at another id than tokenizer.json.")
            if name in change.added:  # Any other type would match inside words, whatever the token's flags.
                model.pieces.add(piece=name, score=0, type=_CONTROL)
            else:
                model.pieces.add(piece=name, score=(score := score - step), type=_NORMAL)
        return self._with_other_pieces(model)

    def _placed(self, change: PlaceEntries) -> Self:
        """The pieces that move trade places. A class may shift all ids, so a place is not an id."""
        places = [index for index, name in enumerate(self.pieces) if name in change.moved and name in change.ids]
        sources = dict(zip(places, sorted(places, key=lambda index: change.ids[self.pieces[index]]), strict=True))
        return self._with_order([sources.get(index, index) for index in range(len(self.pieces))])

    def _with_order(self, kept: list[int]) -> Self:
        """Only the pieces at these places, in this order."""
        if kept == list(range(len(self.pieces))):
            return self
        model, places = self.parse(), {old: new for new, old in enumerate(kept)}
        pieces = [model.pieces[index] for index in kept]
        model.ClearField("pieces")
        model.pieces.extend(pieces)
        for field in ("unk_id", "bos_id", "eos_id", "pad_id"):
            if (old := getattr(model.trainer_spec, field)) >= 0 and (new := places.get(old, -1)) != old:
                setattr(model.trainer_spec, field, new)
        return self._with_other_pieces(model)

    def _with_other_pieces(self, model: Any) -> Self:
        model.trainer_spec.vocab_size = len(model.pieces)
        return type(self)(self.name, model.SerializeToString())

    def _renamed(self, names: Mapping[str, str]) -> Self:
        if len(names) < 50 and not any(old.encode() in self.data for old in names):
            return self
        indexes = [index for index, piece in enumerate(self.pieces) if piece in names]
        if not indexes:
            return self
        model = self.parse()
        for index in indexes:
            piece = model.pieces[index]
            if piece.type == _BYTE or (piece.type == _NORMAL and model.trainer_spec.model_type == _BPE):
                raise RefusedError(f"{self.name} needs {quote(piece.piece)} to spell ordinary text.")
            piece.piece = names[piece.piece]
        for field in ("unk_piece", "bos_piece", "eos_piece", "pad_piece"):
            if (old := getattr(model.trainer_spec, field)) in names:
                setattr(model.trainer_spec, field, names[old])
        return type(self)(self.name, model.SerializeToString())

"""tokenizer.json: the whole pipeline, as the tokenizers library stores it."""

from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from functools import partial
from itertools import count
from operator import itemgetter
from typing import Any, Self

from ..errors import RefusedError
from ..phrases import quote
from ..schema.changes import (
    AppendEntries,
    Change,
    DropEntries,
    DropMerges,
    MoveIds,
    PlaceEntries,
    Rename,
    ReplaceEntries,
    SetRole,
    Side,
)
from ..schema.references import Reference, TokenQuery
from ..schema.stages import STAGES, Stage, steps_of
from ..schema.token import FLAGS, AddedToken
from ..schema.vocabulary import MARKER, Merge, Vocabulary, merge_parts
from ..values import Json, shared_ends
from . import pipeline, post_processor
from .base import Facts, JsonFile
from .json_text import JsonText
from .json_values import find_typed, in_id_order, map_items, map_objects, with_key, with_present, with_renamed_keys
from .token_entries import TOKENIZER_KEYS, TokenEntries
from .token_keys import Path
from .vocabulary_files import spelt_merges

COMPONENTS = (*STAGES[:2], "model", *STAGES[2:])
KEYS = ("version", "truncation", "padding", "added_tokens", *COMPONENTS)
# A Unigram score so low that no word is cut there.
_NEVER_CHOSEN = -100.0


def _types_in(step: Any, path: Path) -> Iterator[tuple[Path, str]]:
    if isinstance(step, dict) and isinstance(name := step.get("type"), str):
        yield (*path, "type"), name
        for key, steps in step.items() if name == "Sequence" else ():
            for index, inner in enumerate(steps if isinstance(steps, list) else ()):
                yield from _types_in(inner, (*path, key, index))


def _is_unspellable(left: str, right: str) -> bool:
    """The library parts the string at each space, and skips one that starts as merges.txt's header does."""
    return " " in left + right or left.startswith("#version")


class TokenizerFile(JsonFile):
    tokens: list[AddedToken]
    vocabulary: Vocabulary

    def __init__(
        self,
        name: str,
        source: JsonText,
        value: Json,
        previous: Self | None = None,
        made: dict[int, AddedToken] | None = None,
    ) -> None:
        self._made = made or {}
        super().__init__(name, source, value, previous)
        del self._made

    def read(self, previous: Self | None) -> None:
        version = self.expect(self.value.get("version", "1.0"), str, ["version"])
        if version != "1.0":
            raise self.error_at(
                ["version"],
                f"it is in format {version}, and transformers and tokenizers 0.x read only format 1.0. "
                + "tokenizers 1 writes format 2.0. " * (version == "2.0")
                + "Use a copy that tokenizers 0.x saved.",
            )
        self.expect_few_enough(len(self.expect(self.entries, list, ["added_tokens"])))
        self.tokens = self._read_tokens(previous)
        unchanged = previous and previous.model is self.value.get("model")
        self.vocabulary = previous.vocabulary if previous and unchanged else self._read_vocabulary()
        for key in ("padding", "truncation", "normalizer", "pre_tokenizer", "post_processor", "decoder"):
            if self.value.get(key) is not None:
                self.expect(self.value[key], dict, [key])
        if not post_processor.is_well_formed(self.processor):
            raise self.error_at(["post_processor"], "wrong type: post_processor does not pair tokens with ids.")

    def _read_tokens(self, previous: Self | None) -> list[AddedToken]:
        entries, (old, tokens) = self.entries, (previous.entries, previous.tokens) if previous else ([], [])
        if previous and old is entries:
            return tokens
        head, tail = shared_ends(old, entries)
        known = {id(old[index]): tokens[index] for index in range(head, len(old) - tail)} | self._made
        between = [
            known.get(id(entry))
            or self.token_at(("added_tokens", index), entry.get("id") if type(entry) is dict else None, entry)
            for index, entry in enumerate(entries[head : len(entries) - tail], head)
        ]
        return [*tokens[:head], *between, *tokens[len(old) - tail :]]

    def _read_vocabulary(self) -> Vocabulary:
        """Pairs, and a Unigram's list of them, become tuples, which the collector stops tracking.

        As lists they make each of its passes 0.1 s.
        """
        model = self.expect(self.value.get("model"), dict, ["model"])
        vocab = model.get("vocab")
        if isinstance(vocab, list):
            for index, piece in enumerate(vocab):
                if type(piece) not in (list, tuple) or len(piece) != 2 or type(piece[0]) is not str:
                    cause = f"wrong type: model.vocab[{index}] must be a piece and its score."
                    raise self.error_at(["model", "vocab", index], cause)
                vocab[index] = tuple(piece)
        if isinstance(vocab, list | tuple):
            pairs = model["vocab"] = tuple(vocab)
            names = partial(map, itemgetter(0), pairs)
            return Vocabulary(
                "Unigram", self.name, len(pairs), lambda: dict(zip(names(), count())), scores=partial(dict, pairs)
            )
        for name, index in self.expect(vocab, dict, ["model", "vocab"]).items():
            if type(index) is not int:
                self.expect(index, int, ["model", "vocab", name])
        merges = self.expect(model.get("merges", []), list, ["model", "merges"])
        for index, merge in enumerate(merges):
            if type(merge) in (list, tuple) and set(map(type, merge)) == {str}:
                merges[index] = tuple(merge)
            elif type(merge) is not str:
                self.expect(merge, str, ["model", "merges", index])
        # Old files name no type.
        guess = "BPE" if "merges" in model else "WordPiece" if "max_input_chars_per_word" in model else "WordLevel"
        prefix = str(model.get("continuing_subword_prefix") or "")
        return Vocabulary(str(model.get("type", guess)), self.name, len(vocab), lambda: vocab, merges, prefix)

    @property
    def entries(self) -> list[Json]:
        entries: list[Json] = self.value.get("added_tokens", [])
        return entries

    @property
    def model(self) -> Json:
        model: Json = self.value["model"]
        return model

    @property
    def processor(self) -> Any:
        return self.value.get("post_processor")

    @property
    def padding(self) -> Json:
        return self.value.get("padding") or {}

    @property
    def truncation(self) -> Json:
        return self.value.get("truncation") or {}

    @property
    def is_byte_level(self) -> bool:
        return bool(find_typed([self.value.get("pre_tokenizer"), self.value.get("decoder")], "ByteLevel"))

    @property
    def unknown_token(self) -> str | None:
        """What the model itself emits for text that it cannot spell."""
        index = self.model.get("unk_id")
        if type(index) is int and self.vocabulary.kind == "Unigram" and 0 <= index < self.vocabulary.size:
            return str(self.model["vocab"][index][0])
        name = self.model.get("unk_token")
        return name if isinstance(name, str) and name else None

    @property
    def frame(self) -> dict[Side, list[post_processor.Pair]]:
        """What the post-processor adds before and after a single sequence."""
        return post_processor.frame(self.processor)

    @property
    def processor_references(self) -> list[post_processor.Pair]:
        return post_processor.references(self.processor)

    @property
    def undefined_processor_names(self) -> list[str]:
        return post_processor.undefined_names(self.processor)

    @property
    def pipeline(self) -> Json:
        return {stage: self.value.get(stage) for stage in STAGES}

    def all_steps(self, stage: Stage) -> list[Json]:
        return steps_of(stage, self.value.get(stage))

    def steps(self, stage: str, *kinds: str) -> list[Json]:
        """A stage's steps of these types, however deep in Sequences."""
        return find_typed(self.value.get(stage), *kinds)

    @property
    def step_types(self) -> dict[Path, str]:
        """The type that each step names, by the path of that name."""
        return {path: name for stage in COMPONENTS for path, name in _types_in(self.value.get(stage), (stage,))}

    @property
    def has_merges_as_pairs(self) -> bool:
        return any(not isinstance(merge, str) for merge in self.vocabulary.merges[:1])

    def references(self, query: TokenQuery) -> Iterator[Reference]:
        named = [(name, "post_processor", "the post-processor") for name, _ in self.processor_references]
        named.append((str(self.padding.get("pad_token", "")), "padding.pad_token", "the stored padding"))
        unknown_key = "model.unk_id" if self.vocabulary.kind == "Unigram" else "model.unk_token"
        named.append((self.unknown_token or "", unknown_key, "the model, as its unknown token"))
        named += [(name, f"decoder.{key}", "the decoder") for key, name in pipeline.decoder_tokens(self.value)]
        written = dict.fromkeys(pipeline.written_tokens(self.value, query))
        named += [(name, stage, f"the {stage.replace('_', '-')}") for stage, name in written]
        return (
            Reference(name, self.name, key, phrase=phrase)
            for name, key, phrase in named
            if name and name in query.names
        )

    def definitions(self, query: TokenQuery) -> Iterator[Reference]:
        yield from self._defining(query, "added_tokens", {token.content for token in self.tokens})
        yield from self._defining(query, "model.vocab", self.vocabulary.ids)

    def facts_beside(self, other: Self) -> Facts:
        values = self.pipeline
        # Old files leave out the options that new ones write as null, false or empty.
        options = {key: item for key, item in self.model.items() if item or type(item) is int}
        values |= {f"model.{key}": item for key, item in options.items() if key not in ("vocab", "merges")}
        values["model.type"] = self.vocabulary.kind
        if self.model == other.model:
            return Facts(values)
        vocab = self.model["vocab"]
        scores = {"scores": list(map(itemgetter(1), vocab))} if isinstance(vocab, tuple) else {}
        lists = {"merges": self.vocabulary.spelt_merges(), **scores}
        entries = list(map(itemgetter(0), vocab)) if scores else []
        return Facts(values, lists, entries)

    def with_frame_token(self, side: Side, token: AddedToken) -> Self:
        return self.with_key(["post_processor"], post_processor.with_added(self.processor, side, token))

    def with_frame_token_replaced(self, side: Side, old: str, token: AddedToken | None) -> Self:
        return self.with_key(["post_processor"], post_processor.replaced(self.processor, side, old, token))

    def with_processor_references(self, corrected: Callable[[str, int], post_processor.Pair]) -> Self:
        return self.with_key(["post_processor"], post_processor.map_references(self.processor, corrected))

    def with_frame(self, start: Sequence[post_processor.Pair], end: Sequence[post_processor.Pair]) -> Self:
        """Put exactly these tokens around a text, and around the two texts of a pair."""
        is_so = self.frame == {"start": list(start), "end": list(end)}
        return self if is_so else self.with_key(["post_processor"], post_processor.framing(start, end))

    @property
    def split_patterns(self) -> list[str]:
        patterns = (step.get("pattern") for step in self.steps("pre_tokenizer", "Split"))
        return [each["Regex"] for each in patterns if isinstance(each, dict) and isinstance(each.get("Regex"), str)]

    def _with_steps(self, stage: str, change: Callable[[Json], Json]) -> Self:
        return self.with_present({stage: map_objects(self.value.get(stage), change)})

    def with_split_pattern(self, old: str, new: str) -> Self:
        return self._with_steps("pre_tokenizer", lambda step: {"Regex": new} if step == {"Regex": old} else step)

    def with_bert_option(self, option: str, is_on: bool) -> Self:
        return self._with_steps(
            "normalizer", lambda step: with_key(step, option, is_on) if step.get("type") == "BertNormalizer" else step
        )

    def with_prefix_space(self, wanted: bool) -> Self:
        return self.with_value(pipeline.with_prefix_space(self.value, wanted))

    def with_pad_token(self, content: str, token_id: int) -> Self:
        if not self.padding:
            return self
        return self.with_key(["padding"], {**self.padding, "pad_id": token_id, "pad_token": content})

    def with_unknown_token(self, content: str) -> Self:
        is_by_id = self.vocabulary.kind == "Unigram"
        field = {"unk_id": self.vocabulary.ids[content]} if is_by_id else {"unk_token": content}
        return self.with_key(["model"], {**self.model, **field})

    def with_complete_flags(self, known: Mapping[str, AddedToken]) -> Self:
        def complete(entry: Json) -> Json:
            return entry if set(FLAGS) <= entry.keys() else {**known[entry["content"]].as_dict(), **entry}

        return self.with_key(["added_tokens"], map_items(self.entries, complete))

    def with_entries(self, ids: Mapping[str, int]) -> Self:
        """Put entries into a vocabulary that maps names to ids."""
        return self.with_key(["model", "vocab"], in_id_order({**self.vocabulary.ids, **ids}))

    def with_merges(self, merges: Sequence[Merge]) -> Self:
        pairs = [(parts[0], parts[1]) for parts in map(merge_parts, merges)]
        return self.with_key(["model", "merges"], self._in_own_form(pairs))

    def _in_own_form(self, merges: Sequence[tuple[str, str]]) -> list[Merge]:
        """As pairs or spelt, whichever the file has."""
        is_spelt = any(isinstance(merge, str) for merge in self.vocabulary.merges[:1])
        return list(spelt_merges(merges, self.name) if is_spelt else merges)

    def with_merges_spelt(self) -> Self:
        """Raises RefusedError for a merge that has no such form."""
        if not self.has_merges_as_pairs:
            return self
        pairs = list(map(merge_parts, self.vocabulary.merges))
        if odd := next((parts for parts in pairs if len(parts) != 2 or _is_unspellable(*parts)), None):
            raise RefusedError(f"The merge {' + '.join(map(quote, odd))} cannot be written as one string.")
        return self.with_key(["model", "merges"], list(map(" ".join, pairs)))

    def without_merges(self, indexes: Container[int]) -> Self:
        kept = [merge for index, merge in enumerate(self.vocabulary.merges) if index not in indexes]
        return self.with_key(["model", "merges"], kept)

    def apply(self, change: Change) -> Self:
        value, entries = self.value, TokenEntries(self.tokens, self.entries, TOKENIZER_KEYS)
        if splice := entries.splice_for(change):
            between = (entry for _, entry in splice.entries)
            value = {**value, "added_tokens": [*self.entries[: splice.start], *between, *self.entries[splice.stop :]]}
        processor, padding, model = self.processor, self.padding, self.model
        match change:
            case Rename(names):
                processor = post_processor.renamed(processor, names)
                if (pad := str(padding.get("pad_token"))) in names:
                    padding = with_present(padding, {"pad_token": names[pad]})
                model = self._renamed_model(names)
                value = pipeline.with_decoder_tokens(value, lambda _, name: names.get(name, name))
                value = pipeline.with_tokens_renamed(value, names, change.all_tokens)
            case MoveIds(ids):
                processor = post_processor.map_references(processor, lambda name, i: (name, ids.get(i, i)))
                if isinstance(padding.get("pad_id"), int) and padding["pad_id"] in ids:
                    padding = with_key(padding, "pad_id", ids[padding["pad_id"]])
            case AppendEntries():
                model = self._extended_model(change)
            case DropEntries():
                model = self._trimmed_model(change)
            case DropMerges():
                model = with_present(model, {"merges": list(filter(change.keeps, self.vocabulary.merges))})
            case PlaceEntries():
                model = self._placed_model(change.ids)
            case ReplaceEntries():
                model = self._placed_model(change.ids, change.learnt)
                if "merges" in model:
                    model["merges"] = self._in_own_form(change.merges)
            case SetRole(role, token, old, _, side):
                if side and old is not None:
                    processor = post_processor.replaced(processor, side, old, token)
                if token:
                    value = pipeline.with_decoder_tokens(
                        value, lambda key, name: token.content if key == role else name
                    )
                if token and role == "pad_token":
                    padding = with_present(padding, {"pad_id": token.id, "pad_token": token.content})
                if token and role == "unk_token" and self.unknown_token and token.content in self.vocabulary.ids:
                    model = with_present(model, {"unk_id": token.id, "unk_token": token.content})
        for key, old_part, part in (
            ("post_processor", self.processor, processor),
            ("padding", self.padding, padding),
            ("model", self.model, model),
        ):
            if part is not old_part and (part or old_part):
                value = {**value, key: part}
        return self if value is self.value else type(self)(self.name, self.source, value, self, entries.made)

    def _renamed_model(self, names: Mapping[str, str]) -> Json:
        model, vocab = self.model, self.model["vocab"]
        if any(old in self.vocabulary.ids for old in names):
            if isinstance(vocab, tuple):
                vocab = tuple((names[pair[0]], pair[1]) if pair[0] in names else pair for pair in vocab)
            else:
                vocab = with_renamed_keys(vocab, names)
            model = {**model, "vocab": vocab}
        if self.unknown_token and self.unknown_token in names:
            model = with_present(model, {"unk_token": names[self.unknown_token]})
        return model

    def _extended_model(self, change: AppendEntries) -> Json:
        model, old = {**self.model, "vocab": {**self.vocabulary.ids, **change.ids}}, self.vocabulary.merges
        new = self._in_own_form(change.merges)
        return {**model, "merges": [*old, *new]} if new else model

    def _placed_model(self, ids: Mapping[str, int], scores: Mapping[str, float] = {}) -> Json:
        if not isinstance(vocab := self.model["vocab"], tuple):
            return {**self.model, "vocab": dict(ids)}
        pairs, unknown = {pair[0]: pair for pair in (*vocab, *scores.items())}, self.unknown_token
        vocab = tuple(pairs.get(name) or (name, 0.0 if MARKER.fullmatch(name) else _NEVER_CHOSEN) for name in ids)
        return {**self.model, "vocab": vocab, **({"unk_id": ids[unknown]} if unknown else {})}

    def _trimmed_model(self, change: DropEntries) -> Json:
        vocab, unknown = self.model["vocab"], self.model.get("unk_id", -1)
        if isinstance(vocab, tuple):
            values: Json = {"vocab": tuple(pair for pair in vocab if pair[0] not in change.gone)}
            return with_present(
                self.model, values | ({"unk_id": change.moved[unknown]} if unknown in change.moved else {})
            )
        merges = list(filter(change.keeps, self.vocabulary.merges))
        return with_present(self.model, {"vocab": change.kept_ids(vocab), "merges": merges})

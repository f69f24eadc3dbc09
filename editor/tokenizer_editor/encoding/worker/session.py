"""The operations that the parent can ask for."""

from __future__ import annotations

import contextlib
import gc
import importlib
import json
import sys
from array import array
from collections.abc import Iterable, Iterator
from itertools import chain, groupby
from operator import itemgetter
from pathlib import Path
from typing import Any

from .counting import Counting
from .library_format import library_format
from .loaded import AddedTokensOnly, LibraryTokenizer, TransformersTokenizer
from .model_parts import fault_in, load_part
from .protocol import (
    Attempt,
    Counted,
    EncodedSamples,
    LearntVocabulary,
    LibraryFormat,
    LoadedToken,
    ModelPart,
    PackedEncoding,
    Rendered,
    Report,
    StageOutput,
    TokenGroup,
    Trained,
    Words,
)
from .rendering import Renderer, render
from .samples import SampleEncoder
from .stages import bare, pipeline_of, trace, try_stages
from .training import train
from .vocabulary import learn_vocabulary
from .words import WordCounting

_WORTH_COLLECTING_BYTES = 1 << 20


@contextlib.contextmanager
def _collector_paused() -> Iterator[None]:
    """Collecting among the objects that a load makes is slow enough for a large edit to miss its target."""
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


def _packed(numbers: Iterable[int]) -> str:
    return array("I", numbers).tobytes().hex()


def _known(ids: Iterable[int | None]) -> list[int]:
    return [token_id for token_id in ids if token_id is not None]


def _size_of(folder: str) -> int:
    return sum(path.stat().st_size for path in Path(folder).iterdir())


def _ids(loaded: LibraryTokenizer, texts: list[str], special: bool) -> list[list[int]]:
    if loaded.backend is None or isinstance(loaded, AddedTokensOnly):
        return [_known(loaded.encode(text, None, special, False).ids) for text in texts]
    return [encoding.ids for encoding in loaded.backend.encode_batch(texts, add_special_tokens=special)]


class Session:
    def __init__(self) -> None:
        self._uncollected_bytes = 0
        self._forget()

    def unload(self) -> None:
        """transformers' objects are in cycles, which an idle child would never collect."""
        self._forget()
        if self._uncollected_bytes > _WORTH_COLLECTING_BYTES:
            self._uncollected_bytes = 0
            gc.collect()

    def _forget(self) -> None:
        self._exact: Any = None
        self._quick: Any = None
        self._counting: Any = None
        self._sample_encoder: SampleEncoder | None = None
        self._uncounted: list[str] = []
        self._count_failure: BaseException | None = None
        self._renderer: Renderer | None = None
        self._groups: list[TokenGroup] = []

    def catch_up(self) -> None:
        """Count the batch that was last received, while the parent reads the next. A failure waits for that one."""
        texts, self._uncounted = self._uncounted, []
        try:
            if texts:
                self._counting.add(texts)
        except BaseException as error:
            self._count_failure = error

    def warm(self) -> str:
        """Import transformers, and give its version."""
        first = "transformers" not in sys.modules
        with _collector_paused():
            import transformers
            from transformers import AutoTokenizer, PreTrainedTokenizerFast  # noqa: F401

            if first:  # Its modules live as long as the process, so no collection need look at them.
                gc.freeze()
        return str(transformers.__version__)

    def version(self, kind: str) -> str:
        import tokenizers

        return self.warm() if kind == "transformers" else str(tokenizers.__version__)

    def load(self, kind: str, folder: str, rows: list[list[Any]], names: list[str]) -> Report:
        """`names` are entries whose ids the parent wants to compare."""
        self._forget()
        self._uncollected_bytes += _size_of(folder)
        with _collector_paused():
            loaded = AddedTokensOnly(list(map(LoadedToken._make, rows))) if kind == "added" else _load(kind, folder)
            self._exact, self._groups = loaded, loaded.groups()
        ids = {name: loaded.id_of(name) for name in names}
        return Report(self._groups, loaded.roles(), ids, loaded.backend is not None)

    def model_parts(self, folder: str, parts: list[str]) -> list[ModelPart]:
        with _collector_paused():
            return [load_part(name, folder) for name in parts]

    def attempt(self, kind: str, folder: str, part: str | None, texts: list[str]) -> Attempt:
        """Load another folder, and leave what is loaded as it is."""
        try:
            if part:
                return Attempt(fault_in(part, folder))
            with _collector_paused():
                return Attempt(None, _ids(_load(kind, folder), texts, special=True))
        finally:
            if _size_of(folder) > _WORTH_COLLECTING_BYTES:
                gc.collect()

    def library_format(self, stages: dict[str, Any]) -> LibraryFormat:
        return library_format(stages)

    def self_test(self, kind: str, folder: str, modules: list[str]) -> None:
        """Raise if this environment fails even on a healthy tokenizer, which is written to `folder`."""
        for module in modules:
            importlib.import_module(module)
        Path(folder).mkdir(exist_ok=True)
        AddedTokensOnly([]).backend.save(str(Path(folder, "tokenizer.json")))
        Path(folder, "tokenizer_config.json").write_text('{"tokenizer_class": "PreTrainedTokenizerFast"}')
        _load(kind, folder).backend.encode_batch(["a"])

    def _patched(self, dropped: list[str], rows: list[list[Any]]) -> Any:
        """A tokenizer with the loaded tokens, less `dropped`, and with `rows` added or replaced."""
        new = list(map(LoadedToken._make, rows))
        gone = {*dropped, *(token.content for token in new)}
        kept = [
            LoadedToken(token_id, name, *group.flag_values)
            for group in self._groups
            for name, token_id in group.ids.items()
            if name not in gone
        ]
        return self._exact.with_tokens(sorted(kept + new))

    def _chosen(self, quick: bool, patch: dict[str, Any] | None) -> Any:
        """A patch comes with the request that needs it, to save a round trip."""
        if patch:
            self._quick = self._patched(**patch)
        return self._quick if quick else self._exact

    def encode(
        self,
        text: str,
        pair: str | None,
        special_tokens: bool,
        pad_truncate: bool,
        decode_at_most: int | None,
        **which: Any,
    ) -> PackedEncoding:
        loaded = self._chosen(**which)
        found = loaded.encode(text, pair, special_tokens, pad_truncate)
        pieces = {piece: place for place, piece in enumerate(set(found.tokens))}
        return PackedEncoding(
            found.ids,
            found.sequences,
            list(pieces),
            _packed(map(pieces.__getitem__, found.tokens)),
            _packed(chain.from_iterable(found.offsets)),
            loaded.decode(found.ids[:decode_at_most], False),
            loaded.decode(found.ids[:decode_at_most], True),
        )

    def ids(self, texts: list[str], special: bool) -> list[list[int]]:
        return _ids(self._exact, texts, special)

    def pieces(self, texts: list[str], without: list[str]) -> list[list[int]]:
        """As if these added tokens were not there."""
        if not without or self._exact.backend is None:
            return self.ids(texts, special=False)
        backend = self._patched(without, []).backend  # It numbers the added tokens that are left anew.
        found = backend.encode_batch(texts, add_special_tokens=False)
        return [_known(self._exact.id_of(backend.id_to_token(i)) for i in encoding.ids) for encoding in found]

    def texts(self, ids: list[list[int]], skip_special: bool) -> list[str]:
        """Decode with the pipeline alone, before any class tidies the result."""
        return [LibraryTokenizer.decode(self._exact, sequence, skip_special) for sequence in ids]

    def normalized(self, texts: list[str]) -> list[str]:
        normalizer = self._exact.backend.normalizer
        return [normalizer.normalize_str(text) for text in texts] if normalizer else texts

    def words(self, texts: list[str]) -> list[list[list[int]]]:
        """For each text, the ids of each stretch that the pre-tokenizer makes."""
        encoded = (self._exact.backend.encode(text, add_special_tokens=False) for text in texts)
        return [
            [[i for _, i in word] for _, word in groupby(zip(each.word_ids, each.ids), itemgetter(0))]
            for each in encoded
        ]

    def begin_count(self, options: dict[str, Any], **which: Any) -> None:
        self._counting, self._count_failure = Counting(self._chosen(**which), **options), None

    def begin_words(self, **request: Any) -> None:
        """It goes on as a count does."""
        self._counting, self._count_failure = WordCounting(**request), None

    def count(self, texts: list[str]) -> None:
        if self._count_failure:
            raise self._count_failure
        self._uncounted = texts

    def end_count(self) -> Counted | Words:
        self.count([])
        counting, self._counting = self._counting, None
        return counting.finish()  # type: ignore[no-any-return]

    def train(self, **request: Any) -> Trained:
        return train(**request)

    def learn_vocabulary(self, **request: Any) -> LearntVocabulary:
        return learn_vocabulary(**request)

    def entry_pieces(self, names: list[str]) -> list[list[int]]:
        """The ids that the model gives the entries of another vocabulary of its kind."""
        return [[token.id for token in _tokenized(self._exact.backend.model, name)] for name in names]

    def cut_up(self, pre_tokenizer: dict[str, Any], texts: list[str]) -> list[str]:
        cut = bare({"pre_tokenizer": pre_tokenizer}).pre_tokenizer.pre_tokenize_str
        return [text for text in texts if len(cut(text)) > 1]

    def misplaced(self, names: list[str]) -> list[str]:
        """Those of these names whose id is not their place."""
        return [name for index, name in enumerate(names) if name and self._exact.id_of(name) != index]

    def unreached(self, names: list[str]) -> list[str]:
        """Those of these entries that the model does not make of their own text."""
        model = self._exact.backend.model
        return [name for name in names if name not in [token.value for token in _tokenized(model, name)]]

    def tokenizer_json(self) -> str:
        return str(self._exact.backend.to_str(pretty=True))

    def cutting(self) -> str:
        """Two loads of one folder that give the same here cut every text alike."""
        backend = self._exact.backend
        stages = [stage and stage.__getstate__().decode() for stage in (backend.normalizer, backend.pre_tokenizer)]
        options = [getattr(backend.model, name, None) for name in ("ignore_merges", "byte_fallback")]
        return json.dumps([stages, options, backend.encode_special_tokens, sorted(map(str, self._groups))])

    def stages(self, text: str, **which: Any) -> list[StageOutput]:
        return trace(self._chosen(**which), text)

    def pipeline(self) -> dict[str, Any]:
        return pipeline_of(self._exact.backend)

    def respelt(self, normalizer: dict[str, Any] | None, texts: list[str]) -> list[str]:
        """Those that this normalizer changes."""
        stage = bare({"normalizer": normalizer}).normalizer
        return [] if stage is None else [text for text in texts if stage.normalize_str(text) != text]

    def try_stages(self, stages: dict[str, Any], texts: list[str]) -> dict[str, Any]:
        return try_stages(stages, texts)

    def render(self, **request: Any) -> Rendered:
        return render(self._auto, **request)

    @property
    def _auto(self) -> Any:
        return self._exact.auto if isinstance(self._exact, TransformersTokenizer) else None

    def render_all(self, chats: list[dict[str, Any]], templates: list[str]) -> list[Rendered]:
        render_one = self._renderer = self._renderer or Renderer(self._auto)
        return [render_one(templates[chat["template"]], chat["messages"], chat["variables"]) for chat in chats]

    def samples(self, unknown_id: int | None, **batch: Any) -> EncodedSamples:
        self._sample_encoder = self._sample_encoder or SampleEncoder(self._exact, Renderer(self._auto), unknown_id)
        return self._sample_encoder.encode(**batch)


def _load(kind: str, folder: str) -> LibraryTokenizer:
    if kind == "transformers":
        from transformers import AutoTokenizer

        auto = AutoTokenizer.from_pretrained(folder, trust_remote_code=False, local_files_only=True)
        return TransformersTokenizer(auto)
    from tokenizers import Tokenizer

    return LibraryTokenizer(Tokenizer.from_file(str(Path(folder) / "tokenizer.json")))


def _tokenized(model: Any, name: str) -> list[Any]:
    """An entry for the middle of a word is tried beside a character that nothing joins, whose tokens are left out."""
    prefix, suffix = (getattr(model, key, None) or "" for key in ("continuing_subword_prefix", "end_of_word_suffix"))
    apart = "!" if type(model).__name__ == "WordPiece" else "\U0010ffff"
    goes_on, is_cut_off = bool(prefix) and name.startswith(prefix) and name != prefix, not name.endswith(suffix)
    text = name[len(prefix) * goes_on : len(name) - len(suffix) * (not is_cut_off)]
    tokens = model.tokenize(apart * goes_on + text + apart * is_cut_off)
    first = len(model.tokenize(apart)) * goes_on
    last = len(model.tokenize(apart)) * is_cut_off
    return list(tokens[first : len(tokens) - last])

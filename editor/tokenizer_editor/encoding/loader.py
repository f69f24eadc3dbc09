"""One snapshot in one runtime, in a child process of its own."""

import json
import re
import threading
import time
from array import array
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from types import NoneType
from typing import Any, TypeVar

from ..core.cancel import Cancel
from ..core.derived import cached
from ..core.errors import CancelledError, LoaderError, LoaderUnavailableError
from ..core.formats import names
from ..core.schema.conversation import Conversation
from ..core.schema.stages import STAGES
from ..core.snapshot.processor import has_processor, loads_second_model, processor_class
from ..core.snapshot.snapshot import Snapshot
from . import quick
from .child import Child, ChildDiedError
from .pool import Pool
from .results import Encoding, Offsets, Query
from .runtimes import TRANSFORMERS, Runtime
from .staging import StagedFiles
from .worker.protocol import (
    PROCESSOR,
    Attempt,
    Counted,
    EncodedSamples,
    LibraryFormat,
    ModelPart,
    PackedEncoding,
    Rendered,
    Report,
    StageOutput,
)

T = TypeVar("T")
ENCODE_SECONDS = 15.0
_LOAD_SECONDS = 60.0
_CORPUS_SECONDS = 600.0
_KEPT_RENDERS = 16
# transformers imports these only for the folders that need them. The editor's own install must have them.
_LATE_IMPORTS = ("sentencepiece", "google.protobuf.descriptor", "jinja2")


class Loader:
    """If its child dies, the next request starts another and loads again."""

    def __init__(self, runtime: Runtime, snapshot: Snapshot, staged: StagedFiles, pool: Pool) -> None:
        self.runtime, self.key, self.snapshot = runtime, runtime.key, snapshot
        self.label = runtime.label or runtime.python or runtime.kind
        self.report: Report | None = None
        # Why it cannot load this folder, and why it cannot run at all.
        self.error: str | None = None
        self.outage: str | None = None
        # When and how it crashed or ran out of time. Both leave open what the answer would have been.
        self.crashes: list[tuple[float, str]] = []
        # Stops any request that brings no flag of its own.
        self.cancel: Cancel | None = None
        # Every later edit is compared with it, long after the snapshot has let it go.
        self._table = snapshot.table
        self._staged = staged
        self._pool = pool
        self._lock = threading.RLock()
        self._child: Child | None = None
        self._loaded_in: Child | None = None
        self._patched_for: Snapshot | None = None
        self._rendered: dict[str, Rendered] = {}
        self._is_released = False

    @cached
    def added_ids(self) -> dict[str, int]:
        assert self.report
        return {name: token_id for group in self.report.groups for name, token_id in group.ids.items()}

    @property
    def lacks(self) -> str | None:
        """What the class needs and may not have, if that is why it did not load. That is no fault of the folder."""
        error = self.error or ""
        if "trust_remote_code" in error:
            return "the folder's own code, which is never run"
        if self.runtime == TRANSFORMERS and error.startswith(("ImportError", "ModuleNotFoundError")):
            package = re.search(r"(?:install|requires the|module named) '?(?!the\b)([\w-]+)", error)
            return f"{package[1] if package else 'a package'}, which the editor does not have"
        return None

    @property
    def obstacle(self) -> str | None:
        """Why waiting for it would not help."""
        return self.outage

    def load(self) -> None:
        try:
            try:
                with self._lock:
                    self._load(self._running_child())
            except LoaderError as error:
                self.error = " ".join(str(error).replace(str(self._staged.path), "the folder").split())
                self.require_sound_environment()
        except LoaderUnavailableError as error:
            self.error, self.outage = None, str(error)

    def require_sound_environment(self) -> None:
        """A failure is a fact about the folder only if this runtime can load a healthy one."""
        runtime = self.runtime
        arguments = {
            "kind": runtime.kind,
            "folder": str(self._staged.path.with_name(f"healthy-{self.key}")),
            "modules": _LATE_IMPORTS if runtime == TRANSFORMERS else (),
        }
        try:
            with self._lock:
                self._request(self._running_child(), NoneType, "self_test", arguments, _LOAD_SECONDS)
        except LoaderError as error:
            raise LoaderUnavailableError(f"{self.label} fails even on a healthy tokenizer: {error}") from None

    def _load(self, child: Child) -> None:
        runtime = self.runtime
        if runtime.is_real:
            version = self._unless_released(partial(child.version, runtime.kind, self.cancel))
            self.label = f"{runtime.kind} {version}" + (" (your Python)" if runtime.python else "")
        tokens, vocabulary = self._table.tokens, self.snapshot.vocabulary
        # A few base entries, to notice a loader that lays the vocabulary out differently.
        sample = []
        if vocabulary and vocabulary.file not in names.SENTENCEPIECE:
            places = (0, vocabulary.size // 2, vocabulary.size - 1)
            sample = [vocabulary.names[place] for place in places if place in vocabulary.names]
        arguments = {
            "kind": runtime.kind,
            "folder": str(self._staged.path),
            "rows": [] if runtime.is_real else list(map(quick.row_of, tokens)),
            "names": sample,
        }
        self.report = self._request(child, Report, "load", arguments, _LOAD_SECONDS + len(tokens) / 2000)
        self._loaded_in = child

    def _running_child(self) -> Child:
        if self._is_released:
            raise CancelledError
        if self._child is None or not self._child.is_usable:
            if self._child:
                self._pool.give_back(self._child)
            self._child = self._patched_for = None
            self._child = self._pool.take(self.runtime.python, warm=self.runtime.kind != "tokenizers")
        return self._child

    def _unless_released(self, ask: Callable[[], T]) -> T:
        try:
            return ask()
        except (ChildDiedError, LoaderUnavailableError) as error:
            if self._is_released:
                raise CancelledError from None
            if isinstance(error, ChildDiedError):
                self.crashes.append((time.monotonic(), f"{self.label}: {error}"))
            raise

    def _request(
        self,
        child: Child,
        reply: type[T],
        operation: str,
        arguments: dict[str, Any],
        seconds: float,
        cancel: Cancel | None = None,
    ) -> T:
        """The caller names the child: one that took its place meanwhile would lack what earlier requests left."""
        return self._unless_released(lambda: child.ask(reply, operation, arguments, seconds, cancel or self.cancel))

    def _ask(
        self, reply: type[T], operation: str, *, seconds: float = 0, cancel: Cancel | None = None, **arguments: Any
    ) -> T:
        with self._lock:
            return self._request(self._loaded_child(), reply, operation, arguments, ENCODE_SECONDS + seconds, cancel)

    def _loaded_child(self) -> Child:
        if self.outage:
            raise LoaderUnavailableError(self.outage)
        child = self._running_child()
        if self.report and child is not self._loaded_in:
            self._load(child)
        return child

    @property
    def has_backend(self) -> bool:
        """It has loaded, and cuts text with a pipeline of the tokenizers library."""
        return bool(self.report and self.report.has_backend)

    def can_preview(self, snapshot: Snapshot) -> bool:
        """Whether it can answer for a later snapshot without loading it."""
        if snapshot is self.snapshot:
            return True
        return self.has_backend and quick.only_tokens_differ(self.snapshot, snapshot)

    def refusal_of(self, query: Query) -> str | None:
        """Why this runtime cannot be asked such a thing, whatever the folder."""
        return None

    def _ask_about(
        self, snapshot: Snapshot | None, reply: type[T], operation: str, cancel: Cancel | None = None, **arguments: Any
    ) -> T:
        is_quick = snapshot is not None and snapshot is not self.snapshot
        with self._lock:
            child = self._loaded_child()
            if self.report is None:
                raise LoaderError(f"{self.label} cannot load this folder: {self.error}")
            patch = None
            if snapshot and is_quick and self._patched_for is not snapshot:
                patch, self._patched_for = quick.token_difference(self._table, snapshot.table), None
            arguments |= {"quick": is_quick, "patch": patch}
            answer = self._request(child, reply, operation, arguments, ENCODE_SECONDS, cancel)
            if patch:
                self._patched_for = snapshot
            return answer

    def encode(self, query: Query, snapshot: Snapshot | None = None, cancel: Cancel | None = None) -> Encoding:
        query.check()
        found = self._ask_about(snapshot, PackedEncoding, "encode", cancel=cancel, **vars(query))
        places, bounds = (array("I", bytes.fromhex(packed)) for packed in (found.places, found.offsets))
        tokens, offsets = list(map(found.pieces.__getitem__, places)), Offsets(bounds[::2], bounds[1::2])
        decoded = found.decoded, found.decoded_without_special
        return Encoding(self.label, found.ids, tokens, offsets, *decoded, found.sequences)

    def stages(self, text: str, snapshot: Snapshot, cancel: Cancel) -> list[StageOutput]:
        return self._ask_about(snapshot, list[StageOutput], "stages", cancel=cancel, text=text)

    def ids(self, texts: Sequence[str], special: bool = False) -> list[list[int]]:
        """With no vocabulary, text between the added tokens is left out."""
        return self._ask(list[list[int]], "ids", texts=texts, special=special)

    def pieces(self, texts: Sequence[str], without: Sequence[str]) -> list[list[int]]:
        """The ids of each text, as if these added tokens were not there."""
        return self._ask(list[list[int]], "pieces", seconds=len(texts) / 2000, texts=texts, without=without)

    def entry_pieces(self, names: Sequence[str], with_unknown: bool = False) -> list[list[int]]:
        found = self._ask(list[list[int]], "entry_pieces", seconds=len(names) / 2000, names=names) if names else []
        unknown = None if with_unknown else self.snapshot.unknown_id
        return [[index for index in ids if index != unknown] for ids in found]

    def texts(self, ids: Sequence[Sequence[int]], skip_special: bool = False) -> list[str]:
        return self._ask(list[str], "texts", ids=ids, skip_special=skip_special)

    def normalized(self, texts: Sequence[str]) -> list[str]:
        return self._ask(list[str], "normalized", seconds=len(texts) / 10_000, texts=texts)

    def words(self, texts: Sequence[str]) -> list[list[list[int]]]:
        return self._ask(list[list[list[int]]], "words", seconds=len(texts) / 2000, texts=texts)

    def count(self, batches: Iterable[Sequence[str]], snapshot: Snapshot | None = None, **options: Any) -> Counted:
        """`options` are those of the worker's `Counting`."""
        with self._lock:
            self._ask_about(snapshot, NoneType, "begin_count", options=options)
            child, seconds = self._child, ENCODE_SECONDS + _CORPUS_SECONDS
            assert child
            try:
                for texts in batches:
                    self._request(child, NoneType, "count", {"texts": texts}, seconds)
            except BaseException:
                child.close()  # It is in the middle of a batch.
                raise
            return self._request(child, Counted, "end_count", {}, seconds)

    def samples(self, batch: dict[str, Any], cancel: Cancel) -> EncodedSamples:
        """`batch` has the arguments of the worker's `SampleEncoder`."""
        return self._ask(EncodedSamples, "samples", seconds=_CORPUS_SECONDS, cancel=cancel, **batch)

    def render_all(self, chats: Sequence[dict[str, Any]], templates: Sequence[str]) -> list[Rendered]:
        return self._ask(list[Rendered], "render_all", seconds=_CORPUS_SECONDS, chats=chats, templates=templates)

    def misplaced(self, names: Sequence[str]) -> list[str]:
        return self._ask(list[str], "misplaced", seconds=len(names) / 10_000, names=names)

    def unreached(self, names: Sequence[str]) -> list[str]:
        return self._ask(list[str], "unreached", seconds=len(names) / 2000, names=names)

    def tokenizer_json(self) -> str | None:
        """The pipeline that it has built, if it is not written in Python."""
        is_built = self.runtime.is_real and self.has_backend
        return self._ask(str, "tokenizer_json") if is_built else None

    def pipeline(self) -> dict[str, Any]:
        """Its four stages, spelt as in tokenizer.json."""
        return self._ask(dict[str, Any], "pipeline")

    def cutting(self) -> str:
        return self._ask(str, "cutting")

    @cached
    def model_parts(self) -> list[ModelPart]:
        """How the model's configs and its processor load in this runtime."""
        snapshot, untried = self.snapshot, []
        parts = [name for name in (names.MODEL_CONFIG, names.GENERATION_CONFIG) if name in snapshot.files]
        if has_processor(snapshot) or (snapshot.model_config and processor_class(snapshot)):
            if loads_second_model(snapshot):
                untried.append(ModelPart(PROCESSOR, "skipped", "it loads a second model"))
            elif self.report and self.runtime.is_real:
                parts.append(PROCESSOR)
            else:
                untried.append(ModelPart(PROCESSOR, "skipped", "it needs the tokenizer"))
        if not parts:
            return untried
        seconds = _LOAD_SECONDS + len(self._table.tokens) / 2000
        tried = self._ask(list[ModelPart], "model_parts", seconds=seconds, folder=str(self._staged.path), parts=parts)
        if tried[-1].name == PROCESSOR and tried[-1].outcome == "failed" and not has_processor(snapshot):
            tried[-1] = ModelPart(PROCESSOR, "skipped", "its config file is not here")
        return tried + untried

    def attempt(
        self, snapshot: Snapshot, part: str | None, texts: Sequence[str], seconds: float, cancel: Cancel | None
    ) -> Attempt:
        """Try another snapshot's tokenizer, or a part of its model. A crash on it is not one of this loader's."""
        staged = StagedFiles(snapshot)
        arguments = {"kind": self.runtime.kind, "folder": str(staged.path), "part": part, "texts": texts}
        with self._lock:
            crashes = len(self.crashes)
            try:
                return self._request(self._running_child(), Attempt, "attempt", arguments, seconds, cancel)
            except LoaderError as error:
                del self.crashes[crashes:]
                return Attempt(str(error))
            finally:
                staged.remove()

    @cached
    def library_format(self) -> LibraryFormat:
        """What the tokenizers library of this runtime can read."""
        stages = self.snapshot.tokenizer.pipeline if self.snapshot.tokenizer else dict.fromkeys(STAGES)
        return self._ask(LibraryFormat, "library_format", stages=stages)

    def render(
        self,
        snapshot: Snapshot,
        template: str,
        conversation: Conversation,
        cancel: Cancel | None = None,
        with_trained: bool = False,
    ) -> Rendered:
        if not template:
            return Rendered()
        arguments: dict[str, Any] = {
            "template": template,
            "messages": conversation.messages,
            "variables": {**snapshot.roles, **conversation.variables},
            "with_trained": with_trained,
        }
        key = json.dumps(arguments)
        # Several rules render the same conversation, and an endless template costs seconds each time.
        if (result := self._rendered.get(key)) is None:
            try:
                result = self._ask(Rendered, "render", cancel=cancel, **arguments)
            except ChildDiedError as error:
                result = Rendered(error=str(error), broken=True)
            except LoaderError as error:  # The child gives a template's own errors as results.
                raise LoaderUnavailableError(f"{self.label} cannot render templates: {error}") from None
            self._rendered = {**dict(list(self._rendered.items())[-_KEPT_RENDERS:]), key: result}
        return result

    def release(self) -> None:
        """Safe while another thread waits for an answer: that child is killed."""
        self._is_released = True
        while not self._lock.acquire(timeout=0.2):
            if child := self._child:
                child.close()
        try:
            if self._child:
                self._pool.give_back(self._child)
            self._child = None
        finally:
            self._lock.release()

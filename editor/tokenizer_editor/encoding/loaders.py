"""One snapshot, loaded by each real loader in a child process of its own."""

import json
import threading
from array import array
from collections.abc import Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Literal, Self

from ..formats import names
from ..model.cancel import Cancel
from ..model.errors import CancelledError, LoaderError, RefusedError, UnreadableError
from ..snapshot.snapshot import Snapshot
from . import quick
from .engine import Engine, EngineDiedError, Pool
from .results import Encoding, Offsets, Query, Rendered, Report
from .staging import Stage

Kind = Literal["transformers", "tokenizers", "added"]
ENCODE_SECONDS = 15.0
_LOAD_SECONDS = 60.0


class Loader:
    """If its child dies, the next request starts another and loads again."""

    def __init__(self, kind: Kind, snapshot: Snapshot, stage: Stage, pool: Pool, python: str | None = None) -> None:
        self.kind = kind
        self.snapshot = snapshot
        self.python = python
        self.label: str = "added tokens only (no vocabulary)" if kind == "added" else python or kind
        self.report: Report | None = None
        self.error: str | None = None
        self.cancel: Cancel | None = None
        # Every later edit is compared with it, long after the snapshot has let it go.
        self._table = snapshot.table
        self._stage = stage
        self._pool = pool
        self._lock = threading.RLock()
        self._engine: Engine | None = None
        self._patched_for: Snapshot | None = None
        self._rendered: dict[str, Rendered] = {}
        self._released = False

    @property
    def key(self) -> str:
        """Names this loader across loads."""
        return "environment" if self.python else self.kind

    @property
    def needs_custom_code(self) -> bool:
        return "trust_remote_code" in (self.error or "")

    def load(self) -> None:
        """A failure is kept in `error`: it is a fact about the folder."""
        try:
            self._load()
        except LoaderError as error:
            self.error = " ".join(str(error).replace(str(self._stage.path), "the folder").split())

    def _load(self) -> None:
        engine = self._running_engine()
        if self.kind != "added":
            self.label = f"{self.kind} {engine.version(self.kind, self.cancel)}" + (
                " (your Python)" if self.python else ""
            )
        tokens, vocabulary = self._table.tokens, self.snapshot.vocabulary
        # A few base entries, to notice a loader that lays the vocabulary out differently.
        sample = []
        if vocabulary and vocabulary.file not in names.SENTENCEPIECE:
            sample = [
                vocabulary.names[i] for i in (0, vocabulary.size // 2, vocabulary.size - 1) if i in vocabulary.names
            ]
        arguments = {
            "kind": self.kind,
            "folder": str(self._stage.path),
            "rows": [quick.row_of(token) for token in tokens] if self.kind == "added" else [],
            "names": sample,
        }
        self.report = Report(**engine.ask("load", arguments, _LOAD_SECONDS + len(tokens) / 2000, self.cancel))

    def _running_engine(self) -> Engine:
        if self._released:
            raise CancelledError
        if self._engine is None or not self._engine.is_alive:
            if self._engine:
                self._pool.give_back(self._engine)
            self._engine, self._patched_for = (
                self._pool.take(self.python, warm=self.kind != "tokenizers"),
                None,
            )
        return self._engine

    def _ask(self, operation: str, *, seconds: float = 0, cancel: Cancel | None = None, **arguments: Any) -> Any:
        with self._lock:
            if self.report and not (self._engine and self._engine.is_alive):
                self._load()
            engine = self._running_engine()
            try:
                return engine.ask(operation, arguments, ENCODE_SECONDS + seconds, cancel or self.cancel)
            except EngineDiedError:
                if self._released:
                    raise CancelledError from None
                raise

    def can_preview(self, snapshot: Snapshot) -> bool:
        """Whether it can answer for a later snapshot without loading it."""
        if snapshot is self.snapshot:
            return True
        return bool(self.report and self.report.has_backend and quick.only_tokens_differ(self.snapshot, snapshot))

    def _ask_about(self, snapshot: Snapshot | None, operation: str, **arguments: Any) -> Any:
        if self.report is None:
            raise LoaderError(f"{self.label} cannot load this folder: {self.error}")
        is_quick = snapshot is not None and snapshot is not self.snapshot
        with self._lock:
            patch = None
            if snapshot and is_quick and not (self._patched_for is snapshot and self._engine and self._engine.is_alive):
                patch, self._patched_for = quick.token_difference(self._table, snapshot.table), None
            answer = self._ask(operation, quick=is_quick, patch=patch, **arguments)
            if patch:
                self._patched_for = snapshot
            return answer

    def encode(self, query: Query, snapshot: Snapshot | None = None, cancel: Cancel | None = None) -> Encoding:
        query.check()
        arguments = {
            "text": query.text,
            "pair": query.pair,
            "special": query.special_tokens,
            "stored": query.pad_truncate,
            "decode_at_most": query.decode_at_most,
        }
        found = self._ask_about(snapshot, "encode", cancel=cancel, **arguments)
        places, bounds = (array("I", bytes.fromhex(found.pop(key))) for key in ("tokens", "offsets"))
        tokens = list(map(found.pop("pieces").__getitem__, places))
        return Encoding(self.label, tokens=tokens, offsets=Offsets(bounds[::2], bounds[1::2]), **found)

    def stages(self, text: str, snapshot: Snapshot, cancel: Cancel) -> list[tuple[str, str, list[str]]]:
        found = self._ask_about(snapshot, "stages", cancel=cancel, text=text)
        return [(name, kind, output) for name, kind, output in found]

    def ids(self, texts: Sequence[str], special: bool = False) -> list[list[int]]:
        return list(self._ask("ids", texts=texts, special=special))

    def texts(self, ids: Sequence[Sequence[int]], skip_special: bool = False) -> list[str]:
        return list(self._ask("texts", ids=ids, skip_special=skip_special))

    def normalized(self, texts: Sequence[str]) -> list[str]:
        return list(self._ask("normalized", seconds=len(texts) / 10_000, texts=texts))

    def render(
        self, snapshot: Snapshot, template: str, messages: Sequence[Any], prompt: bool, cancel: Cancel | None = None
    ) -> Rendered:
        if not template:
            return Rendered()
        arguments: dict[str, Any] = {
            "template": template,
            "messages": messages,
            "prompt": prompt,
            "roles": snapshot.roles,
        }
        key = json.dumps(arguments)
        # Several rules render the same conversation, and an endless template costs seconds each time.
        if (result := self._rendered.get(key)) is None:
            try:
                result = Rendered(**self._ask("render", cancel=cancel, **arguments))
            except EngineDiedError as error:
                result = Rendered(error=str(error), broken=True)
            self._rendered = {**dict(list(self._rendered.items())[-8:]), key: result}
        return result

    def release(self) -> None:
        """Safe while another thread waits for an answer: that child is killed."""
        self._released = True
        while not self._lock.acquire(timeout=0.2):
            if engine := self._engine:
                engine.close()
        try:
            if self._engine:
                self._pool.give_back(self._engine)
            self._engine = None
        finally:
            self._lock.release()


class Loaders:
    """`main` is transformers, or the added tokens alone where there is no vocabulary."""

    def __init__(
        self,
        snapshot: Snapshot,
        pool: Pool,
        python: str | None = None,
        cancel: Cancel | None = None,
        only: Collection[Kind] = ("transformers", "tokenizers"),
        one_at_a_time: bool = False,
    ) -> None:
        self._threads = 1 if one_at_a_time else 3
        self.snapshot, self.python = snapshot, python
        self._stage = stage = Stage(snapshot)
        # Without a vocabulary transformers 5 "loads" a made-up one, which proves nothing.
        self.main = Loader("transformers" if snapshot.vocabulary else "added", snapshot, stage, pool)
        self.raw = Loader("tokenizers", snapshot, stage, pool) if snapshot.tokenizer else None
        self.environment = (
            Loader("transformers", snapshot, stage, pool, python) if python and snapshot.vocabulary else None
        )
        try:
            self._load([loader for loader in self.all if loader.kind in only or not self.raw], cancel)
            if self.main.needs_custom_code:
                if self.raw is None:
                    self.main.release()
                    self.main = Loader("added", snapshot, stage, pool)
                    self.main.label = "added tokens only (the class needs custom code)"
                self._load([loader for loader in self.all if not loader.report and not loader.error], cancel)
        except BaseException:
            self.close()
            raise

    def _load(self, loaders: list[Loader], cancel: Cancel | None) -> None:
        for loader in loaders:
            loader.cancel = cancel
        threads = ThreadPoolExecutor(self._threads, "load")
        try:
            list(threads.map(Loader.load, loaders))
        finally:
            threads.shutdown(wait=False)

    @property
    def all(self) -> list[Loader]:
        return [loader for loader in (self.main, self.raw, self.environment) if loader]

    @property
    def real(self) -> list[Loader]:
        """Those that loaded the folder itself."""
        return [loader for loader in self.all if loader.report and loader.kind != "added"]

    @property
    def default(self) -> Loader:
        """The one that `encode` and the preview mean: tokenizer.json alone if the class needs custom code."""
        return self.raw if self.raw and self.main.needs_custom_code else self.main

    @property
    def working(self) -> Loader:
        return next((loader for loader in self.all if loader.report), self.default)

    def named(self, name: str) -> Loader:
        if name == "transformers":
            return self.default
        if name != "tokenizers":
            raise RefusedError(f"The loader is “transformers” or “tokenizers”, not “{name}”.")
        if self.raw is None:
            raise UnreadableError(names.TOKENIZER, "the tokenizers library needs this file, and there is none.")
        return self.raw

    def close(self) -> None:
        for loader in self.all:
            loader.release()
        self._stage.remove()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

"""One snapshot, loaded by every runtime that it gets."""

from collections.abc import Collection, Hashable
from contextlib import AbstractContextManager
from typing import Protocol

from ..core.cancel import Cancel
from ..core.errors import LoaderUnavailableError, RefusedError, UnreadableError
from ..core.formats import names
from ..core.snapshot.snapshot import Snapshot
from .loader import Loader
from .pool import Pool
from .runtimes import LLAMA_CPP, TOKENIZERS, TRANSFORMERS, Runtime, added_tokens_only, runtimes_for
from .staging import StagedFiles
from .threads import ThreadPool


class Server(Hashable, Protocol):
    """A program of the user's own that will serve the model, such as their llama.cpp. It compares by value."""

    def loader(self, snapshot: Snapshot, staged: StagedFiles, pool: Pool, python: str | None) -> Loader:
        """One that has not loaded yet."""


class Loaders(AbstractContextManager["Loaders"]):
    """`only` names the runtimes that are wanted. It raises if one of the editor's own cannot run."""

    def __init__(
        self,
        snapshot: Snapshot,
        pool: Pool,
        python: str | None = None,
        cancel: Cancel | None = None,
        only: Collection[str] | None = None,
        one_at_a_time: bool = False,
        server: Server | None = None,
    ) -> None:
        self.snapshot, self.python, self.asked_server = snapshot, python, server
        self._pool, self._cancel, self._one_at_a_time = pool, cancel, one_at_a_time
        # Whether the rules look for the cause of a failure, and what stops that. The runner sets both.
        self.seeks_causes, self.search_cancel = True, cancel
        self._staged = StagedFiles(snapshot)
        self.all = [Loader(runtime, snapshot, self._staged, pool) for runtime in runtimes_for(snapshot, python)]
        # It is no part of `all`, whose rules expect transformers' answers, and whose loads the preview waits for.
        self.server = server.loader(snapshot, self._staged, pool, python) if server else None
        # A snapshot that is made for the server has no other real loader.
        self._own = self.server if snapshot.own_runtime else None
        try:
            if self.server:
                self.server.cancel = cancel
            if self._own:
                self._own.load()
            self._load([loader for loader in self.all if only is None or loader.key in only] or self.all[:1])
            self.class_lacks = self.all[0].lacks
            if self.class_lacks:
                self._do_without_the_class()
        except BaseException:
            self.close()
            raise

    def _load(self, loaders: list[Loader]) -> None:
        for loader in loaders:
            loader.cancel = self._cancel
        threads = ThreadPool(1 if self._one_at_a_time else len(self.all), "load")
        try:
            list(threads.map(Loader.load, loaders))
        finally:
            threads.shutdown(wait=False)
        for loader in loaders:
            if loader.outage and not loader.runtime.python:
                raise LoaderUnavailableError(loader.outage)

    def _do_without_the_class(self) -> None:
        if self.as_written is None:
            self.all[0].release()
            stand_in = added_tokens_only(
                f"the class needs {'custom code' if 'code' in str(self.class_lacks) else 'a package'}"
            )
            self.all[0] = Loader(stand_in, self.snapshot, self._staged, self._pool)
        self._load([loader for loader in self.all if not (loader.report or loader.error or loader.outage)])

    def require_all_running(self) -> None:
        """The preview can do without the user's own Python, but no check can."""
        if outage := next((loader.outage for loader in self.all if loader.outage), None):
            raise LoaderUnavailableError(outage)

    def outlive_cancel(self) -> None:
        """Go on answering when the job that loaded them is cancelled."""
        for loader in self._every:
            loader.cancel = None

    @property
    def _every(self) -> list[Loader]:
        return [*self.all, *filter(None, [self.server])]

    def find(self, runtime: Runtime) -> Loader | None:
        return next((loader for loader in self._every if loader.key == runtime.key), None)

    @property
    def crashes(self) -> list[str]:
        """In the order that they happened."""
        return [cause for _, cause in sorted(crash for loader in self.all for crash in loader.crashes)]

    @property
    def real(self) -> list[Loader]:
        """Those that loaded the folder itself."""
        return [loader for loader in self.all if loader.report and loader.runtime.is_real]

    @property
    def as_written(self) -> Loader | None:
        return self.find(TOKENIZERS)

    @property
    def renderer(self) -> Loader:
        return self.all[0]

    @property
    def with_transformers(self) -> list[Loader]:
        """Those that can load the model's configs, whether or not they loaded the tokenizer."""
        return [loader for loader in self.all if loader.runtime.kind != "tokenizers"]

    @property
    def default(self) -> Loader:
        """The one that `encode` and the preview mean: tokenizer.json alone if the class cannot run here."""
        if self._own and self._own.report:
            return self._own
        return (self.as_written if self.class_lacks else None) or self.all[0]

    @property
    def working(self) -> Loader:
        return next((loader for loader in (self.default, *self.all) if loader.report), self.default)

    def named(self, name: str) -> Loader:
        if name == TRANSFORMERS.key:
            return self._own or self.default
        if name == LLAMA_CPP.key:
            if self.server is None:
                raise RefusedError("To tokenize with llama.cpp, name the folder that it is in.")
            return self.server
        if name != TOKENIZERS.key:
            raise RefusedError(f"The loader is “transformers”, “tokenizers” or “llama.cpp”, not “{name}”.")
        if (loader := self.find(TOKENIZERS)) is None:
            raise UnreadableError(names.TOKENIZER, "the tokenizers library needs this file, and there is none.")
        return loader

    def close(self) -> None:
        for loader in self._every:
            loader.release()
        self._staged.remove()

    def __exit__(self, *_: object) -> None:
        self.close()

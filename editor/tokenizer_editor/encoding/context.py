"""What a long job needs in order to load a snapshot."""

import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from typing import NamedTuple

from ..core.cancel import Cancel
from ..core.errors import LoaderUnavailableError
from ..core.progress import Progress, quietly
from ..core.snapshot.snapshot import Snapshot
from .loaders import Loaders, Server
from .pool import Pool
from .threads import ThreadPool


class Serving(NamedTuple):
    """The runtimes whose rules are wanted, and the user's own copy of one."""

    targets: tuple[str, ...] = ()
    server: Server | None = None


NOWHERE = Serving()


@dataclass(frozen=True)
class Context:
    """How a long job runs: its child processes, the user's own Python, progress, cancelling and the targets.

    `allowed` are the rules whose problems the user lets through. `kept` is a load that the job may borrow.
    """

    pool: Pool
    python: str | None = None
    progress: Progress = quietly
    cancel: Cancel | None = None
    serving: Serving = NOWHERE
    allowed: frozenset[str] = frozenset()
    kept: "LatestLoad | None" = None

    def load(self, snapshot: Snapshot) -> Loaders:
        self.pool.check_open()
        return Loaders(snapshot, self.pool, self.python, self.cancel, server=self.serving.server)

    def borrow(self, snapshot: Snapshot) -> AbstractContextManager[Loaders] | None:
        """Loaders that have this snapshot already, if there are any. A save never borrows."""
        return self.kept.of(snapshot) if self.kept and self.kept.holds(snapshot) else None

    def check_cancelled(self) -> None:
        if self.cancel:
            self.cancel.check()


class LatestLoad:
    """Keeps the last snapshot that was asked about loaded, for one caller at a time."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._lock = threading.Lock()
        # By process id: a fork must not use its parent's staged files, which the parent may delete.
        self._loaders: dict[int, Loaders] = {}

    def holds(self, snapshot: Snapshot) -> bool:
        """Whether every loader has loaded it, and none has crashed since."""
        loaders = self._loaders.get(os.getpid())
        return bool(loaders and loaders.snapshot is snapshot and loaders.real == loaders.all and not loaders.crashes)

    @contextmanager
    def of(self, snapshot: Snapshot) -> Iterator[Loaders]:
        with self._lock:
            self._context.pool.check_open()
            loaders = self._loaders.get(os.getpid())
            if loaders is None or loaders.snapshot is not snapshot:
                self.close()
                loaders = self._loaders[os.getpid()] = self._context.load(snapshot)
            try:
                yield loaders
            except LoaderUnavailableError:
                self.close()  # The next call tries anew.
                raise

    def close(self) -> None:
        if loaders := self._loaders.pop(os.getpid(), None):
            loaders.close()


@contextmanager
def loading_meanwhile(load: Callable[[], AbstractContextManager[Loaders]]) -> Iterator[Future[Loaders]]:
    """In another thread. They are released once both the load and the block are done."""
    threads, held = ThreadPool(1, "meanwhile"), ExitStack()
    future = threads.submit(lambda: held.enter_context(load()))
    threads.shutdown(wait=False)
    try:
        yield future
    finally:
        future.add_done_callback(lambda _: held.close())

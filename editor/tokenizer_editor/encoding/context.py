"""What a long job needs in order to run."""

from dataclasses import dataclass

from ..model.cancel import Cancel
from ..model.progress import Progress, quietly
from ..snapshot.snapshot import Snapshot
from .loaders import Loaders
from .pool import Pool


@dataclass(frozen=True)
class Context:
    """How a long job runs: its child processes, the user's own Python, progress and cancelling."""

    pool: Pool
    python: str | None = None
    progress: Progress = quietly
    cancel: Cancel | None = None

    def load(self, snapshot: Snapshot) -> Loaders:
        self.pool.check_open()
        return Loaders(snapshot, self.pool, self.python, self.cancel)

    def check_cancelled(self) -> None:
        if self.cancel:
            self.cancel.check()

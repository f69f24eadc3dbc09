"""What a long job needs in order to run."""

from dataclasses import dataclass

from ..model.cancel import Cancel
from ..model.errors import LoaderError
from ..model.progress import Progress, quietly
from ..snapshot.snapshot import Snapshot
from .engine import Pool
from .loaders import Loaders


@dataclass(frozen=True)
class Context:
    """How a long job runs: its child processes, the user's own Python, progress and cancelling."""

    pool: Pool
    python: str | None = None
    progress: Progress = quietly
    cancel: Cancel | None = None

    def load(self, snapshot: Snapshot) -> Loaders:
        loaders = Loaders(snapshot, self.pool, self.python, self.cancel)
        if loaders.environment and loaders.environment.label == self.python:
            loaders.close()
            raise LoaderError(f"{self.python} cannot run transformers: {loaders.environment.error}")
        return loaders

    def check_cancelled(self) -> None:
        if self.cancel:
            self.cancel.check()

"""Noticing when something else changes the document's files."""

from functools import partial

from PySide6.QtCore import QFileSystemWatcher, QObject, Signal

from ...core.errors import UnreadableError
from ...core.formats import names
from ...storage.digests import digests_of
from ...storage.source import Source
from .document import LiveDocument
from .jobs import LatestJob
from .quiet_timer import QuietTimer

# A program that saves writes several files, one after another.
_SETTLE_MS = 300


def _differences(source: Source) -> dict[str, str]:
    """The files that are not as they were read, each with its digest now."""
    try:
        now = digests_of(source.read())
    except UnreadableError:  # The folder is gone, or a file is being replaced.
        now = {}
    return {source.disk_name(name): now.get(name, "") for name, _ in sorted(now.items() ^ source.digests.items())}


class DiskWatch(QObject):
    """`files` are those that differ on disk from what was read or saved. Touching a file is no change."""

    changed = Signal()

    def __init__(self, document: LiveDocument) -> None:
        super().__init__(document)
        self.files: dict[str, str] = {}
        self._document, self._source = document, document.source
        self._watcher, self._jobs = QFileSystemWatcher(self), LatestJob(self)
        self._timer = QuietTimer(document, _SETTLE_MS, self._look)
        for signal in (self._watcher.fileChanged, self._watcher.directoryChanged):
            signal.connect(self._timer.restart)
        document.changed.connect(self._follow_source)
        self._watch()

    def _follow_source(self) -> None:
        if self._document.source is not self._source:
            self._source = self._document.source
            self._jobs.drop()
            self._show({})
            self._watch()

    def _watch(self) -> None:
        """A file that is replaced drops out of the watch, so it is renewed at each look."""
        source, watched = self._source, {*self._watcher.files(), *self._watcher.directories()}
        inside = ("", names.TEMPLATE_FOLDER, *map(source.disk_name, source.digests))
        paths = [source.folder / name for name in inside] if source.folder and not source.read_only else []
        wanted = {path.as_posix() for path in paths if path.exists()}
        if stale := watched - wanted:
            self._watcher.removePaths(list(stale))
        if new := wanted - watched:
            self._watcher.addPaths(list(new))

    def _look(self) -> None:
        self._watch()
        self._jobs.submit(partial(_differences, self._source), self._on_result)

    def _on_result(self, files: dict[str, str]) -> None:
        if self._document.queue.is_idle:
            self._show(files)
        else:  # It may have been our own save, half done.
            self._timer.restart()

    def _show(self, files: dict[str, str]) -> None:
        if files != self.files:
            self.files = files
            self.changed.emit()

    def close(self) -> None:
        self._watcher.blockSignals(True)
        self._timer.stop()

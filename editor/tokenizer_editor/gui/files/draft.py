"""Making the text typed in a file one edit of the document."""

from functools import partial

from PySide6.QtCore import QObject, Signal

from ...app.document import State
from ...core.errors import EditorError, UnreadableError
from ...core.formats.base import BrokenFile
from ...core.formats.parse import check_typed
from ...features.weights.opening import with_weights
from ...operations.file_text import ApplyText
from ...storage.reading import MendableError, Opened, mended
from ..live.document import LiveDocument, derive_tables
from ..live.jobs import LatestJob, single_shot
from ..live.queue import Job, Reply
from ..widgets.fields import Refusal
from ..widgets.messages import Notice
from .buffer import Buffer
from .editor import FileEdit

_PAUSE_MS = 400
# The parser holds the interpreter lock, so a longer text is checked only when it is applied.
_MOST_CHECKED_LIVE = 3_000_000


def _fault_in(buffer: Buffer) -> EditorError | None:
    try:
        check_typed(buffer.file, buffer.content(), _MOST_CHECKED_LIVE)
    except UnreadableError as error:
        return error
    return None


class FileDraft(QObject):
    """It is committed like any other typed text. While it is refused it stays in the editor, with its line marked."""

    changed = Signal()
    # The document could not be read before, and this `Opened` can.
    mended = Signal(object)

    def __init__(self, document: LiveDocument, editor: FileEdit, message: Notice) -> None:
        super().__init__(editor)
        self.widget, self._document, self._message = editor, document, message
        # These go by the buffer's version.
        self._sent: int | None = None
        self._refusal: Refusal | None = None
        self._checking, self._pause = LatestJob(self), single_shot(self, _PAUSE_MS, self._check)
        editor.typed.connect(self._on_typing)
        document.add_draft(self)

    @property
    def is_typed(self) -> bool:
        return self.widget.buffer is not None and bool(self.widget.buffer.done)

    @property
    def is_refused(self) -> bool:
        buffer, refusal = self.widget.buffer, self._refusal
        return bool(buffer and refusal and self.is_typed and refusal.typed == buffer.version)

    def begin(self, buffer: Buffer | None) -> None:
        """With a buffer that the editor has just been given."""
        self._sent = self._refusal = None
        self._checking.drop()
        self._show(buffer.file.error if buffer and isinstance(buffer.file, BrokenFile) else None, goes_there=True)

    def _on_typing(self) -> None:
        self._checking.drop()
        self._pause.start()
        self._document.draft_withdrawn.emit()
        self.changed.emit()

    def _check(self) -> None:
        if (buffer := self.widget.buffer) and self._sent is None and not self.is_refused:
            self._checking.submit(partial(_fault_in, buffer), self._show)

    def _show(self, error: EditorError | None, goes_there: bool = False) -> None:
        line = error.line if isinstance(error, UnreadableError) else None
        self.widget.mark_error(line)
        if not (isinstance(error, UnreadableError) and line):
            self._message.say(str(error or ""))
            return
        go_there = partial(self._go_to, line, error.column)
        self._message.say(f"Line {line}: {error.cause}", "error", {} if goes_there else {"Go there": go_there})
        if goes_there:
            go_there()

    def _go_to(self, line: int, column: int) -> None:
        if buffer := self.widget.buffer:
            start = buffer.start_of(line)
            place = start + len(buffer.data[start : start + 4 * column].decode(errors="ignore")[: column - 1].encode())
            self.widget.select((place, place))
            self.widget.setFocus()

    def commit(self) -> None:
        buffer, document = self.widget.buffer, self._document
        if buffer is None or not self.is_typed or self._sent == buffer.version:
            return
        if self._refusal and self._refusal.would_recur(buffer.version, document):
            return
        name, version, data = buffer.file.name, buffer.version, bytes(buffer.content())
        self._sent, refused, title = version, partial(self._refuse, version), f"Applying {name}"
        self._checking.drop()
        if document.snapshot.unreadable:
            reply = Reply[Opened](self, self.mended.emit, refused)
            document.queue.submit(Job(title, partial(_reopened, document.state, name, data), reply))
        else:
            document.apply_draft(
                title,
                lambda _: ApplyText(name=name, began_as=buffer.began_as, data=data),
                Reply(self, lambda _: self._accept(buffer, version, data), refused),
            )

    def _accept(self, buffer: Buffer, version: int, data: bytes) -> None:
        """What has been typed meanwhile goes on from there."""
        buffer.began_as, self._sent = data, None
        if buffer.version == version:
            buffer.done.clear()
            buffer.undone.clear()
            self._show(None)
        self.changed.emit()

    def _refuse(self, version: int, error: EditorError) -> None:
        self._sent, self._refusal = None, Refusal.of(version, error, self._document)
        self._show(error, goes_there=True)
        self.changed.emit()


def _reopened(state: State, name: str, data: bytes, *_: object) -> Opened:
    try:
        opened = with_weights(mended(state.source, state.snapshot, {name: data}))
    except MendableError as error:
        if (file := error.opened.snapshot.file(name, BrokenFile)) is not None:
            raise file.error from None
        return error.opened  # Another file is still to be mended.
    derive_tables(opened.snapshot)
    return opened

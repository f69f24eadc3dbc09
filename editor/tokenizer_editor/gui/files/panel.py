"""The Files tab: each file's text as a save would write it, to read, search and edit."""

from bisect import bisect_left
from functools import partial
from typing import NamedTuple

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtGui import QKeyEvent, QKeySequence, QShortcut
from PySide6.QtWidgets import QApplication

from ...app.document import State
from ...core.formats import names
from ...core.formats.base import File
from ...core.phrases import size_text
from ...operations.file_text import is_binary, why_not_editable
from ..live.document import LiveDocument
from ..live.jobs import LatestJob, single_shot
from ..widgets.basics import MARGIN, OneLine, button, column, holding, link, row, splitter
from ..widgets.keys import with_keys
from ..widgets.messages import Notice
from ..widgets.page import JobPage
from ..widgets.search_bar import SearchBar
from ..widgets.tables import Index, PickTable, RowsModel
from .buffer import Buffer, Span, matches
from .draft import FileDraft
from .editor import FileEdit

_APPLY_KEY = "Ctrl+Return"
_MOST_MARKED, _PAUSE_MS = 300, 400


class _Entry(NamedTuple):
    file: File
    path: str
    size: int
    is_changed: bool


def _entries(state: State) -> list[_Entry]:
    changed = state.changed_in(snapshot := state.snapshot)
    found = ((file, snapshot.place.path_of(name)) for name, file in sorted(snapshot.files.items()))
    return [_Entry(file, path, len(file.data), path in changed) for file, path in found]


class FilesPanel(JobPage):
    # See `FileDraft`.
    mended = Signal(object)

    def __init__(self, document: LiveDocument) -> None:
        super().__init__(document)
        self._name = names.CONFIG
        # The key and the token to go to, once the file is read.
        self._wanted: tuple[str, str] | None = None
        self._matches: list[Span] = []
        self._reading, self._searching = LatestJob(self), LatestJob(self)
        model = RowsModel[_Entry](
            ("file", "size"), lambda each: (each.path + " •" * each.is_changed, size_text(each.size))
        )
        self.table = PickTable("Files", model, (None, "000 bytes"), "Reading…")
        self.editor, self.search, self.state = FileEdit(), SearchBar("Search the file"), OneLine()
        text = holding(row(self.editor, self.editor.bar, gap=0))
        self.message = Notice(text)
        self.draft = FileDraft(document, self.editor, self.message)
        self.apply = button("Apply", self.draft.commit, with_keys("Make the typed text one edit", _APPLY_KEY))
        self.revert = button("Revert", self.editor.revert, "Drop what has been typed. Redo brings it back.")
        self.copy = link("Copy the file", self._copy)
        top = row(self.search, self.busy, self.apply, self.revert, grow=self.search)
        right = column(top, text, row(self.state, self.copy, grow=self.state), margin=MARGIN, grow=text)
        parts = (holding(column(self.table, margin=MARGIN)), 280), (holding(right), 1000)
        self.setLayout(column(splitter(Qt.Orientation.Horizontal, *parts)))
        self.editor.setReadOnly(True)
        self._connect()
        self._describe()

    def _connect(self) -> None:
        self.table.selectionModel().selectionChanged.connect(self._on_choice)
        self.table.on_double_click = self._go_to_editor
        self.search.input.textChanged.connect(lambda: self._search(goes_there=True))
        self.search.stepped.connect(self._step)
        self.editor.typed.connect(single_shot(self, _PAUSE_MS, lambda: self._search(goes_there=False)).start)
        self.editor.slid.connect(self._mark_matches)
        self.editor.blocked.connect(lambda: self.message.say(self._why_fixed or "", "note"))
        self.draft.changed.connect(self._on_draft)
        self.draft.mended.connect(self.mended)
        for keys in (_APPLY_KEY, "Ctrl+Enter"):
            shortcut = QShortcut(QKeySequence(keys), self.editor, context=Qt.ShortcutContext.WidgetShortcut)
            shortcut.activated.connect(self.draft.commit)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape and self.editor.hasFocus():
            self.table.setFocus()  # Tab indents, so this is the way out.
        elif event.key() == Qt.Key.Key_Escape:
            self.editor.setFocus()
        else:
            super().keyPressEvent(event)

    def _copy(self) -> None:
        if buffer := self.editor.buffer:
            QApplication.clipboard().setText(buffer.content().decode(errors="replace"))

    def _go_to_editor(self, _: Index) -> str:
        self.editor.setFocus()
        return self._why_fixed or ""

    def reveal(self, file: str, key: str = "", token: str = "") -> None:
        self._name, self._wanted = file, (key, token) if key or token else None
        self.refresh()
        self.editor.setFocus()

    def refresh(self) -> None:
        self.jobs.submit(partial(_entries, self.document.state), self._show_entries)

    def _show_entries(self, entries: list[_Entry]) -> None:
        name = self._name
        self.table.show_rows(entries)
        self.table.select_first(lambda each: each.file.name == name)
        self._on_choice()

    def _on_choice(self) -> None:
        if (entry := self.table.current()) is None:
            return
        self._name, buffer = entry.file.name, self.editor.buffer
        if buffer and self.draft.is_typed:
            if buffer.file.name != self._name:
                self._leave(buffer.file.name)
        elif buffer and buffer.file is entry.file and buffer.began_as is entry.file.data:
            self._reading.drop()
            self._go_to_wanted()
        else:
            if buffer and buffer.file.name != self._name:  # The last file's text must not stand under this one's name.
                self._reading.drop()
                self._show_buffer(None)
            self.editor.setPlaceholderText((self._why_fixed or "") * is_binary(self._name))
            if not is_binary(self._name):
                self._reading.submit(partial(Buffer, entry.file), self._show_buffer)
        self._describe()

    def _leave(self, typed_in: str) -> None:
        """A file whose text is refused stays in front."""

        def stay_if_refused() -> None:
            if self.draft.is_refused:
                self.table.select_first(lambda each: each.file.name == typed_in)

        self.draft.commit()
        self.document.queue.then(lambda: QTimer.singleShot(0, self, stay_if_refused))

    def _on_draft(self) -> None:
        self._describe()
        if not self.draft.is_typed:
            self.invalidate()

    def _show_buffer(self, buffer: Buffer | None) -> None:
        if buffer and self.draft.is_typed:  # The typing began while it was being read.
            return
        editor, self._matches = self.editor, []
        is_another = editor.buffer is None
        editor.show_buffer(buffer)
        editor.setReadOnly(buffer is None or self._why_fixed is not None)
        editor.setTextInteractionFlags(editor.textInteractionFlags() | Qt.TextInteractionFlag.TextSelectableByKeyboard)
        self.draft.begin(buffer)
        self._go_to_wanted()
        self._search(goes_there=is_another)

    def _go_to_wanted(self) -> None:
        if self._wanted and (buffer := self.editor.buffer):
            place, self._wanted = buffer.place_of(*self._wanted), None
            self.search.input.clear()
            self.editor.select((place, place))

    @property
    def _why_fixed(self) -> str | None:
        snapshot = self.document.snapshot
        if (broken := snapshot.unreadable) and broken.name != self._name:
            return f"Mend {broken.name} first."
        return why_not_editable(snapshot, snapshot.files[self._name]) if self._name in snapshot.files else None

    def _describe(self) -> None:
        entry, is_typed = self.table.current(), self.draft.is_typed
        for each in (self.apply, self.revert):
            each.setEnabled(is_typed)
        self.copy.setEnabled(not is_binary(self._name))
        if self.document.snapshot.unreadable:
            said = self._why_fixed or "This file does not parse. Mend it and press Apply to open the other tabs."
        elif self.draft.is_refused:
            said = "This text is not applied. Correct it, or press Revert."
        elif is_typed:
            said = "Apply makes this one edit, which the other files follow."
        elif entry and entry.is_changed:
            said = "With your unsaved edits, as a save would write it."
        else:
            said = "It has no unsaved edits."
        self.state.setText(said)

    def _search(self, goes_there: bool) -> None:
        buffer, query = self.editor.buffer, self.search.input.text()
        data = buffer.data if buffer else bytearray()  # Not a copy, which would take longer than the search.
        self._searching.submit(partial(matches, data, query), partial(self._show_matches, goes_there))

    def _show_matches(self, goes_there: bool, spans: list[Span]) -> None:
        self._matches = spans
        self._mark_matches()
        if goes_there:
            self._step(0)
        else:
            self.search.show_count(min(self._match, len(spans) - 1), len(spans))

    @property
    def _match(self) -> int:
        """The first from the selection's start on."""
        return bisect_left(self._matches, (min(self.editor.selection), 0))

    def _mark_matches(self) -> None:
        first = max(bisect_left(self._matches, (self.editor.top, 0)) - _MOST_MARKED // 3, 0)
        self.editor.show_matches(self._matches[first : first + _MOST_MARKED])

    def _step(self, by: int) -> None:
        place = self._match
        if self._matches:
            is_on_it = self._matches[place : place + 1] == [self.editor.selection]
            place = (place + (by if by < 0 or is_on_it else 0)) % len(self._matches)
            self.editor.select(self._matches[place])
        self.search.show_count(place, len(self._matches))

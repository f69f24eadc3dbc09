"""The Vocabulary tab: search every entry by text or id, see how it is built, and add or remove entries."""

from collections.abc import Sequence
from functools import partial

from ...core.derived import derived
from ...core.errors import RefusedError
from ...core.escapes import visible
from ...core.phrases import count
from ...core.schema.vocabulary import Vocabulary, is_reserved, piece_text
from ...core.snapshot.snapshot import Snapshot
from ...operations.adding import AddTokens
from ...operations.entries import extensible_vocabulary
from ..live.document import LiveDocument
from ..widgets.attaching import ATTACH, attach_vocabulary
from ..widgets.basics import MARGIN, LineEdit, OneLine, button, column, label, row
from ..widgets.keys import Standard, sequences
from ..widgets.messages import Notice
from ..widgets.page import JobPage
from ..widgets.renaming import ask_for_name
from ..widgets.tables import Index, RowsModel, TableView
from .dialogs import AddWordDialog, RemoveEntriesDialog, SwapEntryDialog
from .origins import how_built, origin, origin_header
from .untrained import UntrainedBar

_HEADERS = ("id", "entry", "stands for", "kind", "merge", "looks untrained")
_ID, _ENTRY, _ORIGIN, _UNTRAINED = 0, 1, 4, 5


@derived
def _in_id_order(vocabulary: Vocabulary) -> list[str]:
    return sorted(vocabulary.ids, key=vocabulary.ids.__getitem__)


@derived
def _texts(vocabulary: Vocabulary, byte_level: bool) -> list[str]:
    return [piece_text(name, byte_level).casefold() for name in _in_id_order(vocabulary)]


def search_entries(snapshot: Snapshot, query: str) -> Sequence[str]:
    """The entry with that id, then the exact matches, then the rest."""
    vocabulary = snapshot.vocabulary
    if vocabulary is None or not query:
        return _in_id_order(vocabulary) if vocabulary else ()
    text = query.casefold().replace("␣", " ")
    pairs = zip(_in_id_order(vocabulary), _texts(vocabulary, snapshot.is_byte_level), strict=True)
    found = [(name, meaning.strip() == text.strip()) for name, meaning in pairs if text in meaning or query in name]
    by_id = vocabulary.names.get(int(query)) if query.isdecimal() and len(query) < 12 else None
    exact, others = [name for name, is_exact in found if is_exact], [name for name, is_exact in found if not is_exact]
    return list(dict.fromkeys([*([] if by_id is None else [by_id]), *exact, *others]))


class VocabularyPanel(JobPage):
    def __init__(self, document: LiveDocument) -> None:
        super().__init__(document)
        self._wanted: str | None = None
        self.search = LineEdit("Search the vocabulary", "Search by text or id")
        self.search.setClearButtonEnabled(True)
        self.found = label(muted=True)
        # Its merges or scores have been worked out by the last search.
        self._explained: Vocabulary | None = None
        model = RowsModel[str](_HEADERS, self._cells, mono=(0, 1, 2, _ORIGIN))
        self.table = TableView(
            "Base vocabulary", model, ("00000000", None, None, "added token  ", None, "0.00   part of a longer entry")
        )
        model.header_tips[_UNTRAINED] = (
            "1 is a row like that of a token which training never saw, and 0 an ordinary one."
        )
        self.untrained = UntrainedBar(document)
        self.untrained.changed.connect(self.invalidate)
        self.built, self.table.search_box = OneLine(), self.search
        self.message = Notice(self.table)
        model.muted = (0,)
        self.promote = button(
            "Make added token", self._promote, "Always match the selected entries whole. They keep their ids."
        )
        self.attach = button(ATTACH, partial(attach_vocabulary, self, document))
        self.add_word = button("Add word…", self.open_add_word, "Make a word one base entry, with the merges it needs.")
        self.remove = button("Remove…", self.open_remove, "Remove the selected entries. Later ids move.")
        self.table.add_menu_action(self.promote.text(), self.promote.click)
        self.table.add_menu_action(self.remove.text(), self.remove.click, sequences(Standard.Delete))
        buttons = self.add_word, self.promote, self.remove, self.attach
        top = row(self.search, self.found, self.busy, self.untrained.switch, *buttons, grow=self.search)
        self.setLayout(column(top, self.untrained, self.table, self.built, margin=MARGIN))
        self.table.on_double_click = self._on_double_click
        self.search.textChanged.connect(self.refresh)
        self.table.selectionModel().selectionChanged.connect(self._enable)

    def _cells(self, name: str) -> tuple[str, ...]:
        snapshot = self.document.snapshot
        is_added, index = name in snapshot.table.by_content, snapshot.id_of(name)
        text = name if is_added else piece_text(name, snapshot.is_byte_level)
        kind = "added token" if is_added else "reserved" if is_reserved(name) else ""
        return (
            "" if index is None else str(index),
            visible(name),
            visible(text),
            kind,
            origin(self._explained, name) if self._explained else "",
            self.untrained.cell(name),
        )

    def refresh(self) -> None:
        snapshot = self.document.snapshot
        self.attach.setVisible(snapshot.vocabulary is None)
        self.add_word.setEnabled(snapshot.vocabulary is not None and snapshot.can("resize"))
        self.table.empty_text, query = "Searching…", self.search.text()
        self.untrained.refresh()
        candidates = list(self.untrained.found.scores) if self.untrained.is_on else None

        def search() -> tuple[Sequence[str], str]:
            if candidates is None:
                return search_entries(snapshot, query), origin_header(snapshot.vocabulary)
            matching = set(search_entries(snapshot, query)) if query else ()
            return [name for name in candidates if query in name or name in matching], ""

        def show(found: tuple[Sequence[str], str]) -> None:
            self._explained = snapshot.vocabulary
            self.table.source.set_headers([*_HEADERS[:_ORIGIN], found[1], _HEADERS[_UNTRAINED]])
            self.table.setColumnHidden(_UNTRAINED, candidates is None)
            self.table.setColumnHidden(_ORIGIN, not found[1])
            self._show(found[0])

        self.jobs.submit(search, show)

    def stop(self) -> None:
        super().stop()
        self.found.setText("")
        self._enable()

    def _show(self, names: Sequence[str]) -> None:
        if names is not self.table.source.rows and names[:1] != self.table.source.rows[:1]:
            self.table.clearSelection()
            self.table.scrollToTop()
        lacking = "This config has no vocabulary. Attach one to search it, and to make the preview exact."
        empty = self.untrained.found.summary if self.untrained.is_on and not self.untrained.found.scores else ""
        self.table.show_rows(names, empty or ("No entry matches." if self.document.snapshot.vocabulary else lacking))
        self.found.setText(count(len(names), "entry"))
        if self._wanted is not None and self._wanted in names and not self.search.text():
            self.table.select_rows([names.index(self._wanted)], 1)
        self._wanted = None
        self._enable()

    def _enable(self) -> None:
        for each in (self.promote, self.remove):
            each.setEnabled(self.table.selectionModel().hasSelection())
        name, added = self.table.current(), self.document.snapshot.table.by_content
        self.untrained.select(name)
        self.built.setText(how_built(self._explained, name, name in added) if self._explained and name else "")

    def open_add_word(self) -> None:
        try:
            extensible_vocabulary(self.document.snapshot)
        except RefusedError as error:
            self.message.say(str(error))
        else:
            self.document.when_committed(lambda: AddWordDialog(self, self.document, self.reveal).open())

    def open_remove(self) -> None:
        entries = self.table.selected()
        self.document.when_committed(lambda: RemoveEntriesDialog(self, self.document, entries).open())

    def _on_double_click(self, index: Index) -> str:
        name = self.table.source.rows[index.row()]
        if index.column() == _ID:
            self.document.when_committed(lambda: SwapEntryDialog(self, self.document, name, self.reveal).open())
        elif index.column() == _ENTRY:
            self.document.when_committed(partial(ask_for_name, self, self.document, name, self.reveal))
        else:
            return "This follows from the entry. Double-click its name to rename it, or its id to swap that."
        return ""

    def reveal(self, name: str) -> None:
        self.untrained.switch.setChecked(False)
        self._wanted = name
        self.search.clear()
        self.refresh()

    def _promote(self) -> None:
        snapshot = self.document.snapshot
        chosen = [name for name in self.table.selected() if name not in snapshot.table.by_content]
        if not chosen:
            self.message.say("Those are added tokens already.", "note")
            return
        warning = ""
        if spelt := next((name for name in chosen if piece_text(name, snapshot.is_byte_level) != name), None):
            warning = f"An added token matches its own spelling, {visible(spelt)}, "
            warning += "and not the text that the entry stands for."
        operation = AddTokens(tokens=list(chosen), normalized=False)
        self.document.apply(operation, self.message.reply(lambda _: self.message.say(warning, "warning")))

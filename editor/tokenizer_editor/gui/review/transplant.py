"""The dialogs that adopt the other side's tokenizer, and that merge it with this one."""

from collections.abc import Callable, Collection
from functools import partial
from typing import Any, NamedTuple

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from ...core.escapes import visible
from ...core.snapshot.snapshot import Snapshot
from ...core.snapshot.spelling import Spelling, texts_of
from ...encoding.context import Context
from ...features.corpus.reading import Corpus
from ...features.transplant.adopting import Adopt
from ...features.transplant.conflicts import Conflict, conflicts_between
from ...features.transplant.merging import Merge
from ...features.transplant.other import WithOther
from ...features.weights.opening import counterpart
from ...operations.base import Applied
from ...operations.compound import Reported
from ...operations.unsaved import Unsaved
from ...storage.reading import Opened
from ..live.document import LiveDocument
from ..widgets.basics import STRETCH, button, checkbox, column, holding, label, row
from ..widgets.cells import CheckDelegate
from ..widgets.dialog import EditDialog
from ..widgets.long_job import LongJob
from ..widgets.losses import renumbering_caution
from ..widgets.tables import CHECK, Index, RowsModel, TableView

_EXAMPLES = 12


def _worked_out(operation: WithOther, other: Opened, unsaved: Unsaved, context: Context) -> Applied:
    return operation.with_opened(other, unsaved, context).perform(unsaved, context)


class _OtherDialog(EditDialog):
    """Nothing is made that has not been shown."""

    def __init__(self, parent: QWidget, document: LiveDocument, other: Opened, title: str, accept: str) -> None:
        super().__init__(parent, document, title, accept, 780, 360)
        self._other = counterpart(other, document.snapshot)
        self._asked: WithOther | None = None
        self._applied: Applied | None = None
        self.summary = label(wrap=True, bold=True)
        self.jobs = LongJob(self, document.pool, self.summary.setText)
        self.jobs.working.connect(self.busy.set_working)
        self.finished.connect(self.jobs.drop)

    def _work_out(self, operation: WithOther) -> None:
        self._asked, self._applied = operation, None
        self.ok.setEnabled(False)
        work = partial(_worked_out, operation, self._other, self.document.unsaved)
        self.jobs.start("Working it out…", work, self._show, self.refuse)

    def _show(self, applied: Applied) -> None:
        assert isinstance(applied.operation, Reported)
        self._applied = applied
        self.summary.setText(applied.operation.summary_line.partition("\n")[0])
        moving = [renumbering_caution(self.document.weights)] * bool(applied.id_map.moved)
        self.message.say("\n".join([*applied.cautions, *moving]), "warning" if moving else "note")
        self.ok.setEnabled(applied.snapshot is not self.document.snapshot or bool(applied.snapshot.parts))

    def refuse(self, reason: str) -> None:
        self.summary.setText("")
        self.message.say(reason)

    def apply(self) -> None:
        if self._asked and self._applied:
            # What was shown holds this part's files, so each other part has to work out its own.
            self.document.apply(self._asked if self.document.snapshot.parts else self._applied.operation, self.reply())


class _Fate(NamedTuple):
    name: str
    snapshot: Snapshot
    ids: Collection[int]


def _fate_cells(fate: _Fate) -> tuple[str, str, str]:
    ids, spelling = sorted(fate.ids), Spelling.of(fate.snapshot)
    names = (fate.snapshot.name_of(index) or "" for index in ids[:: len(ids) // _EXAMPLES + 1])
    texts = (texts_of(fate.snapshot, spelling, name)[0].decode(errors="backslashreplace") for name in names)
    return fate.name, f"{len(ids):,}", "  ".join(map(visible, texts))


class AdoptDialog(_OtherDialog):
    """`choose_corpus` asks the user for the document's corpus, which comes back through `use`."""

    def __init__(
        self,
        parent: QWidget,
        document: LiveDocument,
        other: Opened,
        corpus: Corpus | None,
        choose_corpus: Callable[[], object],
    ) -> None:
        super().__init__(parent, document, other, "Adopt a tokenizer", "Adopt")
        model = RowsModel[_Fate](("tokens", "how many", "such as"), _fate_cells, mono=(2,))
        self.table = TableView("What becomes of the tokens", model, ("have an old token's row", "0,000,000", None))
        self.check = button("Check on my text…", choose_corpus, "Tell how much of your corpus has shared tokens.")
        whole = f"{document.source.name} gets the tokenizer of {other.source.name}, with its ids, roles and templates."
        self.set_body(label(whole, wrap=True), self.summary, self.table, row(self.check, STRETCH), grow=self.table)
        self.use(corpus)

    def use(self, corpus: Corpus | None) -> None:
        paths, fields = (list(corpus.paths), list(corpus.fields)) if corpus else ([], [])
        self._work_out(Adopt(other=self._other.source.address, text=paths, field=fields))

    def _show(self, applied: Applied) -> None:
        super()._show(applied)
        old, new, id_map = self.document.snapshot, applied.snapshot, applied.id_map
        started = id_map.new.difference(id_map.copied)
        fates = (
            _Fate("have an old token's row", new, set(range(new.size)) - started),
            _Fate("are new", new, started),
            _Fate("are dropped", old, id_map.dropped),
        )
        self.table.show_rows([fate for fate in fates if fate.ids])
        self.ok.setFocus()


class _ConflictsModel(RowsModel[Conflict]):
    def __init__(self, other: str) -> None:
        super().__init__(("take", "what", "of", "here", f"in {other}"), self._cells_of, mono=(2,))
        self.centred = (0,)
        self.taken: set[Conflict] = set()

    @staticmethod
    def _cells_of(conflict: Conflict) -> tuple[str, ...]:
        return "", conflict.kind, visible(conflict.name), conflict.ours, conflict.theirs

    def flags(self, index: Index) -> Qt.ItemFlag:
        return super().flags(index) | (Qt.ItemFlag.ItemIsUserCheckable if index.column() == 0 else Qt.ItemFlag(0))

    def cell_data(self, row: int, column: int, role: int) -> Any:
        if role == CHECK and column == 0:
            return Qt.CheckState.Checked if self.rows[row] in self.taken else Qt.CheckState.Unchecked
        return super().cell_data(row, column, role)


class MergeDialog(_OtherDialog):
    def __init__(self, parent: QWidget, document: LiveDocument, other: Opened) -> None:
        super().__init__(parent, document, other, "Merge two tokenizers", "Merge")
        self._model = _ConflictsModel(other.source.name)
        self._model.box_clicked.connect(self._pick)
        self.table = TableView("Conflicts", self._model, ("take", "template", "<|a long name|>     ", None, None))
        self.table.setItemDelegateForColumn(0, CheckDelegate(self))
        conflicts = conflicts_between(document.snapshot, self._other.snapshot)
        self.table.show_rows(conflicts, "No flag, role or template differs.")
        self.align = checkbox(
            "&Give the other's tokens the other's ids",
            "This one's own tokens follow them. Two fine-tunes of one base can then be averaged.",
        )
        self.align.toggled.connect(self._refresh)
        hint = label(f"{document.source.name} gets the tokens that only {other.source.name} has.", wrap=True)
        rule = label("Where the two differ, this one stays as it is, unless you tick the row:")
        self._choices = holding(column(rule, self.table, grow=self.table))
        self.set_body(hint, self.align, self.summary, self._choices, grow=self._choices)
        self._refresh()

    def refuse(self, reason: str) -> None:
        super().refuse(reason)
        if not (self._model.taken or self.align.isChecked()):  # No choice is to blame, or can help.
            self._choices.hide()
            self.align.hide()
            self.fit_height()

    def _pick(self, row: int, _: int, is_taken: bool) -> None:
        """A click in a selected row is meant for all of them."""
        clicked = self._model.rows[row]
        rows = selected if clicked in (selected := self.table.selected()) else [clicked]
        (self._model.taken.update if is_taken else self._model.taken.difference_update)(rows)
        self._model.repaint()
        self._refresh()

    def _refresh(self) -> None:
        take = sorted(conflict.key for conflict in self._model.taken)
        self._work_out(Merge(other=self._other.source.address, align=self.align.isChecked(), take=take))

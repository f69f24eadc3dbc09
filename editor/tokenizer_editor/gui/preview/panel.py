"""The live preview: what the real loader makes of a text, with the unsaved edits."""

from enum import Enum
from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QWidget

from ...core.cancel import Cancel
from ...core.escapes import visible
from ...core.phrases import count
from ...core.schema.stages import stage_label
from ...core.snapshot.snapshot import Snapshot
from ...encoding.results import Query
from ...encoding.runtimes import ADDED_ONLY, LLAMA_CPP, TOKENIZERS, USERS_PYTHON
from ...encoding.worker.protocol import StageOutput
from ..live.document import LiveDocument
from ..live.jobs import LatestJob
from ..live.loaders import LiveLoaders
from ..widgets.basics import (
    MARGIN,
    STRETCH,
    Choice,
    OneLine,
    checkbox,
    column,
    holding,
    label,
    link,
    row,
    splitter,
    tooltip,
)
from ..widgets.busy import BusyBar
from ..widgets.messages import Level, Notice
from ..widgets.spans import Spans
from ..widgets.tables import RowsModel, TableView
from ..widgets.tabs import TabHeader, Tabs
from ..widgets.text import Utf16
from ..widgets.tinted_text import TintedText
from .job import Beside, PreviewRequest, PreviewResult, remark_on, work_out
from .pieces import PiecesTable
from .start_text import start_text

PAIR = 1


class Neighbour(Enum):
    """What can be shown beside the preview."""

    NOTHING = "nothing"
    LIBRARY = "tokenizers"
    ENVIRONMENT = "your Python"
    LLAMA_CPP = "llama.cpp"
    SAVED = "saved state"
    COMPARED = "compared tokenizer"


_RUNTIMES = {Neighbour.LIBRARY: TOKENIZERS, Neighbour.ENVIRONMENT: USERS_PYTHON, Neighbour.LLAMA_CPP: LLAMA_CPP}
_WHY_NOT = {
    Neighbour.LIBRARY: "The tokenizers library needs a tokenizer.json, and this folder has none.",
    Neighbour.ENVIRONMENT: "Name your training environment under File → Training environment.",
    Neighbour.LLAMA_CPP: "Name your own llama.cpp under File → Where it will run.",
    Neighbour.COMPARED: "Choose a tokenizer in the Compare tab.",
}


class PreviewPanel(QWidget):
    # The user's own text, or None for the sample.
    text_changed = Signal(object)
    # The piece's id.
    piece_chosen = Signal(object)

    def __init__(
        self,
        document: LiveDocument,
        live_loaders: LiveLoaders,
        reference: LiveLoaders,
        kept_text: str | None,
    ) -> None:
        super().__init__()
        self._is_record = False
        self.result: PreviewResult | None = None
        self.compared: Snapshot | None = None
        self._document, self._live_loaders, self._reference = document, live_loaders, reference
        self._jobs, self._remarks = LatestJob(self), LatestJob(self)
        self._cancel = Cancel()
        self._stopped: PreviewRequest | None = None
        self._asked: tuple[PreviewRequest, str] | None = None
        self._sample = start_text(document.snapshot)
        self._build_inputs(kept_text or self._sample)
        self._build_outputs()
        self._lay_out()
        for signal in (document.changed, live_loaders.changed, reference.changed, self.details.changed):
            signal.connect(self.refresh)
        self._switch_mode()

    def _lay_out(self) -> None:
        switches = row(self.special, self.stored, STRETCH, self.sample)
        inputs = holding(column(self.text, self.pair, switches, margin=MARGIN))
        self.header.add(self.count, self.loader, self.busy, grow=self.loader)
        self.details.header.add(self.beside_busy, label("Beside", muted=True), self.beside)
        self.details.pages.setContentsMargins(MARGIN, MARGIN, MARGIN, MARGIN)
        decoded = column(row(label("Decoded", bold=True), STRETCH, self.skip_special), self.decoded, margin=MARGIN)
        self.splitter = splitter(Qt.Orientation.Vertical, (inputs, 170), (self.details, 310), (holding(decoded), 110))
        self.setLayout(column(self.header, self.splitter, grow=self.splitter, gap=0))
        self.details.set_pages(self.pieces, self.stages)

    def _build_inputs(self, text: str) -> None:
        self.header = TabHeader("Preview mode", "Text", "Pair")
        self.modes = self.header.bar
        self.modes.currentChanged.connect(self._switch_mode)
        self.loader, self.busy = OneLine(), BusyBar(self._stop, self._resume)
        self.loader.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self.busy.appeared.connect(self._name_the_work)
        self.text = TintedText("Preview text", "Type a text to see its tokens.")
        self.text.setPlainText(text)
        self.pair = TintedText("Second text", "The second text of the pair.")
        self.sample = link(
            "Sample", self._use_sample, "A text with this tokenizer's own added tokens. Undo brings yours back."
        )
        self.special = checkbox(
            "Special tokens", "add_special_tokens: put bos, eos and the like around the text.", True
        )
        self.stored = checkbox("Pad and truncate", "Apply the padding and truncation stored in tokenizer.json.")
        # llama.cpp, which alone reads a GGUF, takes no pair and stores no padding.
        if not self._document.snapshot.can("pipeline"):
            self.modes.setTabVisible(PAIR, False)
            self.stored.hide()
        self.skip_special = checkbox(
            "Skip special tokens", "skip_special_tokens: leave special tokens out of the decoded text."
        )
        for switch in (self.special, self.stored, self.skip_special):
            switch.toggled.connect(self.refresh)
        for editor in (self.text, self.pair):
            editor.textChanged.connect(self.refresh)
        self.text.textChanged.connect(self._tell_of_text)

    def _build_outputs(self) -> None:
        self.count = label(bold=True)
        self.beside = Choice(
            "Show beside",
            (neighbour.value for neighbour in Neighbour),
            "Show another loader, or another state, next to this one. ≠ marks where they part.",
        )
        self.beside.setMinimumWidth(self.fontMetrics().horizontalAdvance("saved state") + 40)
        self.beside.currentIndexChanged.connect(self.refresh)
        self.beside_busy = BusyBar(partial(self.show_beside, Neighbour.NOTHING))
        self.pieces = PiecesTable()
        self.pieces.pointed_at.connect(self._light)
        self.pieces.chosen.connect(self._choose)
        stages = RowsModel[StageOutput](("stage", "output"), self._stage_cells, mono=(1,))
        snapshot = self._document.snapshot
        lacking = "without a vocabulary" if snapshot.can("pipeline") else f"for a {snapshot.kind}"
        self.stages = TableView(
            "Pipeline",
            stages,
            ("WhitespaceSplit → Meta", None),
            f"There is no pipeline to show {lacking}.",
        )
        self.stages.setWordWrap(True)
        self.stages.verticalHeader().setDefaultSectionSize(3 * self.fontMetrics().height() + 6)
        self.details = Tabs("Preview details", "Pieces", "Pipeline")
        self.message = Notice(self.details)
        self.decoded = TintedText("Decoded text", read_only=True)
        self.decoded.setToolTip(tooltip("What decoding gives back. A wavy line marks what your text did not have."))
        for editor in (self.text, self.pair):
            editor.hovered.connect(self._on_hover)
            editor.token_clicked.connect(self._choose)
            editor.refused.connect(self.message.say)

    @property
    def is_settled(self) -> bool:
        """Whether what is on screen comes from a real load of the current snapshot."""
        is_waiting = self._reference.target is not None and not self._reference.is_exact
        return self._jobs.is_idle and self._remarks.is_idle and self._live_loaders.is_exact and not is_waiting

    @property
    def own_text(self) -> str | None:
        return None if (text := self.text.text()) == self._sample else text

    def _tell_of_text(self) -> None:
        if not self._is_record:
            self.text_changed.emit(self.own_text)

    def show_beside(self, neighbour: Neighbour) -> None:
        self.beside.setCurrentText(neighbour.value)

    def try_in_llama_cpp(self, text: str) -> None:
        self.modes.setCurrentIndex(0)
        self.stored.setChecked(False)
        self._put(text)
        self.show_beside(Neighbour.LLAMA_CPP)

    def _use_sample(self) -> None:
        self._sample = start_text(self._document.snapshot)
        self._put(self._sample)

    def show_record(self, text: str) -> None:
        """A dataset's text, which is not kept for the next run."""
        self._is_record = True
        self._put(text)
        self._is_record = False

    def _put(self, text: str) -> None:
        """As an edit, so that Undo brings the user's text back."""
        self.text.selectAll()
        self.text.insertPlainText(text)
        self.text.setFocus()

    def _switch_mode(self) -> None:
        self.pair.setVisible(self.modes.currentIndex() == PAIR)
        self.refresh()

    def _side(self, snapshot: Snapshot, query: Query) -> Beside | str | None:
        """What to show beside the preview, or why it cannot be shown."""
        choice, reference = Neighbour(self.beside.currentText()), self._reference
        wanted = {Neighbour.SAVED: self._document.saved, Neighbour.COMPARED: self.compared}.get(choice)
        reference.follow(wanted)
        self.beside_busy.set_working(bool(wanted) and not (reference.is_exact or reference.error))
        if wanted and reference.loaders and reference.is_exact:
            other = reference.loaders.working
            return other.refusal_of(query) or Beside(choice.value, other, wanted)
        if wanted:
            return reference.error or f"Loading the {choice.value}…"
        loaders = self._live_loaders.loaders
        loader = loaders.find(_RUNTIMES[choice]) if loaders and choice in _RUNTIMES else None
        if not snapshot.can("pipeline") and choice in (Neighbour.LIBRARY, Neighbour.ENVIRONMENT):
            way_out = "To see its folder beside it, choose that in the Compare tab."
            return f"Only {snapshot.own_runtime} reads a {snapshot.kind}. {way_out}"
        if loader is None:
            return _WHY_NOT.get(choice)
        if refusal := loader.refusal_of(query):
            return refusal
        if loader.obstacle or not loader.can_preview(snapshot):
            return loader.obstacle or f"Loading {loader.label}…"
        return Beside(loader.label, loader, snapshot)

    def look_for_llama_cpp(self) -> None:
        """The checks load it, since a conversion would hold up the preview."""
        if Neighbour(self.beside.currentText()) is Neighbour.LLAMA_CPP:
            self.refresh()

    def refresh(self) -> None:
        snapshot, loaders, mode = self._document.snapshot, self._live_loaders.loaders, self.modes.currentIndex()
        pair = self.pair.text() if mode == PAIR else None
        query = Query(self.text.text(), pair, self.special.isChecked(), self.stored.isChecked())
        side = self._side(snapshot, query)
        if loaders is None or not loaders.working.can_preview(snapshot):
            self._await_load()
            return
        beside, stages = side if isinstance(side, Beside) else None, self.details.current is self.stages
        request = PreviewRequest(snapshot, loaders, query, beside, self.skip_special.isChecked(), stages)
        hint = side if isinstance(side, str) else ""
        if (stopped := self._stopped) and (stopped.snapshot, stopped.query) == (snapshot, query):
            return
        if self._asked != (request, hint):  # One edit arrives by several signals.
            self._asked, self._stopped = (request, hint), None
            self._remarks.drop()
            self._jobs.submit(partial(work_out, request, self._cancel), partial(self._show, hint), self._fail)
            self.busy.set_state("working")
        elif self._jobs.is_idle:
            self._name_the_loader()

    def _await_load(self) -> None:
        self._jobs.drop()
        self._remarks.drop()
        self._asked = self._stopped = None
        is_halted = self._live_loaders.is_halted
        self.busy.set_state("stopped" if is_halted else "working")
        self.loader.setText("Not loaded" if is_halted else "Loading…")
        self.pieces.setEnabled(False)
        self.message.say(self._live_loaders.error)

    def _name_the_work(self) -> None:
        if self._asked:
            self.loader.setText("Tokenizing…")

    def _stop(self) -> None:
        if self._asked is None:
            self._live_loaders.stop()
            return
        self._cancel = self._cancel.renewed()
        self._stopped = self._asked[0]
        self._jobs.drop()
        self._fail("Stopped. Change the text, or resume.", "note")
        self.busy.set_state("stopped")
        self.text.setFocus()

    def _resume(self) -> None:
        if self._asked is None:
            self._live_loaders.resume()
        else:
            self._asked = self._stopped = None
            self.refresh()

    def _show(self, hint: str, result: PreviewResult) -> None:
        self.busy.set_state("idle")
        self.result = result
        self._name_the_loader()
        self.text.set_spans(result.spans[0], result.units[0])
        self.pair.set_spans(result.spans[1], result.units[1])
        self.decoded.show_text(result.decoded)
        self.decoded.set_spans(result.decoded_spans, result.units[2])
        self.count.setText(self._count_text(result))
        if hint or self.message.level != "warning":  # A remark stays until the next, or it would blink at each key.
            self.message.say(hint, "note")
        self.pieces.show_result(result, self.beside.currentText())
        self.stages.show_rows(result.stages)
        if not hint:
            self._remarks.submit(partial(remark_on, result), partial(self.message.say, level="warning"))

    def _name_the_loader(self) -> None:
        if result := self.result:
            is_exact = result.request.loaders.snapshot is result.request.snapshot
            doubt = " · not confirmed" if self._live_loaders.is_halted else " · confirming…"
            # The count beside it already says that they are added tokens.
            self.loader.setText(result.encoding.loader.removeprefix(f"{ADDED_ONLY} ") + ("" if is_exact else doubt))

    @staticmethod
    def _count_text(result: PreviewResult) -> str:
        ids = result.encoding.ids
        if None in ids:
            return count(len(ids) - ids.count(None), "added token")
        if result.other is None:
            return count(len(ids), "token")
        return f"{count(len(ids), 'token')} {'=' if result.other.ids == ids else '≠'} {len(result.other.ids):,} beside"

    def _fail(self, message: str, level: Level = "error") -> None:
        self.busy.set_state("idle")
        self.result = None
        for editor in (self.text, self.pair, self.decoded):
            editor.set_spans(Spans(), Utf16(""))
        self.decoded.clear()
        self.pieces.show_nothing()
        self.stages.show_rows(())
        self.count.setText("No tokens")
        self.loader.setText(self._live_loaders.loaders.working.label if self._live_loaders.loaders else "")
        self.message.say(message, level)

    @staticmethod
    def _stage_cells(stage: StageOutput) -> tuple[str, str]:
        kinds = " → ".join(kind for kind, _ in stage.steps) or "none"
        return f"{stage_label(stage.name)}\n{kinds}", " ".join(map(visible, stage.pieces))

    def _light(self, token: int | None) -> None:
        for editor in (self.text, self.pair):
            editor.highlight(token)
        self.pieces.light(token)

    def _on_hover(self, token: int | None) -> None:
        if token != self.pieces.lit and self.result:
            self._light(token)
            if token is not None:
                self.pieces.scroll_to_token(token)

    def _choose(self, token: int | None) -> None:
        if self.result and token is not None:
            self.piece_chosen.emit(self.result.encoding.ids[token])

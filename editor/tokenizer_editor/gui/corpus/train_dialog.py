"""Choosing a corpus and a size, to train a new tokenizer or to retrain the open one."""

from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QSpinBox, QWidget

from ...core import limits
from ...core.cancel import Cancel
from ...core.errors import NeedsOptionError, RefusedError
from ...core.phrases import count
from ...core.progress import Progress
from ...core.snapshot.snapshot import Snapshot
from ...encoding.context import Context
from ...encoding.pool import Pool
from ...features.corpus.new_tokenizer import count_for_new, new_tokenizer, trained_kind
from ...features.corpus.reading import Corpus
from ...features.corpus.retraining import LARGEST_CHARTED, CountedCorpus, Training
from ...features.corpus.sizes import RowCost
from ...operations.base import Operation
from ..live.document import LiveDocument
from ..live.jobs import LatestJob
from ..widgets.basics import OneLine, label, label_for, row
from ..widgets.dialog import Dialog
from ..widgets.long_job import LongJob
from ..widgets.losses import renumbering_caution
from .chart import SizesChart
from .chooser import CorpusChooser
from .job import fields_of, way_out

_USUAL_SIZE = 32_000


class _TrainingDialog(Dialog):
    """The corpus is read once. The chart then fills in, and OK need not wait for it."""

    def __init__(self, parent: QWidget, pool: Pool, title: str, hint: str, size: int) -> None:
        super().__init__(parent, title, "Train", 760, 500)
        self._pool, self._usual_size, self._range = pool, size, (1, limits.CORPUS_IDS)
        self._counted: CountedCorpus | None = None
        # Goes on with the chart, if a training is cancelled or refused.
        self._resume: Callable[[], object] = lambda: None
        self.text, self.chart = CorpusChooser(), SizesChart()
        self.entries = QSpinBox(minimum=1, maximum=limits.CORPUS_IDS, singleStep=1000, value=size)
        self.entries.setAccessibleName("Ids in all")
        self.entries.setMinimumWidth(100)
        self.status, self.figure, self.cost = OneLine(), label(wrap=True, bold=True), label(wrap=True)
        self._fields, self.jobs = LatestJob(self), LongJob(self, pool, self._tell)
        self.jobs.working.connect(self.busy.set_working)
        sizes = row(label_for(self.entries, "&Ids in all"), self.entries, self.status, grow=self.status)
        self.set_body(label(hint, wrap=True), self.text, self.chart, sizes, self.figure, self.cost, grow=self.chart)
        self.text.chosen.connect(self._read)
        self.chart.chosen.connect(self.entries.setValue)
        self.entries.valueChanged.connect(self._show_choice)
        self.finished.connect(self.jobs.drop)
        self.ok.setEnabled(False)
        self.figure.setText("Choose the text to learn from.")

    def _count(self, corpus: Corpus, context: Context) -> CountedCorpus:
        raise NotImplementedError

    def _use(self, training: Training) -> None:
        raise NotImplementedError

    def _cost_of(self, size: int) -> str:
        return ""

    @property
    def is_settled(self) -> bool:
        return self.jobs.is_idle and self._fields.is_idle and not self.is_waiting

    def _read(self, corpus: Corpus) -> None:
        self._counted, self._range = None, (1, limits.CORPUS_IDS)
        self.ok.setEnabled(False)
        self.message.say("")
        self.figure.setText("")
        self.chart.show_figures({}, 0)
        self._fields.submit(partial(fields_of, corpus), lambda found: self.text.show_fields(found.fields, found.in_use))
        self.jobs.start("Reading the corpus…", partial(self._count_or_explain, corpus), self._begin_chart, self._fail)

    def _count_or_explain(self, corpus: Corpus, context: Context) -> CountedCorpus:
        try:
            return self._count(corpus, context)
        except NeedsOptionError as error:
            raise RefusedError(f"{error}{way_out(error)}") from None

    def _tell(self, progress: str) -> None:
        self.status.setText("Trying sizes for the chart…" if self._counted else progress)

    def _fail(self, reason: str) -> None:
        self.status.setText("")
        self.message.say(reason)

    def _begin_chart(self, counted: CountedCorpus) -> None:
        self._counted = counted
        self.ok.setEnabled(True)
        self.entries.setFocus()
        self.entries.selectAll()
        self.message.say(counted.reading.caution, "warning")
        self._try_size(counted, max(LARGEST_CHARTED, self.entries.value()), self._show_largest)

    def _try_size(self, counted: CountedCorpus, size: int, done: Callable[[Training], object]) -> None:
        self._resume = partial(self.jobs.start, "Trying sizes…", partial(counted.train, size), done, self._fail)
        self._resume()

    def _show_largest(self, largest: Training) -> None:
        is_all = largest.size < largest.asked
        self._range = largest.least, largest.size if is_all else limits.CORPUS_IDS
        if self.entries.value() == self._usual_size and not self.entries.lineEdit().isModified():
            self.entries.setValue(min(self._usual_size, self._range[1]))
        offer = f"This text needs {count(largest.least, 'id')}" + f", and gives up to {largest.size:,}" * is_all + "."
        self._show_sizes(offer, largest.untried_sizes, largest)

    def _show_sizes(self, offer: str, untried: list[int], training: Training) -> None:
        self.chart.show_figures({**self.chart.figures, **training.curve}, self.entries.value())
        self._show_choice()
        self.status.setText(offer)
        self._resume = partial(self.status.setText, offer)
        if untried:
            self._try_size(training.counted, untried[-1], partial(self._show_sizes, offer, untried[:-1]))

    def _show_choice(self) -> None:
        size = self.entries.value()
        self.chart.show_figures(self.chart.figures, size)
        self.cost.setText(self._cost_of(size))
        if self._counted and (figure := self.chart.figure_at(size)) is not None:
            about = "" if size in self.chart.figures else "about "
            tried_on = self._counted.reading.trial_name
            self.figure.setText(f"With {count(size, 'id')}, a word takes {about}{figure:.2f} tokens in {tried_on}.")
        elif self._counted:
            too_few, too_many = "That is too few for this text.", f"This text gives only {self._range[1]:,}."
            self.figure.setText(too_few if size < self._range[0] else too_many * (size > self._range[1]))

    def apply(self) -> None:
        self.entries.interpretText()
        counted, size = self._counted, self.entries.value()

        def train(progress: Progress, cancel: Cancel) -> Training:
            assert counted
            return counted.train_fully(size, Context(self._pool, None, progress, cancel))

        if counted:
            self.jobs.drop()
            self.status.setText("")
            self.run("Training", train, self.reply(self._use, closes=False).after_failure(self._go_on))

    def _go_on(self, _: object) -> None:
        if self.isVisible():
            self._resume()


class NewTokenizerDialog(_TrainingDialog):
    """`done` gets the edit that makes a whole tokenizer of the `config`."""

    def __init__(self, parent: QWidget, pool: Pool, config: Snapshot, done: Callable[[Operation], object]) -> None:
        kind = trained_kind(name := config.class_name)
        hint = f"It gets the kind of {name}, which is {kind}, and its pipeline and special tokens."
        super().__init__(parent, pool, "Train a tokenizer", hint, _USUAL_SIZE)
        self._config, self._done = config, done

    def _count(self, corpus: Corpus, context: Context) -> CountedCorpus:
        return count_for_new(self._config, corpus, context)

    def _use(self, training: Training) -> None:
        self.run("Training", lambda *_: new_tokenizer(training), self.reply(self._done))


class RetrainDialog(_TrainingDialog):
    def __init__(self, parent: QWidget, document: LiveDocument, corpus: Corpus | None) -> None:
        unsaved = document.unsaved
        hint = "A new base vocabulary. The pipeline, added tokens, roles and templates stay."
        super().__init__(parent, document.pool, "Retrain the vocabulary", hint, unsaved.edited.size)
        self._document, self._unsaved, self._row_cost = document, unsaved, RowCost.of(unsaved)
        self._show_choice()
        if corpus:
            self.text.use(corpus)

    def _count(self, corpus: Corpus, context: Context) -> CountedCorpus:
        return CountedCorpus.of(self._unsaved, corpus, context)

    def _cost_of(self, size: int) -> str:
        more = size - self._unsaved.edited.size
        cost = [self._row_cost.sentence(more)] if self._row_cost and more else []
        return " ".join([renumbering_caution(self._document.weights), *cost])

    def _use(self, training: Training) -> None:
        self._document.apply(training.edit, self.reply())

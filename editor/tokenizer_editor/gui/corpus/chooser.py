"""The buttons that choose a corpus: its files or its folder, and the fields that hold its text."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFileDialog, QMenu, QWidget

from ...features.corpus.reading import Corpus
from ..widgets.basics import OneLine, button, menu_button, menu_text, row

CORPUS_FILES = (
    "Text (*.txt *.md *.jsonl *.ndjson *.json *.csv *.tsv *.gz *.bz2 *.xz *.zst *.parquet *.arrow);;All files (*)"
)


class CorpusChooser(QWidget):
    chosen = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.corpus: Corpus | None = None
        self._offered: Sequence[str] = ()
        self._in_use: Sequence[str] = ()
        self.choose = button("Choose text…", self.choose_text, "One or more files. Each may be compressed.")
        self.folder = button("Folder…", self._choose_folder, "All the shards in a folder and its subfolders.")
        self.files = OneLine(muted=False)
        self.field = menu_button("Field", self._fill_fields, "The keys or columns that hold the text.")
        self.field.setMaximumWidth(220)
        self.setLayout(row(self.choose, self.folder, self.files, self.field, grow=self.files))
        self.show_fields((), ())

    def choose_text(self, then: Callable[[], object] | None = None) -> None:
        start = str(Path(self.corpus.paths[0]).parent) if self.corpus else ""
        if paths := QFileDialog.getOpenFileNames(self, "Choose the text", start, CORPUS_FILES)[0]:
            self.use(Corpus(paths))
            if then:
                then()

    def _choose_folder(self) -> None:
        if folder := QFileDialog.getExistingDirectory(self, "Choose a folder of shards"):
            self.use(Corpus([folder]))

    def use(self, corpus: Corpus) -> None:
        self.corpus = corpus
        self.files.setText(corpus.name)
        self.chosen.emit(corpus)

    def show_fields(self, offered: Sequence[str], in_use: Sequence[str]) -> None:
        self._offered, self._in_use = offered, in_use
        self.field.setText(menu_text(f"Field: {', '.join(in_use)}" if in_use else "Field"))
        self.field.setVisible(bool(offered))

    def _fill_fields(self, menu: QMenu) -> None:
        for name in self._offered:
            menu.addAction(menu_text(name)).triggered.connect(partial(self._use_fields, [name]))
        if self._in_use and (others := [name for name in self._offered if name not in self._in_use]):
            more = menu.addMenu("Read another one too")
            for name in others:
                more.addAction(menu_text(name)).triggered.connect(partial(self._use_fields, [*self._in_use, name]))
        if self.corpus and self.corpus.fields:
            menu.addAction("The usual ones").triggered.connect(partial(self._use_fields, []))

    def _use_fields(self, fields: list[str]) -> None:
        if self.corpus:
            self.use(replace(self.corpus, fields=fields))

"""Opening a tokenizer, and offering back the edits that a crashed window left."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication, QFileDialog, QMenu, QWidget

from ...app.document import State
from ...core.cancel import Cancel
from ...core.errors import CancelledError, EditorError, RefusedError
from ...core.formats.base import BrokenFile
from ...core.progress import Progress
from ...core.snapshot.parsing import parse_folder
from ...features.weights.opening import with_weights
from ...operations.base import Applied, Operation
from ...operations.compound import Restore
from ...storage import backups
from ...storage.backups import Bundle
from ...storage.hub_address import HubAddress
from ...storage.reading import MendableError, Opened, mended, open_text, pasted_source
from ..live import recovery
from ..live.queue import Job, Reply
from ..widgets.basics import STRETCH, LineEdit, label, menu_text, row
from ..widgets.dialog import Dialog
from ..widgets.prompts import hub_address, open_with_tables
from ..widgets.questions import Choices, ask
from .document_stack import DocumentStack
from .saving import Saving
from .workspace import Workspace


class Opening:
    def __init__(self, stack: DocumentStack, saving: Saving) -> None:
        self._stack, self._saving = stack, saving

    def start(self, address: str | None) -> None:
        self._offer_recovery(recovery.orphans(), lambda: self.open(address) if address else None)

    def open(self, address: str) -> None:
        self._stack.load(f"Opening {address}", partial(open_with_tables, address))

    def new(self) -> None:
        from .new_dialog import NewDialog  # It brings the corpus's readers, which a launch need not wait for.

        NewDialog(self._stack, self._stack.pool, self._show_new).open()

    def _show_new(self, opened: Opened, training: Operation | None) -> None:
        workspace = self._stack.add_document(opened)
        if training:
            workspace.document.apply(training, workspace.banner.reply())

    def open_folder(self) -> None:
        if path := QFileDialog.getExistingDirectory(self._stack, "Open a tokenizer folder"):
            self.open(path)

    def open_file(self) -> None:
        kinds = "Tokenizer files (*.json *.txt *.model *.jinja *.gguf);;All files (*)"
        if path := QFileDialog.getOpenFileName(self._stack, "Open a tokenizer file", "", kinds)[0]:
            self.open(path)

    def open_hub(self) -> None:
        HubDialog(self._stack, self._stack.show_document).open()

    def open_pasted(self) -> None:
        text = QApplication.clipboard().text()
        self._stack.load("Reading the pasted text", lambda *_: open_text(text))

    def reload(self, workspace: Workspace) -> None:
        self._saving.when_closable(workspace, partial(self._stack.reload, workspace))

    def pick_part(self, workspace: Workspace, part: str | None) -> None:
        """With None, edits reach every part."""
        self._saving.when_closable(workspace, partial(self._stack.open_part, workspace, part))

    def close(self, workspace: Workspace) -> None:
        self._saving.when_closable(workspace, partial(self._stack.close_document, workspace))

    def fill_recent_menu(self, menu: QMenu) -> None:
        for address in self._stack.preferences.recent:
            menu.addAction(menu_text(address)).triggered.connect(lambda _=False, address=address: self.open(address))
        if menu.isEmpty():
            menu.addAction("Nothing yet").setEnabled(False)

    def _offer_recovery(self, paths: Iterator[Path], otherwise: Callable[[], object]) -> None:
        if (path := next(paths, None)) is None:
            otherwise()
            return
        go_on = partial(self._offer_recovery, paths, otherwise)

        def failed(error: EditorError) -> None:
            if isinstance(error, CancelledError):
                QTimer.singleShot(0, self._stack, otherwise)
                return
            kept = f"The edited files are kept in {recovery.set_aside(path)}."
            text = f"Unsaved edits from an earlier run cannot be restored. {error}\n\n{kept}"
            ask(self._stack, "Unsaved edits", text, {"OK": go_on}, warn=True)

        def discard() -> None:
            recovery.discard(path)
            go_on()

        def restore(found: tuple[Bundle, Opened]) -> None:
            self._recover(*found)
            go_on()

        def offer(found: tuple[Bundle, Opened]) -> None:
            question = f"The editor closed with unsaved edits to {found[0].name}. Restore them?"
            choices: Choices = {"Restore": partial(restore, found), "Discard": discard, "Not now": go_on}
            ask(self._stack, "Unsaved edits", question, choices)

        self._stack.queue.submit(
            Job("Reading unsaved edits", partial(_with_source, path), Reply(self._stack, offer, failed))
        )

    def _recover(self, bundle: Bundle, opened: Opened) -> None:
        workspace, title = self._stack.add_document(opened), "Recover unsaved edits"

        def restoring(state: State) -> Operation:
            return Restore.of(title, bundle, state.unsaved)

        def take_over(_: Applied) -> None:
            if workspace.recovery_writer.keep_now():
                recovery.discard(bundle.path)

        workspace.document.work_out_and_apply(title, restoring, workspace.banner.reply(take_over))


def _with_source(path: Path, progress: Progress, cancel: Cancel) -> tuple[Bundle, Opened]:
    bundle = backups.read_bundle(path)
    if bundle.address:
        try:
            opened = open_with_tables(bundle.address, progress, cancel, bundle.part, bundle.base)
        except MendableError as error:  # The edits began by mending it.
            broken, files = error.opened, bundle.over(error.opened.snapshot.contents())
            names = (file.name for file in broken.snapshot.files_of(BrokenFile) if file.data != files[file.name])
            opened = with_weights(mended(broken.source, broken.snapshot, {name: files[name] for name in names}))
    else:
        opened = Opened(parse_folder(bundle.over({}))[0], pasted_source(bundle.name))
    if not bundle.was_made_for(opened.source):
        raise RefusedError(f"{bundle.name} has changed since they were made.")
    return bundle, opened


class HubDialog(Dialog):
    def __init__(self, parent: QWidget, done: Callable[[Opened], None]) -> None:
        super().__init__(parent, "Open from the Hub", "Open", 720)
        self._done = done
        self.name = LineEdit("Model name", "google-t5/t5-small")
        self.revision = LineEdit("Revision", "main")
        self.revision.setMaximumWidth(self.fontMetrics().horizontalAdvance("refs/pr/000000"))
        hint = label(
            "Type a name, with a subfolder if need be, or paste a page's address. "
            "Only tokenizer and config files are fetched, with your own Hub login and cache. "
            "Weights are downloaded when you export with the model.",
            wrap=True,
            muted=True,
        )
        self.set_body(row(label("Model"), self.name, label("Revision"), self.revision, grow=self.name), hint, STRETCH)
        self.name.setFocus()

    def apply(self) -> None:
        address, revision = hub_address(self.name.text()), self.revision.text().strip()

        def read(progress: Progress, cancel: Cancel) -> Opened:
            at_revision = str(replace(HubAddress.parse(address), revision=revision)) if revision else address
            return open_with_tables(at_revision, progress, cancel)

        self.run(f"Opening {address}", read, self.reply(self._done))

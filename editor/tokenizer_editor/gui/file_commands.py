"""Opening, saving, exporting, restoring and recovering: the window's dealings with the disk."""

import gc
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QEventLoop
from PySide6.QtWidgets import QApplication, QFileDialog

from .. import export
from ..compare.file_diffs import changed_files
from ..encoding.context import Context
from ..encoding.pool import Pool
from ..export import Outcome
from ..model.cancel import Cancel
from ..model.errors import CancelledError, EditorError, RefusedError
from ..model.progress import Progress
from ..storage import backups, commit
from ..storage.reading import SAMPLE, Opened, open_text, snapshot_of
from ..storage.source import Source
from . import recovery
from .background import wait_for
from .dialogs.prompts import HubDialog, Prompt, open_with_progress
from .dialogs.reports import SavedDialog, proof
from .widgets import ask

if TYPE_CHECKING:
    from .window import Window


class FileCommands:
    def __init__(self, window: "Window", pool: Pool) -> None:
        self._window, self._pool = window, pool
        self._opening = False

    def start(self, address: str | None) -> None:
        recovered = self._offer_recovery()
        if address and not recovered:
            self.open(address)

    def open(self, address: str) -> None:
        if not self._opening and self.may_close():
            self._load(lambda: open_with_progress(self._window, address))

    def _load(self, read: Callable[[], Opened]) -> None:
        self._opening = True
        try:
            self._show(read())
        except CancelledError:
            pass
        except EditorError as error:
            ask(self._window, "Cannot open", str(error), warn=True)
        finally:
            self._opening = False

    def _show(self, opened: Opened) -> None:
        gc.unfreeze()
        self._window.show_document(opened)
        # A vocabulary is hundreds of thousands of objects; every full collection would walk them all.
        gc.freeze()
        self._remember(opened.source)

    def _remember(self, source: Source) -> None:
        if source.address and not source.address.startswith(SAMPLE):
            self._window.preferences.remember(source.address)

    def open_folder(self) -> None:
        if path := QFileDialog.getExistingDirectory(self._window, "Open a tokenizer folder"):
            self.open(path)

    def open_file(self) -> None:
        kinds = "Tokenizer files (*.json *.txt *.model *.jinja);;All files (*)"
        if path := QFileDialog.getOpenFileName(self._window, "Open a tokenizer file", "", kinds)[0]:
            self.open(path)

    def open_hub(self) -> None:
        if self.may_close():
            HubDialog(self._window, self._show).open()

    def open_pasted(self) -> None:
        text = QApplication.clipboard().text()
        if self.may_close():
            self._load(lambda: wait_for(self._window, "Reading the pasted text", lambda *_: open_text(text)))

    def reload(self) -> None:
        if (space := self._window.workspace) and space.document.source.address:
            self.open(space.document.source.address)

    def close_document(self) -> None:
        if self.may_close():
            self._window.show_document(None)

    def may_close(self) -> bool:
        space = self._window.workspace
        if space is None or (space.commit() and not space.document.is_modified):
            return True
        verb = "Export…" if space.document.source.read_only else "Save"
        choice = ask(
            self._window,
            "Unsaved changes",
            f"{space.document.source.name} has unsaved changes.",
            verb,
            "Discard",
            "Cancel",
        )
        if choice == verb:
            return self.export() if space.document.source.read_only else self.save()
        return choice == "Discard"

    def _context(self, progress: Progress, cancel: Cancel) -> Context:
        return Context(self._pool, self._window.preferences.python, progress, cancel)

    def save(self) -> bool:
        space, window = self._window.workspace, self._window
        if space is None or not space.commit():
            return False
        document = space.document
        saved, snapshot, source = document.saved, document.snapshot, document.source
        try:
            outcome = wait_for(
                window,
                f"Saving {source.name}",
                lambda *job: export.save(saved, snapshot, source, self._context(*job)),
                writes=True,
            )
        except commit.ExportInsteadError as error:
            return ask(window, "Cannot save here", str(error), "Export…", "Cancel") == "Export…" and self.export()
        except commit.ChangedOnDiskError as error:
            choice = ask(
                window,
                "Changed on disk",
                str(error),
                "Export elsewhere…",
                "Reload and lose my edits",
                "Cancel",
                warn=True,
            )
            if choice.startswith("Reload"):
                self._load(lambda: open_with_progress(window, source.address))
            return choice.startswith("Export") and self.export()
        except CancelledError:
            return False
        except EditorError as error:
            ask(window, "Not saved", str(error), warn=True)
            return False
        self._finish(outcome, f"Saved {source.name}.", always_tell=False)
        return True

    def export(self) -> bool:
        space = self._window.workspace
        if space is None or not space.commit():
            return False
        saved, snapshot, source = space.document.saved, space.document.snapshot, space.document.source

        def write(text: str) -> Outcome:
            if not text.strip():
                raise RefusedError("Type the folder to write to.")
            target = Path(text.strip()).expanduser()
            return wait_for(
                prompt,
                "Exporting",
                lambda *job: export.export(saved, snapshot, target, self._context(*job)),
                writes=True,
            )

        question = (
            "A new or empty folder for the tokenizer's and the model's config files. "
            "Weights are not copied, and the original stays as it is."
        )
        prompt = Prompt(self._window, "Export", question, write, "Export")
        prompt.add_browser(
            "Browse…", lambda: _free_folder(QFileDialog.getExistingDirectory(prompt, "Export into"), source)
        )
        prompt.input.setText(
            _free_folder(str(source.folder.parent if source.folder and not source.read_only else Path.home()), source)
        )
        prompt.input.selectAll()
        outcome = prompt.answer()
        if outcome and outcome.source:
            self._finish(
                outcome,
                f"Exported to {outcome.source.address}. The window now edits that copy.",
                always_tell=True,
            )
        return outcome is not None

    def _finish(self, outcome: Outcome, headline: str, always_tell: bool) -> None:
        assert self._window.workspace and outcome.source
        self._window.workspace.document.mark_saved(outcome.source)
        self._remember(outcome.source)
        self._window.workspace.banner.say(f"{headline} {proof(outcome)}", "note")
        if always_tell or outcome.advice or outcome.notices:
            # Repainting the window and opening a dialog in one turn would be the longest stall of a save.
            QApplication.processEvents(QEventLoop.ProcessEventsFlag.ExcludeUserInputEvents)
            SavedDialog(self._window, headline, outcome).exec()

    def restore_previous(self) -> None:
        """Bring back what the last save replaced, as an edit that can be reviewed, undone or saved."""
        space = self._window.workspace
        if space is None or not space.commit():
            return
        document = space.document
        path = backups.PREVIOUS.path_for(document.source)
        try:
            if not path.exists():
                raise RefusedError("This tokenizer has not been saved in place here, so there is no previous version.")
            bundle = backups.read_bundle(path)
            if bundle.digests != document.source.digests:
                raise RefusedError(
                    "Something else has changed the folder since it was last saved here. "
                    f"The files that save replaced are in {path}."
                )
            self._apply_bundle("Restore the previous version", bundle)
            files = ", ".join(changed_files(document.saved, document.snapshot))
            space.banner.say(
                f"Restored the previous {files}. Review it under Changes and save to keep it; "
                "Undo brings back what you had.",
                "note",
            )
        except EditorError as error:
            space.banner.say(str(error))

    def _apply_bundle(self, title: str, bundle: backups.Bundle) -> None:
        assert self._window.workspace
        document = self._window.workspace.document
        contents = bundle.over(document.saved.contents())
        restored = wait_for(self._window, title, lambda *_: snapshot_of(contents))
        document.edit(title, lambda _: restored)

    def _offer_recovery(self) -> bool:
        for path in recovery.orphans():
            try:
                if self._recover(backups.read_bundle(path)):
                    return True
            except CancelledError:
                break
            except EditorError as error:
                text = (
                    "Unsaved edits from an earlier run cannot be restored. "
                    f"{error}\n\nThe edited files are kept in {recovery.set_aside(path)}."
                )
                ask(self._window, "Unsaved edits", text, warn=True)
        return False

    def _recover(self, bundle: backups.Bundle) -> bool:
        if bundle.address:
            opened = open_with_progress(self._window, bundle.address)
        else:
            opened = Opened(
                snapshot_of(bundle.over({})),
                Source("", bundle.name, read_only="It was pasted, and has no folder."),
            )
        if opened.source.digests != bundle.digests:
            raise RefusedError(f"{bundle.name} has changed since they were made.")
        question = f"The editor closed with unsaved edits to {bundle.name}. Restore them?"
        choice = ask(self._window, "Unsaved edits", question, "Restore", "Discard", "Not now")
        if choice == "Restore":
            self._show(opened)
            self._apply_bundle("Recover unsaved edits", bundle)
        space = self._window.workspace
        if choice == "Discard" or (choice == "Restore" and space and space.keeper.keep_now()):
            recovery.discard(bundle.path)
        return choice == "Restore"

    def choose_python(self) -> None:
        def check(text: str) -> tuple[str | None]:
            python = text.strip() or None
            if python:
                wait_for(prompt, "Importing transformers there", lambda _, cancel: self._try_python(python, cancel))
            return (python,)

        question = (
            "The Python of your training environment, with transformers 4 or 5. "
            "The preview, the checks and every save then use it too. Leave it empty for none."
        )
        prompt = Prompt(self._window, "Training environment", question, check)
        options = QFileDialog.Option.DontResolveSymlinks  # A virtual environment's python is a link.
        prompt.add_browser(
            "Browse…",
            lambda: QFileDialog.getOpenFileName(prompt, "Choose a Python interpreter", options=options)[0],
        )
        prompt.input.setText(self._window.preferences.python or "")
        if answer := prompt.answer():
            self._window.preferences.python = answer[0]
            self._window.preferences.save()
            if space := self._window.workspace:
                space.use_python(answer[0])

    def _try_python(self, python: str, cancel: Cancel) -> None:
        child = self._pool.take(python)
        try:
            child.version("transformers", cancel)
        finally:
            self._pool.give_back(child)


def _free_folder(chosen: str, source: Source) -> str:
    """The chosen folder if it is empty, and otherwise a new name inside it."""
    if not chosen or not any(Path(chosen).glob("*")):
        return chosen
    name = source.name.rpartition("/")[2].removesuffix(".json")
    candidates = (Path(chosen) / f"{name}-edited{'' if number == 1 else f'-{number}'}" for number in range(1, 1000))
    return str(next((path for path in candidates if not path.exists()), chosen))

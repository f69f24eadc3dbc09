"""Saving, exporting and restoring, and asking before unsaved work is let go."""

import os
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QFileDialog, QWidget

from ...app.document import State
from ...checks.compare.file_diffs import changed_files
from ...core.errors import CancelledError, ChangedOnDiskError, EditorError, ExportInsteadError, RefusedError
from ...core.paths import typed_path
from ...core.phrases import some
from ...encoding.context import Context
from ...features.weights.need import Need
from ...features.weights.row_plan import RowOptions
from ...operations.base import Applied, Operation
from ...operations.compound import Restore
from ...storage import backups, hub_cache
from ...storage.exporting import is_empty_folder
from ...storage.id_map_file import write_id_map
from ...storage.reading import PAGE_COPY_STAYS, Opened
from ...storage.source import Source
from ..live.document import Written
from ..live.problems import is_hidden
from ..live.queue import Reply
from ..review.reports import SavedDialog
from ..weights.dialogs import SaveDialog, follow_section
from ..weights.section import ModelSection
from ..weights.unfit import ROWS_FOLLOW
from ..widgets.dialog import Dialog
from ..widgets.prompts import Prompt
from ..widgets.questions import Choices, ask, tell
from .document_stack import DocumentStack
from .workspace import Workspace

Then = Callable[[], object] | None


class Saving:
    def __init__(self, stack: DocumentStack) -> None:
        self._stack = stack

    def when_closable(self, workspace: Workspace, then: Callable[[], object]) -> None:
        """Go on once nothing would be lost, or the user has given it up."""
        document = workspace.document

        def decide() -> None:
            if not (document.state.is_modified or document.has_refused_draft):
                then()
                return
            self._stack.switch_to(workspace)
            text, stale = f"{document.source.name} has unsaved changes.", workspace.disk.files
            if stale:
                text += f" They cannot be saved in place, because something else has changed {some(stale)}."
            verb, keep = ("Export…", self.export) if document.source.read_only or stale else ("Save", self.save)
            # More may be typed while it saves.
            choices: Choices = {
                verb: partial(keep, workspace, partial(self.when_closable, workspace, then)),
                "Discard": then,
                "Cancel": None,
            }
            ask(self._stack, "Unsaved changes", text, choices)

        document.when_settled(decide)

    def save(self, workspace: Workspace, then: Then = None) -> None:
        """It asks about the model only if the unsaved edits change its rows."""
        document, save = workspace.document, partial(self._save, workspace, then)

        def ask_if_needed(need: Need) -> None:
            if need.by_unsaved_edits:
                SaveDialog(self._stack, document, need, save, partial(self.export, workspace, then)).open()
            else:
                save(None)

        # One that is new or pasted has never had a folder, and a page's copy is no place for a config.
        if document.source.suffix or not document.source.address or document.source.read_only == PAGE_COPY_STAYS:
            self.export(workspace, then)
        elif has_model_to_save(workspace):
            document.when_committed(partial(document.ask_if_model_is_needed, Reply(workspace, ask_if_needed)))
        else:
            save(None)

    def save_with_model(self, workspace: Workspace) -> None:
        def open_dialog(need: Need) -> None:
            save, export = partial(self._save, workspace, None), partial(self.export, workspace)
            dialog = SaveDialog(self._stack, workspace.document, need, save, export)
            dialog.model.with_model.setChecked(need.is_required or dialog.model.with_model.isEnabled())
            dialog.open()

        workspace.document.ask_if_model_is_needed(Reply(workspace, open_dialog))

    def _save(self, workspace: Workspace, then: Then, model: RowOptions | None, dialog: Dialog | None = None) -> None:
        stack, source, export = self._stack, workspace.document.source, partial(self.export, workspace, then)

        def failed(error: EditorError) -> None:
            if isinstance(error, ExportInsteadError):
                ask(stack, "Cannot save here", str(error), {"Export…": export, "Cancel": None})
            elif isinstance(error, ChangedOnDiskError):
                reload = partial(stack.reload, workspace)
                choices = {"Export elsewhere…": export, "Reload and lose my edits": reload, "Cancel": None}
                ask(stack, "Changed on disk", str(error), choices, warn=True)
            elif not isinstance(error, CancelledError):
                tell(stack, "Not saved", str(error), warn=True)

        def done(written: Written) -> None:
            self._sum_up(workspace, f"Saved {source.name}.", written, then)

        def leave(dialog: Dialog, error: EditorError) -> None:
            if isinstance(error, ExportInsteadError | ChangedOnDiskError):
                dialog.reject()
                failed(error)

        reply = dialog.reply(done).after_failure(partial(leave, dialog)) if dialog else Reply(workspace, done, failed)
        workspace.document.save(reply, model)

    def export(self, workspace: Workspace, then: Then = None) -> None:
        document, ask_where = workspace.document, partial(self._ask_where, workspace, then)
        if document.weights:
            document.when_committed(partial(document.ask_if_model_is_needed, Reply(workspace, ask_where)))
        else:
            document.when_committed(partial(ask_where, Need()))

    def _ask_where(self, workspace: Workspace, then: Then, need: Need) -> None:
        document, source = workspace.document, workspace.document.source
        original = Opened(document.saved, source, weights=document.weights)
        model = ModelSection(document, need, in_place=False) if document.weights else None

        def done(stale: list[str], written: Written) -> None:
            headline = f"Exported to {document.source.address}. The window now edits that copy."
            if stale:
                headline += (
                    f" It lacks what something else changed in {some(stale)}. To bring that over, "
                    f"choose {source.name} with Another tokenizer, under Compare."
                )
            workspace.keep_ignored()
            self._sum_up(workspace, headline, written, then, original)

        def write(prompt: Prompt, text: str) -> None:
            if not text.strip():
                raise RefusedError(f"Type the {'file' if source.suffix else 'folder'} to write to.")
            options, target = model.options() if model else None, typed_path(text.strip())
            if source.suffix and not (target.suffix or os.path.lexists(target)):
                target = target.with_suffix(source.suffix)
            document.export(target, prompt.reply(partial(done, list(workspace.disk.files))), options)

        if source.suffix:
            _ask_for_file(self._stack, source, write)
            return
        question = "A new or empty folder for the tokenizer and the model's configs. The original stays as it is."
        prompt = Prompt(self._stack, "Export", question, write, "Export", below=model)
        if model:
            follow_section(prompt, model)
            prompt.input.textChanged.connect(model.aim_at)
        prompt.add_browser(
            "Browse…", lambda: _free_folder(QFileDialog.getExistingDirectory(prompt, "Export into"), source)
        )
        prompt.suggest(_free_folder(str(_place_beside(source)), source))
        prompt.open()

    def _sum_up(
        self,
        workspace: Workspace,
        headline: str,
        written: Written,
        then: Then,
        original: Opened | None = None,
    ) -> None:
        """`original` is what an export was made from."""
        report, changes = written
        self._stack.remember(workspace.document.source)
        remaining = [each for each in report.remaining if not is_hidden(each, workspace.live_problems.ignored)]
        if original:
            workspace.compare.offer(original, " (the original, as opened)")
        workspace.banner.say("" if original else f"{headline} {report.proof}", "note")
        if changes is not None:
            dialog = SavedDialog(self._stack, headline, report, remaining, changes)
            dialog.setWindowTitle("Exported" if original else "Saved")
            if original and not then:  # A document that is about to close has nothing to compare.
                dialog.offer("Compare with the original", lambda: workspace.go.to_compare().compare_with(original))
            dialog.finished.connect(lambda: then and then())
            dialog.open()
        elif then:
            then()


def has_model_to_save(workspace: Workspace) -> bool:
    weights = workspace.document.weights
    is_there = weights is not None and (weights.obstacle is None or weights.is_unsupported)
    return is_there and not workspace.document.source.read_only


def restore_previous(workspace: Workspace) -> None:
    """Bring back what the last save replaced, as an edit that can be reviewed, undone or saved."""
    document, title = workspace.document, "Restore the previous version"

    def restoring(state: State) -> Operation:
        path = backups.PREVIOUS.path_for(state.source)
        if not path.exists():
            raise RefusedError("This tokenizer has not been saved in place here, so there is no previous version.")
        bundle = backups.read_bundle(path)
        if not bundle.was_made_for(state.source):
            raise RefusedError(
                f"Something else has changed the folder since it was last saved here. "
                f"The files that save replaced are in {path}."
            )
        return Restore.of(title, bundle, state.unsaved)

    def tell_of_it(need: Need) -> None:
        files = ", ".join(changed_files(document.saved, document.snapshot))
        review = "Review it under Changes and save to keep it; Undo brings back what you had."
        restored = f"Restored the previous {files or 'version'}."
        workspace.banner.say(f"{restored} {review} {ROWS_FOLLOW * need.is_needed}".strip(), "note")

    def done(_: Applied) -> None:
        document.ask_if_model_is_needed(Reply(workspace, tell_of_it))

    document.work_out_and_apply(title, restoring, workspace.banner.reply(done))


def save_id_map(workspace: Workspace) -> None:
    name, _ = QFileDialog.getSaveFileName(workspace, "Save the id map", "id-map.json", "JSON (*.json);;All files (*)")
    history, said = workspace.document.history, f"Wrote {name}: each id as it was on opening, with what it is now."

    def write(_: Context) -> None:
        write_id_map(Path(name), history.ids_since_opening())

    if name:
        reply = workspace.banner.reply(lambda _: workspace.banner.say(said, "note"))
        workspace.document.run("Saving the id map", write, reply)


def _ask_for_file(parent: QWidget, source: Source, write: Callable[[Prompt, str], object]) -> None:
    question = f"A new {source.noun} file, with these edits and the very same tensors. The original stays as it is."
    original, kinds = Path(source.address), f"{source.noun} (*{source.suffix})"
    prompt = Prompt(parent, "Export", question, write, "Export")
    prompt.add_browser(
        "Browse…", lambda: QFileDialog.getSaveFileName(prompt, "Export as", prompt.input.text(), kinds)[0]
    )
    folder = Path.home() if hub_cache.is_cached(original.parent) else original.parent
    prompt.suggest(_free_name(folder, original.stem, source.suffix))
    prompt.open()


def _lone_name(source: Source) -> str | None:
    """Even under its standard name, one file may lie among any others, as in Downloads."""
    is_one = source.folder and not (source.hub or source.borrowed) and len(source.digests) == 1
    return source.lone[1] if source.lone else next(iter(source.digests)) if is_one else None


def _place_beside(source: Source) -> Path:
    if source.folder is None or source.read_only not in (None, PAGE_COPY_STAYS):
        return Path.home()
    return source.folder if _lone_name(source) else source.folder.parent


def _free_name(folder: Path, name: str, ending: str = "") -> str:
    candidates = (folder / f"{name}-edited{'' if number == 1 else f'-{number}'}{ending}" for number in range(1, 1000))
    return str(next((path for path in candidates if not path.exists()), folder))


def _free_folder(chosen: str, source: Source) -> str:
    """The chosen folder if it is empty, and otherwise a new name inside it."""
    with suppress(OSError):  # The export says why it cannot be used.
        if not chosen or is_empty_folder(Path(chosen)):
            return chosen
    name = (
        (_lone_name(source) or source.name)
        .rpartition("/")[2]
        .removesuffix(".txt")
        .removesuffix(".json")
        .removesuffix("@main")
    )
    return _free_name(Path(chosen), name)

"""Applying a recipe to folders, some of which may be open."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path

from ...app.document import State
from ...app.opening import read_tokenizer
from ...core.schema.id_map import IdMap
from ...encoding.context import Context
from ...operations.base import Operation
from ...operations.compound import Restore
from ..recipes.batch_dialog import BatchDialog
from .document_stack import DocumentStack
from .workspace import Workspace


def apply_to_folders(stack: DocumentStack) -> None:
    workspace = stack.usable_workspace

    def open_dialog() -> None:
        context = Context(stack.pool, stack.preferences.python, serving=stack.preferences.serving)
        dialog = BatchDialog(stack, context, workspace.document.history if workspace else None)
        dialog.wrote.connect(partial(_follow_the_disk, stack))
        dialog.open()

    if workspace:
        workspace.document.when_committed(open_dialog)
    else:
        open_dialog()


def _follow_the_disk(stack: DocumentStack, written: Mapping[Path | None, IdMap]) -> None:
    for workspace in stack.workspaces:
        if workspace.isEnabled() and workspace.document.source.folder in written:
            _take_in(workspace, written)


def _take_in(workspace: Workspace, written: Mapping[Path | None, IdMap]) -> None:
    document = workspace.document

    def take_over(state: State) -> Operation:
        """As one more edit, so that the history stays."""
        version = read_tokenizer(state.source.address).snapshot
        return Restore(name="Apply a recipe", version=version, ids=written[state.source.folder])

    def tell(is_saved: bool) -> None:
        if is_saved:
            workspace.banner.say(f"The recipe has saved {document.source.name}.", "note")
        else:
            said = "The recipe has changed this folder on disk. Reload it, or export your edits elsewhere."
            workspace.banner.say(said, "warning")

    if not document.state.is_modified:
        document.work_out_and_apply("Reading the result", take_over, workspace.banner.reply())
    document.notice_save(workspace.banner.reply(tell))

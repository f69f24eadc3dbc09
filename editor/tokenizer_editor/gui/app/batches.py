"""Applying a recipe to folders, one of which may be the open one."""

from functools import partial
from pathlib import Path

from ..recipes.batch_dialog import BatchDialog
from .desk import Desk


def apply_to_folders(desk: Desk) -> None:
    workspace = desk.usable_workspace

    def open_dialog() -> None:
        dialog = BatchDialog(
            desk, desk.pool, desk.preferences.python, workspace.document.history if workspace else None
        )
        dialog.wrote.connect(partial(_follow_the_disk, desk))
        dialog.open()

    if workspace:
        workspace.document.when_committed(open_dialog)
    else:
        open_dialog()


def _follow_the_disk(desk: Desk, written: list[Path]) -> None:
    if (workspace := desk.usable_workspace) is None or workspace.document.source.folder not in written:
        return
    document = workspace.document

    def decide(is_saved: bool) -> None:
        if is_saved:
            workspace.banner.say(f"The recipe has saved {document.source.name}.", "note")
        elif document.state.is_modified:
            said = "The recipe has changed this folder on disk. Reload it, or export your edits elsewhere."
            workspace.banner.say(said, "warning")
        else:
            desk.load_address(document.source.address)

    document.notice_save(workspace.banner.reply(decide))

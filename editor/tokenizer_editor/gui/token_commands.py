"""The commands on tokens, shared by the menus, the toolbar and the table's context menu."""

from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QApplication, QFileDialog, QMenu

from ..formats import token_lists
from ..model.escapes import count, quote
from ..model.ranges import Run
from ..model.roles import STANDARD_ROLES, role_label
from ..model.token import FLAG_HELP
from ..operations.attaching import AttachOpened
from ..operations.flags import ListTokens
from ..operations.roles import set_role
from ..storage.reading import Opened
from .background import wait_for
from .dialogs.add import AddDialog
from .dialogs.prompts import pick_tokenizer
from .dialogs.range import EditRangeDialog, RangeDialog
from .dialogs.selection import RemoveDialog, ReplaceDialog
from .widgets import menu_text, tooltip
from .workspace import Workspace


def add(space: Workspace) -> AddDialog:
    dialog = AddDialog(space, space.document, space.reveal)
    dialog.open()
    return dialog


def paste(space: Workspace) -> None:
    add(space).paste(QApplication.clipboard().text())


def import_list(space: Workspace) -> None:
    add(space).import_file()


def generate_range(space: Workspace) -> None:
    RangeDialog(space, space.document, space.reveal).open()


def edit_range(space: Workspace) -> None:
    if run := space.tokens.selected_range():
        EditRangeDialog(space, space.document, space.reveal, run).open()
    else:
        space.tokens.message.say("The selected token is not part of a range.", "note")


def rename(space: Workspace) -> None:
    """One token in its cell, a folded range by its pattern, and several tokens by find and replace."""
    rows = space.tokens.table.selected()
    if len(rows) > 1:
        find_and_replace(space)
    elif rows and isinstance(rows[0], Run):
        edit_range(space)
    else:
        space.tokens.edit_current()


def find_and_replace(space: Workspace) -> None:
    selected = space.tokens.selected_tokens()
    ReplaceDialog(
        space, space.document, selected if len(selected) > 1 else list(space.document.snapshot.table.tokens)
    ).open()


def remove(space: Workspace) -> None:
    RemoveDialog(space, space.document, space.tokens.selected_tokens()).open()


def copy(space: Workspace) -> None:
    """A lone token as it is; several as a table, which a spreadsheet and Paste both take."""
    tokens = space.tokens.selected_tokens()

    def text() -> str:
        return tokens[0].content if len(tokens) == 1 else token_lists.write_table(tokens, "\t")

    QApplication.clipboard().setText(wait_for(space, "Copying", lambda *_: text()))


def export_selection(space: Workspace) -> None:
    tokens = space.tokens.selected_tokens()
    name, kind = QFileDialog.getSaveFileName(
        space, "Export the selected tokens", "tokens.csv", "CSV (*.csv);;TSV (*.tsv);;JSON (*.json)"
    )
    if not name:
        return
    path = Path(name)
    form = path.suffix.lower().lstrip(".") or kind.split()[0].lower()

    def encoded() -> bytes:
        if form == "json":
            return token_lists.write_json(tokens).encode()
        # Without a byte order mark, Excel misreads UTF-8.
        return token_lists.write_table(tokens, "\t" if form == "tsv" else ",").encode("utf-8-sig")

    try:
        path.write_bytes(wait_for(space, "Exporting the selection", lambda *_: encoded()))
    except OSError as error:
        space.banner.say(f"{name} could not be written: {error.strerror}.")
    else:
        space.banner.say(f"Wrote {count(len(tokens), 'token')} to {name}.", "note")


def attach(space: Workspace) -> None:
    def use(opened: Opened) -> None:
        edit = AttachOpened(opened=opened).edit
        space.document.edit(f"Attach the vocabulary of {opened.source.name}", edit)

    pick_tokenizer(space, "Attach a vocabulary", use)


def fill_flags_menu(space: Workspace, menu: QMenu) -> None:
    tokens, listed = space.tokens.selected_tokens(), set(space.document.snapshot.listed)

    def set_listing(wanted: bool) -> None:
        contents = [token.content for token in tokens]
        edit = ListTokens(tokens=contents, unset=not wanted).edit
        space.tokens.attempt(f"{'List' if wanted else 'Unlist'} {count(len(contents), 'token')}", edit)

    menu.clear()
    menu.setToolTipsVisible(True)
    for flag, text in (*FLAG_HELP.items(), ("listed", "In additional_special_tokens.")):
        action = menu.addAction(flag)
        action.setToolTip(tooltip(text))
        action.setCheckable(True)
        action.setEnabled(bool(tokens))
        action.setChecked(
            bool(tokens) and all(t.content in listed if flag == "listed" else getattr(t, flag) for t in tokens)
        )
        action.triggered.connect(
            lambda on, flag=flag: set_listing(on) if flag == "listed" else space.tokens.set_flag(tokens, flag, on)
        )


def fill_role_menu(space: Workspace, menu: QMenu) -> None:
    tokens, roles = space.tokens.selected_tokens(), space.document.snapshot.roles

    def assign(role: str, wanted: bool) -> None:
        content, name = tokens[0].content, role_label(role)
        title = f"Make {quote(content)} the {name} token" if wanted else f"Unset the {name} token"
        space.tokens.attempt(title, partial(set_role, name=role, content=content if wanted else None))

    menu.clear()
    for role in dict.fromkeys([*STANDARD_ROLES, *roles]):
        action = menu.addAction(menu_text(role_label(role)))
        action.setCheckable(True)
        action.setEnabled(len(tokens) == 1)
        action.setChecked(len(tokens) == 1 and roles.get(role) == tokens[0].content)
        action.triggered.connect(lambda on, role=role: assign(role, on))

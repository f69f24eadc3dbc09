"""The actions on tokens, shared by the menus, the toolbar and the table's context menu."""

from collections.abc import Callable, Sequence
from functools import partial
from hashlib import sha256
from pathlib import Path

from PySide6.QtCore import QMimeData, Qt
from PySide6.QtGui import QCursor
from PySide6.QtWidgets import QApplication, QFileDialog, QMenu

from ...core.errors import EditorError
from ...core.escapes import visible
from ...core.formats import token_lists
from ...core.phrases import count
from ...core.schema.roles import STANDARD_ROLES, role_label
from ...core.schema.runs import Run
from ...core.schema.token import FLAG_HELP, AddedToken
from ...encoding.context import Context
from ...operations.base import Operation
from ...operations.flags import ListTokens
from ...operations.roles import AssignRole
from ...operations.stopping import StopAt
from ...operations.updating import UpdateFromFile, UpdateTokens
from ...operations.uses import require_added
from ..live.document import LiveDocument
from ..live.queue import Reply
from ..widgets.basics import OneLine, label, menu_text, row, tooltip
from ..widgets.changes_dialog import ChangesDialog
from ..widgets.messages import Message
from .add_dialog import AddDialog
from .arrangement import FLAG_COLUMNS, tokens_in
from .filling import filled_down, pasted_over
from .moving import MoveDialog, SortDialog, swap_dialog
from .panel import TokensPanel
from .range_dialog import EditRangeDialog, RangeDialog
from .selection_dialogs import RemoveDialog, ReplaceDialog
from .sheet import EncodingChoice

# On the clipboard beside copied rows: the tokenizer that their ids belong to. A spreadsheet does not pass it on.
_ORIGIN = "application/x-tokenizer-editor-origin"


class TokenActions:
    """`reveal` brings the table to the front with some tokens selected."""

    def __init__(
        self, document: LiveDocument, panel: TokensPanel, banner: Message, reveal: Callable[[list[str]], None]
    ) -> None:
        self._document, self._panel, self._banner, self._reveal = document, panel, banner, reveal

    def add(self) -> AddDialog:
        dialog = AddDialog(self._panel, self._document, self._reveal)
        dialog.open()
        return dialog

    def paste(self) -> None:
        """Rows with ids update their tokens, a column goes over the selection, and anything else is tokens to add."""
        text, panel = QApplication.clipboard().text(), self._panel
        selected, below, column = panel.selected_tokens(), panel.tokens_from_current(), panel.column
        data, snapshot = QApplication.clipboard().mimeData(), self._document.snapshot
        is_anothers = data is not None and data.hasFormat(_ORIGIN) and data.data(_ORIGIN).data() != self._origin

        def read(_: Context) -> Callable[[], Operation] | None:
            if is_anothers:
                return None
            if token_lists.has_ids(text):
                return partial(UpdateTokens.read, "Paste rows", partial(token_lists.read_rows, "The pasted text", text))
            if rows := pasted_over(text, selected, below, column) if selected else None:
                require_added(snapshot, (token.content for token in selected))
            return partial(UpdateTokens, name="Paste over the selection", rows=rows) if rows else None

        def show(update: Callable[[], Operation] | None) -> None:
            if update is None:
                self.add().paste(text)
                return

            def add_instead() -> None:
                dialog.reject()
                self.add().paste(text)

            dialog = self._show_changes("Paste", update)
            dialog.add_button("Add as &new tokens instead…", add_instead)

        self._document.run("Reading the clipboard", read, panel.message.reply(show))

    def _show_changes(self, title: str, make: Callable[[], Operation]) -> ChangesDialog:
        (dialog := ChangesDialog(self._panel, self._document, title, lambda: make)).open()
        return dialog

    def fill_down(self) -> None:
        tokens, column, snapshot = self._panel.selected_tokens(), self._panel.column, self._document.snapshot

        def filling() -> Operation:
            return UpdateTokens(
                name="Fill down", rows=filled_down(require_added(snapshot, (t.content for t in tokens)), column)
            )

        if len(tokens) < 2:
            self._panel.message.say("Select the rows to fill, from the one that has the value.", "note")
        elif flag := FLAG_COLUMNS.get(column):
            self._panel.set_flag(tokens, flag, getattr(tokens[0], flag))
        else:
            self._show_changes("Fill down", filling)

    def update_from_table(self) -> None:
        kinds = "Tables (*.csv *.tsv *.json *.txt);;All files (*)"
        if not (path := QFileDialog.getOpenFileName(self._panel, "Update from a table", "", kinds)[0]):
            return
        origin, encodings = OneLine(f"From {Path(path).name}", muted=False), EncodingChoice()

        def prepare() -> Callable[[], Operation]:
            return partial(UpdateFromFile, source=path, encoding=encodings.encoding)

        inputs = row(origin, label("Encoding"), encodings, grow=origin)
        dialog = ChangesDialog(self._panel, self._document, "Update from table", prepare, inputs)
        encodings.currentIndexChanged.connect(dialog.refresh)
        dialog.open()

    def move(self, tokens: Sequence[AddedToken] | None = None, to: int | None = None) -> None:
        if tokens := tokens or self._panel.selected_tokens():
            MoveDialog(self._panel, self._document, self._reveal, tokens, tokens[0].id if to is None else to).open()

    def swap(self) -> None:
        if len(tokens := self._panel.selected_tokens()) == 2:
            swap_dialog(self._panel, self._document, self._reveal, tokens[0].content, tokens[1].content).open()
        else:
            self._panel.message.say("Select the two tokens to swap.", "note")

    def sort(self) -> None:
        if len(tokens := self._panel.selected_tokens()) > 1:
            SortDialog(self._panel, self._document, self._reveal, tokens).open()
        else:
            self._panel.message.say("Select the tokens to sort.", "note")

    def choose_role(self) -> None:
        menu = QMenu(self._panel)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.fill_role_menu(menu)
        menu.popup(QCursor.pos())

    def add_named(self, contents: list[str]) -> None:
        """From another tab, which stays in front."""
        (dialog := AddDialog(self._panel, self._document, lambda _: None)).open()
        dialog.paste("\n".join(contents))

    def add_into(self, entry: str) -> None:
        """A token that takes over one entry's id."""
        (dialog := AddDialog(self._panel, self._document, lambda _: None)).open()
        dialog.place.addItem(f"In the place of {visible(entry)}", entry)
        dialog.place.setCurrentIndex(dialog.place.count() - 1)

    def remove_named(self, contents: list[str]) -> None:
        known = self._document.snapshot.table.by_content
        if tokens := sorted((known[name] for name in contents if name in known), key=lambda token: token.id):
            RemoveDialog(self._panel, self._document, tokens).open()

    def import_list(self) -> None:
        self.add().import_file()

    def generate_range(self) -> None:
        current = self._panel.table.current()
        RangeDialog(self._panel, self._document, self._reveal, near=tokens_in(current)[0] if current else None).open()

    def edit_range(self) -> None:
        def edit(run: Run | None) -> None:
            if run:
                EditRangeDialog(self._panel, self._document, self._reveal, run).open()
            else:
                self._panel.message.say("The selected token is not part of a range.", "note")

        self._panel.find_selected_range(edit)

    def rename(self) -> None:
        """One token in its cell, a folded range by its pattern, and several tokens by find and replace."""
        rows = self._panel.table.selected()
        if len(rows) > 1:
            self.find_and_replace()
        elif rows and isinstance(rows[0], Run):
            self.edit_range()
        elif rows:
            self._panel.edit_current()

    def find_and_replace(self) -> None:
        selected = self._panel.selected_tokens()
        ReplaceDialog(self._panel, self._document, selected if len(selected) > 1 else []).open()

    def remove(self) -> None:
        if tokens := self._panel.selected_tokens():
            RemoveDialog(self._panel, self._document, tokens).open()

    def copy(self) -> None:
        """A lone token as it is; several as a table, which a spreadsheet and Paste both take."""
        tokens, unnumbered = self._panel.selected_tokens(), self._document.snapshot.unnumbered

        def text(_: Context) -> str:
            return (
                tokens[0].content if len(tokens) == 1 else token_lists.write_table(tokens, "\t", unnumbered.by_content)
            )

        def offer(copied: str) -> None:
            (data := QMimeData()).setText(copied)
            data.setData(_ORIGIN, self._origin)
            QApplication.clipboard().setMimeData(data)

        self._document.run("Copying", text, Reply[str](self._panel, offer))

    @property
    def _origin(self) -> bytes:
        source = self._document.source
        return sha256(f"{source.address}:{source.name}".encode(errors="replace")).digest()

    def export_selection(self) -> None:
        tokens, kinds = self._panel.selected_tokens(), "CSV (*.csv);;TSV (*.tsv);;JSON (*.json)"
        name, kind = QFileDialog.getSaveFileName(self._panel, "Export the selected tokens", "tokens.csv", kinds)
        if not name:
            return
        form = Path(name).suffix.lower().lstrip(".") or kind.split()[0].lower()
        unnumbered = self._document.snapshot.unnumbered.by_content

        def write(context: Context) -> None:
            if form == "json":
                data = token_lists.write_json(tokens, unnumbered).encode()
            else:  # Without a byte order mark, Excel misreads UTF-8.
                data = token_lists.write_table(tokens, "\t" if form == "tsv" else ",", unnumbered).encode("utf-8-sig")
            context.check_cancelled()
            try:
                Path(name).write_bytes(data)
            except OSError as error:
                raise EditorError(f"{name} could not be written: {error.strerror}.") from None

        said = f"Wrote {count(len(tokens), 'token')} to {name}."
        self._document.run(
            "Exporting the selection", write, self._banner.reply(lambda _: self._banner.say(said, "note"))
        )

    def fill_flags_menu(self, menu: QMenu) -> None:
        tokens, listed = self._panel.selected_tokens(), set(self._document.snapshot.listed)
        contents = [token.content for token in tokens]

        def offer(text: str, tip: str, holds: bool, change: Callable[[bool], object]) -> None:
            action = menu.addAction(text)
            action.setToolTip(tooltip(tip))
            action.setCheckable(True)
            action.setEnabled(bool(tokens))
            action.setChecked(bool(tokens) and holds)
            action.triggered.connect(lambda is_on: change(is_on))

        menu.setToolTipsVisible(True)
        for flag in filter(self._document.snapshot.stored_flags.__contains__, FLAG_HELP):
            offer(
                flag,
                FLAG_HELP[flag],
                all(getattr(token, flag) for token in tokens),
                partial(self._panel.set_flag, tokens, flag),
            )
        if not self._document.snapshot.can("configs"):
            return
        offer(
            "listed",
            "In additional_special_tokens.",
            listed.issuperset(contents),
            lambda is_on: self._panel.apply(ListTokens(tokens=contents, unset=not is_on)),
        )

    def fill_role_menu(self, menu: QMenu) -> None:
        tokens, roles = self._panel.selected_tokens(), self._document.snapshot.roles
        for role in dict.fromkeys([*STANDARD_ROLES, *roles]):
            action = menu.addAction(menu_text(role_label(role)))
            action.setCheckable(True)
            action.setEnabled(len(tokens) == 1)
            action.setChecked(len(tokens) == 1 and roles.get(role) == tokens[0].content)
            action.triggered.connect(
                lambda is_on, role=role: self._panel.apply(AssignRole.of(role, tokens[0].content if is_on else None))
            )
        menu.addSeparator()
        stop, contents = menu.addAction("stops generation"), [token.content for token in tokens]
        stop.setCheckable(True)
        stop.setChecked(bool(tokens) and {token.id for token in tokens} <= set(self._document.snapshot.stops.ids))
        stop.triggered.connect(lambda is_on: self._panel.apply(StopAt(tokens=contents, unset=not is_on)))

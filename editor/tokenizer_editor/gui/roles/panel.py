"""The Special tokens tab: a row for each role, listed token and stop token, edited in place."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtGui import QFontMetrics, QKeySequence
from PySide6.QtWidgets import QAbstractItemView, QHeaderView, QLineEdit

from ...core.errors import EditorError, RefusedError
from ...core.escapes import unescape
from ...core.phrases import count, quote
from ...core.schema.roles import role_key
from ...core.schema.token import check_content
from ...operations.base import Operation
from ...operations.compound import Compound
from ...operations.flags import ChangeFlags, ListTokens
from ...operations.placing import first_id_help, known_next_id
from ...operations.renaming import RenameTokens
from ...operations.roles import takes_name_alone
from ...operations.settings import ChangeSetting
from ...operations.stopping import StopAt
from ..live.document import LiveDocument
from ..live.jobs import LatestJob
from ..widgets import theme
from ..widgets.attaching import ATTACH, attach_vocabulary
from ..widgets.basics import MARGIN, LineEdit, OneLine, button, column, menu_text, row
from ..widgets.cells import CheckDelegate, Reader, TextDelegate
from ..widgets.keys import Standard, sequences, with_keys
from ..widgets.messages import Notice
from ..widgets.page import Page
from ..widgets.prompts import Prompt, ask_text, parse_id
from ..widgets.renaming import ask_for_name
from ..widgets.tables import Index, TableView
from ..widgets.token_picker import TokenPicker
from .model import CHECK_COLUMNS, FLAG_COLUMNS, FRAME_COLUMNS, HEADERS, ID, ROLE, STOPS, TOKEN, USED_BY, SpecialModel
from .rows import SpecialRow, Specials, adding, putting, specials_of, users_of


class _NoSuchTokenError(RefusedError):
    def __init__(self, row: SpecialRow, content: str) -> None:
        super().__init__(f"There is no token {quote(content)}.")
        self.row, self.content = row, content


class RolesPanel(Page):
    selection_changed, uses_requested = Signal(), Signal()

    def __init__(self, document: LiveDocument) -> None:
        super().__init__(document)
        self._own_roles: list[str] = []
        self._wanted: Callable[[SpecialRow], bool] | None = None
        self._listing, self._finding_users = LatestJob(self), LatestJob(self)
        self.model = SpecialModel(document.snapshot)
        self.table = TableView("Special tokens", self.model, ("listed", None, "000000", *HEADERS[3:11], None))
        self.message = Notice(self.table)
        self.summary = OneLine()
        self.add_role = button("Add a role…", self._add_role, "A role of the model's own, such as image_token.")
        self.list_token = button("List a token", self._list_token, "Put a token in additional_special_tokens.")
        self.clear = button(
            "Clear",
            self._clear,
            with_keys("Unset the selected roles, and take the selected tokens off their list", Standard.Delete),
        )
        top = row(self.summary, self.add_role, self.list_token, self.clear, grow=self.summary)
        self.setLayout(column(top, self.table, margin=MARGIN))
        self._set_up_table()

    def _set_up_table(self) -> None:
        table, triggers = self.table, QAbstractItemView.EditTrigger
        self._editing, boxes = TextDelegate(self.document, table, self._begin_editing), CheckDelegate(self)
        self._editing.objected.connect(self._show_objection)
        for index in (TOKEN, ID):
            table.setItemDelegateForColumn(index, self._editing)
        for index in CHECK_COLUMNS:
            table.setItemDelegateForColumn(index, boxes)
            table.setColumnWidth(index, self.fontMetrics().horizontalAdvance(HEADERS[index]) + 12)
        if not self.document.snapshot.can("configs"):
            self.add_role.hide()
            self.list_token.hide()
        for index, flag in FLAG_COLUMNS.items():
            table.setColumnHidden(index, flag not in self.document.snapshot.stored_flags)
        table.horizontalHeader().setSectionResizeMode(TOKEN, QHeaderView.ResizeMode.Interactive)
        table.setEditTriggers(triggers.DoubleClicked | triggers.AnyKeyPressed)
        table.add_menu_action("Put another token here", self._edit, [QKeySequence("F2"), QKeySequence("Return")])
        table.add_menu_action("Clear", self._clear, sequences(Standard.Delete))
        table.selectionModel().selectionChanged.connect(self._on_selection)
        self.model.box_clicked.connect(self._on_box)
        table.on_double_click = self._on_double_click

    def _on_double_click(self, index: Index) -> str:
        each = self.model.rows[index.row()]
        if index.column() == USED_BY and each.content:
            self.uses_requested.emit()
        elif index.column() == ROLE or not each.content:
            self._edit()
        else:
            return self.model.header_tips[index.column()] + "\nIt cannot be changed for this row."
        return ""

    @property
    def selected_token(self) -> str | None:
        return current.content if (current := self.table.current()) else None

    def reveal(self, is_wanted: Callable[[SpecialRow], bool]) -> None:
        self._wanted = is_wanted
        self.refresh()
        self.table.setFocus()

    def refresh(self) -> None:
        snapshot = self.document.snapshot
        self._listing.pass_over(len(snapshot.listed), partial(specials_of, snapshot, list(self._own_roles)), self._show)

    def _show(self, specials: Specials) -> None:
        snapshot, table, before = self.document.snapshot, self.table, self.table.currentIndex()
        if snapshot is not self.model.snapshot and not self._editing.editor:
            self.message.say("")
        self.model.snapshot, self.model.specials = snapshot, specials
        table.show_rows(specials.rows)
        table.setColumnHidden(STOPS, specials.stops is None)
        self._fit_columns()
        totals = f"{count(len(snapshot.roles), 'role')} set, {len(snapshot.listed):,} listed."
        self.summary.setText(f"{totals} Double-click a token to change it.")
        if is_wanted := self._wanted:
            table.select_rows([place for place, each in enumerate(specials.rows) if is_wanted(each)][:1], TOKEN)
        elif before.isValid() and not table.currentIndex().isValid():
            table.setCurrentIndex(self.model.index(min(before.row(), len(specials.rows) - 1), before.column()))
        self._wanted = None
        self._on_selection()
        self._finding_users.submit(partial(users_of, snapshot, specials.rows), self._show_users)

    def _fit_columns(self) -> None:
        rows, mono = self.model.rows[:200], QFontMetrics(theme.monospace())
        self.table.setColumnWidth(ROLE, max(self.fontMetrics().horizontalAdvance(each.title) for each in rows) + 14)
        longest = max(mono.horizontalAdvance(each.content or "") for each in rows)
        self.table.setColumnWidth(TOKEN, min(max(longest + 14, 150), 230))

    def _show_users(self, users: dict[str, str]) -> None:
        self.model.users = users
        self.model.repaint()

    def _on_selection(self) -> None:
        self.clear.setEnabled(self.selected_token is not None)
        self.selection_changed.emit()

    def rename(self) -> None:
        """In a prompt, since a name typed in the cell puts another token in the row."""
        if (old := self.selected_token) is not None:
            ask_for_name(self, self.document, old)

    def _edit(self) -> None:
        if self.table.currentIndex().isValid():
            self.table.setFocus()
            self.table.edit(self.model.index(self.table.currentIndex().row(), TOKEN))

    def _begin_editing(self, index: Index) -> tuple[QLineEdit, Reader]:
        each = self.model.rows[index.row()]
        if index.column() == ID:
            return LineEdit("Id"), lambda text: self._read(each, self._name_of(text))
        editor = TokenPicker(f"{each.title} token", self.document.snapshot)
        editor.picked.connect(self._editing.commit)
        editor.textEdited.connect(lambda: self.message.say(""))
        return editor, lambda text: self._read(each, unescape(text) or None)

    def _name_of(self, text: str) -> str:
        is_number = text.strip().isdecimal() and len(text) < 13
        if (name := self.document.snapshot.name_of(int(text)) if is_number else None) is None:
            raise RefusedError(f"No token has the id {text}." if is_number else "Type an id, as a whole number.")
        return name

    def _read(self, each: SpecialRow, content: str | None) -> Callable[[], object]:
        snapshot = self.document.snapshot
        if content == each.content:
            return lambda: None
        if content and snapshot.id_of(content) is None and not (each.role and takes_name_alone(snapshot, content)):
            check_content(content)
            raise _NoSuchTokenError(each, content)
        return partial(self._apply_typed, each._replace(content=content), putting(each, content))

    def _apply_typed(self, result: SpecialRow, operation: Operation) -> None:
        def show() -> None:
            if result.kind == "listed" and result.content and not self._editing.editor:
                self._wanted = result.__eq__
                self.invalidate()

        self._editing.apply(operation.title, lambda _: operation, show)

    def _apply(self, operation: Operation) -> None:
        self._editing.abandon()
        self.document.apply(operation, self.message.reply())

    def _show_objection(self, objection: EditorError | None) -> None:
        offers: dict[str, Callable[[], object]] = {}
        if isinstance(objection, _NoSuchTokenError):
            offers["&Add it as a new token"] = partial(self._create, objection.row, objection.content)
            if (old := objection.row.content) and self.document.snapshot.id_of(old) is not None:
                renaming = RenameTokens(old=old, new=objection.content)
                offers[f"&Rename {menu_text(quote(old))} to it"] = partial(self._apply, renaming)
        self.message.say(str(objection or ""), "error", offers)

    def _create(self, each: SpecialRow, content: str) -> None:
        def create(prompt: Prompt, text: str) -> None:
            self.document.apply(adding(each, content, parse_id(text)), prompt.reply())

        self._editing.abandon()
        if (snapshot := self.document.snapshot).vocabulary:
            self._apply(adding(each, content, None))
            return
        known = known_next_id(snapshot, self.document.history.opened)
        prompt = Prompt(self, "First id", f"The id for {quote(content)}. {first_id_help(known)}", create)
        prompt.suggest("" if known is None else str(known))

        def attach_instead() -> None:
            prompt.reject()
            attach_vocabulary(self, self.document, partial(self._create, each, content))

        prompt.add_button(ATTACH, attach_instead)
        prompt.open()

    def _on_box(self, place: int, index: int, is_on: bool) -> None:
        each = self.model.rows[place]
        assert each.content
        if index in FRAME_COLUMNS:
            self._apply(ChangeSetting.of(FRAME_COLUMNS[index], is_on))
        elif index == STOPS:
            self._apply(StopAt(tokens=[each.content], unset=not is_on))
        else:
            self._apply(ChangeFlags(tokens=[each.content], **{FLAG_COLUMNS[index]: is_on}))

    def _clear(self) -> None:
        rows = [each for each in self.table.selected() if each.content]
        steps = [putting(each, None) for each in rows if each.kind != "listed"]
        if listed := [each.content for each in rows if each.content and each.kind == "listed"]:
            steps.append(ListTokens(tokens=listed, unset=True))
        if steps:
            self._apply(
                steps[0]
                if len(steps) == 1
                else Compound(name=f"Clear {count(len(rows), 'special token')}", operations=steps)
            )

    def _list_token(self) -> None:
        self.reveal(lambda each: each == SpecialRow("listed", None))
        self._edit()

    def _add_role(self) -> None:
        def show(role: str) -> None:
            self._own_roles.append(role)
            self.reveal(lambda each: each.role == role)
            self._edit()

        known = self.document.snapshot.roles
        ask_text(
            self, "Add a role", "The role's key, such as image_token:", lambda text: role_key(text.strip(), known), show
        )

"""The Special tokens tab: roles, what encoding adds, and the additional list."""

from functools import partial

from PySide6.QtWidgets import QGridLayout, QWidget

from ...model.errors import EditorError, RefusedError
from ...model.escapes import count, escape, quote, unescape, visible
from ...model.roles import ROLE_HELP, STANDARD_ROLES, role_key, role_label
from ...model.settings import SETTINGS
from ...operations.flags import ListTokens
from ...operations.roles import FRAME_SETTINGS, adds_token, set_framing, set_role, takes_name_alone
from ..dialogs.prompts import ask_first_id, ask_text
from ..document import Document
from ..tables.base import RowsModel, Table
from ..widgets import STRETCH, Message, button, checkbox, column, holding, label, row
from .fields import Field, TokenPicker
from .page import Page


class _RoleRow:
    def __init__(self, role: str, document: Document, grid: QGridLayout, parent: QWidget) -> None:
        self._role, self._document, self._parent = role, document, parent
        name = role_label(role)
        self.picker = TokenPicker(
            f"{name} token", "not set", ROLE_HELP.get(role, "A role of this model's own."), document
        )
        self.field = Field(self.picker, Message(), self._apply)
        self.id = label(muted=True)
        self.id.setMinimumWidth(self.id.fontMetrics().horizontalAdvance("id 000000"))
        self.create = button("Add as a new token", self._create)
        self.create.hide()
        line, caption = grid.rowCount(), label(name)
        caption.setToolTip(self.picker.toolTip())
        for index, widget in enumerate((caption, self.picker, self.id)):
            grid.addWidget(widget, line, index)
        grid.addLayout(column(self.field.message, row(self.create, STRETCH)), line + 1, 1, 1, 2)
        self.picker.textChanged.connect(self.create.hide)

    def refresh(self) -> None:
        snapshot = self._document.snapshot
        content = snapshot.roles.get(self._role)
        self.field.show(escape(content or ""))
        token_id = snapshot.id_of(content) if content else None
        self.id.setText("" if content is None else "no id" if token_id is None else f"id {token_id}")

    def _apply(self, text: str) -> None:
        content = unescape(text) or None
        snapshot = self._document.snapshot
        if content and snapshot.id_of(content) is None and not takes_name_alone(snapshot, content):
            self.create.show()
            raise RefusedError(f"There is no token {quote(content)}. Pick one from the list, or add it.")
        self._set(content, None)

    def _set(self, content: str | None, first_id: int | None) -> None:
        name = role_label(self._role)
        title = f"Make {quote(content)} the {name} token" if content else f"Unset the {name} token"
        self._document.edit(title, partial(set_role, name=self._role, content=content, first_id=first_id))

    def _create(self) -> None:
        try:
            first_id = None if self._document.snapshot.vocabulary else ask_first_id(self._parent)
            self._set(unescape(self.picker.text()), first_id)
        except EditorError as error:
            self.field.message.say(str(error))
        self.create.hide()


class RolesPanel(Page):
    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self.rows: dict[str, _RoleRow] = {}
        self._grid = QGridLayout()
        self._grid.setVerticalSpacing(3)
        self.switches = {
            key: checkbox(f"Add {role_label(role).upper()}", SETTINGS[key].help)
            for key, (_, role) in FRAME_SETTINGS.items()
        }
        for key, switch in self.switches.items():
            switch.clicked.connect(partial(self._set_framing, key))
        self.message, self.list_message = Message(), Message()
        self.new_listed = TokenPicker(
            "Token to list", "Type a token to list", "Put an existing token on the list.", document
        )
        self.new_listed.editingFinished.connect(self._list_typed)
        model = RowsModel[str](("id", "token"), self._cells, mono=(0, 1))
        self.listed = Table(
            "Additional special tokens",
            model,
            ("0000000", None),
            "The list is empty. Type a token above to list it.",
        )
        self._list_title, self.unlist = label(bold=True), button("Take off the list", self._unlist)
        self.listed.selectionModel().selectionChanged.connect(self._enable)
        for role in STANDARD_ROLES:
            self._row(role)
        own_role = button("Add a role…", self._add_role, "A role of the model's own, such as image_token.")
        left = column(
            label("Roles", bold=True),
            self._grid,
            row(*self.switches.values(), STRETCH, own_role),
            self.message,
            STRETCH,
        )
        right = column(self._list_title, self.new_listed, self.list_message, self.listed, row(STRETCH, self.unlist))
        layout = row(holding(left), holding(right), margin=10)
        layout.setSpacing(18)
        layout.setStretch(0, 3)
        layout.setStretch(1, 2)
        self.set_scrolling_layout(layout)

    def _row(self, role: str) -> _RoleRow:
        if role not in self.rows:
            self.rows[role] = _RoleRow(role, self.document, self._grid, self)
        return self.rows[role]

    def _cells(self, content: str) -> tuple[str, str]:
        token_id = self.document.snapshot.id_of(content)
        return "?" if token_id is None else str(token_id), visible(content)

    def refresh(self) -> None:
        snapshot = self.document.snapshot
        for role in dict.fromkeys([*self.rows, *snapshot.roles]):
            self._row(role).refresh()
        for key, switch in self.switches.items():
            switch.setChecked(adds_token(snapshot, key))
        self.listed.show_rows(snapshot.listed)
        self._list_title.setText(f"Additional special tokens ({len(snapshot.listed):,})")
        self.message.say("")
        self._enable()

    def _enable(self) -> None:
        self.unlist.setEnabled(self.listed.selectionModel().hasSelection())

    def commit(self) -> bool:
        return all(each.field.commit() for each in list(self.rows.values()))

    def focus_setting(self, key: str) -> bool:
        widget = self.switches.get(key) or (self.rows[key].picker if key in self.rows else None)
        if widget:
            widget.setFocus()
        return widget is not None

    def _set_framing(self, key: str) -> None:
        wanted = self.switches[key].isChecked()

        title = f"Turn {self.switches[key].text()} {'on' if wanted else 'off'}"
        refusal = self.document.attempt(title, partial(set_framing, setting=key, wanted=wanted))
        self.refresh()
        self.message.say(refusal)

    def _add_role(self) -> None:
        known = self.document.snapshot.roles
        role = ask_text(
            self,
            "Add a role",
            "The role's key, such as image_token:",
            lambda text: role_key(text.strip(), known),
        )
        if role:
            self._row(role).picker.setFocus()

    def _list_typed(self) -> None:
        text = self.new_listed.text()
        if not text:
            return
        self.new_listed.clear()
        try:
            content = unescape(text)
            self.document.edit(f"List {quote(content)} as special", ListTokens(tokens=[content]).edit)
            self.list_message.say("")
            self.listed.scrollToBottom()
        except EditorError as error:
            self.new_listed.setText(text)
            self.list_message.say(str(error))

    def _unlist(self) -> None:
        chosen = self.listed.selected()
        edit = ListTokens(tokens=chosen, unset=True).edit
        self.list_message.say(self.document.attempt(f"Take {count(len(chosen), 'token')} off the special list", edit))

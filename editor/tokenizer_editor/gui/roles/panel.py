"""The Special tokens tab: roles, what encoding adds, the additional list and the stop tokens."""

from functools import partial

from PySide6.QtWidgets import QGridLayout, QWidget

from ...formats import names
from ...model.errors import RefusedError
from ...model.escapes import escape, quote, unescape
from ...model.roles import ROLE_HELP, STANDARD_ROLES, role_key, role_label
from ...model.settings import SETTINGS
from ...operations.base import Operation
from ...operations.flags import ListTokens
from ...operations.roles import FRAME_SETTINGS, AssignRole, adds_token, takes_name_alone
from ...operations.settings import ChangeSetting
from ...operations.stopping import StopAt, stop_ids, stop_obstacle
from ..live.document import LiveDocument
from ..widgets.basics import STRETCH, Message, button, checkbox, column, holding, label, row
from ..widgets.fields import LineDraft, TokenPicker
from ..widgets.page import Page
from ..widgets.prompts import FIRST_ID_HELP, ask_text, parse_id
from .token_list import TokenList, Wording

_LISTED = Wording(
    "Additional special tokens",
    "Token to list",
    "Type a token to list",
    "Put an existing token on the list.",
    "The list is empty. Type a token above to list it.",
    "Take off the list",
)
_STOPS = Wording(
    "Stop tokens",
    "Token to stop at",
    "Type a token to stop at",
    "Generation ends at any of these. They are eos_token_id in generation_config.json.",
    "Nothing stops generation. Type a token above.",
    "Do not stop at it",
)


class _RoleRow:
    def __init__(self, role: str, document: LiveDocument, grid: QGridLayout, parent: QWidget) -> None:
        self._role, self._document, self._parent = role, document, parent
        name = role_label(role)
        self.picker = TokenPicker(
            f"{name} token", "not set", ROLE_HELP.get(role, "A role of this model's own."), document
        )
        self.field = LineDraft(
            document, self.picker, lambda snapshot: escape(snapshot.roles.get(role, "")), self._operation
        )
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
        self.field.refresh()
        token_id = snapshot.id_of(content) if content else None
        self.id.setText("" if content is None else "no id" if token_id is None else f"id {token_id}")

    def _operation(self, text: str) -> Operation:
        content, snapshot = unescape(text) or None, self._document.snapshot
        if content and snapshot.id_of(content) is None and not takes_name_alone(snapshot, content):
            self.create.show()
            raise RefusedError(f"There is no token {quote(content)}. Pick one from the list, or add it.")
        return AssignRole.of(self._role, content)

    def _create(self) -> None:
        content = unescape(self.picker.text())

        def create(first_id: int | None) -> None:
            self.create.hide()
            self._document.apply(AssignRole.of(self._role, content, first_id), self.field.message.reply())

        if self._document.snapshot.vocabulary:
            create(None)
        else:
            ask_text(self._parent, "First id", f"{FIRST_ID_HELP}\nThe id for the new token:", parse_id, create)


class RolesPanel(Page):
    def __init__(self, document: LiveDocument) -> None:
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
        self.message = Message()
        self.listed = TokenList(document, _LISTED, lambda tokens, unset: ListTokens(tokens=tokens, unset=unset))
        self.stops = TokenList(document, _STOPS, lambda tokens, unset: StopAt(tokens=tokens, unset=unset))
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
        right = column(self.listed, self.stops)
        layout = row(holding(left), holding(right), margin=10)
        layout.setSpacing(18)
        layout.setStretch(0, 3)
        layout.setStretch(1, 2)
        self.set_scrolling_layout(layout)

    def _row(self, role: str) -> _RoleRow:
        if role not in self.rows:
            self.rows[role] = _RoleRow(role, self.document, self._grid, self)
        return self.rows[role]

    def refresh(self) -> None:
        snapshot = self.document.snapshot
        for role in dict.fromkeys([*self.rows, *snapshot.roles]):
            self._row(role).refresh()
        for key, switch in self.switches.items():
            switch.setChecked(adds_token(snapshot, key))
        self.listed.show_tokens(snapshot.listed)
        # A tokenizer with no model and no chat beside it has nothing to stop.
        generates = bool(snapshot.templates) or names.GENERATION_CONFIG in snapshot.files
        generates |= snapshot.model_config is not None and "eos_token" in snapshot.roles
        self.stops.setVisible(generates and not stop_obstacle(snapshot))
        if generates:
            self.stops.show_tokens([name for each in stop_ids(snapshot) if (name := snapshot.name_of(each))])
        self.message.say("")

    def focus_setting(self, key: str) -> bool:
        widget = self.switches.get(key) or (self.rows[key].picker if key in self.rows else None)
        if widget:
            widget.setFocus()
        return widget is not None

    def _set_framing(self, key: str) -> None:
        self.document.apply(ChangeSetting.of(key, self.switches[key].isChecked()), self.reply_to(self.message))

    def _add_role(self) -> None:
        known = self.document.snapshot.roles
        ask_text(
            self,
            "Add a role",
            "The role's key, such as image_token:",
            lambda text: role_key(text.strip(), known),
            lambda role: self._row(role).picker.setFocus(),
        )

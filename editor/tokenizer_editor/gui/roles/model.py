"""The special-token table's cells. It only asks for edits; it learns of them from the document."""

from collections.abc import Mapping, Sequence
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor

from ...core.escapes import escape, visible
from ...core.schema.roles import ROLE_HELP
from ...core.schema.token import FLAG_HEADERS, FLAG_HELP
from ...core.snapshot.generation import FRAME_SETTINGS
from ...core.snapshot.snapshot import Snapshot
from ..widgets import theme
from ..widgets.basics import tooltip
from ..widgets.tables import ACCESSIBLE, CHECK, EDIT, FONT, FOREGROUND, TOOLTIP, Index, RowsModel
from .rows import SpecialRow, Specials

HEADERS = ("role", "token", "id", *FLAG_HEADERS.values(), "starts", "ends", "stops", "used by")
ROLE, TOKEN, ID, STOPS, USED_BY = 0, 1, 2, 10, 11
FLAG_COLUMNS = dict(enumerate(FLAG_HEADERS, 3))
FRAME_COLUMNS = {8: "add_bos_token", 9: "add_eos_token"}
CHECK_COLUMNS = (*FLAG_COLUMNS, *FRAME_COLUMNS, STOPS)
_TIPS = {
    ROLE: "“listed” means that the token is in additional_special_tokens.",
    TOKEN: "Double-click to put another token here. To rename one, use Added tokens.",
    ID: "Type an id to put that token here.",
    **{column: f"{flag}: {FLAG_HELP[flag]}" for column, flag in FLAG_COLUMNS.items()},
    8: "Whether encoding starts every text with it. The bos row has the switch, add_bos_token.",
    9: "Whether encoding ends every text with it. The eos row has the switch, add_eos_token.",
    STOPS: "Generation stops at it: eos_token_id in generation_config.json.",
    USED_BY: "What else names it. Select the row for the way to each place.",
}
_SELECTABLE = Qt.ItemFlag.ItemIsEnabled | Qt.ItemFlag.ItemIsSelectable


class SpecialModel(RowsModel[SpecialRow]):
    def __init__(self, snapshot: Snapshot) -> None:
        super().__init__(HEADERS, self._row_cells, mono=(TOKEN, ID))
        self.header_tips, self.centred, self.muted = _TIPS, CHECK_COLUMNS, (ID, USED_BY)
        self.snapshot, self.specials = snapshot, Specials()
        self.users: Mapping[str, str] = {}

    def _row_cells(self, row: SpecialRow) -> Sequence[str]:
        if row.content is None:
            return (row.title, "not set" if row.kind == "role" else "list a token…", *[""] * 10)
        token_id = self.snapshot.id_of(row.content)
        shown_id = "?" if token_id is None else str(token_id)
        return (row.title, visible(row.content), shown_id, *[""] * 8, self.users.get(row.content, ""))

    def _box(self, row: SpecialRow, column: int) -> tuple[bool, bool] | None:
        """Whether it is ticked, and whether that can be changed here."""
        if row.content is None or column not in CHECK_COLUMNS:
            return None
        if setting := FRAME_COLUMNS.get(column):
            return row.content in self.specials.framing[setting], row.role == FRAME_SETTINGS[setting][1]
        if self.snapshot.id_of(row.content) is None:
            return None
        if column == STOPS:
            return row.content in (self.specials.stops or ()), True
        # Loaders make a role's token special, even where no file has an entry for it.
        token, flag = self.snapshot.table.by_content.get(row.content), FLAG_COLUMNS[column]
        if token is None and row.kind == "stop":
            return None
        return getattr(token, flag) if token else flag == "special", True

    def cell_data(self, row: int, column: int, role: int) -> Any:
        each = self.rows[row]
        if role in (CHECK, ACCESSIBLE) and (box := self._box(each, column)):
            if role == ACCESSIBLE:
                return f"{HEADERS[column]} {'on' if box[0] else 'off'}"
            return Qt.CheckState.Checked if box[0] else Qt.CheckState.Unchecked
        if role == EDIT:
            return escape(each.content or "") if column == TOKEN else self.text(row, column).strip("?")
        if role == FOREGROUND and column == TOKEN and each.content is None:
            return QColor(theme.colours().muted)
        if role == FONT and each.content is None:
            return None
        if role == TOOLTIP and column == ROLE:
            return tooltip(ROLE_HELP.get(each.role) or (each.role or _TIPS[ROLE if each.kind == "listed" else STOPS]))
        if role == TOOLTIP and column in CHECK_COLUMNS:
            return tooltip(_TIPS[column])
        return super().cell_data(row, column, role)

    def flags(self, index: Index) -> Qt.ItemFlag:
        if not index.isValid():
            return Qt.ItemFlag.NoItemFlags
        if index.column() in (TOKEN, ID):
            return _SELECTABLE | Qt.ItemFlag.ItemIsEditable
        box = self._box(self.rows[index.row()], index.column())
        return _SELECTABLE | Qt.ItemFlag.ItemIsUserCheckable if box and box[1] else _SELECTABLE

"""The Settings tab: this class's own keys first, and each with the value in effect where it is not set."""

from itertools import pairwise

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QFrame, QLabel, QScrollArea, QWidget

from ...core.errors import RefusedError
from ...core.formats.role_files import DECODER, LIST
from ...core.formats.template_files import KEY as TEMPLATE_KEY
from ...core.phrases import count
from ...core.snapshot.generation import FRAME_SETTINGS
from ...core.snapshot.in_effect import GENERAL_SETTINGS, value_when_unset
from ...core.snapshot.snapshot import Snapshot
from ...core.values import ABSENT
from ...operations.settings import get_setting
from ..live.document import LiveDocument
from ..live.loaders import LiveLoaders
from ..widgets.basics import MARGIN, STRETCH, LineEdit, button, column, holding, label, row
from ..widgets.page import Page
from ..widgets.prompts import ask_text
from ..widgets.tabs import Tabs
from .pipeline_page import PipelinePage, is_about_the_pipeline
from .rows import PIPELINE_FIELDS, SettingRow, setting_row

_KEYS, _PIPELINE = range(2)
_ELSEWHERE = (
    "To add bos or eos to every text, tick “starts” or “ends” under Special tokens. The Files tab lists every key of "
    "its header."
)


def _sections(snapshot: Snapshot, asked_for: list[str]) -> dict[str, list[str]]:
    """Each key once, under its heading. Roles, the special list and the templates have tabs of their own."""
    if not snapshot.can("configs"):
        return {}
    in_pipeline = [
        key for key in ("do_lower_case", "add_prefix_space") if value_when_unset(snapshot, key) is not ABSENT
    ]
    stored = [
        key
        for group, fields in PIPELINE_FIELDS.items()
        for key in (group, *(fields if get_setting(snapshot, group) else ()))
    ]
    wanted = {
        snapshot.class_name[:60]: ["tokenizer_class", *snapshot.family.own_settings],
        "Every class": list(GENERAL_SETTINGS),
        "Stored in tokenizer.json": [*in_pipeline, *stored] if snapshot.tokenizer else [],
        "Other keys": [*snapshot.settings, *asked_for],
    }
    seen = {DECODER, LIST, TEMPLATE_KEY, *FRAME_SETTINGS, *snapshot.written_roles}
    sections: dict[str, list[str]] = {}
    for heading, keys in wanted.items():
        sections[heading] = [key for key in dict.fromkeys(keys) if key not in seen]
        seen.update(keys)
    return {heading: keys for heading, keys in sections.items() if keys}


class SettingsPanel(Page):
    def __init__(self, document: LiveDocument, live_loaders: LiveLoaders) -> None:
        super().__init__(document)
        self.rows: dict[str, SettingRow] = {}
        self.sections: dict[str, list[str]] = {}
        self._headings: list[QLabel] = []
        self._asked_for: list[str] = []
        self._list, self.add_key = column(gap=4), button("Add a key…", self._add_key)
        if reason := document.snapshot.lacks.get("configs"):
            self.add_key.hide()
            self._list.addWidget(label(f"{reason} {_ELSEWHERE}", wrap=True))
        self._page = holding(column(self._list, row(self.add_key, STRETCH), STRETCH, margin=MARGIN + 4))
        self._scroller = QScrollArea(widgetResizable=True)
        self._scroller.setFrameShape(QFrame.Shape.NoFrame)
        self._scroller.setWidget(self._page)
        self.search, self.found = LineEdit("Search the settings", "Search the settings"), label(muted=True)
        self.search.setClearButtonEnabled(True)
        self.search.textChanged.connect(self._filter)
        self.search.returnPressed.connect(self._go_to_first)
        self.tabs, self.pipeline = Tabs("Settings", "Keys", "Pipeline"), PipelinePage(document, live_loaders)
        self.tabs.header.add(self.search, self.found, grow=self.search)
        self.tabs.bar.setTabVisible(_PIPELINE, document.snapshot.can("pipeline"))
        self.setLayout(column(self.tabs))
        self.tabs.set_pages(self._scroller, self.pipeline)
        self.search.textEdited.connect(lambda: self.tabs.bar.setCurrentIndex(_KEYS))

    def refresh(self) -> None:
        # A key that is cleared keeps its row, to type in again.
        self._asked_for += [key for key in self.sections.get("Other keys", ()) if key not in self._asked_for]
        if (sections := _sections(self.document.snapshot, self._asked_for)) != self.sections:
            self._arrange(sections)
        for each in self.rows.values():
            each.refresh()

    def _matching(self, keys: list[str]) -> list[str]:
        return [key for key in keys if self.rows[key].matches(self.search.text())]

    def _filter(self) -> None:
        total = 0
        for heading, keys in zip(self._headings, self.sections.values(), strict=True):
            total += len(matching := self._matching(keys))
            heading.setVisible(bool(matching))
            for key in keys:
                self.rows[key].setVisible(key in matching)
        hint = ", but see Pipeline" * (not total and is_about_the_pipeline(self.search.text()))
        self.found.setText(count(total, "setting") + hint if self.search.text() else "")

    def _go_to_first(self) -> None:
        if matching := [key for keys in self.sections.values() for key in self._matching(keys)]:
            self.rows[matching[0]].field.setFocus(Qt.FocusReason.TabFocusReason)

    def _arrange(self, sections: dict[str, list[str]]) -> None:
        self.sections, shown = sections, list[QWidget]()
        for old in self._headings:
            old.hide()
            old.deleteLater()
        self._headings = [label(heading, bold=True) for heading in sections]
        for heading, keys in zip(self._headings, sections.values(), strict=True):
            heading.setContentsMargins(0, 10 if shown else 0, 0, 2)
            self.rows |= {key: setting_row(self.document, self._page, key) for key in keys if key not in self.rows}
            shown += [heading, *(self.rows[key] for key in keys)]
        while self._list.takeAt(0):
            pass
        for widget in shown:
            self._list.addWidget(widget)
        self._filter()
        for each in set(self.rows.values()).difference(shown):
            each.hide()
        fields = [each.field for each in shown if isinstance(each, SettingRow)]
        for first, second in pairwise([self._scroller, *fields, self.add_key]):
            self.setTabOrder(first, second)

    def _add_key(self) -> None:
        ask_text(self, "Add a key", "The name of a key of tokenizer_config.json:", self._check_key, self.focus_setting)

    def _check_key(self, text: str) -> str:
        key, snapshot = text.strip(), self.document.snapshot
        if not any(key in keys for keys in _sections(snapshot, [key]).values()) or not key:
            raise RefusedError(
                "Tokens, roles and chat templates are edited in their own tabs." if key else "Type a name."
            )
        return key

    def show_pipeline(self) -> None:
        self.tabs.bar.setCurrentIndex(_PIPELINE)

    def focus_setting(self, key: str) -> None:
        self.tabs.bar.setCurrentIndex(_KEYS)
        self._asked_for.append(key)
        self.search.clear()
        self.refresh()
        if each := self.rows.get(key):
            self._list.activate()
            each.field.setFocus(Qt.FocusReason.TabFocusReason)  # It selects the text, so that typing replaces it.
            QTimer.singleShot(0, each, lambda: self._scroller.ensureWidgetVisible(each))

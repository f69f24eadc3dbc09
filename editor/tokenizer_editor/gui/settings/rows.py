"""One setting in the Settings tab: its key, its field and what it does."""

import json
import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCheckBox, QSizePolicy, QWidget

from ...core.errors import EditorError, NeedsRenumberingError, RefusedError
from ...core.escapes import visible
from ...core.schema.settings import NO_LIMIT, PIPELINE_SETTINGS, SETTINGS, is_unlimited
from ...core.snapshot.families.base import Family
from ...core.snapshot.in_effect import value_when_unset
from ...core.snapshot.snapshot import Snapshot
from ...core.values import ABSENT, same
from ...operations.counting import counting_family
from ...operations.settings import ChangeSetting, get_setting, parse_value
from ..live.document import LiveDocument
from ..live.queue import Reply
from ..widgets.basics import STRETCH, Choice, LineEdit, OneLine, label, label_for, link, row, tooltip
from ..widgets.changes_dialog import ChangesDialog
from ..widgets.fields import LineDraft
from ..widgets.messages import Notice

_UNLIMITED, _RENUMBER = "no limit", "Renumber…"
_DIRECTIONS = ("Right", "Left")
_FIELD_HELP = {
    "truncation.max_length": "The most tokens that a text keeps, special tokens included.\nExample: 512.",
    "truncation.stride": "How many tokens each overflowing window repeats.\nExample: 32.",
    "truncation.strategy": (
        "Which text of a pair is cut.\nExample: OnlySecond keeps a question whole and cuts its context."
    ),
    "truncation.direction": "Which end is cut.\nExample: Left keeps the end of the text.",
    "padding.strategy": "The length to pad to; empty for the longest text of the batch.\nExample: 128.",
    "padding.pad_to_multiple_of": "Round the padded length up.\nExample: with 8, 13 tokens become 16.",
    "padding.pad_type_id": "The token type id that padding gets.\nExample: 0.",
    "padding.direction": "Where padding goes.\nExample: Left, for batched generation.",
}


def _whole(text: str, empty: Any) -> Any:
    digits = re.sub(r"(?<=\d)[ ,_](?=\d{3})", "", text.strip())
    if not digits:
        return empty
    if not re.fullmatch(r"[0-9]{1,40}", digits):
        raise RefusedError("Type a whole number, with no sign.")
    return int(digits)


def _spelt(value: Any) -> str:
    return "" if value is None else value if isinstance(value, str) else json.dumps(value)


def _value_in(snapshot: Snapshot, key: str) -> Any:
    group, _, field = key.partition(".")
    if field and group in PIPELINE_SETTINGS:
        return (get_setting(snapshot, group) or {}).get(field)
    return get_setting(snapshot, key)


def _length(text: str) -> Any:
    return NO_LIMIT if text.strip().lower() == _UNLIMITED else _whole(text, ABSENT)


def _spelt_length(value: Any) -> str:
    return _UNLIMITED if value is not None and is_unlimited(value) else _spelt(value)


# How the text of a field is read and written.
_TEXTS: dict[str, tuple[Callable[[str], Any], Callable[[Any], str]]] = {
    "tokenizer_class": (lambda text: text.strip() or ABSENT, _spelt),
    "model_max_length": (_length, _spelt_length),
    **dict.fromkeys(("extra_ids", "offset"), (partial(_whole, empty=ABSENT), _spelt)),
    **dict.fromkeys(("truncation.max_length", "padding.pad_to_multiple_of"), (partial(_whole, empty=None), _spelt)),
    **dict.fromkeys(("truncation.stride", "padding.pad_type_id"), (partial(_whole, empty=0), _spelt)),
    "padding.strategy": (
        lambda text: {"Fixed": _whole(text, None)} if text.strip() else "BatchLongest",
        lambda value: _spelt(value.get("Fixed")) if isinstance(value, dict) else "",
    ),
}
_CHOICES: dict[str, Sequence[Any]] = {
    **{key: (ABSENT, *setting.choices) for key, setting in SETTINGS.items() if setting.choices},
    "truncation.strategy": ("LongestFirst", "OnlyFirst", "OnlySecond"),
    "truncation.direction": _DIRECTIONS,
    "padding.direction": _DIRECTIONS,
}
PIPELINE_FIELDS = {group: [key for key in _FIELD_HELP if key.startswith(group)] for group in PIPELINE_SETTINGS}


class SettingRow(QWidget):
    """A refusal is shown at the foot of `page`, so that no row moves."""

    def __init__(self, document: LiveDocument, page: QWidget, key: str, field: QWidget) -> None:
        super().__init__(page)
        self.key, self.field, self._document = key, field, document
        known = SETTINGS[key].help if key in SETTINGS else _FIELD_HELP.get(key)
        self._help = known or ("" if isinstance(field, Choice) else "A JSON value. Clear it to delete the key.")
        name = OneLine(visible(key.partition(".")[2] if key in _FIELD_HELP else key), muted=False)
        self.help = OneLine(self._help)
        self.message = Notice(page)
        field.setAccessibleName(key)
        field.setToolTip(tooltip(f"{key}: {self._help}"))
        letter = self.fontMetrics().averageCharWidth()
        name.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Preferred)
        name.setFixedWidth(self.fontMetrics().horizontalAdvance("clean_up_tokenization_spaces") + 2 * letter)
        name.setContentsMargins(2 * letter if key in _FIELD_HELP else 0, 0, 0, 0)
        field.setFixedWidth(self.fontMetrics().horizontalAdvance("not set: PreTrainedTokenizerFast") + 3 * letter)
        self.line = row(name, field, self.help, grow=self.help, gap=10)
        self.setLayout(self.line)

    def matches(self, query: str) -> bool:
        """By its key or its help, whatever parts the words."""
        text = f"{self.key} {self._help * (self.key in SETTINGS or self.key in _FIELD_HELP)}".casefold()
        return all(word in text for word in re.split(r"[\s_.]+", query.casefold()))

    def refresh(self) -> None:
        raise NotImplementedError

    def _unset_text(self) -> str:
        """With the value that is then in effect."""
        if self.key in _FIELD_HELP:
            return "longest in the batch" if self.key == "padding.strategy" else "not set"
        value = value_when_unset(self._document.snapshot, self.key)
        if value is ABSENT:
            return "not set: unused by this class" if self.key in SETTINGS else "not set"
        is_json = isinstance(self.field, LineEdit) and self.key not in _TEXTS
        spelt = (
            json.dumps(value) if is_json else _spelt_length(value) if self.key == "model_max_length" else _spelt(value)
        )
        return f"not set: {spelt}" if spelt else "not set"

    def _set(self, value: Any) -> None:
        """A switch or a list goes back to what the document says if it is refused."""

        def failed(error: EditorError) -> None:
            self.refresh()
            self.message.say(str(error))

        self._document.apply(ChangeSetting.of(self.key, value), Reply(self, lambda _: self.refresh(), failed))


class _TextRow(SettingRow):
    def __init__(self, document: LiveDocument, page: QWidget, key: str) -> None:
        self._edit = LineEdit(key)
        super().__init__(document, page, key, self._edit)
        self._edit.setMaxLength(2**31 - 1)

        def stored(snapshot: Snapshot) -> str:
            if key in _TEXTS:
                return _TEXTS[key][1](_value_in(snapshot, key))
            return json.dumps(snapshot.settings[key], ensure_ascii=False) if key in snapshot.settings else ""

        read = _TEXTS[key][0] if key in _TEXTS else lambda text: parse_value(text) if text.strip() else ABSENT
        self._draft = LineDraft(
            document, self._edit, self.message, stored, lambda text: ChangeSetting.of(key, read(text))
        )

    def refresh(self) -> None:
        self._edit.setPlaceholderText(self._unset_text())
        self._draft.refresh()


class _CountRow(_TextRow):
    """A setting that counts tokens. Typing moves no id, and the dialog can lay them out as the class does."""

    def __init__(self, document: LiveDocument, page: QWidget, key: str, family: Family) -> None:
        super().__init__(document, page, key)
        self._family = family
        self.renumber = link(_RENUMBER, self._open_dialog, family.own_layout)
        self.renumber.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.line.insertWidget(2, self.renumber)
        self._draft.offers = lambda error: (
            {_RENUMBER: self._open_dialog} if isinstance(error, NeedsRenumberingError) else {}
        )

    def _open_dialog(self) -> None:
        typed = self._edit.text().strip() or str(self._family.stated_count(self._document.snapshot.settings))
        self._draft.revert()
        self._document.when_committed(lambda: RenumberDialog(self, self._document, self._family, typed).open())


class RenumberDialog(ChangesDialog):
    def __init__(self, parent: QWidget, document: LiveDocument, family: Family, typed: str) -> None:
        self._key, self.number = str(family.count_key), LineEdit("How many")
        self.number.setText(typed)
        inputs = row(label_for(self.number, self._key), self.number, STRETCH)
        super().__init__(parent, document, "Renumber", self._prepare_count, label(family.own_layout, wrap=True), inputs)
        self.number.textChanged.connect(self.refresh)
        self.number.setFocus()
        self.number.selectAll()

    def _prepare_count(self) -> Callable[[], ChangeSetting]:
        return partial(ChangeSetting, key=self._key, value=_whole(self.number.text(), None), renumber=True)


class _ChoiceRow(SettingRow):
    def __init__(self, document: LiveDocument, page: QWidget, key: str, values: Sequence[Any]) -> None:
        self._values, self._choice = values, Choice(key, ("" if value is ABSENT else _spelt(value) for value in values))
        super().__init__(document, page, key, self._choice)
        self._choice.activated.connect(lambda index: self._set(values[index]))

    def refresh(self) -> None:
        if self._values[0] is ABSENT:
            self._choice.setItemText(0, self._unset_text())
        stored = _value_in(self._document.snapshot, self.key)
        self._choice.setCurrentIndex(next((i for i, value in enumerate(self._values) if same(value, stored)), 0))
        self.message.say("")


class _SwitchRow(SettingRow):
    """Stored padding or truncation, on or off."""

    def __init__(self, document: LiveDocument, page: QWidget, key: str) -> None:
        self._switch = QCheckBox("Pad every text" if key == "padding" else "Truncate every text")
        super().__init__(document, page, key, self._switch)
        self._switch.clicked.connect(lambda is_on: self._set(self._first_value() if is_on else None))

    def _first_value(self) -> dict[str, Any]:
        length = self._document.snapshot.settings.get("model_max_length")
        return (
            {} if self.key == "padding" else {"max_length": length if type(length) is int and length < 2**32 else 512}
        )

    def refresh(self) -> None:
        self._switch.setChecked(get_setting(self._document.snapshot, self.key) is not None)
        self.message.say("")


def setting_row(document: LiveDocument, page: QWidget, key: str) -> SettingRow:
    if key in PIPELINE_SETTINGS:
        return _SwitchRow(document, page, key)
    snapshot = document.snapshot
    if family := counting_family(snapshot, key):
        return _CountRow(document, page, key, family)
    is_switch = type(snapshot.family.own_settings.get(key)) is bool and type(snapshot.settings.get(key, True)) is bool
    if values := _CHOICES.get(key) or ((ABSENT, True, False) if is_switch else None):
        return _ChoiceRow(document, page, key, values)
    return _TextRow(document, page, key)

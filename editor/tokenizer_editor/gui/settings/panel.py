"""The Settings tab."""

import json
import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from PySide6.QtWidgets import QFormLayout, QGroupBox, QWidget

from ...formats.role_files import DECODER, LIST
from ...formats.templates import KEY as TEMPLATE_KEY
from ...model.errors import RefusedError
from ...model.escapes import visible
from ...model.settings import NO_LIMIT, PIPELINE_SETTINGS, SETTINGS, is_unlimited
from ...model.values import ABSENT, same
from ...operations.roles import FRAME_SETTINGS
from ...operations.settings import ChangeSetting, get_setting, parse_value
from ...snapshot.snapshot import Snapshot
from ..live.document import LiveDocument
from ..widgets.basics import STRETCH, Choice, LineEdit, Message, button, checkbox, column, label, row, tooltip
from ..widgets.fields import LineDraft
from ..widgets.page import Page
from ..widgets.prompts import ask_text

_UNLIMITED = "no limit"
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


class SettingsPanel(Page):
    def __init__(self, document: LiveDocument) -> None:
        super().__init__(document)
        self.inputs: dict[str, QWidget] = {}
        self.fields: dict[str, LineDraft] = {}
        self._updates: list[Callable[[], None]] = []

        self._other = self._form()
        other = QGroupBox("Other keys of tokenizer_config.json, as JSON")
        self._other_hint = label("Clear a value to delete its key.", muted=True)
        other.setLayout(
            column(self._other, row(self._other_hint, STRETCH, button("Add a key…", self._add_key)), margin=8)
        )
        pipeline = column(self._truncation_box(), self._padding_box(), STRETCH)
        top = row(self._config_box(), pipeline)
        top.setStretch(0, 1)
        top.setStretch(1, 1)
        self.set_scrolling_layout(column(top, other, STRETCH, margin=10))

    @staticmethod
    def _form() -> QFormLayout:
        form = QFormLayout()
        form.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
        return form

    def _config_box(self) -> QGroupBox:
        box, form = QGroupBox("tokenizer_config.json"), self._form()
        self._text(form, "tokenizer_class", lambda text: text.strip() or ABSENT, _spelt)
        self._text(
            form,
            "model_max_length",
            self._length,
            lambda value: _UNLIMITED if value is not None and is_unlimited(value) else _spelt(value),
        )
        for key, setting in SETTINGS.items():
            if setting.choices and key not in FRAME_SETTINGS:
                self._choice(form, key, (ABSENT, *setting.choices))
        for key in ("extra_ids", "offset"):
            self._text(form, key, partial(_whole, empty=ABSENT), _spelt)
        box.setLayout(column(form, STRETCH, margin=8))
        return box

    def _truncation_box(self) -> QGroupBox:
        def default() -> dict[str, Any]:
            length = self._value("model_max_length")
            return {"max_length": length if type(length) is int and length < 2**32 else 512}

        box, form = self._pipeline_box("truncation", "Truncate every text", default)
        self._text(form, "truncation.max_length", partial(_whole, empty=None), _spelt)
        self._text(form, "truncation.stride", partial(_whole, empty=0), _spelt)
        self._choice(form, "truncation.strategy", ("LongestFirst", "OnlyFirst", "OnlySecond"))
        self._choice(form, "truncation.direction", _DIRECTIONS)
        return box

    def _padding_box(self) -> QGroupBox:
        box, form = self._pipeline_box("padding", "Pad every text", dict)
        self._text(
            form,
            "padding.strategy",
            lambda text: {"Fixed": _whole(text, None)} if text.strip() else "BatchLongest",
            lambda value: _spelt(value.get("Fixed")) if isinstance(value, dict) else "",
            "length",
        )
        self.fields["padding.strategy"].edit.setPlaceholderText("longest in batch")
        self._text(form, "padding.pad_to_multiple_of", partial(_whole, empty=None), _spelt, "multiple of")
        self._text(form, "padding.pad_type_id", partial(_whole, empty=0), _spelt)
        self._choice(form, "padding.direction", _DIRECTIONS)
        token = label()
        token.setToolTip(tooltip("pad_token and pad_id follow the pad role, under Special tokens."))
        form.addRow("pad_token", token)

        def show_token() -> None:
            name = self._value("padding.pad_token")
            token.setText("" if name is None else f"{visible(str(name))}, id {self._value('padding.pad_id')}")

        self._updates.append(show_token)
        return box

    def _pipeline_box(self, key: str, caption: str, default: Callable[[], Any]) -> tuple[QGroupBox, QFormLayout]:
        box, form, message, details = (
            QGroupBox(f"Stored {key} (tokenizer.json)"),
            self._form(),
            Message(),
            QWidget(),
        )
        switch = self.inputs[key] = checkbox(caption, SETTINGS[key].help)
        switch.clicked.connect(lambda on: self._set(key, default() if on else None, message))
        form.setContentsMargins(0, 0, 0, 0)
        details.setLayout(form)
        box.setLayout(column(switch, message, details, margin=8))

        def update() -> None:
            switch.setChecked(is_on := self._value(key) is not None)
            details.setEnabled(is_on)
            message.say("")

        self._updates.append(update)
        return box, form

    def _add_row(self, form: QFormLayout, key: str, widget: QWidget, message: Message, caption: str | None) -> None:
        name = label(caption or key.rpartition(".")[2].replace("clean_up_tokenization_spaces", "clean up spaces"))
        name.setToolTip(widget.toolTip())
        form.addRow(name, column(widget, message))
        self.inputs[key] = widget

    @staticmethod
    def _help(key: str) -> str:
        return f"{key}: {SETTINGS[key].help if key in SETTINGS else _FIELD_HELP.get(key, 'kept as it is written.')}"

    def _text(
        self,
        form: QFormLayout,
        key: str,
        read: Callable[[str], Any],
        write: Callable[[Any], str],
        caption: str | None = None,
    ) -> None:
        edit = LineEdit(key, "not set", self._help(key))
        field = self.fields[key] = LineDraft(
            self.document,
            edit,
            lambda snapshot: write(_value_in(snapshot, key)),
            lambda text: ChangeSetting.of(key, read(text)),
        )
        self._add_row(form, key, edit, field.message, caption)

    def _choice(self, form: QFormLayout, key: str, values: Sequence[Any]) -> None:
        choice, message = (
            Choice(key, ["not set" if value is ABSENT else _spelt(value) for value in values], self._help(key)),
            Message(),
        )
        choice.activated.connect(lambda index: self._set(key, values[index], message))
        self._add_row(form, key, choice, message, None)

        def update() -> None:
            choice.setCurrentIndex(next((i for i, value in enumerate(values) if same(value, self._value(key))), 0))
            message.say("")

        self._updates.append(update)

    @staticmethod
    def _length(text: str) -> Any:
        return NO_LIMIT if text.strip().lower() == _UNLIMITED else _whole(text, ABSENT)

    def _value(self, key: str) -> Any:
        return _value_in(self.document.snapshot, key)

    def _set(self, key: str, value: Any, message: Message) -> None:
        self.document.apply(ChangeSetting.of(key, value), self.reply_to(message))

    def refresh(self) -> None:
        snapshot = self.document.snapshot
        for update in self._updates:
            update()
        self.fields["tokenizer_class"].edit.setPlaceholderText(f"({snapshot.class_name})")
        elsewhere = {*SETTINGS, DECODER, LIST, TEMPLATE_KEY, *snapshot.written_roles}
        for key in snapshot.settings:
            if key not in elsewhere:
                self._other_field(key)
        for field in self.fields.values():
            field.refresh()

    def _other_field(self, key: str) -> LineDraft:
        if key not in self.fields:
            edit = LineEdit(key, "not set", self._help(key), mono=True)
            edit.setMaxLength(2**31 - 1)
            self.fields[key] = LineDraft(
                self.document,
                edit,
                lambda snapshot: (
                    json.dumps(snapshot.settings[key], ensure_ascii=False) if key in snapshot.settings else ""
                ),
                lambda text: ChangeSetting.of(key, parse_value(text) if text.strip() else ABSENT),
            )
            self._add_row(self._other, key, edit, self.fields[key].message, visible(key)[:60])

        return self.fields[key]

    def _add_key(self) -> None:
        ask_text(self, "Add a key", "The key's name:", str.strip, self._go_to_key)

    def _go_to_key(self, key: str) -> None:
        if key and key not in self.inputs:
            self._other_field(key).refresh()
        self.focus_setting(key)

    def focus_setting(self, key: str) -> None:
        if widget := self.inputs.get(key):
            widget.setFocus()
            self.scroller.ensureWidgetVisible(widget)

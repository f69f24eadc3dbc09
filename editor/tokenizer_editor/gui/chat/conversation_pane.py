"""The conversation to render: typed, pasted or an example, with the template's variables."""

import json
from collections.abc import Sequence
from functools import partial
from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QMenu, QSpinBox, QWidget

from ...formats.conversations import write_conversation
from ...model.conversation import PROMPT, Conversation
from ...model.errors import EditorError
from ...model.examples import EXAMPLES, SEVERAL_TURNS
from ...operations.settings import parse_value
from ..live.document import LiveDocument
from ..widgets.basics import MARGIN, STRETCH, checkbox, column, label, menu_button, menu_text, row
from ..widgets.messages import Notice
from ..widgets.prompts import ask_text
from .editor import CodeEdit
from .job import ChatResult

_START_TEXT = write_conversation(SEVERAL_TURNS)


def _value_of(text: str) -> Any:
    """Words need no quotes."""
    try:
        return parse_value(text)
    except EditorError:
        return text


class ConversationPane(QWidget):
    """`variables` are those set with the controls. They last until another example is chosen."""

    changed = Signal()

    def __init__(self, document: LiveDocument, kept_text: str | None) -> None:
        super().__init__()
        self.variables: dict[str, Any] = {}
        self._result: ChatResult | None = None
        self.editor = CodeEdit("Conversation", document, "json")
        self.editor.setPlaceholderText(
            "Type lines such as “user: Hello”, or paste a JSON or JSONL record from a dataset."
        )
        self.editor.setPlainText(kept_text or _START_TEXT)
        self.message = Notice(self.editor)
        self.examples = menu_button("Examples", self._fill_examples)
        self.options = menu_button(
            "Variables", self._fill_options, "What else this template reads, such as enable_thinking."
        )
        self.prompt = checkbox(
            "Generation prompt", "add_generation_prompt: end with the start of the assistant's turn."
        )
        self.record = QSpinBox(minimum=1, prefix="Record ")
        self.record.setAccessibleName("Record")
        self.record.lineEdit().setAccessibleName("Record")
        self.record.hide()
        top = row(label("Conversation", bold=True), self.record, STRETCH, self.prompt, self.options, self.examples)
        self.setLayout(column(top, self.editor, margin=MARGIN))
        self.editor.refused.connect(self.message.say)
        self.prompt.clicked.connect(lambda is_on: self._set(PROMPT, is_on))
        for signal in (self.editor.edited, self.record.valueChanged):
            signal.connect(self.changed)

    @property
    def own_text(self) -> str | None:
        """The conversation, unless it is an example."""
        return None if self.editor.text() in map(write_conversation, EXAMPLES.values()) else self.editor.text()

    def show_result(self, result: ChatResult) -> None:
        self._result = result
        self.message.say("")
        self.prompt.setChecked(bool(result.conversation.variables.get(PROMPT)))
        self.record.setMaximum(result.records)
        self.record.setSuffix(f" of {result.records:,}")
        self.record.setVisible(result.records > 1)
        given = sum(name in result.conversation.variables for name in result.options)
        self.options.setText(f"Variables ({given})" if given else "Variables")

    def _set(self, name: str, value: Any) -> None:
        self.variables = {**self.variables, name: value}
        self.changed.emit()

    def _fill_examples(self, menu: QMenu) -> None:
        for title, example in EXAMPLES.items():
            menu.addAction(title).triggered.connect(partial(self._use_example, example))

    def _use_example(self, example: Conversation) -> None:
        self.variables = {}
        self.editor.selectAll()
        self.editor.insertPlainText(write_conversation(example))  # As an edit, so that Undo brings back what was typed.
        self.editor.verticalScrollBar().setValue(0)
        self.changed.emit()

    def _fill_options(self, menu: QMenu) -> None:
        names: Sequence[str] = self._result.options if self._result else ()
        given = self._result.conversation.variables if self._result else {}
        for name in names:
            shown = json.dumps(given[name], ensure_ascii=False) if name in given else "not set"
            values = menu.addMenu(menu_text(f"{name}: {shown[:40]}"))
            for title, value in (("true", True), ("false", False), ("not set", None)):
                values.addAction(title).triggered.connect(partial(self._set, name, value))
            values.addAction("Another value…").triggered.connect(partial(self._ask, name))
        if not names:
            menu.addAction("This template has no variables of its own").setEnabled(False)

    def _ask(self, name: str) -> None:
        ask_text(self, "Set a variable", f"The value of {name}, as text or JSON:", _value_of, partial(self._set, name))

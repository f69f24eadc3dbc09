"""The conversation to render: typed, pasted or an example, with the template's variables."""

import json
from collections.abc import Sequence
from functools import partial
from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtGui import QTextCursor
from PySide6.QtWidgets import QMenu, QSpinBox, QWidget

from ...core.errors import EditorError
from ...core.formats.conversations import write_conversation
from ...core.schema.conversation import PROMPT, Conversation
from ...core.schema.examples import EXAMPLES, SEVERAL_TURNS
from ...operations.settings import parse_value
from ..live.document import LiveDocument
from ..widgets.basics import MARGIN, STRETCH, checkbox, column, label, menu_button, menu_text, row
from ..widgets.messages import Notice
from ..widgets.prompts import ask_text
from .editor import ChatEdit
from .job import ChatResult

_START_TEXT = write_conversation(SEVERAL_TURNS)


def _value_of(text: str) -> Any:
    """A variable's value: JSON, or else the text as it is, so that words need no quotes."""
    try:
        return parse_value(text)
    except EditorError:
        return text


class ConversationPane(QWidget):
    """`variables` are those set with the controls. They last until an example is chosen or a record pasted."""

    changed = Signal()

    def __init__(self, document: LiveDocument, kept_text: str | None) -> None:
        super().__init__()
        self.variables: dict[str, Any] = {}
        self._result: ChatResult | None = None
        self._was_pasted = False
        # A dataset's record that an audit has put here. It is not kept for the next run.
        self.audited: str | None = None
        hint = "Type lines such as “user: Hello”, or paste a JSON or JSONL record from a dataset."
        self.editor = ChatEdit("Conversation", document, "json", hint)
        self.editor.setPlainText(kept_text or _START_TEXT)
        self.message = Notice(self.editor)
        self.examples = menu_button("Examples", self._fill_examples)
        self.options = menu_button(
            "Variables", self._fill_options, "What else this template reads, such as enable_thinking."
        )
        self.prompt = checkbox(
            "Generation prompt", "add_generation_prompt: end with the start of the assistant's turn."
        )
        self.record = QSpinBox(minimum=1, maximum=1, prefix="Record ")
        self.record.setAccessibleName("Record")
        self.record.lineEdit().setAccessibleName("Record")
        self.record.hide()
        self._title = label("Conversation", bold=True)
        top = row(self._title, self.record, STRETCH, self.prompt, self.options, self.examples)
        self.setLayout(column(top, self.editor, margin=MARGIN))
        self.editor.refused.connect(self.message.say)
        self.prompt.clicked.connect(lambda is_on: self.set_variable(PROMPT, is_on))
        self.editor.pasted.connect(self._on_paste)
        self.record.valueChanged.connect(lambda: self._mark_record(self.record.maximum(), scrolls=True))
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
        self._show_records(result.records)
        given = sum(name in result.conversation.variables for name in result.options)
        self.options.setText(f"Variables ({given})" if given else "Variables")

    def _show_records(self, records: int) -> None:
        self.record.setMaximum(records)
        self.record.setSuffix(f" of {records:,}")
        self._title.setVisible(records == 1)
        self.record.setVisible(records > 1)
        self._mark_record(records, scrolls=self._was_pasted)
        self._was_pasted = False

    def _mark_record(self, records: int, scrolls: bool = False) -> None:
        """Highlight the current record, if each has a line of its own as in JSONL."""
        lines = [number for number, line in enumerate(self.editor.text().split("\n")) if line.strip()]
        cursors = []
        if 1 < records == len(lines):
            cursors.append(
                cursor := QTextCursor(self.editor.document().findBlockByNumber(lines[self.record.value() - 1]))
            )
            if scrolls:
                self.editor.setTextCursor(cursor)
                self.editor.centerCursor()
            cursor.movePosition(QTextCursor.MoveOperation.EndOfBlock, QTextCursor.MoveMode.KeepAnchor)
        self.editor.mark_matches(cursors)

    def show_unreadable(self, records: int) -> None:
        """The other records can still be stepped to."""
        self._result = None
        self._show_records(records)

    def _on_paste(self) -> None:
        self.variables, self._was_pasted = {}, True
        self.changed.emit()

    def set_variable(self, name: str, value: Any) -> None:
        self.variables = {**self.variables, name: value}
        self.changed.emit()

    def _fill_examples(self, menu: QMenu) -> None:
        for title, example in EXAMPLES.items():
            menu.addAction(title).triggered.connect(partial(self.use_example, example))

    def use_example(self, example: Conversation) -> None:
        self.put(write_conversation(example))

    def put(self, text: str) -> None:
        self.variables = {}
        self.editor.selectAll()
        self.editor.insertPlainText(text)  # As an edit, so that Undo brings back what was typed.
        self.editor.verticalScrollBar().setValue(0)
        self.changed.emit()

    def _fill_options(self, menu: QMenu) -> None:
        names: Sequence[str] = self._result.options if self._result else ()
        given = self._result.conversation.variables if self._result else {}
        for name in names:
            shown = json.dumps(given[name], ensure_ascii=False) if name in given else "not set"
            values = menu.addMenu(menu_text(f"{name}: {shown[:40]}" + " (set here)" * (name in self.variables)))
            for title, value in (("true", True), ("false", False), ("not set", None)):
                values.addAction(title).triggered.connect(partial(self.set_variable, name, value))
            values.addAction("Another value…").triggered.connect(partial(self._ask, name))
        if not names:
            menu.addAction("This template has no variables of its own").setEnabled(False)

    def _ask(self, name: str) -> None:
        ask_text(
            self,
            "Set a variable",
            f"The value of {name}, as text or JSON:",
            _value_of,
            partial(self.set_variable, name),
        )

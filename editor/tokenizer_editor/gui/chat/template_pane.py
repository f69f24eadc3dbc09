"""Editing one of the folder's chat templates."""

import re

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QMenu, QWidget

from ...core.errors import RefusedError
from ...core.phrases import quote
from ...core.schema.jinja_source import DEFAULT
from ...core.snapshot.snapshot import Snapshot
from ...core.snapshot.template_choice import TemplateChoice, template_choices
from ...operations.chat_templates import ChangeTemplate
from ..live.document import LiveDocument
from ..live.jobs import single_shot
from ..widgets.basics import MARGIN, STRETCH, Choice, IconButton, OneLine, button, column, label, menu_button, row
from ..widgets.fields import TextDraft
from ..widgets.keys import Standard, with_keys
from ..widgets.messages import Notice
from ..widgets.prompts import Prompt
from .editor import ChatEdit
from .find_bar import FindBar
from .starter_dialog import StarterDialog

_PAUSE_MS = 600


class _TemplateDraft(TextDraft):
    """It is committed at each pause in the typing."""

    def __init__(self, document: LiveDocument, editor: ChatEdit) -> None:
        super().__init__(document, editor, Notice(editor), self._text_in, self._change)
        self.choice, self._editor = TemplateChoice(), editor
        editor.edited.connect(single_shot(self, _PAUSE_MS, self.commit).start)
        editor.refused.connect(self.message.say)

    def _change(self, text: str) -> ChangeTemplate:
        return ChangeTemplate(text=text, name=self.choice.name, processor=self.choice.of_processor)

    def _text_in(self, snapshot: Snapshot) -> str:
        # The editor spells every line break as a line feed; that alone is no edit.
        return re.sub("\r\n?|\u2029", "\n", self.choice.text_in(snapshot))

    def typed(self) -> str:
        return self._editor.text()

    def display(self, text: str) -> None:
        self._editor.show_text(text)


class TemplatePane(QWidget):
    switched = Signal()

    def __init__(self, document: LiveDocument) -> None:
        super().__init__()
        self._document = document
        self._choices: list[TemplateChoice] = []
        self.names, self.where = Choice("Template"), OneLine()
        self.names.setSizeAdjustPolicy(Choice.SizeAdjustPolicy.AdjustToContents)
        hint = "This tokenizer has no chat template. Start from a format, or type one here."
        self.editor = ChatEdit("Chat template", document, "jinja", hint)
        self._draft, self.finder = _TemplateDraft(document, self.editor), FindBar(self.editor)
        self.starter = button(
            "Start from a format…", self._choose_starter, "ChatML, Llama 3 and others, with the tokens that they need."
        )
        self.more = menu_button("More", self._fill_more)
        find = IconButton("search", with_keys("Find and replace", Standard.Find), self.finder.begin)
        top = row(label("Template", bold=True), self.names, STRETCH, find, self.more, self.starter)
        self.setLayout(column(top, self.finder, self.editor, self.where, margin=MARGIN, grow=self.editor))
        self.names.activated.connect(lambda index: self.choose(self._choices[index]))

    @property
    def choice(self) -> TemplateChoice:
        return self._draft.choice

    def choose(self, choice: TemplateChoice) -> None:
        self._draft.commit()
        self._draft.choice = choice
        self._draft.revert()
        self.switched.emit()

    def refresh(self) -> None:
        snapshot = self._document.snapshot
        self._choices = [*(() if snapshot.templates else [TemplateChoice()]), *template_choices(snapshot)]
        if self.choice not in self._choices:
            self._draft.choice = self._choices[0]
        self.names.set_items((each.title for each in self._choices), self._choices.index(self.choice))
        copies = [file.name for file in self.choice.files_in(snapshot)]
        also = f"; edits also go to {', '.join(copies[1:])}" if copies[1:] else ""
        use = " AutoProcessor uses it, and then repeats each image token." if self.choice.of_processor else ""
        self.where.setText(f"Stored in {copies[0]}{also}.{use}" if copies else "")
        self.starter.setVisible(not self.choice.of_processor)  # The starters write no images.
        self._draft.refresh()
        self.editor.colour()

    def _choose_starter(self) -> None:
        self._document.when_committed(lambda: StarterDialog(self, self._document, self.choice.name).open())

    def _fill_more(self, menu: QMenu) -> None:
        menu.addAction("Copy to a named template…").triggered.connect(self._ask_name)
        menu.addAction("Delete this template").triggered.connect(self._delete)
        for action in menu.actions():
            action.setEnabled(bool(self.editor.text()))

    def _delete(self) -> None:
        operation = ChangeTemplate(unset=True, name=self.choice.name, processor=self.choice.of_processor)
        self._document.apply(operation, self._draft.message.reply())

    def _ask_name(self) -> None:
        def create(prompt: Prompt, text: str) -> None:
            if (name := text.strip() or DEFAULT) in self._document.snapshot.templates:
                raise RefusedError(f"There is a template {quote(name)} already.")
            copy = ChangeTemplate(text=self.editor.text(), name=name)
            self._document.apply(copy, prompt.reply(lambda _: self.choose(TemplateChoice(name))))

        question = "Its name. transformers picks the one named tool_use whenever there are tools."
        Prompt(self, "Copy to a named template", question, create).open()

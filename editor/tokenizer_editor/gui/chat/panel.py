"""The Chat template tab."""

import re
from functools import partial
from typing import NamedTuple

from ...encoding.worker.protocol import Rendered
from ...formats.base import File
from ...formats.processor_files import ProcessorFile
from ...formats.templates import is_copy
from ...model.examples import PLAIN
from ...model.template import DEFAULT
from ...operations.templates import ChangeTemplate
from ...snapshot.snapshot import Snapshot
from ..live.document import LiveDocument
from ..live.jobs import LatestJob, single_shot
from ..live.loaders import LiveLoaders
from ..widgets.basics import Choice, Message, button, column, label, row
from ..widgets.fields import TextDraft
from ..widgets.page import Page
from .code_edit import CodeEdit

_PAUSE_MS = 600
_TRIAL = ({"role": "user", "content": "Hello"},)
_CHATML = """{%- for message in messages -%}
{{ '<|im_start|>' + message.role + '\\n' + message.content + '<|im_end|>\\n' }}
{%- endfor -%}
{%- if add_generation_prompt -%}
{{ '<|im_start|>assistant\\n' }}
{%- endif -%}"""


class _Choice(NamedTuple):
    name: str
    of_processor: bool = False

    @property
    def title(self) -> str:
        return f"{self.name} (processor)" if self.of_processor else self.name

    def files_in(self, snapshot: Snapshot) -> list[File]:
        """Those that an edit goes to, the one that loads first."""
        own = snapshot.templates.get(self.name)
        holders = [file for file in snapshot.files.values() if self.name in file.templates]
        if self.of_processor:
            return [file for file in holders if isinstance(file, ProcessorFile)]
        copies = (f for f in holders if not isinstance(f, ProcessorFile) or is_copy(f.templates[self.name], own))
        return sorted(copies, key=lambda file: (isinstance(file, ProcessorFile), not file.name.endswith(".jinja")))

    def text_in(self, snapshot: Snapshot) -> str:
        if self.of_processor:
            return next((file.templates[self.name] for file in self.files_in(snapshot)), "")
        return snapshot.templates.get(self.name, "")


def _choices(snapshot: Snapshot) -> list[_Choice]:
    """The tokenizer's templates, and those of the processor that are not copies of them."""
    others = {
        _Choice(name, of_processor=True): None
        for file in snapshot.files_of(ProcessorFile)
        for name, text in file.templates.items()
        if not is_copy(text, snapshot.templates.get(name))
    }
    own = [_Choice(name) for name in sorted(snapshot.templates, key=DEFAULT.__ne__)]
    return [*(own or [_Choice(DEFAULT)]), *others]


class _TemplateDraft(TextDraft):
    """It is committed at each pause in the typing."""

    def __init__(self, document: LiveDocument, editor: CodeEdit) -> None:
        super().__init__(document, editor, self._text_in, self._change)
        self.choice, self._editor = _Choice(DEFAULT), editor
        editor.textChanged.connect(single_shot(self, _PAUSE_MS, self.commit).start)

    def _change(self, text: str) -> ChangeTemplate:
        return ChangeTemplate(text=text, name=self.choice.name, processor=self.choice.of_processor)

    def _text_in(self, snapshot: Snapshot) -> str:
        # The editor spells every line break as a line feed; that alone is no edit.
        return re.sub("\r\n?|\u2029", "\n", self.choice.text_in(snapshot))

    def typed(self) -> str:
        return self._editor.text()

    def display(self, text: str) -> None:
        if text != self.typed():
            position = self._editor.verticalScrollBar().value()
            self._editor.setPlainText(text)
            self._editor.verticalScrollBar().setValue(position)


class TemplatePanel(Page):
    def __init__(self, document: LiveDocument, live_loaders: LiveLoaders) -> None:
        super().__init__(document)
        self._live_loaders, self._jobs = live_loaders, LatestJob(self)
        self.names, self.where, self.message = Choice("Template"), label(muted=True), Message()
        self._choices: list[_Choice] = []
        self.editor = CodeEdit("Chat template")
        self._draft = _TemplateDraft(document, self.editor)
        self.editor.setPlaceholderText("This tokenizer has no chat template. Type one here, or start from ChatML.")
        self.starter = button(
            "Start from ChatML",
            lambda: self.editor.setPlainText(_CHATML),
            "The common <|im_start|>role … <|im_end|> format.",
        )
        self.setLayout(
            column(
                row(self.names, self.where, self.starter, grow=self.where),
                self.editor,
                self._draft.message,
                self.message,
                margin=6,
            )
        )
        self.names.activated.connect(self._switch)
        live_loaders.changed.connect(self._try_template)

    @property
    def current_name(self) -> str:
        return self._draft.choice.name

    def _switch(self) -> None:
        self._draft.commit()
        self._draft.choice = self._choices[self.names.currentIndex()]
        self._draft.revert()
        self.refresh()

    def refresh(self) -> None:
        snapshot = self.document.snapshot
        choice, self._choices = self._draft.choice, _choices(snapshot)
        if choice not in self._choices:
            self._draft.choice = choice = self._choices[0]
        self.names.clear()
        self.names.addItems([each.title for each in self._choices])
        self.names.setCurrentIndex(self._choices.index(choice))
        self.names.setVisible(len(self._choices) > 1)
        text, copies = choice.text_in(snapshot), [file.name for file in choice.files_in(snapshot)]
        also = f"; edits also go to {', '.join(copies[1:])}" if copies[1:] else ""
        hint = (
            "AutoProcessor uses it; the preview does not."
            if choice.of_processor
            else "See it run under Chat in the preview."
        )
        self.where.setText(f"Stored in {copies[0]}{also}. {hint}" if copies else "")
        self.starter.setVisible(not text)
        self._draft.refresh()
        self._try_template()

    def _try_template(self) -> None:
        if (loaders := self._live_loaders.loaders) and self.isVisible():
            self._jobs.submit(
                partial(
                    loaders.renderer.render,
                    self.document.snapshot,
                    self._draft.choice.text_in(self.document.snapshot),
                    PLAIN,
                ),
                self._show_result,
                self.message.say,
            )

    def _show_result(self, result: Rendered) -> None:
        failed = result.broken and (result.syntax or self._draft.choice.name == DEFAULT)
        self.editor.mark_error(result.line if failed else None)
        self.message.say(f"{f'Line {result.line}: ' if result.line else ''}{result.error}" if failed else "")

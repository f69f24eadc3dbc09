"""The Chat template tab."""

import re
from functools import partial

from ...encoding.worker.protocol import Rendered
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


class _TemplateDraft(TextDraft):
    """It is committed at each pause in the typing."""

    def __init__(self, document: LiveDocument, editor: CodeEdit) -> None:
        super().__init__(document, editor, self._text_in, lambda text: ChangeTemplate(text=text, name=self.name))
        self.name, self._editor = DEFAULT, editor
        editor.textChanged.connect(single_shot(self, _PAUSE_MS, self.commit).start)

    def _text_in(self, snapshot: Snapshot) -> str:
        # The editor spells every line break as a line feed; that alone is no edit.
        return re.sub("\r\n?|\u2029", "\n", snapshot.templates.get(self.name, ""))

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
        return self._draft.name

    def _switch(self) -> None:
        self._draft.commit()
        self._draft.name = self.names.currentText()
        self._draft.revert()
        self.refresh()

    def refresh(self) -> None:
        snapshot = self.document.snapshot
        if self._draft.name not in snapshot.templates:
            self._draft.name = DEFAULT if DEFAULT in snapshot.templates else next(iter(snapshot.templates), DEFAULT)
        self.names.clear()
        self.names.addItems(list(snapshot.templates))
        self.names.setCurrentText(self._draft.name)
        self.names.setVisible(len(snapshot.templates) > 1)
        text = snapshot.templates.get(self._draft.name, "")
        copies = sorted(
            (f.name for f in snapshot.files.values() if self._draft.name in f.templates),
            key=lambda name: not name.endswith(".jinja"),
        )
        also = f"; edits also go to {', '.join(copies[1:])}" if copies[1:] else ""
        self.where.setText(f"Stored in {copies[0]}{also}. See it run under Chat in the preview." if copies else "")
        self.starter.setVisible(not text)
        self._draft.refresh()
        self._try_template()

    def _try_template(self) -> None:
        if (loaders := self._live_loaders.loaders) and self.isVisible():
            self._jobs.submit(
                partial(
                    loaders.renderer.render,
                    self.document.snapshot,
                    self.document.snapshot.templates.get(self._draft.name, ""),
                    _TRIAL,
                    True,
                ),
                self._show_result,
                self.message.say,
            )

    def _show_result(self, result: Rendered) -> None:
        failed = result.broken and (result.syntax or self._draft.name == DEFAULT)
        self.editor.mark_error(result.line if failed else None)
        self.message.say(f"{f'Line {result.line}: ' if result.line else ''}{result.error}" if failed else "")

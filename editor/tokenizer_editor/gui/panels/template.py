"""The Chat template tab."""

from functools import partial

from ...encoding.worker.protocol import Rendered
from ...model.template import DEFAULT
from ...operations.templates import set_template
from ..background import Latest
from ..document import Document
from ..live import Track
from ..widgets import Choice, Message, button, column, label, row, single_shot
from .code_edit import CodeEdit
from .page import Page

_PAUSE_MS = 600
_TRIAL = ({"role": "user", "content": "Hello"},)
_CHATML = """{%- for message in messages -%}
{{ '<|im_start|>' + message.role + '\\n' + message.content + '<|im_end|>\\n' }}
{%- endfor -%}
{%- if add_generation_prompt -%}
{{ '<|im_start|>assistant\\n' }}
{%- endif -%}"""


class TemplatePanel(Page):
    def __init__(self, document: Document, track: Track) -> None:
        super().__init__(document)
        self._track, self._jobs = track, Latest(self)
        self._name, self._shown = DEFAULT, ""
        self.names, self.where, self.message = Choice("Template"), label(muted=True), Message()
        self.editor = CodeEdit("Chat template")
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
                self.message,
                margin=6,
            )
        )
        self._timer = single_shot(self, _PAUSE_MS, self.commit)
        self.editor.textChanged.connect(self._timer.start)
        self.names.activated.connect(self._switch)
        track.changed.connect(self._try_template)

    @property
    def current_name(self) -> str:
        return self._name

    def _switch(self) -> None:
        name = self.names.currentText()
        self.commit()
        self._name = name
        self.refresh()

    def refresh(self) -> None:
        snapshot = self.document.snapshot
        if self._name not in snapshot.templates:
            self._name = DEFAULT if DEFAULT in snapshot.templates else next(iter(snapshot.templates), DEFAULT)
        self.names.clear()
        self.names.addItems(list(snapshot.templates))
        self.names.setCurrentText(self._name)
        self.names.setVisible(len(snapshot.templates) > 1)
        text = snapshot.templates.get(self._name, "")
        copies = sorted(
            (f.name for f in snapshot.files.values() if self._name in f.templates),
            key=lambda name: not name.endswith(".jinja"),
        )
        also = f"; edits also go to {', '.join(copies[1:])}" if copies[1:] else ""
        self.where.setText(f"Stored in {copies[0]}{also}. See it run under Chat in the preview." if copies else "")
        self.starter.setVisible(not text)
        if text != self._shown and text != self.editor.text():
            position = self.editor.verticalScrollBar().value()
            self.editor.setPlainText(text)
            self.editor.verticalScrollBar().setValue(position)
            self.editor.document().setModified(False)
        self._shown = text
        self._try_template()

    def commit(self) -> bool:
        self._timer.stop()
        text = self.editor.text()
        # The editor spells every line break as a line feed; that alone is no edit.
        if text == self._shown.replace("\r\n", "\n").replace("\r", "\n").replace("\u2029", "\n"):
            return True
        refusal = self.document.attempt("Edit the chat template", partial(set_template, text=text, name=self._name))
        if refusal:
            self.message.say(refusal)
        return not refusal

    def _try_template(self) -> None:
        if (loaders := self._track.loaders) and self.isVisible():
            self._jobs.submit(
                partial(loaders.renderer.render, self.document.snapshot, self._shown, _TRIAL, True),
                self._show_result,
                self.message.say,
            )

    def _show_result(self, result: Rendered) -> None:
        failed = result.broken and (result.syntax or self._name == DEFAULT)
        self.editor.mark_error(result.line if failed else None)
        self.message.say(f"{f'Line {result.line}: ' if result.line else ''}{result.error}" if failed else "")

"""The Chat template tab: the template, a conversation, and the tokens that they give."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import Qt

from ...core.cancel import Cancel
from ...core.formats.conversations import write_record
from ...core.schema.conversation import PROMPT, Conversation
from ...core.snapshot.template_choice import TOOL_USE, TemplateChoice, usual_name
from ..live.document import LiveDocument
from ..live.jobs import LatestJob
from ..live.loaders import LiveLoaders
from ..widgets.basics import column, splitter
from ..widgets.busy import BusyBar
from ..widgets.page import Page
from .conversation_pane import ConversationPane
from .job import ChatRequest, ChatResult, OddRecord, work_out
from .output_pane import OutputPane
from .template_pane import TemplatePane


class ChatPanel(Page):
    """`kept_text` is the conversation that the user left last time."""

    def __init__(self, document: LiveDocument, live_loaders: LiveLoaders, kept_text: str | None) -> None:
        super().__init__(document)
        self.result: ChatResult | None = None
        self._live_loaders, self._jobs, self._cancel = live_loaders, LatestJob(self), Cancel()
        self._asked: ChatRequest | None = None
        self._goes_to_error = False
        self.busy = BusyBar(self._stop, self._resume)
        self.template = TemplatePane(document)
        self.conversation = ConversationPane(document, kept_text)
        self.output = OutputPane(self.busy)
        right = splitter(Qt.Orientation.Vertical, (self.conversation, 210), (self.output, 340))
        self.splitters = {
            "chat": splitter(Qt.Orientation.Horizontal, (self.template, 680), (right, 600)),
            "chat-right": right,
        }
        self.setLayout(column(self.splitters["chat"]))
        self.template.switched.connect(self.refresh)
        self.conversation.changed.connect(self._render)
        live_loaders.changed.connect(self.invalidate)

    @property
    def is_settled(self) -> bool:
        return self._jobs.is_idle

    def reveal(self, choice: TemplateChoice, texts: Sequence[str]) -> None:
        """At the first of these texts that it holds, or at the line where it fails."""
        self._asked, self._goes_to_error = None, True
        self.template.choose(choice)
        if text := next((each for each in texts if each in self.template.editor.text()), None):
            self.template.finder.begin(text)
        else:
            self.template.editor.setFocus()

    def show_record(self, record: Conversation | str, template: str | None) -> None:
        """With the template that a trainer would pick, unless one is named."""
        snapshot, has_tools = self.document.snapshot, isinstance(record, Conversation) and record.has_tools
        if (choice := TemplateChoice(template or usual_name(snapshot, has_tools))).text_in(snapshot):
            self.template.choose(choice)
        self.conversation.audited = text = record.strip() if isinstance(record, str) else write_record(record)
        self.conversation.put(text)
        if isinstance(record, Conversation):
            self.conversation.set_variable(PROMPT, bool(record.variables.get(PROMPT)))

    def refresh(self) -> None:
        self.template.refresh()
        self.conversation.editor.colour()
        self._render()

    def _render(self) -> None:
        snapshot, loaders, pane = self.document.snapshot, self._live_loaders.loaders, self.conversation
        if loaders is None or not loaders.working.can_preview(snapshot):
            self._jobs.drop()
            self._asked = None
            self.busy.set_state("stopped" if self._live_loaders.is_halted else "working")
            self.output.show_nothing(
                self._live_loaders.error or "Loading the tokenizer…", "error" if self._live_loaders.error else "note"
            )
            return
        template = self.template.choice.text_in(snapshot)
        request = ChatRequest(snapshot, loaders, template, pane.editor.text(), pane.record.value() - 1, pane.variables)
        if request != self._asked:
            self._asked = request
            self.busy.set_state("working")
            self._jobs.submit(partial(work_out, request, self._cancel), self._show, self._fail)

    def _stop(self) -> None:
        if self._asked is None:
            self._live_loaders.stop()
            return
        self._cancel = self._cancel.renewed()
        self._jobs.drop()
        self.output.show_nothing("Stopped. Change the conversation, or resume.", "note")
        self.busy.set_state("stopped")

    def _resume(self) -> None:
        self._asked = None
        self._live_loaders.resume()

    def _show(self, result: ChatResult | OddRecord) -> None:
        if isinstance(result, OddRecord):
            self.conversation.show_unreadable(result.records)
            self._fail(result.reason)
            return
        self.result = result
        self.busy.set_state("idle")
        self.conversation.show_result(result)
        self.template.editor.mark_error(result.failure.line if result.failure else None)
        if self._goes_to_error and result.failure and result.failure.line:
            self.template.editor.go_to_line(result.failure.line)
        self._goes_to_error = False
        if result.chat:
            self.output.show_result(result)
            self._mention_tools(result)
        elif result.failure:
            self.output.show_nothing(str(result.failure), "error" if result.failure.is_broken else "warning")
        else:
            self.output.show_nothing("There is no template to render the conversation with.", "note")

    def _mention_tools(self, result: ChatResult) -> None:
        is_passed_over = self.template.choice == TemplateChoice() and TOOL_USE in result.request.snapshot.templates
        if is_passed_over and result.conversation.has_tools:
            said = f"With tools, transformers uses the {TOOL_USE} template, and not this one."
            self.output.message.say(
                said, "note", {"Show that one": partial(self.template.choose, TemplateChoice(TOOL_USE))}
            )
        elif result.drops_calls:
            said = "This template writes nothing for these tool calls, so the model never sees them."
            self.output.message.say(said, "warning", {"Start from a format…": self.template.starter.click})

    def _fail(self, reason: str) -> None:
        self.result = None
        self.busy.set_state("idle")
        self.output.show_nothing(reason)

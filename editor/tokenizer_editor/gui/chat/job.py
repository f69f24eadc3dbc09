"""Working out what the workbench shows, off the window's thread."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ...core.cancel import Cancel
from ...core.errors import UnreadableError
from ...core.formats.conversations import read_conversations
from ...core.phrases import count, quote_some
from ...core.schema.conversation import PROMPT, Conversation
from ...core.schema.jinja_source import variable_names
from ...core.schema.roles import is_role_key
from ...core.snapshot.generation import stop_tokens
from ...core.snapshot.snapshot import Snapshot
from ...encoding.chat import Chat, TemplateStoppedError, encode_chat, stopping_places
from ...encoding.loaders import Loaders
from ..widgets.spans import ADDED, PLAIN, TRAINED, TRAINED_ADDED, Spans

# The conversation's text, or a control of its own, gives these.
_NOT_OPTIONS = ("messages", "tools", "documents", PROMPT)


@dataclass(frozen=True)
class ChatRequest:
    """`variables` win over the conversation's own, and None unsets one."""

    snapshot: Snapshot
    loaders: Loaders
    template: str
    text: str
    record: int
    variables: Mapping[str, Any]


@dataclass(frozen=True)
class OddRecord:
    """One of so many `records` is no conversation."""

    reason: str
    records: int


@dataclass(frozen=True)
class ChatResult:
    """`options` are the template's own variables. `stops` is as `stopping_places` gives it."""

    request: ChatRequest
    records: int
    conversation: Conversation
    options: Sequence[str]
    chat: Chat | None = None
    failure: TemplateStoppedError | None = None
    stops: Mapping[int, int | None] = field(default_factory=dict)
    spans: Spans = field(default_factory=Spans)
    drops_calls: bool = False

    @property
    def _is_prefill(self) -> bool:
        return bool(self.conversation.variables.get("continue_final_message"))

    @property
    def training(self) -> str:
        assert self.chat
        if (mask := self.chat.assistant_mask) is not None:
            counted = "Text that is" if None in self.chat.ids else f"{count(sum(mask), 'token')}"
            return f"{counted} trained on (the assistant mask)."
        if not self.conversation.assistant_turns:
            return "No answer to train on."
        if self._is_prefill:
            return "No assistant mask: transformers gives none with continue_final_message."
        if "endgeneration" in self.request.template:
            return "No assistant mask: nothing is marked in this conversation, or the loader has no offsets."
        return "No assistant mask: no {% generation %} block marks the answers."

    @property
    def runs_on(self) -> bool:
        """Only a last answer is written as a model would generate it."""
        return not self._is_prefill and self.stops.get(len(self.conversation.messages) - 1, 0) is None

    @property
    def stopping(self) -> str:
        assert self.chat
        snapshot = self.request.snapshot
        names = quote_some(stop_tokens(snapshot))
        basis = ", the eos token" * snapshot.stops.are_assumed
        found = [self.chat.tokens[place] for place in self.stops.values() if place is not None]
        if not names:
            eos = snapshot.roles.get("eos_token")
            return f"The eos token, {quote_some([eos])}, has no id here." if eos else "No stop token is set."
        if self.runs_on:
            advice = "Tick “stops” for the end of a turn under Special tokens."
            return f"The last answer does not end with {names}{basis}, so it may run on.\n{advice}"
        where = f" in {len(found)} of {count(len(self.stops), 'answer')}" if len(found) < len(self.stops) else ""
        return f"Generation stops at {quote_some(dict.fromkeys(found)) or names}{basis}{where}."


def _clipped(chat: Chat) -> list[tuple[int, int]]:
    """With no vocabulary the text between two added tokens is one piece, of which only a part may be trained on."""
    return [
        next(
            ((max(start, a), min(end, b)) for a, b in chat.trained if each is None and a < end and b > start),
            (start, end),
        )
        for each, (start, end) in zip(chat.ids, chat.encoding.offsets, strict=True)
    ]


def _spans(chat: Chat, snapshot: Snapshot, stops: Mapping[int, int | None]) -> Spans:
    tokens, looks, added = [], [], snapshot.table.by_id
    offsets = _clipped(chat) if None in chat.ids else chat.encoding.offsets
    for place, (token_id, (start, end)) in enumerate(zip(chat.ids, offsets, strict=True)):
        is_trained = bool(chat.assistant_mask and chat.assistant_mask[place])
        if end > start and (token_id is not None or is_trained):
            tokens.append(place)
            whole, shades = (TRAINED_ADDED, TRAINED) if is_trained else (ADDED, PLAIN)
            looks.append(whole if token_id in added else shades[place % 2])
    return Spans(offsets, tokens, looks, {place for place in stops.values() if place is not None})


def _drops_calls(request: ChatRequest, conversation: Conversation, chat: Chat, cancel: Cancel) -> bool:
    """Whether the text is the same without the tool calls."""
    if not any(message.get("tool_calls") for message in conversation.messages):
        return False
    messages = [{key: value for key, value in each.items() if key != "tool_calls"} for each in conversation.messages]
    without = Conversation(messages, conversation.variables)
    return request.loaders.renderer.render(request.snapshot, request.template, without, cancel).text == chat.text


def work_out(request: ChatRequest, cancel: Cancel) -> ChatResult | OddRecord:
    snapshot, loaders, template = request.snapshot, request.loaders, request.template
    records = read_conversations("The conversation", request.text)
    try:
        own = records[min(request.record, len(records) - 1)]
    except UnreadableError as error:
        return OddRecord(str(error), len(records))
    # A conversation that awaits an answer gets the prompt for one.
    awaits = own.messages[-1]["role"] != "assistant" and not own.variables.get("continue_final_message")
    given = {PROMPT: awaits, **own.variables, **request.variables}
    conversation = Conversation(own.messages, {key: value for key, value in given.items() if value is not None})
    options = [name for name in variable_names(template) if name not in _NOT_OPTIONS and not is_role_key(name)]
    if not template:
        return ChatResult(request, len(records), conversation, options)
    try:
        chat = encode_chat(loaders, loaders.working, snapshot, template, conversation, cancel)
    except TemplateStoppedError as failure:
        return ChatResult(request, len(records), conversation, options, failure=failure)
    stops = stopping_places(loaders.renderer, snapshot, template, conversation, chat, set(snapshot.stops.ids), cancel)
    spans, drops_calls = _spans(chat, snapshot, stops), _drops_calls(request, conversation, chat, cancel)
    return ChatResult(request, len(records), conversation, options, chat, None, stops, spans, drops_calls)

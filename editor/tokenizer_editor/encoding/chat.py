"""A conversation, rendered and tokenized: what is trained on, and where generation would stop."""

from bisect import bisect_right
from collections.abc import Container, Sequence
from dataclasses import dataclass, field

from ..core.cancel import Cancel
from ..core.errors import RefusedError
from ..core.schema.conversation import Conversation
from ..core.snapshot.snapshot import Snapshot
from ..core.values import shared_start
from .loader import Loader
from .loaders import Loaders
from .results import Encoding, Query

# Finding a turn costs two more renders.
_MOST_TURNS = 10


class TemplateStoppedError(RefusedError):
    """`is_broken` is false where the template only declined the conversation."""

    def __init__(self, cause: str, line: int | None, is_broken: bool) -> None:
        verb = "fails" if is_broken else "declines this conversation"
        super().__init__(f"The template {verb}{f' on line {line}' if line else ''}: {cause}")
        self.line, self.is_broken = line, is_broken


@dataclass(frozen=True)
class Chat:
    """As apply_chat_template gives it. `assistant_mask` is None if the template marks nothing."""

    text: str
    ids: list[int | None]
    tokens: list[str]
    assistant_mask: list[int] | None
    encoding: Encoding = field(repr=False, compare=False)
    # The start and end of each stretch of the text that the template marks.
    trained: Sequence[tuple[int, int]] = field(repr=False, compare=False)


def _with_null_hint(error: str, conversation: Conversation) -> str:
    """Datasets often give a tool call a null content, and Jinja's error does not say so."""
    empty = (number for number, message in enumerate(conversation.messages, 1) if message.get("content") is None)
    if ("content" in error or "None" in error) and (number := next(empty, None)):
        return f"{error}\nMessage {number} has no content, or a null one, which may be the cause."
    return error


def encode_chat(
    loaders: Loaders,
    loader: Loader,
    snapshot: Snapshot,
    template: str,
    conversation: Conversation,
    cancel: Cancel | None = None,
) -> Chat:
    rendered = loaders.renderer.render(snapshot, template, conversation, cancel, with_trained=True)
    if rendered.error:
        raise TemplateStoppedError(_with_null_hint(rendered.error, conversation), rendered.line, rendered.broken)
    encoding = loader.encode(Query(rendered.text, special_tokens=False, decode_at_most=0), snapshot, cancel)
    has_offsets = any(end for _, end in encoding.offsets)
    mask = _overlapping(encoding, rendered.trained) if rendered.trained and has_offsets else None
    return Chat(rendered.text, encoding.ids, encoding.tokens, mask, encoding, rendered.trained)


def _overlapping(encoding: Encoding, spans: Sequence[tuple[int, int]]) -> list[int]:
    ends = [end for _, end in spans]
    following = ((bisect_right(ends, start), end) for start, end in encoding.offsets)
    return [int(span < len(spans) and end > spans[span][0]) for span, end in following]


def stopping_places(
    renderer: Loader,
    snapshot: Snapshot,
    template: str,
    conversation: Conversation,
    chat: Chat,
    stop_ids: Container[int | None],
    cancel: Cancel | None = None,
) -> dict[int, int | None]:
    """For the assistant's last messages, the place of the first stop token after each one's prompt, if it has one."""

    def shared_length(messages: int, prompt: bool) -> tuple[int, bool]:
        """How far the chat agrees with its own beginning, and whether that is all of the beginning."""
        text = renderer.render(snapshot, template, conversation.first(messages, prompt), cancel).text
        return shared_start(text, chat.text), bool(text) and chat.text.startswith(text)

    stops = [(place, chat.encoding.offsets[place][0]) for place, each in enumerate(chat.ids) if each in stop_ids]
    found: dict[int, int | None] = {}
    following = len(chat.text)
    for turn in reversed(conversation.assistant_turns[-_MOST_TURNS:]):
        start, _ = shared_length(turn, prompt=True)
        if turn and not start:  # The template takes no shorter conversation.
            continue
        # Some templates write a turn otherwise once another follows it.
        end, is_whole = shared_length(turn + 1, prompt=False)
        found[turn] = next((place for place, at in stops if start <= at < (end if is_whole else following)), None)
        following = start
    return dict(reversed(found.items()))

"""What a chat template's {% generation %} blocks leave out of training."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice

from ...core.phrases import quote
from ...core.schema import examples
from ...core.schema.conversation import Conversation
from ...core.schema.jinja_source import marks_answers, with_token_generated
from ...core.snapshot.generation import stop_tokens
from ...core.snapshot.snapshot import Snapshot
from ...encoding.loaders import Loaders
from ...encoding.worker.protocol import Rendered
from ..problem import Finding, loader_rule
from .chat import turn_end
from .templates import Trial, trials

# With words beside the call, so that its turn is marked even where the call itself is not written.
_CALL = replace(
    examples.TOOLS,
    messages=[{**each, "content": each["content"] or "I will look."} for each in examples.TOOLS.messages],
)
_CHATS = (examples.PLAIN, examples.SEVERAL_TURNS, _CALL)
_MOST_MENDS = 40


def _mask(rendered: Rendered) -> set[int]:
    return {place for start, end in rendered.trained for place in range(start, end)}


def _answers(rendered: Rendered, chat: Conversation) -> Iterator[tuple[int, int]]:
    """From the first marked character of each answer to the words of whoever speaks next."""
    start, ends = 0, []
    for message in chat.messages:
        if message["role"] != "assistant" and (found := rendered.text.find(message["content"], start)) >= 0:
            ends.append(start := found)
    for start, end in zip(ends, [*ends[1:], len(rendered.text)], strict=False):
        if marked := [first for first, _ in rendered.trained if start < first < end]:
            yield marked[0], end


def _unmarked_stops(trial: Trial, chat: Conversation, stops: Sequence[str], end: str | None) -> dict[range, str]:
    """Each answer in which no stop token is marked, up to its first one. Without any, the turn's `end` counts."""
    rendered, found = trial.render(chat, with_trained=True), {}
    mask = _mask(rendered)
    for start, stop in _answers(rendered, chat):
        patterns = (re.compile("|".join(map(re.escape, names))) for names in (stops, [end] if end else []) if names)
        written = next(filter(None, (list(each.finditer(rendered.text, start, stop)) for each in patterns)), [])
        if written and all(mask.isdisjoint(range(*match.span())) for match in written):
            found[range(start, written[0].end())] = written[0][0]
    return found


def _only_marks_the_stop(trial: Trial, stops: Sequence[str], end: str | None, mended: Trial) -> bool:
    """Whether it writes the same text, and marks what it did, the stop tokens, and no other turn's words."""
    for chat in (*_CHATS, examples.SYSTEM, examples.REASONING, examples.SEVERAL_TURNS.first(3, prompt=True)):
        old, new = (each.render(chat, with_trained=True) for each in (trial, mended))
        if new.text != old.text or not _mask(old) <= _mask(new) or _unmarked_stops(mended, chat, stops, end):
            return False
        gained = (_mask(new) - _mask(old)).difference(*_unmarked_stops(trial, chat, stops, end))
        if any(not new.text[place].isspace() for place in gained):
            return False
    return True


@loader_rule("warning", "The stop token is outside the assistant mask")
def stop_token_outside_mask(snapshot: Snapshot, loaders: Loaders) -> Iterator[Finding]:
    """A template marks the answers with `{% generation %}`, but not the token that ends them.

    A model that is trained on the answers alone then never learns to stop.
    """
    for trial in trials(loaders):
        if not (marks_answers(trial.text) and trial.is_runnable):
            continue
        stops = [name for name in stop_tokens(snapshot) if name.strip()]
        end = token.content if (token := turn_end(loaders)) else None
        unmarked = ((chat, name) for chat in _CHATS for name in _unmarked_stops(trial, chat, stops, end).values())
        if found := next(unmarked, None):
            chat, name = found
            title = f"Mark {quote(name)} as part of the answer"
            is_sound = partial(_only_marks_the_stop, trial, stops, end)
            mends = islice(with_token_generated(trial.text, name), _MOST_MENDS)
            yield trial.finding(
                f"writes {quote(name)} (id {snapshot.id_of(name)}) outside {{% generation %}} after "
                f"{'a tool call' if chat is _CALL else 'an answer'}. It is not in the assistant mask, so a "
                "model that is trained on the answers alone does not learn to stop.",
                next(filter(None, (trial.fixes(title, text, is_sound) for text in mends)), []),
            )

"""The checks on one sequence of a dataset, once it is tokenized."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...checks.problem import SEVERITIES, Severity
from ...core.formats.datasets import Sample
from ...core.phrases import quote, quote_some, quote_text
from ...core.schema.conversation import Conversation, calls_of, reasoning_of, words_of
from ...core.schema.jinja_source import marks_answers
from ...core.snapshot.generation import generates_text
from ...core.snapshot.snapshot import Snapshot
from ...encoding.worker.protocol import DROPPED, LAST_WORDS, SampleFacts
from .control_tokens import ControlTokens
from .token_rows import TokenRows

Span = tuple[int, int]
# The two sides of an encoder-decoder's record.
INPUT, TARGET = "input", "target"
_MARKED = "What the template marks with {% generation %} is taken as trained."
_UNMARKED = "The template marks no answers, so every token of a chat is taken as trained."
_COMPLETION = "Where a record has a prompt, only what follows that is taken as trained."
_PLAIN = "Every token of a plain text is taken as trained."
_NO_EOS = "A text is counted as the tokenizer gives it. Its stop token is not checked, since trainers add that."
# A stop token that lies within so many tokens after a marked stretch is the end of that answer.
_NEAR = 3


class Found(NamedTuple):
    check: str
    severity: Severity
    message: str


def worst_of(found: Iterable[Found]) -> Found:
    return min(found, key=lambda each: SEVERITIES.index(each.severity))


class Passage(NamedTuple):
    """A part of a `message` that the template should write."""

    kind: str
    text: str
    message: int


class Tokenized(NamedTuple):
    """`watched` are the places and ids of the tokens that some check looks at, in order."""

    sample: Sample
    passages: Sequence[Passage]
    facts: SampleFacts
    watched: Sequence[tuple[int, int]]


class Verdict(NamedTuple):
    """`answers` runs from the first answer's start to the last one's stop token, and is empty for plain text."""

    trained: Sequence[Span]
    answers: Span
    found: Sequence[Found]


def _answer_in(message: Mapping[str, Any]) -> str:
    return words_of(message).rpartition("</think>")[2].strip()


def passages_of(sample: Sample) -> list[Passage]:
    """Templates leave out earlier answers' reasoning on purpose. The last passage repeats the last answer's end."""
    if isinstance(chat := sample.content, str):
        return []
    found, last = [], max(chat.assistant_turns, default=-1)
    for number, message in enumerate(chat.messages):
        role = message["role"]
        if number == last and (reasoning := reasoning_of(message).strip()):
            found.append(Passage("reasoning", reasoning, number))
        if words := _answer_in(message) if role == "assistant" else words_of(message).strip():
            found.append(Passage("system" if role in ("system", "developer") else "text", words, number))
        names = (call.get("name") if isinstance(call, dict) else None for call in calls_of(message))
        found += (Passage("call", name, number) for name in names if name and isinstance(name, str))
    ending = next((each for each in reversed(found) if each.message <= last), None)
    return [*found, ending._replace(kind=LAST_WORDS)] if ending else found


def _is_inside(place: int, spans: Sequence[Span]) -> bool:
    before = bisect_right(spans, place, key=lambda span: span[0])
    return before > 0 and place < spans[before - 1][1]


def _from(first: int, spans: Iterable[Span]) -> list[Span]:
    """Their parts from `first` on, without overlaps: two marked stretches may share a token."""
    found = []
    for start, end in spans:
        if (start := max(start, first)) < end:
            found.append((start, end))
            first = end
    return found


class SampleChecks:
    """`templates` are those for a chat without tools and with them. `taken` collects what is taken as trained."""

    def __init__(self, snapshot: Snapshot, templates: Sequence[str], rows: TokenRows, stops: Sequence[int]) -> None:
        self._snapshot, self._untrained, self._marks = snapshot, rows.untrained, list(map(marks_answers, templates))
        self._stops, self._generates = dict.fromkeys(stops), generates_text(snapshot)
        self._bos = snapshot.id_of(snapshot.roles.get("bos_token") or snapshot.roles.get("cls_token") or "")
        self.unknown_id = snapshot.unknown_id
        self._controls = ControlTokens(snapshot, " ".join(templates), stops, rows.new)
        self.is_watched: NDArray[np.bool_] = np.zeros(snapshot.size + 1, bool)
        watched = (self._bos, *self._stops, *self._controls.ids, *rows.untrained)
        self.is_watched[[index for index in watched if index is not None and 0 <= index < snapshot.size]] = True
        self.taken: dict[str, None] = {}

    def verdict(self, each: Tokenized) -> Verdict:
        if each.facts.error:
            return Verdict((), (0, 0), [Found("template-fails", "error", each.facts.error)])
        trained, content = self._trained(each), each.sample.content
        ids = dict.fromkeys(index for _, index in each.watched)
        if isinstance(content, str):
            is_answer = trained and (each.facts.prompt or each.sample.side == TARGET)
            answers, found = trained[0] if is_answer else (0, 0), list(self._on_text(each, content, ids))
        else:
            answers, found = self._on_answers(each, content, trained)
            found += self._on_messages(each, content, ids)
        return Verdict(trained, answers, [*found, *self._on_ids(each, ids)])

    def _trained(self, each: Tokenized) -> list[Span]:
        facts, (content, _, side) = each.facts, each.sample
        marked = None if isinstance(content, str) or not self._marks[content.has_tools] else facts.marked
        is_answered = facts.prompt or side == TARGET
        if is_answered:
            self.taken[_COMPLETION] = None
        if isinstance(content, str):
            self.taken |= dict.fromkeys([_PLAIN] * (not is_answered) + [_NO_EOS] * self._generates)
        elif marked is not None or not is_answered:
            self.taken[_UNMARKED if marked is None else _MARKED] = None
        spans = [] if side == INPUT else [(0, facts.length)] if marked is None else marked
        return _from(facts.prompt[0] if facts.prompt else 0, spans)

    def _on_text(self, each: Tokenized, text: str, ids: dict[int, None]) -> Iterator[Found]:
        _, prompt, side = each.sample
        if side != INPUT and not text[prompt:].strip():
            if prompt is None and side != TARGET:
                yield Found("nothing-trained", "error", "Its text is empty.")
            else:
                yield Found("empty-answer", "error", "It has a prompt, but its answer is empty or missing.")
        if name := self._controls.in_text(text, ids):
            message = f"Its text holds {quote(name)}, which becomes that control token."
            yield Found("control-token-in-text", "warning", message)

    def _on_answers(self, each: Tokenized, chat: Conversation, trained: Sequence[Span]) -> tuple[Span, list[Found]]:
        """Where a chat's answers lie, and what is wrong with them."""
        turns = [turn for turn in chat.assistant_turns if turn >= (each.sample.prompt or 0)]
        if not (turns and trained):
            roles = quote_some(dict.fromkeys(str(message["role"]) for message in chat.messages))
            where = " after its prompt" * bool(each.sample.prompt)
            unanswered = (
                f"It has no message from the “assistant”{where}, so no answer is trained. Its roles are {roles}."
            )
            masked = "The template marks none of its tokens, so every label is masked."
            return (0, 0), [Found("nothing-trained", "error", masked if turns else unanswered)]
        found = []
        if (empty := next((turn for turn in turns if _is_empty(chat.messages[turn])), None)) is not None:
            message = f"Message {empty + 1} is an empty answer, which teaches the model to say nothing."
            found.append(Found("empty-answer", "error", message))
        asked = (
            end + 1 for passage, end in zip(each.passages, each.facts.ends, strict=True) if passage.message < turns[0]
        )
        start, (end, unstopped) = max(trained[0][0], *asked, 0), self._stop_of(each, trained)
        return (start, end), [*found, *unstopped]

    def _stop_of(self, each: Tokenized, trained: Sequence[Span]) -> tuple[int, list[Found]]:
        """Where the last answer ends, with its trained stop token if it has one."""
        if not self._generates:
            return trained[-1][1], []
        stops = {place: index for place, index in each.watched if index in self._stops}
        places = list(stops)
        words_end = each.facts.ends[-1] if each.passages and each.passages[-1].kind == LAST_WORDS else 0
        after = places[bisect_left(places, min(max(words_end, trained[-1][0]), trained[-1][1] - 1)) :]
        if (stop := next((place for place in after if _is_inside(place, trained)), None)) is None:
            return trained[-1][1], [self._unstopped("error", "the last answer", stops[after[0]] if after else None)]
        for start, end in trained[:-1]:
            first = places[bisect_left(places, start)]
            if end <= first < end + _NEAR and not _is_inside(first, trained):
                return stop + 1, [self._unstopped("warning", "an earlier answer", stops[first])]
        return stop + 1, []

    def _unstopped(self, severity: Severity, answer: str, masked: int | None) -> Found:
        if masked is not None:
            cause = f"the stop token {quote(self._name(masked))} is outside the assistant mask"
        elif names := quote_some(filter(None, map(self._name, self._stops))):
            cause = f"the template writes no stop token ({names})"
        else:
            cause = "there is no stop token to write"
        return Found(
            "stop-not-trained", severity, f"After {answer}, {cause}, so the model does not learn to stop there."
        )

    def _on_messages(self, each: Tokenized, chat: Conversation, ids: Iterable[int]) -> Iterator[Found]:
        for severity, number, name in self._controls.in_chat(chat, ids):
            message = f"Message {number + 1} holds {quote(name)}, which becomes that control token."
            yield Found("control-token-in-text", severity, message)
        if DROPPED in each.facts.ends:
            kind, _, number = each.passages[each.facts.ends.index(DROPPED)]
            what = {"call": "tool call", "system": "system prompt"}.get(kind, kind)
            message = f"The template does not write the {what} in message {number + 1}, so the model never sees it."
            yield Found("text-dropped", "warning", message)

    def _on_ids(self, each: Tokenized, ids: Iterable[int]) -> Iterator[Found]:
        facts, is_text = each.facts, isinstance(each.sample.content, str)
        if list(each.watched[:2]) == [(0, self._bos), (1, self._bos)]:
            cause = "its text has one, and the tokenizer adds another"
            cause = cause if is_text else "the template writes both, or a message has one"
            yield Found("double-bos", "error", f"It starts with {quote(self._name(self._bos))} twice: {cause}.")
        if facts.prompt and facts.prompt[1] < facts.prompt[0]:
            cause = "the prompt's end joins the answer's start, as a trailing space does"
            cause = cause if is_text else "the generation prompt is not how the template starts an answer"
            message = f"The prompt's ids are no prefix of the whole record's, from token {facts.prompt[1] + 1:,} on"
            yield Found("prompt-not-prefix", "warning", f"{message}: {cause}. So the mask starts in the wrong place.")
        if facts.unknown and facts.unknown.strip() != self._name(self.unknown_id):
            message = f"{quote_text(facts.unknown)} becomes the unknown token, so the model cannot read or write it."
            yield Found("unknown-text", "warning", message)
        for index in (index for index in ids if index in self._untrained):
            name = quote(self._name(index))
            message = f"It uses {name}, whose row looks untrained. A fine-tune with frozen embeddings cannot learn it."
            yield Found("untrained-token", self._untrained[index], message)

    def _name(self, index: int | None) -> str:
        return "" if index is None else self._snapshot.name_of(index) or ""


def _is_empty(message: Mapping[str, Any]) -> bool:
    parts = message["content"] if isinstance(message.get("content"), list) else ()
    has_media = any(isinstance(part, dict) and part.get("type") not in ("text", "thinking") for part in parts)
    return not (_answer_in(message) or calls_of(message) or has_media)

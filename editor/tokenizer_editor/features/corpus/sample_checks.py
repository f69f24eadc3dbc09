"""The checks on one sequence of a dataset, once it is tokenized."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...checks.problem import Severity
from ...checks.rules.meanings import fills_media
from ...core.formats.datasets import Sample
from ...core.phrases import quote, quote_some, quote_text
from ...core.schema.conversation import Conversation, calls_of, reasoning_of, words_of
from ...core.schema.jinja_source import marks_answers
from ...core.schema.vocabulary import is_parsed_marker
from ...core.snapshot.generation import generates_text, stop_tokens
from ...core.snapshot.snapshot import Snapshot
from ...encoding.worker.protocol import DROPPED, SampleFacts
from .token_rows import TokenRows

Span = tuple[int, int]
Found = tuple[str, Severity, str]
_FRAMING_ROLES = ("bos_token", "eos_token", "pad_token")
_MEDIA = ("image", "img", "video", "audio", "vision", "tool_re", "function_re")
MARKED = "What the template marks with {% generation %} is taken as trained."
UNMARKED = "The template marks no answers, so every token of a chat is taken as trained."
COMPLETION = "Where a record has a prompt, only what follows that is taken as trained."
PLAIN = "Every token of a plain text is taken as trained."
NO_EOS = "A text is counted as the tokenizer gives it. Its stop token is not checked, since trainers add that."


class Passage(NamedTuple):
    """A part of a message that the template should write."""

    kind: str
    text: str
    message: int


class Tokenized(NamedTuple):
    """`watched` are the places and ids of the tokens that some check looks at, in order."""

    sample: Sample
    passages: Sequence[Passage]
    facts: SampleFacts
    first_ids: Sequence[int]
    watched: Sequence[tuple[int, int]]


class Verdict(NamedTuple):
    """`answers` runs from the first answer's start to the last one's stop token, and is empty for plain text."""

    trained: Sequence[Span]
    answers: Span
    found: list[Found]


def passages_of(chat: Conversation) -> list[Passage]:
    """Templates leave out the reasoning of all answers but the last, on purpose."""
    found, last = [], max(chat.assistant_turns, default=None)
    for number, message in enumerate(chat.messages):
        if number == last and (reasoning := reasoning_of(message).strip()):
            found.append(Passage("reasoning", reasoning, number))
        if words := words_of(message).strip():
            found.append(Passage("system" if message["role"] in ("system", "developer") else "text", words, number))
        names = (call.get("name") if isinstance(call, dict) else None for call in calls_of(message))
        found += (Passage("call", name, number) for name in names if name and isinstance(name, str))
    return found


def _is_inside(place: int, spans: Sequence[Span]) -> bool:
    return any(start <= place < end for start, end in spans)


def _joined(spans: Sequence[Span], first: int) -> list[Span]:
    """Those from `first` on, without overlaps: two marked stretches may share a token."""
    found = []
    for start, end in spans:
        if (start := max(start, first)) < end:
            found.append((start, first := end))
    return found


class SampleChecks:
    """`templates` are those for a chat without tools and with them. `taken` collects what is taken as trained."""

    def __init__(self, snapshot: Snapshot, templates: Sequence[str], rows: TokenRows) -> None:
        self._snapshot, self._rows, self._marks = snapshot, rows, list(map(marks_answers, templates))
        self._stops, self._generates = set(snapshot.stops.ids), generates_text(snapshot)
        self._bos = snapshot.id_of(snapshot.roles.get("bos_token") or snapshot.roles.get("cls_token") or "")
        unknown = (snapshot.tokenizer and snapshot.tokenizer.unknown_token) or snapshot.roles.get("unk_token")
        self.unknown_id = snapshot.id_of(unknown) if unknown else None
        self._special = {token.id: token.content for token in snapshot.table.tokens if token.special}
        self._framing = {*self._stops, *snapshot.ids_of(filter(None, map(snapshot.roles.get, _FRAMING_ROLES)))}
        self._templates, self._severities = " ".join(templates), dict[int, Severity | None]()
        self.is_watched: NDArray[np.bool_] = np.zeros(snapshot.size + 1, bool)
        watched = (*self._framing, *self._special, *rows.untrained)
        self.is_watched[[index for index in watched if 0 <= index < snapshot.size]] = True
        self.taken: dict[str, None] = {}

    def verdict(self, each: Tokenized) -> Verdict:
        if each.facts.error:
            return Verdict((), (0, 0), [("template-fails", "error", each.facts.error)])
        trained, content = self._trained(each), each.sample.content
        answers, found = (trained[0][0], trained[-1][1]) if trained and each.facts.prompt else (0, 0), list[Found]()
        if isinstance(content, str):
            found += self._on_text(each, content)
        elif not (turns := content.assistant_turns[bisect_left(content.assistant_turns, each.sample.prompt or 0) :]):
            roles = quote_some(dict.fromkeys(str(message["role"]) for message in content.messages))
            where = " after its prompt" * bool(each.sample.prompt)
            message = f"It has no message from the “assistant”{where}, so no answer is trained. Its roles are {roles}."
            found.append(("nothing-trained", "error", message))
        elif not trained:
            found.append(
                ("nothing-trained", "error", "The template marks none of its tokens, so every label is masked.")
            )
        else:
            found += self._empty_answers(content, turns)
            answers, unstopped = self._stopping(each, content, turns, trained)
            found += unstopped
        if not isinstance(content, str):
            found += (*self._control_tokens(each, content), *self._dropped(each))
        found += self._on_ids(each)
        return Verdict(trained, answers, found)

    def _trained(self, each: Tokenized) -> list[Span]:
        facts, content = each.facts, each.sample.content
        is_marked = not isinstance(content, str) and self._marks[content.has_tools] and facts.marked is not None
        if facts.prompt:
            self.taken[COMPLETION] = None
        if isinstance(content, str):
            self.taken |= dict.fromkeys([PLAIN] * (not facts.prompt) + [NO_EOS] * self._generates)
        elif is_marked or not facts.prompt:
            self.taken[MARKED if is_marked else UNMARKED] = None
        if each.sample.side == "input":
            return []
        spans = facts.marked if is_marked and facts.marked is not None else [(0, facts.length)]
        return _joined(spans, facts.prompt[0] if facts.prompt else 0)

    def _on_text(self, each: Tokenized, text: str) -> Iterator[Found]:
        prompt = each.sample.prompt
        if each.sample.side != "input" and not text[prompt:].strip():
            if prompt is None and each.sample.side != "target":
                yield "nothing-trained", "error", "Its text is empty."
            else:
                yield "empty-answer", "error", "It has a prompt, but its answer is empty or missing."
        names = [name for index in self._ids_in(each) if index in self._framing and (name := self._name(index)).strip()]
        # One that starts with a control token has been laid out by a template already.
        if not any(text.lstrip().startswith(self._special.get(index, "\0")) for index in self._ids_in(each)):
            for name in [name for name in names if name in text.strip().removesuffix(name)][:1]:
                yield (
                    "control-token-in-text",
                    "warning",
                    f"Its text holds {quote(name)}, which becomes that control token.",
                )

    def _empty_answers(self, chat: Conversation, turns: Sequence[int]) -> Iterator[Found]:
        for turn in turns:
            message = chat.messages[turn]
            parts = message["content"] if isinstance(message.get("content"), list) else ()
            has_media = any(isinstance(part, dict) and part.get("type") not in ("text", "thinking") for part in parts)
            if not (words_of(message).strip() or calls_of(message) or has_media):
                yield (
                    "empty-answer",
                    "error",
                    f"Message {turn + 1} is an empty answer, which teaches the model to say nothing.",
                )
                return

    def _stopping(
        self, each: Tokenized, chat: Conversation, turns: Sequence[int], trained: Sequence[Span]
    ) -> tuple[Span, list[Found]]:
        """A trained stop token must lie between an answer's words and the next speaker's."""
        stops = [place for place, index in each.watched if index in self._stops]
        ends = [(p.message, end) for p, end in zip(each.passages, each.facts.ends, strict=True) if end != DROPPED]
        start = max(trained[0][0], max((end + 1 for message, end in ends if message < turns[0]), default=0))
        last_end, found = trained[-1][1], list[Found]()
        for turn in (turn for turn in reversed(turns) if self._generates and turn + 1 not in turns):
            low = max((end for message, end in ends if message <= turn), default=0)
            high = next((end for message, end in ends if message > turn and end > low), each.facts.length)
            written = stops[bisect_left(stops, low) : bisect_left(stops, high)]
            if (stop := next((place for place in written if _is_inside(place, trained)), None)) is not None:
                last_end = stop + 1 if turn == turns[-1] else last_end
            elif not found and (turn == turns[-1] or _is_inside(low, trained)):
                found.append(
                    self._unstopped(turn, turn == turns[-1], dict(each.watched)[written[-1]] if written else None)
                )
        return (start, last_end), found

    def _unstopped(self, turn: int, is_last: bool, masked: int | None) -> Found:
        names = quote_some(stop_tokens(self._snapshot))
        if masked is not None:
            cause = f"the stop token {quote(self._name(masked))} is outside the assistant mask"
        else:
            cause = f"the template writes no stop token ({names})" if names else "there is no stop token to write"
        answer = "the last answer" if is_last else f"message {turn + 1}"
        return (
            "stop-not-trained",
            "error" if is_last else "warning",
            f"After {answer}, {cause}, so the model does not learn to stop there.",
        )

    def _severity_in_text(self, index: int) -> Severity | None:
        """A token that lays a chat out breaks it. Any other control token may be meant, and some surely are."""
        if index not in self._severities:
            name = self._name(index)
            is_meant = is_parsed_marker(name) or any(word in name.lower() for word in _MEDIA) or not name.strip()
            if index in self._framing and name.strip():
                self._severities[index] = "error"
            elif (
                index not in self._special or is_meant or fills_media(self._snapshot, index) or index == self.unknown_id
            ):
                self._severities[index] = None
            else:
                self._severities[index] = (
                    "error" if name in self._templates else None if index in self._rows.new else "warning"
                )
        return self._severities[index]

    def _control_tokens(self, each: Tokenized, chat: Conversation) -> Iterator[Found]:
        found = []
        for index in self._ids_in(each):
            if severity := self._severity_in_text(index):
                name = self._name(index)
                for passage in each.passages:
                    if name in passage.text and (
                        severity == "error" or chat.messages[passage.message]["role"] != "assistant"
                    ):
                        found.append((severity, passage.message, name))
        if found:
            severity, message, name = min(found)
            yield (
                "control-token-in-text",
                severity,
                f"Message {message + 1} holds {quote(name)}, which becomes that control token.",
            )

    def _dropped(self, each: Tokenized) -> Iterator[Found]:
        if DROPPED in each.facts.ends:
            kind, _, message = each.passages[each.facts.ends.index(DROPPED)]
            what = {"call": "tool call", "system": "system prompt"}.get(kind, kind)
            yield (
                "text-dropped",
                "warning",
                f"The template does not write the {what} in message {message + 1}, so the model never sees it.",
            )

    def _on_ids(self, each: Tokenized) -> Iterator[Found]:
        facts, content = each.facts, each.sample.content
        if list(each.first_ids) == [self._bos] * 2:
            cause = (
                "its text has one, and the tokenizer adds another"
                if isinstance(content, str)
                else "the template writes both, or a message has one"
            )
            yield "double-bos", "error", f"It starts with {quote(self._name(each.first_ids[0]))} twice: {cause}."
        if facts.prompt and facts.prompt[1] < facts.prompt[0] and each.sample.side != "input":
            cause = (
                "the prompt's end joins the answer's start, as a trailing space does"
                if isinstance(content, str)
                else "the generation prompt is not how the template starts an answer"
            )
            yield (
                "prompt-not-prefix",
                "warning",
                f"The prompt's ids are no prefix of the whole record's, from token {facts.prompt[1] + 1:,} on: "
                f"{cause}. So the mask starts in the wrong place.",
            )
        if facts.unknown and facts.unknown.strip() != self._name(self.unknown_id):
            yield (
                "unknown-text",
                "warning",
                f"{quote_text(facts.unknown)} becomes the unknown token, so the model cannot read or write it.",
            )
        if untrained := [index for index in self._ids_in(each) if index in self._rows.untrained]:
            names = quote_some(map(self._name, untrained))
            message = f"It uses {names}, whose row looks untrained. A fine-tune with frozen embeddings cannot learn it."
            yield "untrained-token", min(map(self._rows.untrained.__getitem__, untrained)), message

    def _ids_in(self, each: Tokenized) -> dict[int, None]:
        return {index: None for _, index in each.watched}

    def _name(self, index: int | None) -> str:
        return "" if index is None else self._snapshot.name_of(index) or ""

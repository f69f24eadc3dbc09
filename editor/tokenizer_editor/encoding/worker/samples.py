"""Turning a dataset's sequences into ids, with the stretches that are trained on, as a trainer would."""

from __future__ import annotations

import json
import re
from array import array
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from .loaded import LibraryTokenizer
from .protocol import DROPPED, LAST_WORDS, EncodedSamples, Rendered, SampleFacts
from .rendering import Renderer
from .stretches import Located, StretchEncoder, Wanted

_WORD = re.compile(r"\w+")
_PROMPT = {"add_generation_prompt": True, "continue_final_message": False}


class _Prepared(NamedTuple):
    """A sample as text, with the character at which each of its passages ends."""

    rendered: Rendered
    is_chat: bool
    prompt: str | None = None
    ends: Sequence[int] = ()

    def wanted(self) -> list[Wanted]:
        spans = self.rendered.trained
        ends = [*(end for _, end in spans), *(max(end, 0) for end in self.ends)]
        whole = Wanted(self.rendered.text, [start for start, _ in spans], ends)
        return [whole] if self.prompt is None else [whole, Wanted(self.prompt)]


def _spellings(passage: str) -> Iterator[str]:
    """A template may escape a passage, or cut its start, so its last word stands for it too."""
    yield passage
    word = (_WORD.findall(passage[-40:]) or [""])[-1]
    yield from (word, json.dumps(word)[1:-1])


def _passage_ends(text: str, passages: list[tuple[str, str]]) -> Iterator[int]:
    """None is past the true end, except that of the last words, which are sought from the back."""
    position = 0
    for kind, passage in passages:
        if kind == LAST_WORDS:
            yield next(
                (found + len(each) for each in _spellings(passage) if each and (found := text.rfind(each)) >= 0), 0
            )
        elif (found := text.find(passage, position)) >= 0:
            position = position if kind == "system" else found + len(passage)  # A template may put that anywhere.
            yield position
        else:
            # A call's name is also in the list of tools, which comes before it.
            is_written = kind != "call" and any(each in text for each in _spellings(passage))
            yield position if is_written else DROPPED


def _shared_start(one: array[int], other: array[int]) -> int:
    if other[: len(one)] == one:
        return len(one)
    return next((place for place, (a, b) in enumerate(zip(one, other)) if a != b), len(other))


class SampleEncoder:
    """It keeps the stretches that it has encoded, from one batch to the next."""

    def __init__(self, loaded: LibraryTokenizer, renderer: Renderer, unknown_id: int | None) -> None:
        self._loaded, self._render, self._unknown_id = loaded, renderer, unknown_id
        self._encoder = StretchEncoder(loaded) if loaded.backend else None
        # What the tokenizer puts around a text, which apply_chat_template leaves out.
        bare, framed = (loaded.encode("a", None, special, False).ids for special in (False, True))
        start = next((at for at in range(len(framed)) if framed[at : at + len(bare)] == bare), 0)
        self._before, self._after = array("I", framed[:start]), array("I", framed[start + len(bare) :])

    def encode(self, samples: list[dict[str, Any]], templates: list[str]) -> EncodedSamples:
        prepared = [self._prepare(templates, **sample) for sample in samples]
        texts = [wanted for each in prepared for wanted in each.wanted()]
        return self._results(prepared, iter((self._encoder.encode if self._encoder else self._without_offsets)(texts)))

    def _without_offsets(self, texts: list[Wanted]) -> list[Located]:
        """A class that is written in Python tells none."""
        found = (self._loaded.encode(each.text, None, False, False).ids for each in texts)
        return [Located(array("I", ids), [], [0] * len(each.ends)) for each, ids in zip(texts, found)]

    def _prepare(
        self,
        templates: list[str],
        prompt: int | None,
        text: str | None = None,
        template: int = 0,
        messages: Any = None,
        variables: Any = None,
        passages: Any = (),
    ) -> _Prepared:
        if text is not None:
            return _Prepared(Rendered(text), False, None if prompt is None else text[:prompt])
        rendered = self._render(templates[template], messages, variables, marks=True)
        asked = self._render(templates[template], messages[:prompt], variables | _PROMPT) if prompt else None
        if failed := next((each for each in (rendered, asked) if each and each.error), None):
            return _Prepared(failed, True)
        return _Prepared(rendered, True, asked.text if asked else None, list(_passage_ends(rendered.text, passages)))

    def _results(self, prepared: list[_Prepared], located: Iterator[Located]) -> EncodedSamples:
        all_ids, facts = array("I"), []
        for each in prepared:
            whole, prompt = next(located), None if each.prompt is None else next(located).ids
            before, after = (array("I"), array("I")) if each.is_chat else (self._before, self._after)
            asked = (
                None if prompt is None else (len(before) + len(prompt), len(before) + _shared_start(prompt, whole.ids))
            )
            all_ids += (ids := before + whole.ids + after)
            facts.append(self._facts(each, whole)._replace(length=len(ids), prompt=asked))
        return EncodedSamples(all_ids.tobytes().hex(), facts)

    def _facts(self, each: _Prepared, whole: Located) -> SampleFacts:
        rendered, unknown = each.rendered, ""
        if rendered.error:
            where = f" on line {rendered.line} of the template" if rendered.line else ""
            return SampleFacts(
                0,
                error=f"Rendering it fails{where}: {rendered.error}"
                if rendered.broken
                else f"The template declines it: {rendered.error}",
            )
        if self._unknown_id is not None and self._unknown_id in whole.ids:
            pieces = self._loaded.encode(rendered.text, None, False, False)
            unknown = rendered.text[slice(*pieces.offsets[pieces.ids.index(self._unknown_id)])] or "Some text"
        passages = zip(each.ends, whole.ends[len(rendered.trained) :])
        ends = [DROPPED if end == DROPPED else max(token - 1, 0) for end, token in passages]
        return SampleFacts(0, list(zip(whole.starts, whole.ends)) if self._encoder else None, None, ends, unknown)

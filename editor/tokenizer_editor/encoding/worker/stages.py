"""A pipeline apart from its vocabulary: reading it, trying it, and following a text through it step by step."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import Any

from .loaded import LibraryTokenizer
from .protocol import StageOutput

# Where a Sequence keeps its steps.
_LISTS = {
    "normalizer": "normalizers",
    "pre_tokenizer": "pretokenizers",
    "post_processor": "processors",
    "decoder": "decoders",
}
_TRACED_CHARACTERS, _TRACED_PIECES = 2000, 200


def _written(stage: Any) -> Any:
    return None if stage is None else json.loads(stage.__getstate__())


def pipeline_of(backend: Any) -> dict[str, Any]:
    """As tokenizer.json would have it."""
    return {name: _written(getattr(backend, name)) for name in _LISTS}


def steps_of(backend: Any, name: str) -> list[dict[str, Any]]:
    """Those of one stage, out of any Sequences."""
    return list(_flattened(name, _written(getattr(backend, name))))


def _flattened(name: str, stage: dict[str, Any] | None) -> Iterator[dict[str, Any]]:
    if stage and stage["type"] == "Sequence":
        for step in stage[_LISTS[name]]:
            yield from _flattened(name, step)
    elif stage:
        yield stage


def sequence(name: str, steps: list[dict[str, Any]]) -> dict[str, Any]:
    return {"type": "Sequence", _LISTS[name]: steps}


def bare(stages: dict[str, Any]) -> Any:
    """A tokenizer with these stages, whose tokens are the stretches that they cut. All have id 0."""
    from tokenizers import Tokenizer

    model = {"type": "Unigram", "unk_id": 0, "vocab": [["\U0010ffff", 0.0]]}
    return Tokenizer.from_str(json.dumps({**stages, "model": model}))


def try_stages(stages: dict[str, Any], texts: list[str]) -> dict[str, Any]:
    """Raise unless they run on these texts. Returns them as the library writes them."""
    backend = bare(stages)
    for text in texts:
        tokens = backend.encode(text).tokens
        if backend.decoder is not None:
            backend.decoder.decode(tokens)
    backend.encode("a", "b")
    return pipeline_of(backend)


def _stretches(backend: Any, text: str) -> list[tuple[str, bool]]:
    """Added tokens are cut out first, and the stages see only the text between them. True marks those tokens."""
    plain, added = backend.encode(text, add_special_tokens=False), backend.get_added_tokens_decoder()
    found, position = [], 0
    for token_id, (start, end) in zip(plain.ids, plain.offsets):
        if token_id in added and added[token_id].content in text[start:end]:
            found += [(text[position:start], False), (text[max(start, position) : end], True)]
            position = end
    return [each for each in (*found, (text[position:], False)) if each[0]]


def trace(loaded: LibraryTokenizer, text: str) -> list[StageOutput]:
    """What each stage, and each of its steps, makes of the start of a text."""
    backend, text = loaded.backend, text[:_TRACED_CHARACTERS]
    stretches = _stretches(backend, text)
    plain, framed = loaded.encode(text, None, False, False), loaded.encode(text, None, True, False)

    def normalize(stage: Any) -> list[str]:
        return [each if is_token or stage is None else stage.normalize_str(each) for each, is_token in stretches]

    normal = list(zip(normalize(backend.normalizer), (is_token for _, is_token in stretches)))

    def cut(stage: Any) -> list[str]:
        words = ([(each, 0)] if is_token else stage.pre_tokenize_str(each) for each, is_token in normal)
        return [word for found in words for word, _ in found]

    def frame(stage: Any) -> list[str]:
        ids = stage.process(backend.encode(text, add_special_tokens=False)).ids
        return [backend.id_to_token(i) or str(i) for i in ids]

    def output(name: str, before: list[str], run: Any) -> StageOutput:
        steps = steps_of(backend, name)
        so_far = (getattr(bare({name: sequence(name, steps[:end])}), name) for end in range(1, len(steps) + 1))
        after = [(step["type"], run(stage)[:_TRACED_PIECES]) for step, stage in zip(steps, so_far)]
        return StageOutput(name, after[-1][1] if after else before[:_TRACED_PIECES], after)

    pieces = plain.tokens[:_TRACED_PIECES]
    return [
        output("normalizer", normalize(None), normalize),
        output("pre_tokenizer", [each for each, _ in normal], cut),
        StageOutput("model", pieces, [(type(backend.model).__name__, pieces)]),
        output("post_processor", plain.tokens, frame),
        output("decoder", [" ".join(framed.tokens)], lambda stage: [stage.decode(framed.tokens)]),
    ]

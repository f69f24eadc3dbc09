"""Settings and names as the normalizer, pre-tokenizer and decoder of tokenizer.json spell them."""

from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any

from ..schema.jinja_source import mentioned, rename_in_text
from ..schema.patterns import in_pattern, rename_in_pattern
from ..schema.references import TokenQuery
from ..values import Json
from .json_values import find_typed, map_objects, map_values, with_key, with_present

_DECODER_KEYS = ("pad_token", "word_delimiter_token")
_TEXT_STAGES = ("normalizer", "pre_tokenizer", "decoder")
_TEXT_STEPS = ("Replace", "Prepend", "Split")
_TEXT_KEYS = ("String", "Regex", "content", "prepend")
_PREPEND = {"type": "Prepend", "prepend": "▁"}
_SPACE_TO_MARKER = {"type": "Replace", "pattern": {"String": " "}, "content": "▁"}


def _map_stages(value: Json, stages: tuple[str, ...], change: Callable[[Json], Json]) -> Json:
    for stage in stages:
        value = with_present(value, {stage: map_objects(value.get(stage), change)})
    return value


def with_prefix_space(value: Json, wanted: bool) -> Json:
    has_metaspace = bool(find_typed(value.get("pre_tokenizer"), "Metaspace"))

    def change(step: Json) -> Json:
        if step.get("type") == "Metaspace":
            scheme = step.get("prepend_scheme", "always" if step.get("add_prefix_space", True) else "never")
            if (scheme != "never") != wanted:
                step = with_key(step, "prepend_scheme", "always" if wanted else "never")
            return with_present(step, {"add_prefix_space": wanted})
        # Llama 2 files prepend in the normalizer, and strip in the decoder.
        if not has_metaspace and _SPACE_TO_MARKER in (steps := step.get("normalizers") or []):
            return with_key(step, "normalizers", [_PREPEND] * wanted + [each for each in steps if each != _PREPEND])
        if step.get("type") == "Strip" and step.get("content") == " ":
            return with_key(step, "start", int(wanted))
        return step

    value = _map_stages(value, ("normalizer", "pre_tokenizer", "decoder"), change)
    # Only at the top level: inside a Sequence, ByteLevel would add a space to every split.
    if (pre_tokenizer := value.get("pre_tokenizer") or {}).get("type") == "ByteLevel":
        return with_key(value, "pre_tokenizer", with_key(pre_tokenizer, "add_prefix_space", wanted))
    return value


def decoder_tokens(value: Json) -> list[tuple[str, str]]:
    """A CTC decoder drops its pad token, and turns its word delimiter into a space."""
    steps = find_typed(value.get("decoder"), "CTC")
    return [(key, step[key]) for step in steps for key in _DECODER_KEYS if isinstance(step.get(key), str)]


def with_decoder_tokens(value: Json, change: Callable[[str, str], str]) -> Json:
    def changed(step: Json) -> Json:
        return with_present(step, {key: change(key, name) for key, name in decoder_tokens({"decoder": step})})

    return _map_stages(value, ("decoder",), changed)


def written_tokens(value: Json, query: TokenQuery) -> Iterator[tuple[str, str]]:
    """Each stage that looks for one of these tokens in the text or writes it there, and that token."""
    for stage in _TEXT_STAGES:
        for step in find_typed(value.get(stage), *_TEXT_STEPS):
            for part, key in ((part, key) for part in (step, step.get("pattern")) for key in _TEXT_KEYS):
                if isinstance(part, dict) and isinstance(text := part.get(key), str):
                    yield from ((stage, name) for name in _named_in(key, text, query.in_texts, query.all_tokens))


def _named_in(key: str, text: str, names: Collection[str], all_tokens: Collection[str]) -> list[str]:
    """A single character, such as “▁”, is the stage's own business."""
    if key == "Regex":
        return in_pattern(text, names)
    if len(text) < 2:
        return []
    return [name for name in mentioned(text, names, all_tokens, rename_in_text) if len(name) > 1]


def with_tokens_renamed(value: Json, names: Mapping[str, str], all_tokens: Collection[str]) -> Json:
    def renamed(key: str, text: Any) -> Any:
        if key not in _TEXT_KEYS or not isinstance(text, str):
            return text
        found = {name: names[name] for name in _named_in(key, text, names, all_tokens)}
        if not found:
            return text
        return rename_in_pattern(text, found) if key == "Regex" else rename_in_text(text, found, all_tokens)

    return _map_stages(value, _TEXT_STAGES, lambda step: map_values(step, renamed))

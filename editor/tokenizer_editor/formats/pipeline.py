"""Settings and names as the normalizer, pre-tokenizer and decoder of tokenizer.json spell them."""

from collections.abc import Callable

from ..model.values import Json
from .json_values import find_typed, map_objects, with_key, with_present

_DECODER_KEYS = ("pad_token", "word_delimiter_token")
_PREPEND = {"type": "Prepend", "prepend": "▁"}
_SPACE_TO_MARKER = {"type": "Replace", "pattern": {"String": " "}, "content": "▁"}


def _map_stages(value: Json, stages: tuple[str, ...], change: Callable[[Json], Json]) -> Json:
    for stage in stages:
        value = with_present(value, {stage: map_objects(value.get(stage), change)})
    return value


def with_lower_case(value: Json, lower: bool) -> Json:
    return _map_stages(
        value,
        ("normalizer",),
        lambda step: with_key(step, "lowercase", lower) if step.get("type") == "BertNormalizer" else step,
    )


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


def split_patterns(value: Json) -> list[str]:
    patterns = (step.get("pattern") for step in find_typed(value.get("pre_tokenizer"), "Split"))
    return [each["Regex"] for each in patterns if isinstance(each, dict) and isinstance(each.get("Regex"), str)]


def with_split_pattern(value: Json, old: str, new: str) -> Json:
    return _map_stages(value, ("pre_tokenizer",), lambda step: {"Regex": new} if step == {"Regex": old} else step)

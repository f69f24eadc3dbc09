"""Runs of ids that a model's code works out by arithmetic, such as an image's code plus an offset."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from ..errors import RefusedError
from ..schema.references import Reference, TokenQuery
from ..values import Json
from .token_keys import model_type_of


class _Layout(NamedTuple):
    """The keys of its parts' offsets, and of the last part's size. With no offsets it starts at 0, and must stay."""

    offsets: tuple[str, ...]
    size: str
    default_size: int
    purpose: str


_LAYOUTS = {
    "apertus1p5": _Layout(
        ("image_token_offset", "audio_token_offset"), "audio_config.codebook_size", 4096, "image and audio codes"
    ),
    "gemma3n": _Layout(
        ("vision_config.vocab_offset", "audio_config.vocab_offset"),
        "audio_config.vocab_size",
        128,
        "the rows of its vision and audio tables",
    ),
    "glm_image": _Layout((), "text_config.vision_vocab_size", 16512, "image codes"),
    "oneformer": _Layout((), "text_encoder_vocab_size", 49408, "the numbers that describe its task"),
}
_RESIDUES = _Layout((), "is_folding_model", 21, "amino acids")


class IdBlock(NamedTuple):
    first: int
    last: int
    layout: _Layout

    @property
    def _meaning(self) -> str:
        return f"takes ids {self.first} to {self.last} for {self.layout.purpose}"

    def references(self, file: str, query: TokenQuery) -> Iterator[Reference]:
        key, phrase = (*self.layout.offsets, self.layout.size)[0], f"the model, which {self._meaning}"
        inside = (name for token_id, name in query.by_id.items() if self.first <= token_id <= self.last)
        return (Reference(name, file, key, phrase=phrase) for name in inside)

    def require_whole(self, moved: Mapping[int, int]) -> None:
        shifts = [new - old for old, new in moved.items() if self.first <= old <= self.last and new != old]
        is_whole = len(shifts) == self.last - self.first + 1 and len(set(shifts)) == 1
        if shifts and not (is_whole and self.layout.offsets):
            rule = "can only move all together, in their order" if self.layout.offsets else "cannot move"
            raise RefusedError(f"The model {self._meaning}, so those tokens {rule}.")


def block_of(config: Json) -> IdBlock | None:
    layout = _RESIDUES if config.get(_RESIDUES.size) is True else _LAYOUTS.get(model_type_of(config))
    if layout is None:
        return None
    offsets = [found for key in layout.offsets if (found := _number(config, key)) is not None]
    if layout.offsets and not offsets:
        return None
    size = _number(config, layout.size) or layout.default_size
    return IdBlock(min(offsets, default=0), max(offsets, default=0) + size - 1, layout)


def _number(value: Any, key: str) -> int | None:
    for step in key.split("."):
        value = value.get(step) if isinstance(value, dict) else None
    return value if type(value) is int else None

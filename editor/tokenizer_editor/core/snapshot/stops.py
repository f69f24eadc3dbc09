"""The ids at which generation stops."""

from typing import Any, NamedTuple

from ..formats import names
from ..formats.model_config import STOP_KEY, ModelConfigFile
from ..formats.referring import ids_in
from .families.classes import generation_keys


class Stops(NamedTuple):
    """`key` of `file` gives them. With neither of the model's configs, that is the eos role."""

    ids: list[int]
    file: str
    key: str = STOP_KEY

    @property
    def are_assumed(self) -> bool:
        return self.file == names.CONFIG


def generation_defaults(model_config: ModelConfigFile | None) -> dict[str, Any]:
    """What generate() uses while there is no generation_config.json. Once there is one, it reads that alone."""
    sections = [section for _, section in model_config.text_sections] if model_config else []
    return {key: each[key] for each in sections for key in generation_keys() if each.get(key) is not None}


def stops_of(generation: ModelConfigFile | None, model: ModelConfigFile | None, eos_ids: list[int]) -> Stops:
    if generation:
        return Stops(ids_in(generation.value.get(STOP_KEY)), generation.name)
    if model:
        return Stops(ids_in(generation_defaults(model).get(STOP_KEY)), model.name)
    return Stops(eos_ids, names.CONFIG, "eos_token")

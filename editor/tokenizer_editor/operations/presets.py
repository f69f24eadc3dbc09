"""The ranges that model families use, ready to generate."""

import json
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

from ..core.schema.ranges import Range
from ..core.schema.token import Flags


@dataclass(frozen=True)
class Preset:
    title: str
    spec: Range
    flags: Flags
    listed: bool


@cache
def presets() -> list[Preset]:
    stored = json.loads(files("tokenizer_editor_resources").joinpath("presets.json").read_bytes())
    return [
        Preset(item["title"], Range.of(**item["range"]), item["flags"], item.get("listed", False))
        for item in stored["presets"]
    ]

"""The ids that a config's class assumes where the file has none.

They are in default_ids.json, which tests/tools/make_class_table.py reads off transformers itself.
"""

import json
from collections.abc import Iterator
from functools import cache
from importlib.resources import files
from typing import Any

from ..values import Json
from .token_keys import Path, model_type_of, sections


@cache
def _table() -> Any:
    return json.loads(files("tokenizer_editor_resources").joinpath("default_ids.json").read_bytes())


def absent_ids(config: Json) -> Iterator[tuple[Path, Any]]:
    """Each key that a section leaves out, with its default. A section with no known type has its parent's word."""
    if not model_type_of(config):
        return
    defaults: dict[Path, Json] = {}
    for path, section, _ in sections(config):
        inherited = defaults.get(path[:-1], {}).get(path[-1]) if path else None
        defaults[path] = _table().get(model_type_of(section), inherited if isinstance(inherited, dict) else {})
        for key, ids in defaults[path].items():
            if key not in section and not isinstance(ids, dict):
                yield (*path, key), ids

"""The keys of transformers' config classes that could hold a token's id, its name or a vocabulary's size."""

import dataclasses
import re
from functools import cache
from pathlib import Path

import transformers
from transformers.models.auto.configuration_auto import CONFIG_MAPPING, CONFIG_MAPPING_NAMES, model_type_to_module_name

from tokenizer_editor.core.formats.token_keys import members, sites_in

GENERATION = "GenerationConfig"
_SUSPECT = re.compile(r"token|vocab|(?:^|_)(?:ids?|idx|index|indices|offset|strings|words)$|^sequence_bias$")
_NO_ID = re.compile(r"(?!.*\b(?:int|str)\b).*(?:bool|float)")
# Such a key is in no class, and has its default in the model's code.
_ASKED_FOR = re.compile(r'getattr\((?:self\.)?config, "(\w+_token_(?:id|index))", ([\d_]+)\)')


def _keys_of(kind, outer=()):
    """With their defaults. A section that takes any type of model is left out, since each type has its own row."""
    found = {}
    for field in dataclasses.fields(kind):
        section = kind.sub_configs.get(field.name)
        if section is None and _SUSPECT.search(field.name) and not _NO_ID.match(str(field.type)):
            default = None if field.default is dataclasses.MISSING else field.default
            found[field.name] = list(default) if isinstance(default, tuple) else default
        elif dataclasses.is_dataclass(section) and section not in outer and (keys := _keys_of(section, (*outer, kind))):
            found[field.name] = keys
    return found


def _asked_for(model_type):
    path = Path(transformers.__file__).parent / "models" / (module := model_type_to_module_name(model_type))
    path /= f"modeling_{module}.py"
    code = path.read_text(encoding="utf-8") if path.exists() else ""
    return {key: int(default) for key, default in _ASKED_FOR.findall(code)}


@cache
def configs():
    """For each model type, a config that has only such keys."""
    found = {
        name: {"model_type": name, **_asked_for(name), **_keys_of(CONFIG_MAPPING[name])}
        for name in sorted(CONFIG_MAPPING_NAMES)
    }
    return found | {GENERATION: dict.fromkeys(filter(_SUSPECT.search, vars(transformers.GenerationConfig())))}


def default_ids():
    table = {}
    for name, config in configs().items():
        row = {}
        for key, value, shape in members(config):
            if any(type(site.token) is int and site.token >= 0 for site in sites_in(key, value, shape)):
                section = row
                for step in key[:-1]:
                    section = section.setdefault(step, {})
                section[key[-1]] = value
        if row:
            table[name] = row
    return table

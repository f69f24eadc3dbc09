"""What transformers, diffusers and peft call their weight files."""

import re
from collections.abc import Collection

from . import names

# In the order that loaders prefer them. A variant's name, such as fp16, goes before the last ending.
_MODEL = (names.WEIGHTS, names.SHARD_INDEX, *names.PICKLES)
_ENTRIES = (*_MODEL, *(f"diffusion_pytorch_{name.removeprefix('pytorch_')}" for name in _MODEL))
_VARIANT = re.compile(r"(.*)\.([\w-]+)(\.\w+)")
# Beside the plain weights, another word in that place may as well name a backup or a second model.
_USUAL_VARIANT = re.compile(r"b?f(?:p|loat)?\d+\w*|(?:non_)?ema")


def is_pickled(name: str) -> bool:
    return name.endswith(".bin") or ".bin.index." in name


def is_index(name: str) -> bool:
    return name.endswith(".json")


def is_adapter(name: str) -> bool:
    return name.rpartition("/")[2] in (names.ADAPTER_WEIGHTS, names.PICKLED_ADAPTER)


def written_name(name: str) -> str:
    """A pickle is written as the safetensors file that loaders prefer to it."""
    if not is_pickled(name):
        return name
    return re.sub(r"\.bin(?=$|\.index\.)", ".safetensors", re.sub("^pytorch_model", "model", name))


def model_entries(present: Collection[str]) -> list[str]:
    """For the model and then each variant, the file that a loader looks for: the weights or their index."""
    by_variant: dict[str, dict[str, str]] = {"": {name: name for name in _ENTRIES if name in present}}
    for name in sorted(present):
        if (match := _VARIANT.fullmatch(name)) and match[1] + match[3] in _ENTRIES:
            by_variant.setdefault(match[2], {})[match[1] + match[3]] = name
    return [
        found[min(found, key=_ENTRIES.index)]
        for variant, found in by_variant.items()
        if found and (not (variant and by_variant[""]) or _USUAL_VARIANT.fullmatch(variant))
    ]


def is_displaced(name: str, present: Collection[str]) -> bool:
    """Whether it is a pickle, or a shard of one, in whose place loaders take safetensors."""
    entry = re.sub(r"(\.[\w]+)?-\d+-of-\d+(\.\w+)?\.bin$", r".bin.index\1\2.json", name)
    return is_pickled(name) and entry not in model_entries(present) and bool(model_entries([entry]))

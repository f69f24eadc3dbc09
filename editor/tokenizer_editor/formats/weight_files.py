"""A model folder's other files: which are its weights, which travel with them, and which an export leaves out."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from enum import Enum
from typing import Self

from ..model.errors import UnreadableError
from ..model.escapes import quote
from . import names
from .base import JsonFile, JsonSource
from .json_reader import parse_json
from .text import decode

SINGLE = "model.safetensors"
INDEX = "model.safetensors.index.json"
ADAPTER = "adapter_model.safetensors"
PICKLES = ("pytorch_model.bin", "pytorch_model.bin.index.json")
PICKLED_ADAPTER = "adapter_model.bin"
LANGUAGE_ADAPTER = re.compile(r"adapter\.[\w-]+\.(?:safetensors|bin)")

_SHARD = re.compile(r"[^./\\:\0][^/\\:\0]*\.safetensors")
_TENSORS = r"\.(?:safetensors|bin|pt|pth|ckpt|npz)"
_COPY = re.compile(
    rf""".*(?:model|consolidated|openvino).*{_TENSORS}(?:\.index\b.*)?
    | openvino\w*model\w*\.xml | (?:tf|flax)_model\..* | model\.ckpt\..*
    | .*\.(?:onnx|onnx_data\w*|onnx\.data|gguf|tflite|mlmodel|h5|msgpack|ot|keras|nemo|pte|ort|task|litertlm|engine)""",
    re.VERBOSE | re.IGNORECASE,
)
_TRAINING_STATE = re.compile(
    r"""(?:optimizer|scheduler|scaler|rng_state|random_states|training_args|trainer_state)(?:[_.-].*)?\.
      (?:pt|pth|bin|pkl|json|safetensors)
    | global_step\d+ | optimizer_\d+ | latest | zero_to_fp32\.py | events\.out\.tfevents\..*""",
    re.VERBOSE,
)


class LeftOut(Enum):
    COPY = "a second copy of the weights"
    TRAINING_STATE = "training state"
    OTHER = "not part of the model"


def is_part(folder: str) -> bool:
    """Whether a subfolder is loaded with the model: a module, a second tokenizer, or a CTC decoder's n-grams."""
    return names.holds_members(folder) or folder == "language_model"


def holds_tensors(name: str) -> bool:
    """At the top of the folder. A subfolder's are those of a module that comes after the tokens."""
    return "/" not in name and re.search(f"{_TENSORS}$", name) is not None


def is_inside(name: str) -> bool:
    """Whether a relative path stays in the folder, and out of hidden places such as .git."""
    return all(part and not part.startswith(".") and not re.search(r"[\\:\0]", part) for part in name.split("/"))


@dataclass(frozen=True)
class Belongings:
    """`carried` has the size of each file that an export copies as it is. A folder's name ends in a slash."""

    carried: Mapping[str, int]
    left_out: Mapping[str, LeftOut]


def belongings(sizes: Mapping[str, int], weights: Collection[str]) -> Belongings:
    """Sort a folder's files, other than its `weights` and those that a snapshot holds."""
    carried, left_out = dict[str, int](), dict[str, LeftOut]()
    half = sum(sizes.get(name, 0) for name in weights if name != ADAPTER) // 2
    for name, size in sorted(sizes.items()):
        top, _, inner = name.partition("/")
        if name in weights or names.is_member(name) or not is_inside(name):
            continue
        if inner and not is_part(top):
            is_copy = _COPY.fullmatch(name.rpartition("/")[2]) and not top.startswith("checkpoint")
            if _TRAINING_STATE.fullmatch(top):
                left_out[f"{top}/"] = LeftOut.TRAINING_STATE
            elif is_copy or f"{top}/" not in left_out:
                left_out[f"{top}/"] = LeftOut.COPY if is_copy else LeftOut.OTHER
        elif inner in PICKLES and f"{top}/{SINGLE}" in sizes:
            left_out[name] = LeftOut.OTHER
        elif inner:
            carried[name] = size
        elif _TRAINING_STATE.fullmatch(name):
            left_out[name] = LeftOut.TRAINING_STATE
        # Under another name, a small file is a part such as a projector, and a large one is the model again.
        elif _COPY.fullmatch(name) or (holds_tensors(name) and 0 < half < size):
            left_out[name] = LeftOut.COPY
        else:
            carried[name] = size
    return Belongings(carried, left_out)


class ShardIndex(JsonFile):
    """model.safetensors.index.json: the file that holds each tensor."""

    @classmethod
    def parse(cls, data: bytes) -> Self:
        text, flaw = decode(INDEX, data)
        if flaw:
            raise UnreadableError(INDEX, f"it {flaw}, which loaders reject. Save it as plain UTF-8.")
        value = parse_json(INDEX, text)
        return cls(INDEX, JsonSource(data, value), value)

    def read(self, previous: Self | None) -> None:
        self.shard_of: dict[str, str] = self.expect(self.value.get("weight_map"), dict, ["weight_map"])
        for tensor, shard in self.shard_of.items():
            if not _SHARD.fullmatch(self.expect(shard, str, ["weight_map", tensor])):
                raise self.error_at(["weight_map", tensor], f"{quote(shard)} is not a safetensors file beside it.")
        if not self.shard_of:
            raise self.error_at(["weight_map"], "it lists no tensor.")

    @property
    def shards(self) -> list[str]:
        return sorted(set(self.shard_of.values()))

    def grown(self, size: int, parameters: int) -> Self:
        """Add to the totals that it has."""
        index, totals = self, self.value.get("metadata")
        for key, more in (("total_size", size), ("total_parameters", parameters)):
            if more and isinstance(totals, dict) and type(totals.get(key)) in (int, float):
                index = index.with_key(["metadata", key], totals[key] + more)
        return index

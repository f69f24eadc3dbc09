"""A model folder's other files: which belong to the model, which are copies of it, and which are unaccounted for."""

import re
from collections.abc import Callable, Collection, Container, Iterable, Mapping
from dataclasses import dataclass, field
from enum import Enum
from pathlib import PurePosixPath

from ..core.formats import layouts, names
from ..core.formats.weight_names import is_adapter, is_displaced, is_pickled, model_entries

_TENSORS = r"safetensors|bin|pt|pth|ckpt"
_CONVERTED = r"onnx|onnx_data\w*|onnx\.data|gguf|tflite|mlmodel|h5|msgpack|ot|keras|nemo|pte|ort|task|litertlm|engine"
_TENSOR_FILE = re.compile(
    rf""".*\.(?:(?:{_TENSORS})(?:\.tar)? | {_CONVERTED} | np[yz] | pkl | pickle | joblib | hdf5 | pt2 | pb | distcp
    | pdi?params | data-\d+-of-\d+)""",
    re.VERBOSE | re.IGNORECASE,
)
# The parts that models keep in files of their own. Other tensors may be the user's data.
_PART = re.compile(
    rf".*(?:model|proj|head|linear|lora|adapter|trainables|mtp|speaker|vocoder|encoder|decoder).*\.(?:{_TENSORS})"
)
# Only the names that loaders and converters give a whole model. vocoder.onnx or model-mtp.safetensors is another part.
_COPY = re.compile(
    rf"""(?:(?:pytorch_|adapter_|ggml-)?model|consolidated)(?:[._-](?:\d+|of|b?f(?:p|loat)?\d+|fsdp|(?:non_)?ema))*
      \.(?:{_TENSORS})(?:\.index\b.*)?
    | (?:(?:encoder|decoder|decoder_with_past)_)?model(?:[._-][\w.-]*)?\.(?:{_CONVERTED})
    | openvino\w*model\w*\.(?:xml|bin) | (?:tf|flax|rust)_model[.-].* | model\.ckpt\..*
    | (?!mmproj).*\.(?:gguf|tflite|mlmodel|nemo|pte|task|litertlm)""",
    re.VERBOSE | re.IGNORECASE,
)
_OF_COMPONENT = re.compile(rf"\w*config\.json|.*model.*\.(?:index.*\.json|{_CONVERTED})|openvino.*")
_OTHER_RUNTIME = re.compile(rf".*\.(?:{_CONVERTED})|openvino.*")
# Loaders look for the same model in these, and take the tokenizer from the top of the folder.
_CONVERTED_FOLDER = re.compile(r"onnx|openvino|coreml|gguf|metal|tflite", re.IGNORECASE)
# These have numbers for each row of a token table, and the rest of a trainer's state has none.
_OPTIMIZER = re.compile(
    rf"(?:rank[\w-]+-)?optimizer(?:[_.-].*)?\.(?:{_TENSORS}|pkl)|global_step\d+|(?:optimizer|pytorch_model_fsdp)_\d+"
)
_TRAINING_STATE = re.compile(
    r"""(?:scheduler|scaler|rng_state|random_states|training_args|trainer_state)(?:[_.-].*)?\.
      (?:pt|pth|bin|pkl|json|safetensors)
    | latest | zero_to_fp32\.py | events\.out\.tfevents\..*""",
    re.VERBOSE,
)
_DOCUMENT = re.compile(
    r"""(?:readme(?:[_.-][a-z]{2}){0,2} | (?:model_)?licen[cs]e(?:[_-][\w-]*)? | notice | copying | citation
      | use_policy | model_?card)(?:\.(?:md|txt|rst|pdf|cff|bib))?""",
    re.VERBOSE | re.IGNORECASE,
)
_MODEL_FILE = re.compile(
    r"""(?:modeling|modular|configuration|(?:image_|video_)?processing|feature_extraction|generation)_\w+\.py
    | (?:quant|quantize|quantization|hf_quant|router|onnx|ort|openvino)_config\.json | params\.json""",
    re.VERBOSE,
)
_MODULE_FILE = re.compile(rf"\w*config\.json|attrs\.json|unigrams\.txt|[\w.-]+\.(?:{_TENSORS}|arpa)")
# sentence-transformers' modules that work on vectors, and a CTC decoder's n-grams, which work on text.
_READS_NO_IDS = re.compile(
    r"(?:.+_)?\d+_(?:Dense|LayerNorm|WeightedLayerPooling|CNN|LSTM|SparseAutoEncoder)|language_model"
)
# No loader takes a file with this ending.
STALE = ".stale"
_SET_ASIDE = re.compile(rf"(.*){re.escape(STALE)}(?:-\d+)?", re.DOTALL)


class LeftOut(Enum):
    COPY = "a second copy of the weights"
    TRAINING_STATE = "training state"
    STALE = "set aside by an earlier save"
    OTHER = "not known to be part of the model"


def is_part(folder: str) -> bool:
    """Whether a subfolder is loaded with the model: a module, a second tokenizer, or a CTC decoder's n-grams."""
    return names.holds_members(folder) or folder == "language_model"


def holds_tensors(name: str) -> bool:
    return _TENSOR_FILE.fullmatch(name) is not None


def has_own_tokenizer(files: Iterable[str]) -> bool:
    return not names.SIGNS_OF_OWN_TOKENIZER.isdisjoint(files)


def holds_conversions(folder: str) -> bool:
    return _CONVERTED_FOLDER.fullmatch(folder) is not None


def name_before_stale(name: str) -> str | None:
    """The name that a file had before a save set it aside. None for any other file."""
    return match[1] if (match := _SET_ASIDE.fullmatch(name)) else None


@dataclass
class Belongings:
    """By relative path. In `left_out`, a subfolder stands for all that is in it, and its name ends in a slash."""

    # What an export copies as it is, with its size.
    carried: dict[str, int] = field(default_factory=dict)
    left_out: dict[str, LeftOut] = field(default_factory=dict)
    # Second copies and optimizer state, which are wrong once a row changes.
    stale: list[str] = field(default_factory=list)
    # The second copies among them.
    copies: list[str] = field(default_factory=list)
    # Files of tensors that may read this tokenizer's ids.
    unread: list[str] = field(default_factory=list)
    # JSON files that may name its tokens.
    configs: list[str] = field(default_factory=list)


def belongings(sizes: Mapping[str, int], weights: Collection[str], named: Container[str] = ()) -> Belongings:
    """Sort a folder's files, other than its `weights` and a snapshot's. The model's code needs those `named`."""
    found, half = Belongings(), sum(sizes.get(name, 0) for name in weights if not is_adapter(name)) // 2
    paths = (name.rpartition("/") for name in sizes)
    apart = {folder for folder, _, file in paths if folder and file in names.SIGNS_OF_OWN_TOKENIZER}
    for name, size in sorted(sizes.items()):
        if name in weights or names.is_member(name) or not names.is_inside(name):
            continue
        (top, _, inner), file = name.partition("/"), name.rpartition("/")[2]
        is_ours = apart.isdisjoint(parent.as_posix() for parent in PurePosixPath(name).parents)
        why: LeftOut | None = LeftOut.OTHER
        if name_before_stale(file) is not None:
            why = LeftOut.STALE
        elif _OPTIMIZER.fullmatch(top):
            why = LeftOut.TRAINING_STATE
            found.stale += [name] * holds_tensors(file)
        elif (holds_conversions(top) and (holds_tensors(file) or _COPY.fullmatch(file))) or (
            not inner and _COPY.fullmatch(name)
        ):
            why = LeftOut.COPY
            found.stale.append(name)
            found.copies.append(name)
        elif _TRAINING_STATE.fullmatch(file):
            why = LeftOut.OTHER if inner else LeftOut.TRAINING_STATE
        else:
            found.unread += [name] * (is_ours and holds_tensors(file) and not reads_no_ids(top))
            found.configs += [name] * (is_ours and file.lower().endswith(".json") and not holds_conversions(top))
            if name in named or (_is_in_module(top, inner, sizes) if inner else _is_of_model(name, size, half)):
                why = None
        if why is None:
            found.carried[name] = size
        elif not inner or is_part(top):
            found.left_out[name] = why
        elif found.left_out.get(f"{top}/", LeftOut.OTHER) is LeftOut.OTHER:
            found.left_out[f"{top}/"] = why
    return found


def belongings_around(
    sizes: Mapping[str, int], models: Collection[str], is_component: Callable[[str], bool], code: Container[str]
) -> Belongings:
    """Sort the files of a model of several parts, other than a snapshot's and those in the folders of its `models`.

    A subfolder that `is_component` is loaded with the model, as a pipeline's UNet or a Router's dense layer is.
    The pipeline needs the `code` that its index names.
    """
    members, prefixes = set(layouts.members_of(sizes)), tuple(f"{folder}/" for folder in models)
    rest = {name: size for name, size in sizes.items() if name not in members and not name.startswith(prefixes)}
    inside = {name for name in rest if is_component(name.rpartition("/")[0]) and names.is_inside(name)}
    found = belongings({} if "" in models else {name: rest[name] for name in rest.keys() - inside}, (), code)
    for name in sorted(inside):
        folder, _, file = name.rpartition("/")
        beside = layouts.below(folder, inside) if holds_tensors(file) or is_pickled(file) or "openvino" in file else []
        if name_before_stale(file) is not None:
            found.left_out[name] = LeftOut.STALE
        elif is_displaced(file, beside) or (_OTHER_RUNTIME.fullmatch(file) and model_entries(beside)):
            found.left_out[name] = LeftOut.COPY
        elif _OF_COMPONENT.fullmatch(file) or names.is_member(file) or _is_of_model(file, 0, 0) or name in code:
            found.carried[name] = rest[name]
        else:
            is_state = _OPTIMIZER.fullmatch(file) or _TRAINING_STATE.fullmatch(file)
            found.left_out[name] = LeftOut.TRAINING_STATE if is_state else LeftOut.OTHER
    return found


def reads_no_ids(module: str) -> bool:
    return _READS_NO_IDS.fullmatch(module.rpartition("/")[2]) is not None


def _is_in_module(folder: str, name: str, files: Collection[str]) -> bool:
    is_second_copy = is_pickled(name) and is_displaced(name, layouts.below(folder, files))
    return is_part(folder) and not is_second_copy and _MODULE_FILE.fullmatch(name) is not None


def _is_of_model(name: str, size: int, half_of_weights: int) -> bool:
    """A file of tensors that is large is no part of this model, but another."""
    if _PART.fullmatch(name):
        return not 0 < half_of_weights < size
    return bool(_DOCUMENT.fullmatch(name) or _MODEL_FILE.fullmatch(name))

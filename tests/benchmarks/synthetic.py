"""A Llama of any size with random weights, in each form of storage, written without holding it in memory."""

import math
import shutil
import zipfile
from functools import cache

import numpy as np

from tests import pickle_files
from tests.support import read, update, write
from tests.weight_files import EMBEDDING, SINGLE, raw

_BYTES = {"BF16": 2, "F32": 4, "I8": 1, "U8": 1}


def _shapes(folder, gigabytes, item_bytes):
    """Its width grows with its size, as real models' does, and its embedding table with that."""
    width = 128 * round(16 * (gigabytes / 2) ** (1 / 3))
    shapes = {EMBEDDING: (read(folder, "config.json")["vocab_size"], width), "model.norm.weight": (width,)}
    layer = {
        **{f"self_attn.{part}_proj": (width, width) for part in "qkvo"},
        **{f"mlp.{part}_proj": (3 * width, width) for part in ("gate", "up")},
        "mlp.down_proj": (width, 3 * width),
        **dict.fromkeys(("input_layernorm", "post_attention_layernorm"), (width,)),
    }
    rest = (gigabytes * 1e9 - 2 * math.prod(shapes[EMBEDDING])) / item_bytes
    layers = math.ceil(rest / sum(map(math.prod, layer.values())))
    heads = {"num_attention_heads": width // 128, "num_key_value_heads": width // 128}
    update(folder, "config.json", hidden_size=width, intermediate_size=3 * width, num_hidden_layers=layers, **heads)
    return shapes | {f"model.layers.{n}.{name}.weight": shape for n in range(layers) for name, shape in layer.items()}


@cache
def _block():
    values = np.random.default_rng(0).normal(scale=0.02, size=10_000_019).astype("<f4")
    return memoryview((values.view("<u4") >> 16).astype("<u2").tobytes())


def _fill(stream, size):
    for start in range(0, size, len(_block())):
        stream.write(_block()[: size - start])


def _store(path, tensors):
    header, size = {"__metadata__": {"format": "pt"}}, 0
    for name, (dtype, shape) in sorted(tensors.items(), key=lambda item: -_BYTES[item[1][0]]):
        offsets = [size, size := size + _BYTES[dtype] * math.prod(shape)]
        header[name] = {"dtype": dtype, "shape": shape, "data_offsets": offsets}
    with path.open("wb") as stream:
        stream.write(raw(header))
        _fill(stream, size)


def synthetic_llama(tokenizer, folder, gigabytes):
    shapes = _shapes(shutil.copytree(tokenizer, folder), gigabytes, 2)
    _store(folder / SINGLE, {name: ("BF16", shape) for name, shape in shapes.items()})
    return folder


def pickled_llama(tokenizer, folder, gigabytes):
    shapes = _shapes(shutil.copytree(tokenizer, folder), gigabytes, 2)
    # An array that is never written to takes no memory.
    items = {name: pickle_files.tensor(name, np.empty(shape, "float16")) for name, shape in shapes.items()}
    with zipfile.ZipFile(folder / "pytorch_model.bin", "w") as archive:
        pickled = pickle_files.state_dict(items).replace(b"torch\nHalfStorage", b"torch\nBFloat16Storage")
        archive.writestr("model/data.pkl", pickled)
        archive.writestr("model/version", "3")
        for name, shape in shapes.items():
            with archive.open(f"model/data/{name}", "w") as stream:
                _fill(stream, 2 * math.prod(shape))
    return folder


def quantised_llama(tokenizer, folder, gigabytes):
    """As bitsandbytes stores one in 8 bits."""
    tensors = {}
    for name, shape in _shapes(shutil.copytree(tokenizer, folder), gigabytes, 1).items():
        if layer := name.removesuffix(".weight") if "_proj" in name else None:
            tensors[f"{layer}.SCB"] = "F32", shape[:1]
        tensors[name] = "I8" if layer else "BF16", shape
    update(folder, "config.json", quantization_config={"quant_method": "bitsandbytes", "load_in_8bit": True})
    _store(folder / SINGLE, tensors)
    return folder


def adapted_llama(tokenizer, folder, gigabytes):
    """A LoRA adapter on its queries, whose base lies beside it."""
    config = read(base := synthetic_llama(tokenizer, folder.with_suffix(".base"), gigabytes), "config.json")
    shutil.copytree(tokenizer, folder, ignore=shutil.ignore_patterns("config.json", "generation_config.json"))
    options = {"peft_type": "LORA", "task_type": "CAUSAL_LM", "r": 16, "target_modules": ["q_proj"]}
    write(folder, "adapter_config.json", options | {"base_model_name_or_path": str(base)})
    factors = {"A": (16, config["hidden_size"]), "B": (config["hidden_size"], 16)}
    layers = (f"base_model.model.model.layers.{n}.self_attn.q_proj" for n in range(config["num_hidden_layers"]))
    tensors = {f"{layer}.lora_{name}.weight": ("BF16", shape) for layer in layers for name, shape in factors.items()}
    _store(folder / "adapter_model.safetensors", tensors)
    return folder

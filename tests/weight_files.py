"""Weights to test on, written and read with the safetensors library alone."""

import json

import numpy as np
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

EMBEDDING, HEAD, BIAS = "model.embed_tokens.weight", "lm_head.weight", "lm_head.bias"
TABLES = (EMBEDDING, HEAD, BIAS)
SINGLE, INDEX = "model.safetensors", "model.safetensors.index.json"
SHARDS = [f"model-0000{number}-of-00003.safetensors" for number in (1, 2, 3)]
METADATA = {"format": "pt", "note": "für"}


def random_tensors(shapes, dtype="float32"):
    generator = np.random.default_rng(0)
    return {name: generator.normal(size=shape).astype(dtype) for name, shape in shapes.items()}


def untied(rows, dtype="float32"):
    layers = {"model.layers.0.mlp.weight": (24, 8), "model.norm.weight": (8,)}
    return random_tensors({EMBEDDING: (rows, 8), **layers, HEAD: (rows, 8), BIAS: (rows,)}, dtype)


def store(folder, tensors, name=SINGLE):
    save_file(tensors, folder / name, METADATA)


def store_sharded(folder, tensors):
    """The second shard holds no table."""
    (folder / SINGLE).unlink(missing_ok=True)
    places = {name: SHARDS[0 if name == EMBEDDING else 2 if name in TABLES else 1] for name in tensors}
    for shard in SHARDS:
        store(folder, {name: tensor for name, tensor in tensors.items() if places[name] == shard}, shard)
    (folder / INDEX).write_text(json.dumps({"metadata": totals(tensors), "weight_map": places}, indent=2) + "\n")


def totals(tensors):
    return {
        "total_parameters": sum(tensor.size for tensor in tensors.values()),
        "total_size": sum(tensor.nbytes for tensor in tensors.values()),
    }


def load(folder):
    return {name: tensor for path in sorted(folder.glob("*.safetensors")) for name, tensor in load_file(path).items()}


def metadata(path):
    with safe_open(path, "numpy") as stored:
        return stored.metadata()


def raw(header, data=b""):
    text = header if isinstance(header, bytes) else json.dumps(header).encode()
    text += b" " * (-len(text) % 8)
    return len(text).to_bytes(8, "little") + text + data

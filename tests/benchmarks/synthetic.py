"""A Llama of any size with random BF16 weights, written without holding it in memory."""

import math
import shutil

import numpy as np

from tests.support import read, update
from tests.weight_files import EMBEDDING, SINGLE, raw


def synthetic_llama(tokenizer, folder, gigabytes):
    """Its width grows with its size, as real models' does, and its embedding table with that."""
    shutil.copytree(tokenizer, folder)
    width = 128 * round(16 * (gigabytes / 2) ** (1 / 3))
    shapes = {EMBEDDING: (read(folder, "config.json")["vocab_size"], width), "model.norm.weight": (width,)}
    layer = {
        **{f"self_attn.{part}_proj": (width, width) for part in "qkvo"},
        **{f"mlp.{part}_proj": (3 * width, width) for part in ("gate", "up")},
        "mlp.down_proj": (width, 3 * width),
        **dict.fromkeys(("input_layernorm", "post_attention_layernorm"), (width,)),
    }
    layers = math.ceil((gigabytes * 1e9 / 2 - math.prod(shapes[EMBEDDING])) / sum(map(math.prod, layer.values())))
    shapes |= {f"model.layers.{n}.{name}.weight": shape for n in range(layers) for name, shape in layer.items()}
    heads = {"num_attention_heads": width // 128, "num_key_value_heads": width // 128}
    update(folder, "config.json", hidden_size=width, intermediate_size=3 * width, num_hidden_layers=layers, **heads)
    header, size = {"__metadata__": {"format": "pt"}}, 0
    for name, shape in shapes.items():
        header[name] = {"dtype": "BF16", "shape": shape, "data_offsets": [size, size := size + 2 * math.prod(shape)]}
    values = np.random.default_rng(0).normal(scale=0.02, size=10_000_019).astype("<f4")
    block = (values.view("<u4") >> 16).astype("<u2").tobytes()
    with (folder / SINGLE).open("wb") as stream:
        stream.write(raw(header))
        for start in range(0, size, len(block)):
            stream.write(block[: size - start])
    return folder

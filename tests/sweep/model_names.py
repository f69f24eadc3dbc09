"""The tiny models' names. Their file needs torch, so its tables are read without importing it."""

import ast
from pathlib import Path

_SOURCE = ast.parse(Path(__file__).with_name("tiny_models.py").read_bytes())


def _keys_of(table):
    (found,) = (node.value for node in _SOURCE.body if ast.unparse(node).startswith(f"{table} = "))
    return [key.value for key in found.keys]


MODELS, WEIGHTS_ONLY = _keys_of("MODELS"), _keys_of("WEIGHTS_ONLY")

"""GGUF files to test on, written and read with the gguf package alone."""

import hashlib
from unittest import mock

import gguf
import numpy as np

from tests.support import CHATML

TOKENS, TYPES = "tokenizer.ggml.tokens", "tokenizer.ggml.token_type"
NORMAL, UNKNOWN, CONTROL, USER_DEFINED, UNUSED, BYTE = range(1, 7)
ROWS = {
    "<unk>": UNKNOWN,
    **dict.fromkeys(("<s>", "</s>", "<|im_start|>", "<|im_end|>"), CONTROL),
    "<tool>": USER_DEFINED,
    **{f"<0x{byte:02X}>": BYTE for byte in range(256)},
    **dict.fromkeys([*"▁abcdefghijklmnopqrstuvwxyz", "▁a", "he", "▁he", "<unused0>"], NORMAL),
    **{f"[PAD{index}]": UNUSED for index in range(293, 296)},
}
IDS = {name: index for index, name in enumerate(ROWS)}


def write_gguf(path, rows=ROWS, embedding_rows=None, alignment=None, model="llama", **keys):
    """A Llama with no layers, which llama-server runs. `keys` are the writer's `add_` methods; None leaves one out."""
    names, types = zip(*(rows.items() if isinstance(rows, dict) else rows), strict=True)
    writer = gguf.GGUFWriter(path, "llama")
    if alignment:
        writer.add_custom_alignment(alignment)
    usual = {"name": "tiny", "block_count": 1, "context_length": 256, "embedding_length": 32, "feed_forward_length": 32}
    usual |= {"head_count": 1, "layer_norm_rms_eps": 1e-5, "tokenizer_model": model, "token_list": names}
    usual |= {"token_types": types, "token_scores": [-float(index) for index in range(len(names))]}
    usual |= {"bos_token_id": 1, "eos_token_id": 2, "chat_template": CHATML}
    for key, value in (usual | keys).items():
        if value is not None:
            getattr(writer, f"add_{key}")(value)
    generator = np.random.default_rng(0)
    shapes = {"token_embd": (embedding_rows or len(names), 32), "output_norm": (32,)}
    shapes |= {f"blk.0.{name}_norm": (32,) for name in ("attn", "ffn")}
    parts = ("attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down")
    for name, shape in (shapes | {f"blk.0.{part}": (32, 32) for part in parts}).items():
        writer.add_tensor(f"{name}.weight", generator.normal(size=shape).astype("float32"))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path


def stored(path):
    """Each key's value, and each tensor's digest."""
    # The reader slices its data for every string, and slices of a plain array are several times as quick.
    with mock.patch("numpy.memmap", lambda path, mode: np.fromfile(path, np.uint8)):
        reader = gguf.GGUFReader(path)
    tensors = {tensor.name: hashlib.sha256(tensor.data.tobytes()).hexdigest() for tensor in reader.tensors}
    return {key: field.contents() for key, field in reader.fields.items() if not key.startswith("GGUF.")} | tensors


def differing(one, other):
    a, b = stored(one), stored(other)
    return {key.removeprefix("tokenizer.").removeprefix("ggml.") for key in {*a, *b} if a.get(key) != b.get(key)}

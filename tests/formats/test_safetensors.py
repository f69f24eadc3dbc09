import io
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.fuzz.targets import header as agrees_with_library
from tests.weight_files import raw
from tokenizer_editor.core.errors import UnreadableError
from tokenizer_editor.features.weights.safetensors_header import parse_header, read_header


def entry(start=0, end=8, shape=(2,), dtype="F32"):
    return {"dtype": dtype, "shape": list(shape), "data_offsets": [start, end]}


GOOD = raw({"__metadata__": {"format": "pt"}, "b": entry(8, 12, (2,), "BF16"), "a": entry()}, bytes(12))
FAULTS = {
    "the file is empty": b"",
    "not a safetensors file": b"PK\x03\x04" + bytes(99),
    "Git LFS pointer": b"version https://git-lfs.github.com/spec/v1\n",
    "is cut off: it has": GOOD[:-1],
    "longer than its header says": GOOD + b"\0",
    "its header lies": (2**62).to_bytes(8, "little") + GOOD[8:],
    "is cut off, or": GOOD[:40],
    "not valid JSON": raw(b'{"a":' + b"[" * 100_000),
    "a key twice": raw(f'{{"a":{json.dumps(entry())},"a":{json.dumps(entry())}}}'.encode(), bytes(8)),
    "overlaps": raw({"a": entry(), "b": entry()}, bytes(8)),
    "has a gap": raw({"a": entry(8, 16)}, bytes(16)),
    "does not fit the 8 bytes": raw({"a": entry(shape=(2**40, 2**40))}, bytes(8)),
    "does not fit the 0 bytes": raw({"a": entry(0, 0, (2**62, 2**62, 0))}),
    "negative": raw(json.dumps({"a": entry()}).replace("[0", "[-0").encode(), bytes(8)),
    "are not sizes": raw({"a": entry(shape=(-1, -2))}, bytes(8)),
    "not sizes": raw({"a": entry(shape=(2.0,))}, bytes(8)),
    "unknown dtype": raw({"a": entry(dtype="F33")}, bytes(8)),
    "must have a dtype": raw({"a": {"shape": []}}),
    "other than text": raw({"__metadata__": {"a": 1}}),
    "not valid Unicode": raw({"\ud800": entry()}, bytes(8)),
}


@pytest.mark.parametrize("said", FAULTS)
def test_a_false_header_is_refused_with_its_fault(said):
    with pytest.raises(UnreadableError, match=said):
        parse_header("model.safetensors", io.BytesIO(FAULTS[said]))


def test_a_header_past_the_limit_is_not_read(tmp_path):
    with (tmp_path / "f").open("wb") as stream:
        stream.write((90_000_000).to_bytes(8, "little") + b"{")
        stream.truncate(100_000_000)
    with pytest.raises(UnreadableError, match=r"has 90\.0 MB; the limit is 32\.0 MB"):
        read_header(tmp_path / "f")


def test_new_shapes_keep_the_order_of_the_header_and_of_the_data():
    grown = parse_header("f", io.BytesIO(GOOD)).with_shapes({"a": (5,)})
    assert [tuple(tensor) for tensor in grown.tensors] == [("b", "BF16", (2,), 20, 24), ("a", "F32", (5,), 0, 20)]
    assert grown.metadata == {"format": "pt"} and grown.length % 8 == 0
    assert parse_header("f", io.BytesIO(grown.render() + bytes(24))) == grown


@settings(max_examples=300)
@given(st.lists(st.tuples(st.integers(0, len(GOOD) - 1), st.sampled_from(b'0189-.e ,:[]{}"\\\0\xff')), max_size=3))
def test_a_damaged_file_is_refused_or_read_as_the_library_reads_it(damage):
    data = bytearray(GOOD)
    for place, byte in damage:
        data[place] = byte
    agrees_with_library(bytes(data))

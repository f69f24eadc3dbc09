"""New rows differ, although a mean loses the order of its pieces."""

import shutil

import numpy as np
import pytest
from safetensors import deserialize

from tests.support import contents, snapshot
from tests.weight_files import EMBEDDING, HEAD, SINGLE, load, random_tensors, raw, store

WIDTH = 16


def store_tied(folder, table, dtype):
    """numpy has no bfloat16, which is the upper half of a float32."""
    data = ((table.view("<u4") >> 16).astype("<u2") if dtype == "BF16" else table).tobytes()
    header = {
        name: {"dtype": dtype, "shape": table.shape, "data_offsets": [place * len(data), (place + 1) * len(data)]}
        for place, name in enumerate((EMBEDDING, HEAD))
    }
    (folder / SINGLE).write_bytes(raw(header, data * 2))


def tables(folder):
    found = {}
    for name, tensor in deserialize((folder / SINGLE).read_bytes()):
        values = np.frombuffer(tensor["data"], "<u2" if tensor["dtype"] == "BF16" else "<u4").astype("<u4")
        found[name] = (values << 16 * (tensor["dtype"] == "BF16")).view("<f4").reshape(tensor["shape"])
    return found


@pytest.mark.parametrize("dtype", ["F32", "BF16"])
def test_4096_audio_tokens_get_4096_rows_near_their_pieces(dtype, make, cli, judges, tmp_path):
    size, out = snapshot(folder := make("model")).size, tmp_path / "out"
    store_tied(folder, random_tensors({EMBEDDING: (size, WIDTH)})[EMBEDDING], dtype)
    cli("range", folder, "<audio_{n}>", 0, 4095, "--weights", "--out", out)
    old, new = tables(folder)[EMBEDDING], tables(out)
    assert len(np.unique(new[EMBEDDING], axis=0)) == size + 4096
    assert new[EMBEDDING].tobytes() == new[HEAD].tobytes() and new[HEAD][:size].tobytes() == old.tobytes()
    pieces = [judges.ids(folder, f"<audio_{number}>") for number in (1234, 4021, 1243)]
    assert sorted(pieces[0]) == sorted(pieces[2])
    for number, ids in zip((1234, 4021, 1243), pieces, strict=True):
        np.testing.assert_allclose(new[EMBEDDING][size + number], old[ids].mean(0), atol=0.03)


def test_the_noise_is_seeded_and_a_later_token_differs_from_an_earlier_one(make, cli, tmp_path):
    second = shutil.copytree(first := make("model"), tmp_path / "second")
    for folder in (first, second):
        cli("add", folder, "<a123>", "<a213>", "--weights", "--in-place")
    assert contents(first) == contents(second)
    cli("add", first, "<a321>", "--weights", "--in-place")
    rows = load(first)[EMBEDDING][-3:]
    assert len(np.unique(rows, axis=0)) == 3 and np.ptp(rows, axis=0).max() < 0.05


def test_starts_from_the_mean_differ_too(folder, cli):
    store(folder, before := {name: tensor.astype("float16") for name, tensor in load(folder).items()})
    cli("range", folder, "<t{n}>", 1, 50, "--weights", "--init", "mean", "--in-place")
    for name in (EMBEDDING, HEAD):
        rows = load(folder)[name][-50:]
        assert len(np.unique(rows, axis=0)) == 50 and np.abs(rows - before[name].mean(0)).max() < 0.03

"""diffusers, sentence-transformers and model2vec load the edited model, and give what they gave for old tokens."""

import pytest
from safetensors import deserialize

from tokenizer_editor.features.weights.pickled import TensorStream, read_pickled

pytestmark = pytest.mark.torch
TEXT = "hello <kept> world <end>"
LAYOUTS = [
    "sdxl",
    "flux",
    "router",
    "sparse router",
    "static",
    "reranker",
    "word weights",
    "model2vec",
    "model2vec, shared",
]


@pytest.mark.parametrize("name", LAYOUTS)
def test_adding_and_renumbering_change_nothing_for_old_tokens(name, torch_judge, cli, tmp_path):
    torch_judge("build_layout", name, folder := tmp_path / "model")
    variants = [None, "fp16"] if name == "sdxl" else [None]

    def outputs(folder, text=TEXT):
        return [number for variant in variants for number in torch_judge("layout_output", name, folder, text, variant)]

    before, unknown = outputs(folder), outputs(folder, "hello <new>")
    assert before != outputs(folder, TEXT.replace("<kept>", "<spare>"))
    cli("add", folder, "<new>", "--special", "--weights", "--out", grown := tmp_path / "grown")
    assert outputs(grown) == pytest.approx(before, abs=1e-6) and outputs(grown, "hello <new>") != unknown
    cli("remove", folder, "<spare>", "--renumber", "--weights", "--in-place")
    assert outputs(folder) == pytest.approx(before, abs=1e-6)


def test_every_dtype_and_view_that_torch_pickles_is_read_as_torch_reads_it(torch_judge, tmp_path):
    torch_judge("pickles", tmp_path)
    for name in ("zip", "protocol-4", "legacy"):
        theirs = {
            key: tuple(each[part] for part in ("dtype", "shape", "data"))
            for key, each in deserialize((tmp_path / f"{name}.safetensors").read_bytes())
        }
        with (tmp_path / f"{name}.bin").open("rb") as file:
            header, views = read_pickled(name, file)
            stream, ours = TensorStream(file, header, views), {}
            for key, dtype, shape, start, end in header.tensors:
                stream.seek(header.length + start)
                ours[key] = dtype, list(shape), b"".join(stream.read(7) for _ in range(start, end, 7))
        assert ours == theirs and len(ours) > 18

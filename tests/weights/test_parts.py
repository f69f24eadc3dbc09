from dataclasses import replace

from tests.weight_files import EMBEDDING, load, store
from tokenizer_editor.app.opening import open_address
from tokenizer_editor.features.weights.untrained import untrained_among


def test_a_parts_rows_are_read_from_its_files_wherever_they_lie(folder, tmp_path):
    tensors, part = load(folder), open_address(str(folder)).weights.part
    rows = {name: part.tokenizer.id_of(name) for name in ("<a>", "<b>")}
    tensors[EMBEDDING][rows["<b>"]] = 0
    store(folder, tensors)
    (file,) = (part := open_address(str(folder)).weights.part).files
    moved = file._replace(path=file.path.rename(tmp_path / "text_encoder.safetensors"))
    assert untrained_among(replace(part, files=[moved]), rows) == {"<b>": "zero"}

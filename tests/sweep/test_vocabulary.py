"""Each type of model runs after its base vocabulary is extended or trimmed, and old text keeps its logits."""

import pytest

from tests.corpus.material import write_lines
from tests.sweep.model_names import MODELS
from tests.sweep.test_weights import ROUNDING, TEXT

pytestmark = pytest.mark.torch
REFUSALS = (
    "A Unigram vocabulary cannot be extended",
    "and this is WordLevel",
    "and this is fastBPE",
    "[token-after-timestamps]",
)


@pytest.mark.parametrize("command", ["extend", "trim"])
@pytest.mark.parametrize("name", MODELS)
def test_the_model_follows_its_vocabulary(name, command, tiny_model, cli, torch_judge, tmp_path):
    folder, out = tiny_model(name), tmp_path / "out"
    lines = ["qzx qzx"] if command == "extend" else [TEXT, "qzx"]
    words = ["--text", write_lines(tmp_path / "a.txt", lines), *["--entries", 3] * (command == "extend")]
    ran = cli(command, folder, *words, "--weights", "--out", out, status=None)
    if ran.status:
        assert any(reason in ran.err for reason in REFUSALS), ran.err
        return
    found = torch_judge("compare", folder, out, TEXT)
    assert found["gap"] < ROUNDING and not found["gone" if command == "extend" else "come"]
    before, after = (torch_judge("run", each, "hello qzx") for each in (folder, out))
    assert after["named"].items() >= {key: name for key, name in before["named"].items() if name}.items()
    assert len(after["ids"]) < len(before["ids"]) if command == "extend" else after["tokens"] == before["tokens"]

"""An export holds only what belongs to the model, and no copy is more open than its source."""

import os
import stat

import pytest

from tests.serving.gguf_files import write_gguf
from tests.storage.test_saving import posix, save
from tests.support import CONFIG, TOKENIZER, contents, update
from tests.weight_files import SINGLE
from tests.weights.rows import small_model
from tokenizer_editor.app.opening import open_address


@pytest.fixture
def folder(tmp_path):
    usual = os.umask(0o022)
    made = small_model(tmp_path / "model")
    (made / SINGLE).chmod(0o644)  # The safetensors library writes it private.
    yield made
    os.umask(usual)


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def test_an_export_takes_the_models_papers_and_code_and_names_the_rest(folder, cli, tmp_path):
    update(folder, "config.json", auto_map={"AutoModel": "network.Model"})
    code = {
        "network.py": "from .layers import Block\nfrom . import rotary\n",
        "layers.py": "from .kernels import fuse\nSTATISTICS = 'means.json'\n",
    }
    kept = code | dict.fromkeys(["README.md", "LICENSE.txt", "rotary.py", "kernels.py", "means.json"], "")
    private = ["data/", "hf_token.txt", "notes.md", "patients.csv", "results.json", "train.py"]
    plain = set(contents(folder))
    (folder / "data").mkdir()
    for name, text in (kept | dict.fromkeys([*private[1:], "data/train.jsonl", ".env"], "secret")).items():
        (folder / name).write_text(text)
    saved = cli("export", folder, "--weights", "--out", tmp_path / "out", "--json")
    assert contents(tmp_path / "out") == {name: contents(folder)[name] for name in {*plain, *kept}}
    assert f"Left out, as not known to be part of the model: {', '.join(private)}." in saved.err
    assert saved.json["weights"]["left_out"] == private


@posix
@pytest.mark.parametrize(
    ("ours", "folders", "files"), [(0o700, 0o700, 0o600), (0o750, 0o750, 0o640), (0o777, 0o755, 0o644)]
)
def test_an_export_is_no_more_open_than_its_folder(ours, folders, files, folder, cli, tmp_path):
    (folder / "1_Pooling").mkdir()
    (folder / "1_Pooling" / "config.json").write_text("{}")
    folder.chmod(ours)
    (tmp_path / "empty").mkdir()
    for name, words in (("new", ["--weights"]), ("empty", [])):
        cli("add", folder, "<new>", *words, "--out", out := tmp_path / name)
        assert {mode(path) for path in (out, *out.rglob("*")) if path.is_dir()} == {folders}
        assert {mode(path) for path in out.rglob("*") if path.is_file()} == {files}


@posix
def test_a_private_file_stays_private_in_an_export_into_the_current_folder_too(folder, cli, tmp_path, monkeypatch):
    (folder / SINGLE).chmod(0o600)
    (tmp_path / "here").mkdir()
    monkeypatch.chdir(tmp_path / "here")
    for out in (tmp_path / "out", tmp_path / "here"):
        cli("add", folder, "<new>", "--weights", "--out", out)
        assert (mode(out / SINGLE), mode(out / TOKENIZER)) == (0o600, 0o644)


@posix
def test_a_new_file_is_as_private_as_the_tokenizers_others(folder):
    (folder / CONFIG).chmod(0o600)
    opened = open_address(str(folder))
    save(opened.source, opened.snapshot.contents() | {"chat_template.jinja": b"new"})
    assert [mode(folder / name) for name in ("chat_template.jinja", CONFIG, TOKENIZER)] == [0o600, 0o600, 0o644]


@posix
@pytest.mark.parametrize(
    ("of_file", "of_folder", "expected"), [(0o600, 0o755, 0o600), (0o644, 0o700, 0o600), (0o644, 0o755, 0o644)]
)
def test_a_gguf_export_is_no_more_open_than_its_source(of_file, of_folder, expected, folder, cli, tmp_path):
    write_gguf(source := folder / "model.gguf")
    source.chmod(of_file)
    folder.chmod(of_folder)
    cli("export", source, "--out", tmp_path / "out.gguf")
    assert mode(tmp_path / "out.gguf") == expected


@posix
@pytest.mark.parametrize("was_there", [True, False])
def test_dropped_rows_and_the_data_folder_are_private(was_there, folder, cli, tmp_path, monkeypatch):
    monkeypatch.setenv("TOKENIZER_EDITOR_HOME", str(home := tmp_path / "data"))
    if was_there:
        home.mkdir()
    cli("remove", folder, "<a>", "--renumber", "--weights", "--in-place")
    modes = {(path.suffix or path.name): mode(path) for path in (home, *home.rglob("*"))}
    assert modes == {"data": 0o700, "previous": 0o700, "dropped-rows": 0o700, ".zip": 0o600, ".safetensors": 0o600}

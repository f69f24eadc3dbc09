import os
import shutil
import subprocess
import sys

import pytest
from huggingface_hub.utils import validate_repo_id

from tokenizer_editor.app.upload import upload_command
from tokenizer_editor.core.paths import shell_quoted

AWKWARD = "Ann's “new” $HOME `id` \\' ; 50%.."


@pytest.mark.skipif(sys.platform == "win32", reason="It runs a Unix shell.")
@pytest.mark.parametrize("shell", ["sh", "bash", "zsh", "fish"])
def test_each_shell_reads_the_folders_name_as_it_is(shell, tmp_path, monkeypatch):
    if not (program := shutil.which(shell)):
        pytest.skip(f"There is no {shell}.")
    monkeypatch.setenv("SHELL", program)
    (folder := tmp_path / AWKWARD).mkdir()
    command = upload_command(folder).replace("hf", "printf '%s\\n'", 1)
    words = subprocess.run([program, "-c", command], capture_output=True, check=True).stdout.splitlines()
    assert list(map(os.fsdecode, words)) == ["upload", "Ann-s-new-HOME-id-50", str(folder), ".", "--private"]


def test_the_shells_of_windows(monkeypatch):
    monkeypatch.setattr("tokenizer_editor.core.paths.sys.platform", "win32")
    for name in ("SHELL", "PROMPT"):
        monkeypatch.delenv(name, raising=False)
    assert shell_quoted("C:\\Ann's $x") == "'C:\\Ann''s $x'"
    assert shell_quoted("C:\\Ann's model") == '"C:\\Ann\'s model"'
    monkeypatch.setenv("PROMPT", "$P$G")
    assert shell_quoted("C:\\a %b%") == '"C:\\a "^%"b"^%""'


@pytest.mark.parametrize("name", ["模型", "-a--b..c.git", "x" * 200])
def test_the_repositorys_name_is_one_that_the_hub_takes(name, tmp_path):
    validate_repo_id(upload_command(tmp_path / name).split()[2])


def test_only_an_export_gives_it(make, cli, tmp_path):
    assert "hf upload" not in cli("add", folder := make("bert"), "<a>", "--in-place").err
    assert "hf upload out " in cli("export", folder, "--out", tmp_path / "out").err

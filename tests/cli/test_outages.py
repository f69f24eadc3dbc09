"""A save that could not be verified writes nothing, and a status never claims more than was done."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import append, contents, program, snapshot

BREAKING = ("tokenizer_class", '"T5Tokenizer"', "--in-place")
ON_READING_THE_CONFIG = """
import os, signal, sys
def hook(event, arguments):
    if event == "open" and "-stage-" in str(arguments[0]) and "w" not in str(arguments[1]) and "-c" in sys.argv:
        {}
sys.addaudithook(hook)
"""
OUTAGES = {
    "transformers is broken": ("transformers.py", "raise ImportError('half installed')", "half installed"),
    "tokenizers is broken": ("tokenizers.py", "raise SystemExit(3)", "cannot run"),
    "every load raises": ("sitecustomize.py", ON_READING_THE_CONFIG.format("raise OSError(5, 'no')"), "healthy"),
    "killed": ("sitecustomize.py", ON_READING_THE_CONFIG.format("os.kill(os.getpid(), 9)"), "killed|status 9"),
    "crashes on this folder only": (
        "sitecustomize.py",
        ON_READING_THE_CONFIG.format("'healthy' in str(arguments[0]) or os.abort()"),
        "crashed",
    ),
}


@pytest.mark.parametrize("name", OUTAGES)
@pytest.mark.sampled(3)
def test_nothing_is_written_while_a_loader_gives_no_answer(name, make, cli, tmp_path, monkeypatch, capsys):
    module, code, said = OUTAGES[name]
    before = contents(folder := make("bert"))
    (tmp_path / module).write_text(code)
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join([str(tmp_path), os.environ.get("PYTHONPATH", "")]))
    result = program("set", folder, *BREAKING)
    assert result.returncode == 2 and contents(folder) == before
    assert (
        "Nothing was written" in result.stderr and re.search(said, result.stderr) and "Already in" not in result.stderr
    )


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux honours ulimit -d")
def test_a_memory_limit_is_not_blamed_on_the_folder(make):
    before = contents(folder := make("bert"))
    for words in (["set", folder, *BREAKING], ["check", folder]):
        command = ["sh", "-c", 'ulimit -d 70000; exec "$@"', "sh", sys.executable, "-m", "tokenizer_editor", *words]
        result = subprocess.run(command, capture_output=True, text=True, check=False, timeout=300)
        assert result.returncode == 2 and "load-fails" not in result.stdout + result.stderr, result.stderr
        assert "Unexpected error" not in result.stderr
    assert contents(folder) == before


def into_a_closed_pipe(*words):
    reading, writing = os.pipe()
    os.close(reading)
    command = [sys.executable, "-m", "tokenizer_editor", *map(str, words)]
    status = subprocess.run(command, stdout=writing, stderr=writing, check=False).returncode
    os.close(writing)
    return status


def test_a_closed_pipe_changes_neither_the_work_nor_the_status(make):
    folder, other = make("bert"), make("bert")
    assert into_a_closed_pipe("add", folder, "<new>", "--in-place") == 0 and snapshot(folder).id_of("<new>")
    assert into_a_closed_pipe("diff", folder, other) == 1
    assert into_a_closed_pipe("rename", folder, "<nothing>", "x", "--in-place") == 1
    assert into_a_closed_pipe("tokens", folder) == 0
    append(other, "<late>", skip=2)
    assert into_a_closed_pipe("check", other) == 1


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_result_that_cannot_be_written_is_no_success():
    with Path("/dev/full").open("w") as full:
        command = [sys.executable, "-m", "tokenizer_editor", "tokens", "sample:t5-style"]
        result = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True, check=False)
    assert result.returncode == 2 and "standard output" in result.stderr


@pytest.mark.parametrize("module", ["argparse", "subprocess", "pydantic", "tokenizer_editor.app.document"])
def test_ctrl_c_during_start_up_prints_no_traceback(module, make):
    script = (
        "import signal, sys; signal.signal(signal.SIGINT, signal.default_int_handler);"
        "from tokenizer_editor.__main__ import main;"
        f"sys.addaudithook(lambda e, a: e == 'import' and a[0] == {module!r} and signal.raise_signal(signal.SIGINT));"
        "sys.exit(main())"
    )
    result = subprocess.run(
        [sys.executable, "-c", script, "check", make("bert")], capture_output=True, text=True, check=False
    )
    assert (result.returncode, result.stderr) == (130, "Interrupted.\n")


def test_a_killed_processs_staging_folder_is_cleared_and_a_living_ones_is_not(tmp_path, monkeypatch):
    for name in ("TMPDIR", "TEMP"):
        monkeypatch.setenv(name, str(tmp_path))
    (tmp_path / "tokenizer-editor-mine" / "files").mkdir(parents=True)
    script = (
        "import sys, tokenizer_editor; editor = tokenizer_editor.open('sample:t5-style'); "
        "editor.encode('a'); print(flush=True); sys.stdin.read()"
    )
    with subprocess.Popen([sys.executable, "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as victim:
        victim.stdout.readline()
        program("tokens", "sample:t5-style")
        assert len(list(tmp_path.glob("*/files/tokenizer/tokenizer.json"))) == 1
        victim.kill()
    program("tokens", "sample:t5-style")
    assert [path.name for path in tmp_path.iterdir()] == ["tokenizer-editor-mine"]


def test_a_name_may_start_with_a_tilde(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cli("add", "sample:t5-style", "<a>", "--out", "~edited", "--record", "~edits.json")
    assert "<a>" in cli("tokens", "~edited").out and (tmp_path / "~edits.json").is_file()


@pytest.mark.skipif(sys.platform != "win32", reason="elsewhere a quote can be part of a name")
def test_a_path_copied_from_explorer_opens_with_its_quotes(make, cli):
    assert "[MASK]" in cli("tokens", f'"{make("bert")}"').out

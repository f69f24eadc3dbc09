"""Shell completion, the menu entry, and starting with no console."""

import configparser
import os
import plistlib
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest
from PIL import Image

from tests.support import program, snapshot
from tokenizer_editor.app import menu_entry
from tokenizer_editor.cli.arguments import command_parsers

SHELLS = {"bash": ["--norc"], "zsh": ["--no-rcs"], "fish": ["--no-config"]}
COMPLETED = {
    "ren": "rename",
    "my-": "my-model",
    "check my-": "check my-model",
    "check x --str": "check x --strict",
    "check x --target oll": "check x --target ollama",
    "add x y --init ze": "add x y --init zeros",
    "apply x --recipe edi": "apply x --recipe edits.json",
}


@pytest.mark.parametrize("shell", SHELLS)
def test_tab_in_a_real_shell_completes_commands_options_values_and_paths(shell, cli, tmp_path):
    if sys.platform == "win32" or not shutil.which(shell):
        pytest.skip(f"needs {shell} and a terminal")
    import pty

    (tmp_path / "my-model").mkdir()
    (tmp_path / "edits.json").touch()
    (tmp_path / "_tokenizer-editor").write_bytes(cli("completion", shell).out.encode())
    (stand_in := tmp_path / "tokenizer-editor").write_text('#!/bin/sh\necho "$@" >> lines\n')
    stand_in.chmod(0o755)
    typed = ["fpath+=$PWD; autoload compinit; compinit -u -D" if shell == "zsh" else "source ./_tokenizer-editor"]
    typed += [*(f"tokenizer-editor {start}\t" for start in COMPLETED), "exit", ""]
    ours, theirs = pty.openpty()
    settings = {"PATH": f"{tmp_path}:{os.environ['PATH']}", "HOME": str(tmp_path), "TERM": "dumb"}
    with subprocess.Popen([shell, *SHELLS[shell]], cwd=tmp_path, env=settings, preexec_fn=lambda: os.login_tty(theirs)):
        os.close(theirs)
        os.write(ours, "\n".join(typed).encode())
        with suppress(OSError):  # The terminal closes with the shell.
            while os.read(ours, 1 << 16):
                pass
    os.close(ours)
    assert [line.rstrip("/") for line in (tmp_path / "lines").read_text().splitlines()] == list(COMPLETED.values())


def test_powershell_gets_a_script_with_every_command(cli):
    script = cli("completion", "powershell").out
    assert "Register-ArgumentCompleter" in script and all(f"'{name}'" in script for name in command_parsers())


@pytest.fixture
def odd_python(tmp_path, monkeypatch):
    """An installation whose path needs every kind of quoting."""
    if sys.platform == "win32":
        pytest.skip("Windows has neither such names nor shell scripts")
    (python := tmp_path / 'my "$HOME" `é` \\ it\'s' / "python").parent.mkdir()
    python.write_text(f'#!/bin/sh\nprintf "%s\\n" "$@" > {tmp_path}/started\n')
    python.chmod(0o755)
    monkeypatch.setattr(sys, "executable", str(python))
    return tmp_path / "started"


def test_the_entry_is_added_and_removed_on_request(cli):
    path = menu_entry.location()
    assert not path.exists()
    for _ in range(2):
        assert str(path) in cli("menu-entry").out and path.exists()
    assert "Removed" in cli("menu-entry", "--remove").out and not path.exists()
    assert "There is no" in cli("menu-entry", "--remove").out
    path.parent.rmdir()
    path.parent.touch()
    assert "could not be written" in cli("menu-entry", status=1).err


@pytest.mark.skipif(not (shutil.which("gio") and shutil.which("desktop-file-validate")), reason="needs GLib's launcher")
def test_a_linux_desktop_starts_the_entry(odd_python, cli, tmp_path):
    cli("menu-entry")
    path = menu_entry.location()
    assert subprocess.check_output(["desktop-file-validate", path]) == b""
    # The program inherits the pipe, so reading that to its end waits for it.
    subprocess.check_output(["gio", "launch", path, tmp_path / "a model"])
    assert odd_python.read_text().splitlines() == ["-P", "-m", "tokenizer_editor", str(tmp_path / "a model")]
    (entry := configparser.RawConfigParser()).read(path, "utf-8")
    assert Path(entry["Desktop Entry"]["Icon"]).is_file()


def test_a_macs_bundle_starts_the_editor_and_takes_folders(odd_python, cli, tmp_path, monkeypatch):
    monkeypatch.setattr(menu_entry, "location", lambda: tmp_path / "Editor.app")
    cli("menu-entry")
    contents = tmp_path / "Editor.app" / "Contents"
    facts = plistlib.loads((contents / "Info.plist").read_bytes())
    subprocess.run([contents / "MacOS" / facts["CFBundleExecutable"], "a model"], check=True)
    assert odd_python.read_text().splitlines() == ["-P", "-m", "tokenizer_editor", "a model"]
    assert "public.folder" in facts["CFBundleDocumentTypes"][0]["LSItemContentTypes"]
    with Image.open(contents / "Resources" / facts["CFBundleIconFile"]) as icon:
        assert icon.format == "ICNS"
    cli("menu-entry", "--remove")
    assert not contents.parent.exists()


@pytest.mark.skipif(sys.platform != "win32", reason="needs Windows' shell")
def test_the_start_menus_shortcut_leads_to_the_python_with_no_console(cli):
    from comtypes import CoCreateInstance
    from comtypes.persist import IPersistFile
    from comtypes.shelllink import IShellLinkW, ShellLink

    cli("menu-entry")
    link = CoCreateInstance(ShellLink._reg_clsid_, IShellLinkW)
    link.QueryInterface(IPersistFile).Load(str(menu_entry.location()), 0)
    assert Path(link.GetPath()).samefile(Path(sys.executable).with_name("pythonw.exe"))
    assert link.GetArguments() == "-P -m tokenizer_editor"
    with Image.open(link.GetIconLocation()[0]) as icon:
        assert icon.format == "ICO"


def test_it_works_with_no_console(make):
    """pythonw has no standard streams, and starts the loaders as pythonw too."""
    python = Path(sys.executable).with_name("pythonw.exe") if sys.platform == "win32" else sys.executable
    script = (
        "import sys; sys.stdin = sys.stdout = sys.stderr = None; from tokenizer_editor.__main__ import main; "
        "status = main(); sys.stderr.write('as a library would'); sys.exit(status)"
    )
    subprocess.run([python, "-c", script, "add", folder := make("bert"), "<new>", "--in-place"], check=True)
    assert snapshot(folder).id_of("<new>")


def test_code_page_1252_changes_no_token_path_or_message(make, tmp_path):
    legacy = {"env": os.environ | {"PYTHONIOENCODING": "cp1252", "PYTHONUTF8": "0"}}
    folder, token = make("chat").rename(tmp_path / "模型 é"), "<你好→🙂>"
    assert program("add", folder, token, "--special", "--in-place", **legacy).returncode == 0
    found = program("encode", folder, "-", "--loader", "tokenizers", "--json", input=token, **legacy).stdout
    assert f'"tokens": ["{token}"]' in found
    assert f"“{token}” is not a command" in program(token, "x", **legacy).stderr

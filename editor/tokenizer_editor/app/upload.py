"""The command that puts an export on the Hub, for the user to copy. The editor uploads nothing itself."""

import os
import re
import shlex
import sys
from pathlib import Path


def quoted(word: str) -> str:
    """For the user's shell. Windows names none, but only its Command Prompt sets PROMPT."""
    shell = Path(os.environ.get("SHELL", "")).stem
    if re.fullmatch(r"[\w./:-]+", word, re.ASCII):
        return word
    if shell == "fish":
        return "'" + re.sub(r"['\\]", r"\\\g<0>", word) + "'"
    is_windows = sys.platform == "win32" and not shell
    if is_windows and "PROMPT" in os.environ:
        return '"' + word.replace("%", '"^%"') + '"'
    if is_windows or shell == "pwsh":
        return "'" + re.sub("['‘’‚‛]", r"\g<0>\g<0>", word) + "'"
    return shlex.quote(word)


def upload_command(export: Path) -> str:
    """To a repository of the export's name. One that is not there yet is made private."""
    path = export.resolve()
    name = re.sub(r"[^\w.]+", "-", path.name, flags=re.ASCII)
    name = re.sub(r"\.+", ".", name)[:96].strip("-.").removesuffix(".git") or "model"
    return f"hf upload {name} {quoted(str(path))} {'.' if path.is_dir() else quoted(path.name)} --private"

"""Paths as users type them, and as their shells need them written."""

import os
import re
import shlex
import sys
from pathlib import Path


def typed_path(text: str) -> Path:
    """A file may be called “~name”. Path.expanduser raises if there is no such user, and Windows makes one up."""
    if sys.platform == "win32":
        text = text.strip('"')  # Explorer's “Copy as path” adds quotes, which no name there can hold.
        if Path(text).parts[:1] != ("~",):
            return Path(text)
    return Path(os.path.expanduser(text))  # noqa: PTH111


def shell_quoted(word: str) -> str:
    """Windows names no shell. Both of its own read double quotes, and only the Command Prompt sets PROMPT."""
    shell = Path(os.environ.get("SHELL", "")).stem
    if re.fullmatch(r"[\w./:-]+", word, re.ASCII):
        return word
    if shell == "fish":
        return "'" + re.sub(r"['\\]", r"\\\g<0>", word) + "'"
    is_windows = sys.platform == "win32" and not shell
    if is_windows and ("PROMPT" in os.environ or not re.search("[$`%“”„]", word)):
        return '"' + word.replace("%", '"^%"') + '"'
    if is_windows or shell == "pwsh":
        return "'" + re.sub("['‘’‚‛]", r"\g<0>\g<0>", word) + "'"
    return shlex.quote(word)

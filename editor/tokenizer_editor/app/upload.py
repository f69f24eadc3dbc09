"""The command that puts an export on the Hub, for the user to copy. The editor uploads nothing itself."""

import re
from pathlib import Path

from ..core.paths import shell_quoted


def upload_command(export: Path) -> str:
    """To a repository of the export's name. One that is not there yet is made private."""
    path = export.resolve()
    name = re.sub(r"[^\w.]+", "-", path.name, flags=re.ASCII)
    name = re.sub(r"\.+", ".", name)[:96].strip("-.").removesuffix(".git") or "model"
    return f"hf upload {name} {shell_quoted(str(path))} {'.' if path.is_dir() else shell_quoted(path.name)} --private"

"""Writing a snapshot to a private folder for the loaders to read."""

import shutil
from functools import reduce
from pathlib import Path
from typing import Any

from ..core.errors import LoaderUnavailableError, UnreadableError
from ..core.formats import names
from ..core.formats.base import File, JsonFile
from ..core.formats.parse import parse_file
from ..core.snapshot.snapshot import Snapshot
from ..core.values import ABSENT
from .scratch import ScratchFolder

_PATH_KEYS = ("vocab", "merges", "source_spm", "target_spm", "init_inputs")


def staging_failure(error: OSError) -> str:
    return f"The files could not be staged in the temporary folder: {error.strerror}."


def path_keys(config: dict[str, Any]) -> list[str]:
    """The keys whose values a loader would open as paths."""
    return [
        key
        for key, value in config.items()
        if (value and (key.endswith(("_file", "_files")) or (key in _PATH_KEYS and not isinstance(value, dict))))
        or (key == "audio_tokenizer" and value)
        or (key == "sp_model_kwargs" and isinstance(value, dict) and "model_file" in value)
    ]


def _without_paths(file: File, base_name: str) -> File:
    if file.name != base_name:  # A processor's second tokenizer, which is otherwise carried unread.
        try:
            file, _ = parse_file(base_name, file.data)
        except UnreadableError:
            return File(file.name, b"{}")
    if isinstance(file, JsonFile):
        return reduce(lambda each, key: each.with_key([key], ABSENT), path_keys(file.value), file)
    return file


class StagedFiles:
    """The bytes that would be saved, less any code and any path in a config. Deleted with the object."""

    def __init__(self, snapshot: Snapshot) -> None:
        if snapshot.vocabulary and not snapshot.tokenizer and not snapshot.declared_class:
            snapshot = snapshot.with_setting("tokenizer_class", snapshot.class_name)
        read = (names.CONFIG, names.SPECIALS, names.MODEL_CONFIG, *names.PROCESSOR_CONFIGS)
        contents = snapshot.contents() if snapshot.can("pipeline") else {}
        for name, file in snapshot.files.items():
            if (base_name := name.rpartition("/")[2]) in read:
                contents[name] = _without_paths(file, base_name).data
        try:
            self._scratch = ScratchFolder()
            self.path = self._scratch.path / "tokenizer"
            self.path.mkdir()
            for name, data in contents.items():
                if not name.endswith(".py"):
                    (self.path / name).parent.mkdir(exist_ok=True)
                    (self.path / name).write_bytes(data)
        except OSError as error:
            raise LoaderUnavailableError(staging_failure(error)) from None

    def without_remote_code(self) -> Path:
        """A copy for a program that would run the code which a config points to, wherever that lies."""
        copy = shutil.copytree(self.path, self.path.with_name("model"), dirs_exist_ok=True)
        for path in filter(Path.exists, (copy / names.CONFIG, copy / names.MODEL_CONFIG)):
            if isinstance(file := parse_file(path.name, path.read_bytes())[0], JsonFile):
                path.write_bytes(file.with_key(["auto_map"], ABSENT).data)
        return copy

    def remove(self) -> None:
        self._scratch.remove()

"""The files beside a tokenizer that are no part of its snapshot."""

import json
import os
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..core.errors import UnreadableError
from ..core.formats import layouts, names
from ..core.formats.base import BrokenFile, JsonFile
from ..core.formats.referring import ReferringFile
from ..core.formats.role_files import DECODER, RoleFile
from ..core.formats.text import decode
from ..core.formats.token_keys import leaves
from ..core.snapshot.snapshot import Snapshot
from ..core.values import Json
from .belongings import (
    Belongings,
    belongings,
    belongings_around,
    has_own_tokenizer,
    holds_conversions,
    holds_tensors,
    is_part,
    reads_no_ids,
)
from .source import Source

_MOST_CONFIG_BYTES, _MOST_OTHER_BYTES = 32 << 20, 1 << 20
_RESULTS = re.compile(r"(?:results?|metrics|predictions|history|log)\.json$|^(?:wandb|logs|runs)/")
_MOST_FILES_BESIDE_A_CONFIG = 500


def sizes_in(folder: Path, is_deep: bool = True) -> dict[str, int]:
    """By relative path. Of a subfolder that is no part of the model, only the files that tell what it is."""
    found: dict[str, int] = {}
    for top in folder.iterdir():
        paths = _files_to_list(top, is_deep) if top.is_dir() and not top.name.startswith(".") else [top]
        found |= {path.relative_to(folder).as_posix(): path.stat().st_size for path in paths if path.is_file()}
    return found


def _files_to_list(top: Path, is_deep: bool) -> Iterator[Path]:
    """A dataset beside a model may have a million files."""
    wants_all = is_part(top.name) or layouts.is_module(top.name) or holds_conversions(top.name)
    for root, folders, inside in os.walk(top):
        is_apart = has_own_tokenizer(inside)
        folders[:] = [name for name in folders if is_deep and not is_apart and not name.startswith(".")]
        for place, name in enumerate(inside):
            is_config = name.endswith((".json", ".py")) and len(inside) <= _MOST_FILES_BESIDE_A_CONFIG
            if wants_all or is_apart or is_config or not place or holds_tensors(name):
                yield Path(root, name)


def sizes_of(source: Source) -> dict[str, int]:
    """By relative path. A lone file has nothing beside it."""
    if source.hub:
        return dict(source.hub.sizes)
    try:
        return sizes_in(source.folder) if source.folder and not source.lone else {}
    except OSError as error:
        raise UnreadableError(str(error.filename), f"{error.strerror}.") from None


def files_around(source: Source, snapshot: Snapshot, models: Collection[str]) -> Belongings:
    """Those of a pipeline, or of a model of several modules, that lie outside the folders of these `models`."""
    if not snapshot.place.name:
        return Belongings()
    index = snapshot.stored_files.get(names.PIPELINE_INDEX)
    components = index.value if isinstance(index, JsonFile) else {}
    # A component of the folder's own is named by its module, and so is such a pipeline.
    modules = {name: each[0] for name, each in components.items() if isinstance(each, list) and each}
    code = {layouts.inside("" if name == "_class_name" else name, f"{module}.py") for name, module in modules.items()}

    def is_component(folder: str) -> bool:
        return folder in components if index else layouts.is_module(folder)

    return belongings_around(sizes_of(source), models, is_component, code)


def unread_around(source: Source, snapshot: Snapshot) -> list[str]:
    """The tensors outside a part's own folder that may read its ids: at the model's root, or in one of its modules."""
    if not snapshot.place.name:
        return []
    modules = [path.rpartition("/")[0] for path in snapshot.place.outside.values() if "/" in path]
    prefixes, sizes = tuple(f"{module}/" for module in modules if not reads_no_ids(module)), sizes_of(source)
    at_root = belongings({name: size for name, size in sizes.items() if "/" not in name}, ()).unread
    has_root_part = any(place.model == "" for place in layouts.places_among(sizes))
    return [
        *(() if has_root_part else at_root),
        *(name for name in sizes if name.startswith(prefixes) and holds_tensors(name)),
    ]


def _is_named_config(name: str) -> bool:
    return name.lower().endswith("config.json")


def _text(source: Source, name: str) -> str:
    """Empty for a file that is large, cannot be read, or is still on the Hub."""
    limit = _MOST_CONFIG_BYTES if _is_named_config(name) else _MOST_OTHER_BYTES
    with suppress(OSError, UnreadableError):
        if source.folder and (path := source.folder / name).stat().st_size <= limit:
            return decode(name, path.read_bytes())[0]
    return ""


def configs_of(snapshot: Snapshot, source: Source) -> dict[str, Any]:
    """Each JSON object in the folder that may name this tokenizer's tokens, other than the vocabulary's own files.

    A file that is named as a config and cannot be read has None. One that is still on the Hub is left out.
    """
    found: dict[str, Any] = {}
    source = source.of_model(snapshot.place)
    texts = {name: _text(source, name) for name in belongings(sizes_of(source), ()).configs}
    for name, file in snapshot.files.items():
        if isinstance(file, ReferringFile | RoleFile):
            found[name] = file.value
        elif _is_named_config(name) and "tokenizer" not in name and not isinstance(file, BrokenFile):
            texts[name] = file.data.decode(errors="replace")
    for name, text in texts.items():
        try:
            value = json.loads(text)
        except (ValueError, RecursionError):
            found |= {name: None} if _is_named_config(name) and (text or not source.hub) else {}
            continue
        # A list is data.
        if isinstance(value, dict) and not _is_no_config(name, value):
            found[name] = value
    return found


def _is_no_config(name: str, value: Json) -> bool:
    """A tokenizer under another name, a recipe, an id map, or the results of a run."""
    is_ours = "version" in value and ("steps" in value or "ids" in value)
    return is_ours or "added_tokens" in value or DECODER in value or _RESULTS.search(name) is not None


def loaded_instead(snapshot: Snapshot) -> list[str]:
    """The files that transformers may take in the place of tokenizer.json."""
    listed = snapshot.settings.get("fast_tokenizer_files")
    versioned = [name for name in listed if isinstance(name, str)] if isinstance(listed, list) else []
    return [name for name in versioned if name in snapshot.files and name != names.TOKENIZER]


def model_code(snapshot: Snapshot, source: Source, files: Collection[str]) -> set[str]:
    """The modules that the configs name, those that they import, and the files that they spell out. None is run."""
    configs = [file.value for file in snapshot.files_of(ReferringFile)] + [snapshot.settings]
    named = [text for each in configs for key in ("auto_map", "custom_pipelines") for _, text in leaves(each.get(key))]
    if modules := snapshot.files.get(names.SENTENCE_MODULES):
        named += re.findall(r'"type":\s*"(\w+\.\w+)"', modules.data.decode(errors="replace"))
    waiting = [f"{text.rpartition('--')[2].partition('.')[0]}.py" for text in named if isinstance(text, str)]
    if source.hub and any(name in files for name in waiting):  # Its imports are unknown until it is downloaded.
        return {name for name in files if name.endswith(".py") and "/" not in name}
    found = set[str]()
    while waiting:
        if (name := waiting.pop()) in files and name not in found:
            found.add(name)
            code = _text(source, name) if name.endswith(".py") else ""
            imported = re.findall(r"^\s*from\s+\.(\w+)", code, re.MULTILINE)
            imported += re.findall(r"\w+", " ".join(re.findall(r"^\s*from\s+\.\s+import\s+(.*)", code, re.MULTILINE)))
            waiting += [*(f"{module}.py" for module in imported), *re.findall(r"""["']([\w.-]+\.\w+)["']""", code)]
    return found

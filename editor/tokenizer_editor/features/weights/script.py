"""A complete script that does a plan with torch, for weights that the editor cannot change itself."""

from importlib.resources import files
from pathlib import Path
from pprint import pformat
from typing import Any

from ...core.formats import names
from ...core.formats.model_config import ModelConfigFile
from ...core.snapshot.snapshot import Snapshot
from ...core.values import consecutive
from ...storage.source import Source
from .parts import Obstacle
from .row_plan import RowPlan


def _differences(before: Any, after: Any, path: tuple[str, ...]) -> dict[tuple[str, ...], Any]:
    if not (isinstance(before, dict) and isinstance(after, dict)):
        return {} if before == after else {path: after}
    return {k: v for key, item in after.items() for k, v in _differences(before.get(key), item, (*path, key)).items()}


def script_for(
    obstacle: Obstacle, source: Source, edited: Snapshot, fitted: Snapshot, rows: RowPlan, target: Path | None
) -> str:
    """Empty where it would not work: without a config, for an adapter, or where there are several vocabularies."""
    others = (names.ADAPTER_CONFIG, *names.SIDE_VOCABULARIES)
    has_languages = names.LANGUAGE_ADAPTER.fullmatch(obstacle.file)
    if edited.model_config is None or has_languages or not edited.files.keys().isdisjoint(others):
        return ""
    hub = source.hub
    where = {"revision": hub.commit, "subfolder": hub.address.path} if hub else {}
    settings: dict[tuple[str, ...], Any] = {}
    for file in fitted.files_of(ModelConfigFile):
        if was := edited.file(file.name, ModelConfigFile):
            settings |= _differences(was.value, file.value, (file.name,))
    beside = Path(f"{source.name.rpartition('/')[2]}-edited")
    values = {
        "MODEL": hub.address.repository if hub else str(source.folder),
        "WHERE": where,
        "EDITED": str((target or (source.folder.parent / beside if source.folder and not hub else beside)).absolute()),
        "BEFORE": rows.before,
        "AFTER": rows.after,
        "MOVED": rows.moved,
        "NEW": consecutive(index for index, old in rows.sources.items() if old is None),
        "INIT": rows.options.init,
        "LIKE": dict(rows.options.like),
        "SPELLINGS": dict(rows.spellings),
        "SETTINGS": settings,
    }
    constants = "".join(f"{name} = {pformat(value, compact=True, width=100)}\n" for name, value in values.items())
    text = files("tokenizer_editor_resources").joinpath("resize_script.txt").read_text(encoding="utf-8")
    return text.replace("# CONSTANTS\n", constants)

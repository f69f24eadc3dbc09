"""Ids and rows never disagree: an id gets another meaning only if everything that reads it follows."""

from collections.abc import Container, Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path

from ...checks.rules.edits import Edit
from ...core import limits
from ...core.errors import EditorError, NeedsModelError, RefusedError
from ...core.formats import names
from ...core.formats.base import BrokenFile, CarriedFile
from ...core.formats.foreign_vocabulary import ForeignVocabularyFile
from ...core.formats.referring import ReferringFile
from ...core.formats.token_keys import possible_ids, sections, spelt
from ...core.phrases import quote
from ...core.schema.id_map import IdMap
from ...core.snapshot.loaded_ids import all_ids
from ...core.snapshot.references import spare_among
from ...core.snapshot.snapshot import Snapshot
from ...operations.removing import is_placeholder
from ...storage.belongings import belongings, has_own_tokenizer
from ...storage.other_files import configs_of, loaded_instead, sizes_of
from ...storage.reading import open_address
from .shard_index import ADAPTER, INDEX, PICKLES, SINGLE

# Such a model looks up a hash of several ids, so no row of that table belongs to one token.
_HASHING_KEYS = ("ple_layer_ids", "encoder_hash_byte_group_vocab", "ngram_vocab_size_ratio", "engram_layer_ids")
_ALONE = "To edit the tokenizer alone, export it first, without these edits, and edit the copy."
_MOVE_IT = "Move it out of the folder, or export the tokenizer first, without these edits, and edit the copy."


def _ended_ids(saved: Snapshot, edited: Snapshot, id_map: IdMap) -> tuple[set[int], set[int]]:
    """The old ids of the tokens that end, and those of them that no placeholder holds.

    A spare slot's row means nothing, but a placeholder's is still that of the token it replaced.
    """
    old = {name: index for index in id_map.dropped if (name := saved.name_of(index)) is not None}
    spare = [old[name] for name in spare_among(saved, old) if not is_placeholder(name)]
    now = {index: edited.name_of(index) or "" for index in id_map.dropped & id_map.new}
    ended = set(old.values()).difference(spare, (index for index, name in now.items() if old.get(name) == index))
    return ended, ended.difference(index for index, name in now.items() if is_placeholder(name))


def needs_model(saved: Snapshot, edited: Snapshot, id_map: IdMap) -> bool:
    """Whether the weights beside the tokenizer would give some token another's row, now or after the next addition."""
    if (weights := saved.weights) is None:
        return False
    # A lag note is found by these files, so it would be lost with any change to them.
    noted = [names.TOKENIZER] if saved.tokenizer else names.TOKENIZER_FILES
    if weights.lag and any(saved.files.get(name) is not edited.files.get(name) for name in noted):
        saved, id_map = weights.tokenizer, weights.lag.then(id_map)
    rows = saved.with_weights(weights).embedding_rows
    rows = rows or limits.LARGEST_ID + 1
    if any(min(move) < rows for move in id_map.moved.items()):
        return True
    return min(_ended_ids(saved, edited, id_map)[1], default=rows) < rows


def require_readers_to_follow(edit: Edit, with_model: bool) -> None:
    """Refuse the edit if something in the folder reads the ids that it changes, and would keep the old ones."""
    saved, edited, id_map = edit.saved, edit.edited, edit.id_map
    ended, freed = _ended_ids(saved, edited, id_map)
    is_needed, changed = needs_model(saved, edited, id_map), ended.union(id_map.moved)
    causes = [
        _stuck_tokenizer_files(edit) if id_map.moved else (),
        _stuck_configs(edit, changed) if changed else (),
        _stuck_tensors(edit) if (freed or id_map.moved) and (is_needed or saved.weights is None) else (),
    ]
    for cause in chain.from_iterable(causes):
        raise RefusedError(f"These edits change which token an id means, and cannot be written here. {cause}")
    if is_needed and not with_model:
        raise _needs_model()


def require_model_for_trim(edit: Edit, with_model: bool) -> None:
    """Before a corpus is read for an edit that is sure to move ids."""
    for cause in _stuck_tensors(edit, is_sure=False):
        raise RefusedError(f"Nothing was written, because this would move ids. {cause}")
    if edit.saved.weights and not with_model:
        raise _needs_model()


def _needs_model() -> NeedsModelError:
    return NeedsModelError(
        "Nothing was written, because these edits change which token an id means, and the model would read other "
        f"tokens' rows unless it is written too. {_ALONE}"
    )


def _stuck_tokenizer_files(edit: Edit) -> Iterator[str]:
    snapshot = edit.edited
    for name in loaded_instead(snapshot):
        yield f"transformers loads {name} in the place of {names.TOKENIZER}. Delete fast_tokenizer_files first."
    moves_entries = any(edit.saved.name_of(index) in edit.saved.base_ids for index in edit.id_map.moved)
    for file in snapshot.files_of(CarriedFile):
        if isinstance(file, BrokenFile):
            yield f"{file.name} cannot be read, so it cannot follow. Mend it, or move it out of the folder."
        elif isinstance(file, ForeignVocabularyFile):
            yield f"{file.explanation} It cannot follow, so move it out of the folder first."
        elif moves_entries and (file.name.endswith(".model") or file.name == "dict.txt") and "/" not in file.name:
            yield f"{file.name} holds the vocabulary too, and cannot follow. Move it out of the folder first."


def _stuck_configs(edit: Edit, ids: Container[int]) -> Iterator[str]:
    saved, source = edit.saved, edit.source
    for name, config in configs_of(saved, source).items():
        if config is None:
            if edit.id_map.moved:
                yield f"{name} may hold such an id, and cannot be read as JSON. Mend it, or move it out of the folder."
            continue
        file = saved.file(name, ReferringFile)
        followed = {site.path for site in file.sites} if file else set()
        # The sections of another vocabulary, such as a speech encoder's.
        apart = [path for path, _, is_other in sections(config) if is_other] if file else []
        for path, token_id in possible_ids(config, saved.table.by_content):
            if token_id in ids and path not in followed and not any(path[: len(each)] == each for each in apart):
                yield (
                    f"{spelt(path)} in {name} holds the id of {quote(saved.name_of(token_id) or '')}, {token_id}, and "
                    "the editor does not know that key. Take it out for now, and write the new id there afterwards."
                )
        if "/" in name and config.get("in_features") in {saved.size, saved.embedding_rows} - {None}:
            yield f"The module {name.partition('/')[0]} has an input for each id, and cannot follow. {_ALONE}"


def _stuck_tensors(edit: Edit, is_sure: bool = True) -> Iterator[str]:
    """Until the edit `is_sure`, an adapter's base may yet turn out to have its ids."""
    snapshot, source, weights = edit.saved, edit.source, edit.saved.weights
    if weights and (obstacle := weights.obstacle):
        yield f"The model cannot follow. {obstacle.file}: {obstacle.cause} {_ALONE}"
    for _, section, _ in sections(snapshot.model_config.value) if weights and snapshot.model_config else ():
        for key in filter(section.get, _HASHING_KEYS):
            yield f"This model hashes token ids, as {key} in its config says, so its rows cannot follow. {_ALONE}"
    sizes = sizes_of(source)
    is_adapter = bool(weights) and ADAPTER in sizes and not {SINGLE, INDEX} & sizes.keys()
    if is_adapter and is_sure and not _base_has_ids(edit):
        yield (
            f"{ADAPTER} is an adapter, whose base model keeps the old ids. Make the same edits to the base first, "
            "with its weights and in the folder that the adapter names, or merge the adapter into it."
        )
    others = belongings(sizes, weights.names if weights else ())
    for name in [*others.unread, *(() if weights else others.stale)]:
        yield f"{name} holds tensors that may read those ids, and the editor cannot change it. {_MOVE_IT}"
    if source.folder and not (source.lone or weights) and (model := _model_above(source.folder)):
        yield f"This tokenizer is a part of the model around it, whose {model} cannot follow from here. {_ALONE}"


def _model_above(folder: Path) -> str | None:
    """A diffusers pipeline keeps its tokenizer in a subfolder, and so do some other models."""
    with suppress(OSError):
        beside = {path.name for path in folder.parent.iterdir()}
        if "model_index.json" in beside:
            return "text encoder"
        if not has_own_tokenizer(beside):
            return next((name for name in (SINGLE, INDEX, *PICKLES) if name in beside), None)
    return None


def _base_has_ids(edit: Edit) -> bool:
    """Whether the base that the adapter names is a folder here, with weights and with the very ids that are wanted."""
    config, folder, edited = edit.edited.file(names.ADAPTER_CONFIG, ReferringFile), edit.source.folder, edit.edited
    named = config.value.get("base_model_name_or_path") if config else None
    if not (isinstance(named, str) and named and folder) or edit.source.hub:
        return False
    try:
        base = open_address(str(folder / named)).snapshot
    except (EditorError, OSError, ValueError):
        return False
    if base.weights is None or base.weights.is_adapter or base.weights.lag or base.size != edited.size:
        return False
    return all_ids(base) == all_ids(edited)

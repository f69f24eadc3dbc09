"""Ids and rows never disagree: an id gets another meaning only if everything that reads it follows."""

from collections.abc import Container, Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path

from ...core import limits
from ...core.errors import NeedsBaseError, NeedsModelError, RefusedError, in_part
from ...core.formats import layouts, names
from ...core.formats.base import BrokenFile, CarriedFile
from ...core.formats.foreign_vocabulary import ForeignVocabularyFile
from ...core.formats.module_config import ModuleConfigFile
from ...core.formats.referring import ReferringFile
from ...core.formats.token_keys import possible_ids, sections, spelt
from ...core.phrases import quote
from ...core.schema.id_map import IdMap
from ...core.snapshot.references import spare_among
from ...core.snapshot.snapshot import Snapshot
from ...operations.removing import is_placeholder
from ...operations.unsaved import Unsaved
from ...storage.belongings import belongings, has_own_tokenizer
from ...storage.other_files import configs_of, loaded_instead, sizes_of, unread_around
from .base_edits import has_same_ids
from .checkpoints import entries_among
from .weights import weights_in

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


def needs_model(unsaved: Unsaved) -> bool:
    """Whether the weights beside a tokenizer would give some token another's row, now or after the next addition."""
    return any(map(_needs_own_model, unsaved.each_part))


def _needs_own_model(unsaved: Unsaved) -> bool:
    if (weights := weights_in(unsaved)) is None:
        return False
    saved, edited, id_map = unsaved.saved, unsaved.edited, unsaved.id_map
    # A lag note is found by these files, so it would be lost with any change to them.
    noted = [names.TOKENIZER] if saved.tokenizer else names.TOKENIZER_FILES
    if weights.part.lag and any(saved.files.get(name) is not edited.files.get(name) for name in noted):
        saved, id_map = weights.tokenizer, weights.part.lag.then(id_map)
    rows = saved.architecture.readable_rows(weights.rows) or limits.LARGEST_ID + 1
    if any(min(move) < rows for move in id_map.moved.items()):
        return True
    return min(_ended_ids(saved, edited, id_map)[1], default=rows) < rows


def require_readers_to_follow(unsaved: Unsaved, with_model: bool) -> None:
    """Refuse the edit if something in the folder reads the ids that it changes, and would keep the old ones."""
    _refuse_parting_ways(unsaved)
    for part in unsaved.each_part:
        with in_part(part.label):
            _require_own_readers(part)
    if not with_model and needs_model(unsaved):
        raise _needs_model()


def _refuse_parting_ways(unsaved: Unsaved) -> None:
    for part in map(unsaved.of_part, unsaved.edited.parts) if unsaved.edited.place.tied else ():
        if has_same_ids(part.saved, unsaved.saved) and not has_same_ids(part.edited, unsaved.edited):
            raise RefusedError(
                f"Nothing was written, because {unsaved.edited.place.name} and {part.edited.place.name} must keep the "
                "same tokens and ids. Make the edit in the whole model, with no part picked."
            )


def _require_own_readers(unsaved: Unsaved) -> None:
    saved, edited, id_map = unsaved.saved, unsaved.edited, unsaved.id_map
    ended, freed = _ended_ids(saved, edited, id_map)
    is_needed, changed = _needs_own_model(unsaved), ended.union(id_map.moved)
    causes = [
        _stuck_tokenizer_files(unsaved) if id_map.moved else (),
        _stuck_configs(unsaved, changed) if changed else (),
        _stuck_tensors(unsaved) if (freed or id_map.moved) and (is_needed or weights_in(unsaved) is None) else (),
    ]
    for cause in chain.from_iterable(causes):
        raise RefusedError(f"These edits change which token an id means, and cannot be written here. {cause}")
    if is_needed and (freed or id_map.moved):
        _require_base(unsaved)


def _require_base(unsaved: Unsaved) -> None:
    if (weights := weights_in(unsaved)) and weights.lacks_base:
        raise NeedsBaseError(
            "These edits change which token an id means, and this is an adapter, whose base model keeps the old ids. "
            + weights.why_no_base,
        )


def require_model_for_trim(unsaved: Unsaved, with_model: bool) -> None:
    """Before a corpus is read for an edit that is sure to move ids."""
    for cause in chain.from_iterable(map(_stuck_tensors, unsaved.each_part)):
        raise RefusedError(f"Nothing was written, because this would move ids. {cause}")
    _require_base(unsaved)
    if weights_in(unsaved) and not with_model:
        raise _needs_model()


def _needs_model() -> NeedsModelError:
    return NeedsModelError(
        "Nothing was written, because these edits change which token an id means, and the model would read other "
        f"tokens' rows unless it is written too. {_ALONE}"
    )


def _stuck_tokenizer_files(unsaved: Unsaved) -> Iterator[str]:
    snapshot = unsaved.edited
    for name in loaded_instead(snapshot):
        yield f"transformers loads {name} in the place of {names.TOKENIZER}. Delete fast_tokenizer_files first."
    moves_entries = any(unsaved.saved.name_of(index) in unsaved.saved.base_ids for index in unsaved.id_map.moved)
    for file in snapshot.files_of(CarriedFile):
        if isinstance(file, BrokenFile):
            yield f"{file.name} cannot be read, so it cannot follow. Mend it, or move it out of the folder."
        elif isinstance(file, ForeignVocabularyFile):
            yield f"{file.explanation} It cannot follow, so move it out of the folder first."
        elif moves_entries and names.lists_entries(file.name):
            yield f"{file.name} holds the vocabulary too, and cannot follow. Move it out of the folder first."


def _stuck_configs(unsaved: Unsaved, ids: Container[int]) -> Iterator[str]:
    saved, source = unsaved.saved, unsaved.source
    for name, config in configs_of(saved, source).items():
        if config is None:
            if unsaved.id_map.moved:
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
    yield from modules_with_an_input_for_each_id(unsaved)


def modules_with_an_input_for_each_id(unsaved: Unsaved) -> Iterator[str]:
    saved = unsaved.saved
    sizes = {saved.size, saved.embedding_rows, unsaved.embedding_rows} - {None}
    for file in saved.files_of(ModuleConfigFile):
        if any(type(size := file.value.get(key)) is int and size in sizes for key in ("in_features", "input_dim")):
            yield f"The module {file.name.partition('/')[0]} has an input for each id, and cannot follow. {_ALONE}"


def _stuck_tensors(unsaved: Unsaved) -> Iterator[str]:
    snapshot, source, weights = unsaved.saved, unsaved.source.of_model(unsaved.saved.place), weights_in(unsaved)
    if weights and (obstacle := weights.obstacle):
        yield f"The model cannot follow. {obstacle.file}: {obstacle.cause} {_ALONE}"
    for _, section, _ in sections(snapshot.model_config.value) if weights and snapshot.model_config else ():
        for key in filter(section.get, _HASHING_KEYS):
            yield f"This model hashes token ids, as {key} in its config says, so its rows cannot follow. {_ALONE}"
    sizes = sizes_of(source)
    # Those on the Hub are known by their headers only once a save has begun.
    own = weights.file_names or entries_among(sizes, snapshot) if weights else ()
    others, around = belongings(sizes, own), unread_around(unsaved.source, snapshot)
    for name in [*others.unread, *(() if weights else others.stale), *around]:
        yield f"{name} holds tensors that may read those ids, and the editor cannot change it. {_MOVE_IT}"
    if source.folder and not (source.lone or snapshot.place.name):
        yield from _model_above(source.folder, has_weights=weights is not None)


def _model_above(folder: Path, has_weights: bool) -> Iterator[str]:
    """A pipeline keeps its tokenizer in a subfolder, and so do a Router and some other models."""
    with suppress(OSError):
        beside, around = (
            {path.name for path in folder.parent.iterdir()},
            "This tokenizer is a part of the model around it",
        )
        if names.PIPELINE_INDEX in beside or (layouts.is_module(folder.name) and names.SENTENCE_MODULES in beside):
            yield f"{around}, which cannot follow from here. Open {folder.parent} instead."
        elif not (has_weights or has_own_tokenizer(beside)):
            for name in (name for name in (names.WEIGHTS, names.SHARD_INDEX, *names.PICKLES) if name in beside):
                yield f"{around}, whose {name} cannot follow from here. {_ALONE}"

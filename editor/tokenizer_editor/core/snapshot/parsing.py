"""Making a snapshot of a folder's bytes."""

from collections.abc import Mapping
from dataclasses import replace

from ..errors import UnreadableError
from ..formats import names
from ..formats.base import BrokenFile, CarriedFile, File
from ..formats.foreign_vocabulary import ForeignVocabularyFile
from ..formats.layouts import PLAIN, places_among
from ..formats.model_config import ModelConfigFile
from ..formats.parse import parse_file
from ..formats.role_files import ConfigFile
from ..formats.sentencepiece_model import SentencePieceFile
from .families.classes import names_own_class
from .snapshot import Snapshot


def parse_model(
    contents: Mapping[str, bytes], part: str | None = None, to_mend: bool = False
) -> tuple[Snapshot, dict[str, str]]:
    """As `parse_folder`, for files that may be of several parts. The snapshot is of the first, or of that `part`."""
    places = places_among(contents)
    if part is not None and part not in (known := [place.name for place in places if place.name]):
        others = f"Its parts are {', '.join(known)}." if known else "It has one tokenizer, and no parts to pick from."
        raise UnreadableError(part, f"this model has no such part. {others}")
    if places == [PLAIN]:
        return parse_folder(contents, to_mend)
    parts, flaws = {}, dict[str, str]()
    for place in places:
        try:
            snapshot, found = parse_folder({name: contents[path] for name, path in place.members(contents).items()})
        except UnreadableError as error:
            cause = f"{error.cause} To mend it in the window, open the folder {place.tokenizer} itself."
            raise UnreadableError(place.path_of(error.file), cause, error.line) from None
        parts[place.name] = replace(snapshot, place=place)
        flaws |= {place.path_of(name): flaw for name, flaw in found.items()}
    return parts.pop(part or places[0].name).with_parts(parts), flaws


def parse_folder(contents: Mapping[str, bytes], to_mend: bool = False) -> tuple[Snapshot, dict[str, str]]:
    """The snapshot, and each file's flaw that writing it mends, such as a byte order mark.

    Raises UnreadableError for tokenizer.json and tokenizer_config.json. Any other file may be broken.
    So may those, `to_mend` them, if the fault is at a line.
    """
    files: dict[str, File] = {}
    flaws = {}
    for name, data in contents.items():
        try:
            file, flaw = parse_file(name, data)
            if isinstance(file, SentencePieceFile) and names.TOKENIZER not in contents and not file.pieces:
                file.parse()
        except UnreadableError as error:
            if name in names.ESSENTIAL and not (to_mend and error.line):
                raise
            file, flaw = BrokenFile(name, data, error), None
        files[name] = file
        if flaw:
            flaws[name] = flaw
    if (model := files.get(names.MODEL_CONFIG)) and isinstance(model, ModelConfigFile) and model.generates_codes:
        # Its generation settings are about audio codes, so no edit of a token may touch them.
        files |= {name: CarriedFile(name, files[name].data) for name in files if name == names.GENERATION_CONFIG}
    if isinstance(config := files.get(names.CONFIG), ConfigFile) and names_own_class(config.value):
        # Its code may keep anything under that name, as ChatGLM's keeps a SentencePiece model.
        files |= {
            f.name: CarriedFile(f.name, f.data)
            for f in files.values()
            if f.name == names.VOCAB_TXT and isinstance(f, BrokenFile)
        }
    _refuse_foreign_vocabulary(files)
    signs = names.SIGNS_OF_A_TOKENIZER & files.keys()
    if signs and all(isinstance(files[name], BrokenFile) for name in signs):
        for file in files.values():
            if isinstance(file, BrokenFile) and not (to_mend and file.error.line):
                raise file.error
    return Snapshot(files), flaws


def _refuse_foreign_vocabulary(files: Mapping[str, File]) -> None:
    """With a tokenizer_config.json beside it, there is still something to edit."""
    foreign = [file for file in files.values() if isinstance(file, ForeignVocabularyFile)]
    if foreign and not (names.SIGNS_OF_A_TOKENIZER & files.keys()) - {file.name for file in foreign}:
        raise foreign[0].refusal

"""Making a snapshot of a folder's bytes."""

from collections.abc import Mapping

from ..errors import UnreadableError
from ..formats import names
from ..formats.base import BrokenFile, CarriedFile, File
from ..formats.foreign_vocabulary import ForeignVocabularyFile
from ..formats.model_config import ModelConfigFile
from ..formats.parse import parse_file
from ..formats.sentencepiece_model import SentencePieceFile
from .snapshot import Snapshot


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
    _refuse_foreign_vocabulary(files)
    if all(isinstance(files[name], BrokenFile) for name in names.SIGNS_OF_A_TOKENIZER & files.keys()):
        for file in files.values():
            if isinstance(file, BrokenFile) and not (to_mend and file.error.line):
                raise file.error
    return Snapshot(files), flaws


def _refuse_foreign_vocabulary(files: Mapping[str, File]) -> None:
    """With a tokenizer_config.json beside it, there is still something to edit."""
    foreign = [file for file in files.values() if isinstance(file, ForeignVocabularyFile)]
    if foreign and not (names.SIGNS_OF_A_TOKENIZER & files.keys()) - {file.name for file in foreign}:
        raise foreign[0].refusal

"""Errors whose text is meant for the user."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path


class EditorError(Exception):
    """Anything the editor can explain in a sentence."""


class RefusedError(EditorError):
    """An edit or a save was refused, and nothing changed."""


class NeedsFirstIdError(RefusedError):
    """There is no vocabulary to tell the next free id. `cause` says so, with the id if it is known."""

    def __init__(self, cause: str) -> None:
        super().__init__("The next free id is unknown. Give the first id, or attach a vocabulary.")
        self.cause = cause


class NeedsRenumberingError(RefusedError):
    """The edit cannot be made unless ids move. Each face says how to ask for that."""


class NeedsModelError(RefusedError):
    """The weights cannot be left behind. Each face says how to take them along."""


class NeedsBaseError(RefusedError):
    """An adapter's base model must change, and is not at hand or not to be overwritten unasked.

    Each face says how to name one that is not found. `shared` is its folder, if only the user's word is lacking.
    """

    def __init__(self, message: str, is_found: bool = False, shared: str | None = None) -> None:
        super().__init__(message)
        self.is_found, self.shared = is_found, shared


class PartRefusedError(RefusedError):
    """Only some `parts` of the model take this edit. Each face says how to pick one."""

    def __init__(self, cause: str, parts: Sequence[str]) -> None:
        super().__init__(f"{cause} Nothing was changed, although {' and '.join(parts)} would take this edit.")
        self.parts = parts


class HarmError(RefusedError):
    """The edits would give a wrong result. Allowing the rules in `allowable` lets them through, if there are any."""

    def __init__(self, message: str, allowable: Sequence[str]) -> None:
        super().__init__(message)
        self.allowable = allowable


class HalfSavedError(EditorError):
    """The disk failed in a save, and again in its rollback. Opening the folder completes one or the other."""


class UnreadableError(EditorError):
    """Input that cannot be read."""

    def __init__(self, file: str, cause: str, line: int | None = None, column: int = 1) -> None:
        super().__init__(f"{file}, line {line}: {cause}" if line else f"{file}: {cause}")
        self.file = file
        self.cause = cause
        self.line, self.column = line, column


@contextmanager
def as_unreadable(file: Path | str) -> Iterator[None]:
    """Turn an OSError inside into an UnreadableError about this file."""
    try:
        yield
    except OSError as error:
        raise UnreadableError(str(file), f"{error.strerror or error}.") from None


class NeedsOptionError(UnreadableError):
    """A list can be read once its `option`, "column" or "encoding", is named. Each face says how to name it."""

    def __init__(self, file: str, cause: str, option: str, line: int | None = None) -> None:
        super().__init__(file, cause, line)
        self.option = option


class BaseNotFoundError(UnreadableError):
    """An adapter has no tokenizer to open until its base is named. Each face says how. `named` is its config's word."""

    def __init__(self, adapter: str, named: str) -> None:
        where = f"its base model, {named}, is not on this machine" if named else "its config names no base model"
        super().__init__(adapter, f"this adapter has no tokenizer of its own, and {where}.")
        self.named = named


def wants_base_named(error: EditorError | None) -> bool:
    """Whether naming an adapter's base would answer it."""
    return isinstance(error, BaseNotFoundError) or (isinstance(error, NeedsBaseError) and not error.is_found)


class DamagedCopyError(UnreadableError):
    """A copy of a web page that is not the whole file. `address` is the model's, if the copy names it."""

    def __init__(self, file: str, cause: str, address: str | None) -> None:
        super().__init__(file, cause)
        self.address = address


class LoaderError(EditorError):
    """A folder or a text made a loader raise, crash or run out of time."""


class LoaderUnavailableError(EditorError):
    """A loader could not start, or was killed. That says nothing about the folder, for or against."""


class CancelledError(EditorError):
    """The user stopped a long job."""

    def __init__(self) -> None:
        super().__init__("Cancelled.")


class ChangedOnDiskError(RefusedError):
    """Someone else has written to the folder since it was read."""

    def __init__(self, files: Iterable[str]) -> None:
        super().__init__(f"{', '.join(files)} changed on disk after this tokenizer was opened. Nothing was written.")


class ExportInsteadError(RefusedError):
    """The source cannot be written to."""

    def __init__(self, reason: str, place: str = "folder") -> None:
        super().__init__(f"This tokenizer cannot be saved in place. {reason} Export it to a new {place} instead.")


class NotWrittenError(RefusedError):
    """The disk refused a write, and everything is as it was."""

    def __init__(self, path: Path, error: OSError) -> None:
        super().__init__(f"{path} could not be written: {error.strerror or error}. Nothing was changed.")


@contextmanager
def in_part(label: str) -> Iterator[None]:
    """An error inside says which part of the model it is about, if there is a label."""
    try:
        yield
    except EditorError as error:
        if label and not isinstance(error, CancelledError):
            error.args = (f"In {label}: {error}",)
        raise

"""Saving over the files that a tokenizer came from, with a way back."""

import os
from collections.abc import Callable, Collection, Iterable, Mapping
from pathlib import Path

from ..core.errors import (
    ChangedOnDiskError,
    ExportInsteadError,
    NotWrittenError,
    as_unreadable,
)
from . import backups, transaction
from .digests import digest
from .durable import replace_file
from .locking import locked
from .renaming import is_held_open
from .source import Source
from .transaction import NOTHING_STREAMED, Streamed


def check_in_place(
    source: Source, contents: Mapping[str, bytes], streamed: Iterable[str] = (), stale: Collection[str] = ()
) -> Path:
    """Return the folder that a save would write to, or raise ExportInsteadError before any slow work.

    `streamed` are the weight files that it would write beside `contents`, and `stale` those that it would set aside.
    The caller must not hold the folder's lock. Raises RefusedError if another editor keeps it.
    """
    if source.read_only or source.folder is None:
        raise ExportInsteadError(source.read_only or "It has no folder.", "file" if source.suffix else "folder")
    if source.lone and (others := sorted(contents.keys() - {source.lone[0]})):
        raise ExportInsteadError(f"It is a lone file, and these edits also need {', '.join(others)}.")
    written = [*(name for name, data in contents.items() if digest(data) != source.digests.get(name)), *streamed]
    for name in written:
        path = source.folder / source.disk_name(name)
        if path.is_symlink() or path.parent.resolve() != path.parent:
            raise ExportInsteadError(f"{name} is a link to a file that others may share.")
        if not os.access(path if path.exists() else source.folder, os.W_OK):
            raise ExportInsteadError(f"{name} is read-only.")
    for name in stale:
        if (parent := (source.folder / name).parent).resolve() != parent or not os.access(parent, os.W_OK):
            raise ExportInsteadError(f"{name} would keep the old rows, and cannot be set aside where it is.")
    # Asking renames the file, which would fail another editor's read of it.
    with as_unreadable(source.folder), locked(source.folder):
        for name in [*written, *stale, *source.digests.keys() - contents.keys()]:
            if is_held_open(source.folder / source.disk_name(name)):
                raise ExportInsteadError(
                    f"Another program has {name} open, and Windows cannot replace it until that ends."
                )
    return source.folder


def check_unchanged(source: Source, on_disk: Mapping[str, bytes], contents: Mapping[str, bytes]) -> None:
    """Raise ChangedOnDiskError if the files `on_disk` are no longer those that `source` was read with.

    Nobody's work is at risk where the disk already has the `contents` that would be written, so that passes.
    """
    if on_disk != contents and (changed := source.changed_in(on_disk)):
        raise ChangedOnDiskError(changed)


def write_in_place(
    source: Source,
    contents: Mapping[str, bytes],
    row_notes: Callable[[], backups.RowNotes],
    streamed: Streamed = NOTHING_STREAMED,
) -> tuple[Source, list[str]]:
    """Make the folder hold `contents` and the `streamed` files, all or nothing, and keep what they replace.

    `row_notes` is called once the files are written, and its result is kept for a restore. Returns the source as it
    now is, and notices for the user. Raises ChangedOnDiskError if someone else has written meanwhile,
    ExportInsteadError if this place cannot take it, and otherwise as `transaction.replace_files` does.
    """
    folder = check_in_place(source, contents, streamed.names, streamed.renamed)
    notices = []
    with transaction.locked_and_whole(folder):
        before = source.read()
        check_unchanged(source, before, contents)
        files = {
            name: contents.get(name) for name in sorted({*before, *contents}) if before.get(name) != contents.get(name)
        }
        for name in files.keys() - before.keys():
            if (folder / source.disk_name(name)).exists():
                raise ExportInsteadError(f"{name} would replace a file whose name differs only in case, or a folder.")
        after = source.holding(contents)
        if files or streamed.names or streamed.is_due:
            if source.lone:
                try:
                    replace_file(folder / source.lone[1], contents[source.lone[0]])
                except OSError as error:
                    raise NotWrittenError(folder / source.lone[1], error) from None
            else:
                transaction.replace_files(folder, files, streamed, source.restrict)
            try:
                previous = {name: before.get(name, source.borrowed.get(name)) for name in files}
                backups.PREVIOUS.keep(after, previous, rows=row_notes())
            except OSError as error:
                notices.append(f"The previous version could not be kept: {error.strerror}.")
    return after, notices

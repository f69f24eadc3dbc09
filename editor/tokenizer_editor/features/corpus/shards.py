"""The files that a corpus's path stands for, and their compression."""

import bz2
import glob
import gzip
import lzma
import os
import re
import sys
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from ...core.errors import UnreadableError
from ...core.formats.tables import ending_of
from ...core.paths import typed_path

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

# What describes a dataset, or is a tool's working copy of it.
_ABOUT = re.compile(
    r"\..*|readme(?:[._-].*)?|licen[cs]e(?:\.txt|\.md)?|(?:dataset_(?:infos?|dict)|state)\.json|cache-[0-9a-f_]+\.arrow"
    r"|_(?:success|(?:common_)?metadata)|(?:md5|sha\d+|check)sums(?:\.txt)?|.*\.(?:ya?ml|lock|md5|sha\d*)",
    re.IGNORECASE,
)
# Beside files of records, these are a dataset's script and its docs.
_RECORDS, _SCRIPTS_AND_DOCS = ("jsonl", "ndjson", "parquet", "arrow", "csv", "tsv"), ("py", "md")


class Compression(NamedTuple):
    """`open` takes a binary stream and a mode, and leaves that stream open."""

    magic: bytes
    endings: tuple[str, ...]
    open: Callable[..., Any]


COMPRESSIONS = (
    Compression(rb"\x1f\x8b", (".gz",), gzip.open),
    Compression(rb"BZh\d(?:1AY&SY|\x17rE8P)", (".bz2",), bz2.open),
    Compression(rb"\xfd7zXZ\0", (".xz",), lzma.open),
    # The second is a frame to skip, which pzstd starts with.
    Compression(rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18", (".zst", ".zstd"), zstd.open),
)
DAMAGED = (EOFError, zlib.error, gzip.BadGzipFile, lzma.LZMAError, zstd.ZstdError)


def decompressed(raw: BinaryIO, head: bytes) -> Any:
    return next((each.open(raw, "rb") for each in COMPRESSIONS if re.match(each.magic, head)), raw)


def shards_of(address: str) -> list[Path]:
    """A file, those of a folder and its subfolders, or those that match a pattern, in the order of their numbers."""
    path = typed_path(address)
    if path.is_dir():
        found = _files_in(path)
    elif os.path.lexists(path) or not re.search(r"[*?\[]", address):
        return [path]
    else:
        matches = [Path(each) for each in glob.glob(str(path), recursive=True)]  # noqa: PTH207
        within = (_files_in(each) if each.is_dir() else [each] for each in matches if not _ABOUT.fullmatch(each.name))
        found = list({file for files in within for file in files})
    if not found:
        raise UnreadableError(address, "this folder has no data files." if path.is_dir() else "no file matches this.")
    return sorted(found, key=lambda each: re.sub(r"\d+", lambda digits: digits[0].zfill(20), each.as_posix()))


def _files_in(folder: Path) -> list[Path]:
    """Any other file is read too, and so is refused by name: a shard that was passed over would go unnoticed."""

    def refuse(error: OSError) -> None:
        raise UnreadableError(str(error.filename), f"{error.strerror}.")

    found, seen = [], set()
    for parent, folders, names in os.walk(folder, onerror=refuse, followlinks=True):
        is_new = (real := os.path.realpath(parent)) not in seen
        seen.add(real)
        folders[:] = [name for name in folders if is_new and not name.startswith((".", "__"))]
        found += [Path(parent, name) for name in names if is_new and not _ABOUT.fullmatch(name)]
    has_records = any(ending_of(path.name) in _RECORDS for path in found)
    return [path for path in found if not (has_records and ending_of(path.name) in _SCRIPTS_AND_DOCS)]

"""Writing the records that an audit found no error in, as they stand, to a new file."""

import csv
import io
import json
from collections.abc import Container, Iterable, Iterator, Sequence
from contextlib import nullcontext
from itertools import count
from pathlib import Path
from typing import Any, BinaryIO, TextIO

from ...core.errors import NotWrittenError, RefusedError
from ...core.formats.tables import ending_of
from ...core.paths import typed_path
from ...encoding.context import Context
from ...storage.durable import check_writable, replacing
from ...storage.permissions import restrict
from .audit import Audit
from .files import CorpusFile, Kind, Record
from .reading import Corpus, with_progress
from .shards import COMPRESSIONS

_MESSAGE = "Writing the good records…"


def check_clean_path(path: Path, corpus: Corpus, may_replace: bool = False) -> None:
    """Raise, before the audit, if the records could not go there, or would take another file's place."""
    check_writable(path, "the good records")
    if path.exists() and any(path.samefile(file.path) for file in corpus.files()):
        raise RefusedError(f"{path} is part of the dataset, which is never overwritten. Choose another name.")
    if path.exists() and not (path.is_file() and (may_replace or not path.stat().st_size)):
        raise RefusedError(f"{path} exists, and is not overwritten. Delete it, or choose another name.")


def clean_name(audit: Audit) -> Path:
    """A place to offer: beside the dataset, but not inside a folder or a pattern of which it would become a shard."""
    first, named = audit.files[0], typed_path(audit.corpus.paths[0])
    ending = {"text": "txt", "list": "json", "table": ending_of(first.name)}.get(first.kind, first.kind)
    beside = named if named.exists() else first.path.parent
    return beside.absolute().with_name(f"{beside.absolute().name.partition('.')[0]}.clean.{ending}")


def _kind_for(path: Path, files: Sequence[CorpusFile]) -> Kind:
    """That of the dataset, unless the name asks for JSONL or the files differ."""
    kinds = {(file.kind, tuple(file.header), file.separator) for file in files}
    if ending_of(path.name) in ("jsonl", "ndjson"):
        return "jsonl"
    if ending_of(path.name) == "json" and files[0].kind != "jsonl":
        return "list"
    if len(kinds) > 1 or (files[0].kind == "table") != (ending_of(path.name) in ("csv", "tsv")):
        raise RefusedError(f"These records cannot be written as {path.name}. Give it the ending .jsonl.")
    return files[0].kind


def write_clean(audit: Audit, bad: Container[int], path: Path, context: Context, may_replace: bool = False) -> None:
    """All but the `bad` records, whole or not at all. The file is no more open than the dataset."""
    check_clean_path(path, audit.corpus, may_replace)
    audit.require_unchanged()
    filled = [
        file
        for file, first, end in zip(
            audit.files, audit.first_records, [*audit.first_records[1:], audit.records], strict=True
        )
        if first < end
    ]
    kind, files = (
        _kind_for(path, filled),
        [CorpusFile(each.path, audit.corpus.fields, name=each.name) for each in filled],
    )
    compression = next((each for each in COMPRESSIONS if path.name.lower().endswith(each.endings)), None)
    try:
        with replacing(path.resolve()) as raw:
            for file in files:
                restrict(Path(raw.name), file.path.parent, file.path.name, ())
            with compression.open(raw, "wb") if compression else nullcontext(raw) as stream:
                if kind == "parquet":
                    _write_parquet(files, bad, stream, context)
                else:
                    records = with_progress(files, lambda file: ((file, each) for each in file), context, _MESSAGE)
                    text = io.TextIOWrapper(stream, "utf-8", "backslashreplace", newline="")
                    try:
                        _write_text(kind, filled[0], (each for n, each in enumerate(records, 1) if n not in bad), text)
                    finally:
                        text.detach()
            audit.require_unchanged()
    except OSError as error:
        raise NotWrittenError(path, error) from None


def _write_text(kind: Kind, like: CorpusFile, records: Iterable[tuple[CorpusFile, Record]], text: TextIO) -> None:
    if kind == "table":
        writer = csv.writer(text, delimiter=like.separator, lineterminator="\n")
        writer.writerows([like.header] if like.header else [])
        writer.writerows(record.source or () for _, record in records)
    elif kind == "list":
        text.write("[")
        text.writelines(("," if place else "") + "\n" + _as_json(*each) for place, each in enumerate(records))
        text.write("\n]\n")
    else:
        for file, record in records:
            line = record.source if file.kind == kind and isinstance(record.source, str) else _as_json(file, record)
            text.write(line if line.endswith(("\n", "\r")) else line + "\n")


def _as_json(file: CorpusFile, record: Record) -> str:
    is_bare = isinstance(record.value, str) and file.kind in ("text", "table")
    return json.dumps({"text": record.value} if is_bare else record.value, ensure_ascii=False, default=str)


def _write_parquet(files: Sequence[CorpusFile], bad: Container[int], stream: BinaryIO, context: Context) -> None:
    from pyarrow import parquet

    def batches(file: CorpusFile) -> Iterator[Any]:
        with file.path.open("rb") as raw, file.arrow_batches(raw) as (_, found):
            yield from found

    numbers, schema = count(1), next(batches(files[0])).schema
    with parquet.ParquetWriter(stream, schema) as writer:
        for batch in with_progress(files, batches, context, _MESSAGE):
            if not batch.schema.equals(schema):
                raise RefusedError("These Parquet files have different columns. Write the records as .jsonl.")
            writer.write_batch(batch.filter([next(numbers) not in bad for _ in range(batch.num_rows)]))

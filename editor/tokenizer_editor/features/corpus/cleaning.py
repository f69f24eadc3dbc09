"""Writing the records that an audit found no error in, as they stand, to a new file."""

import io
import json
from collections.abc import Container, Iterable, Sequence
from contextlib import nullcontext
from itertools import count
from pathlib import Path
from typing import Any, BinaryIO, TextIO

from ...core import phrases
from ...core.errors import NotWrittenError, RefusedError
from ...core.formats.tables import ending_of
from ...core.paths import typed_path
from ...encoding.context import Context
from ...storage.durable import check_writable, replacing
from ...storage.permissions import restrict
from .audit import Audit, records_with_errors
from .files import CorpusFile, Kind, Record
from .reading import Corpus, with_progress
from .shards import COMPRESSIONS

_MESSAGE = "Writing the good records…"


def clean_name(audit: Audit) -> Path:
    """A place to offer: beside the dataset, but not inside a folder or a pattern of which it would become a shard."""
    first, named = audit.files[0], typed_path(audit.corpus.paths[0])
    ending = {"text": "txt", "list": "json", "table": ending_of(first.name)}.get(first.kind, first.kind)
    beside = (named if named.exists() else first.path.parent).absolute()
    return beside.with_name(f"{beside.name.partition('.')[0]}.clean.{ending}")


def plan_clean(path: Path, corpus: Corpus, may_replace: bool = False) -> tuple[Kind, list[CorpusFile]]:
    """The form to write, and the files that have records. Raises if they cannot go to `path`, so call it first."""
    check_writable(path, "the good records")
    files = corpus.files()
    if path.exists() and any(path.samefile(file.path) for file in files):
        raise RefusedError(f"{path} is part of the dataset, which is never overwritten. Choose another name.")
    if any(path.resolve().is_relative_to(typed_path(each).resolve()) for each in corpus.paths):
        raise RefusedError(f"{path} would become a part of the dataset's folder. Choose another place.")
    if path.exists() and not (path.is_file() and (may_replace or not path.stat().st_size)):
        raise RefusedError(f"{path} exists, and is not overwritten. Delete it, or choose another name.")
    files = [file for file in files if next(iter(file), None)]
    forms = {(file.kind, file.heading.strip(), ending_of(file.name) * (file.kind == "table")) for file in files}
    ending, (kind, _, own_ending) = ending_of(path.name), min(forms, default=("text", "", ""))
    if ending in ("jsonl", "ndjson", "json"):
        return "list" if ending == "json" and kind != "jsonl" else "jsonl", files
    fits = {"table": ending == own_ending, "parquet": ending == "parquet"}
    if len(forms) > 1 or not fits.get(kind, ending not in ("csv", "tsv", "parquet", "arrow")):
        raise RefusedError(f"These records cannot be written as {path.name}. Give it the ending .jsonl.")
    return kind, files


def write_clean(audit: Audit, limit: int | None, path: Path, context: Context, may_replace: bool = False) -> str:
    """Whole or not at all, and no more open than the dataset. Returns a sentence on what it wrote."""
    audit.require_unchanged()
    kind, opened = plan_clean(path, audit.corpus, may_replace)
    bad, files = records_with_errors(audit.findings(limit)), [file.anew() for file in opened]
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
                        text.write(opened[0].heading if kind == "table" else "")
                        _write_text(kind, (each for number, each in enumerate(records, 1) if number not in bad), text)
                    finally:
                        text.detach()
            audit.require_unchanged()
    except OSError as error:
        raise NotWrittenError(path, error) from None
    return f"Wrote {audit.records - len(bad):,} of {phrases.count(audit.records, 'record')} to {path}."


def _write_text(kind: Kind, records: Iterable[tuple[CorpusFile, Record]], text: TextIO) -> None:
    if kind == "list":
        text.write("[")
        text.writelines(("," if place else "") + "\n" + _as_json(*each) for place, each in enumerate(records))
        text.write("\n]\n")
        return
    for file, record in records:
        line = record.source if file.kind == kind and record.source else _as_json(file, record)
        text.write(line if line.endswith(("\n", "\r")) else line + "\n")


def _as_json(file: CorpusFile, record: Record) -> str:
    def spelt(value: Any) -> str:
        if isinstance(value, bytes):
            raise RefusedError(f"{file.name} holds bytes, which JSON cannot. Write the records as .parquet.")
        return str(value)

    value = {key: cell for key, cell in record.value.items() if key} if file.heading else record.value
    is_bare = isinstance(value, str) and file.kind in ("text", "table")
    return json.dumps({"text": value} if is_bare else value, ensure_ascii=False, default=spelt)


def _write_parquet(files: Sequence[CorpusFile], bad: Container[int], stream: BinaryIO, context: Context) -> None:
    from pyarrow import parquet

    numbers, schema = count(1), next(files[0].anew().batches()).schema
    with parquet.ParquetWriter(stream, schema) as writer:
        for batch in with_progress(files, CorpusFile.batches, context, _MESSAGE):
            if not batch.schema.equals(schema):
                raise RefusedError("These Parquet files have different columns. Write the records as .jsonl.")
            writer.write_batch(batch.filter([next(numbers) not in bad for _ in range(batch.num_rows)]))

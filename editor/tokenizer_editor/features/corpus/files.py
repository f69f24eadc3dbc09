"""Streaming the documents of a corpus: text with one a line, JSONL, JSON, CSV or TSV, gzipped or not, and Parquet."""

import csv
import gzip
import io
import json
import re
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, count, islice
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple, TextIO

from ...core import limits
from ...core.errors import NeedsOptionError, UnreadableError
from ...core.formats.json_reader import parse_json
from ...core.formats.tables import SEPARATORS, Grid, sample_of, separator_of
from ...core.formats.text import refuse_stand_in
from ...core.phrases import quote_text, some

_USUAL_FIELDS = ("text", "content", "messages")
_LIST_START = re.compile(r"\s*\[\s*\n")
_HEAD_BYTES = 60_000
_PARQUET_ROWS = 256


class Text(NamedTuple):
    """One document. `line` is its row in Parquet, and its item in a JSON list. `data` is its UTF-8."""

    line: int
    text: str
    data: bytes


class NeedsFieldError(NeedsOptionError):
    def __init__(self, file: str, cause: str, fields: Sequence[str], line: int | None = None) -> None:
        super().__init__(file, f"{cause}. It has {some(map(quote_text, fields)) or 'none'}.", "field", line)


class CorpusFile:
    """`fields` are those that it offers, and `field` the one in use, once reading has begun."""

    def __init__(self, path: Path, field: str | None) -> None:
        self.path, self.name, self.field = path, path.name, field
        self.fields: list[str] = []
        self._raw: BinaryIO | None = None
        with self._reporting():
            self.size = path.stat().st_size
        if not path.is_file():
            raise UnreadableError(
                str(path), "this is a folder. Name its files." if path.is_dir() else "this is not a regular file."
            )

    @property
    def position(self) -> int:
        """How many of its bytes have been read."""
        return self.size if self._raw is None or self._raw.closed else self._raw.tell()

    def __iter__(self) -> Iterator[Text]:
        with self._reporting(), self.path.open("rb") as self._raw:
            for line, value in self._values(self._raw):
                if (text := self._text_of(value, line)).strip():
                    yield Text(line, text, self._encoded(text, line))

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except (EOFError, zlib.error, gzip.BadGzipFile):
            raise UnreadableError(self.name, "this gzip file is cut off or damaged.") from None
        except UnicodeError:
            raise UnreadableError(self.name, "this is not UTF-8 text. Save it as UTF-8.") from None
        except OSError as error:
            raise UnreadableError(str(self.path), f"{error.strerror}.") from None

    def _encoded(self, text: str, line: int) -> bytes:
        if len(text) > limits.DOCUMENT_CHARACTERS:
            raise self._too_long(line)
        try:
            return text.encode()
        except UnicodeEncodeError:
            raise UnreadableError(self.name, "this is not UTF-8 text. Save it as UTF-8.", line) from None

    def _too_long(self, line: int) -> UnreadableError:
        return UnreadableError(self.name, f"a document may have {limits.DOCUMENT_CHARACTERS:,} characters.", line)

    def _values(self, raw: BinaryIO) -> Iterator[tuple[int, Any]]:
        magic = raw.read(4)
        raw.seek(0)
        if magic == b"PAR1":
            return self._from_parquet(raw)
        stream: Any = gzip.GzipFile(fileobj=raw) if magic.startswith(b"\x1f\x8b") else raw
        refuse_stand_in(self.name, head := stream.read(_HEAD_BYTES))
        stream.seek(0)
        encoding = json.detect_encoding(head)
        start = head.decode(encoding, "ignore")
        if start[:100].count("\0") > 2:
            raise UnreadableError(self.name, "this is not text. Use text, JSONL, CSV or Parquet, or gzip one.")
        # A byte that is not UTF-8 is reported with its line, once that is known.
        text = io.TextIOWrapper(stream, encoding, errors="surrogateescape")
        ending = self.name.lower().removesuffix(".gz").rpartition(".")[2]
        if ending in ("csv", "tsv"):
            return self._from_table(text, start, "\t" if ending == "tsv" else SEPARATORS)
        if (ending == "json" and start.lstrip().startswith("[")) or (ending == "jsonl" and _LIST_START.match(start)):
            return self._from_records(enumerate(self._whole_list(text), 1))
        if ending in ("json", "jsonl", "ndjson") or _is_record(start.lstrip().partition("\n")[0]):
            return self._from_records((n, self._parsed(line, n)) for n, line in self._lines(text) if line.strip())
        return ((number, line.removesuffix("\n")) for number, line in self._lines(text))

    def _lines(self, text: TextIO) -> Iterator[tuple[int, str]]:
        longest = 8 * limits.DOCUMENT_CHARACTERS  # JSON may spell a character in several.
        with text:
            for number in count(1):
                if not (line := text.readline(longest)):
                    return
                if len(line) == longest:
                    raise self._too_long(number)
                yield number, line

    def _whole_list(self, text: TextIO) -> Any:
        with text:
            whole = text.read(limits.FILE_BYTES + 1)
        if len(whole) > limits.FILE_BYTES:
            raise UnreadableError(self.name, f"a JSON list may have {limits.FILE_BYTES >> 20} MB. Save it as JSONL.")
        return parse_json(self.name, whole)

    def _parsed(self, line: str, number: int) -> Any:
        try:
            return json.loads(line)
        except (ValueError, RecursionError) as error:
            cause = f" ({error.msg.removesuffix(' at').lower()})" if isinstance(error, json.JSONDecodeError) else ""
            raise UnreadableError(self.name, f"this line is not one whole JSON value{cause}.", number) from None

    def _choose(self, fields: Sequence[str], line: int | None = None) -> str:
        """The field that was asked for, in any letter case, or else the usual or only one."""
        self.fields = list(fields)
        by_plain_name = {name.strip().casefold(): name for name in reversed(fields)}
        wanted = _USUAL_FIELDS if self.field is None else (self.field.strip().casefold(),)
        found = self.field if self.field in fields else next(filter(None, map(by_plain_name.get, wanted)), None)
        if found is None and (self.field is not None or len(fields) != 1):
            cause = (
                f"there is no field {quote_text(self.field)}" if self.field else "it is unclear which field is the text"
            )
            raise NeedsFieldError(self.name, cause, fields, line)
        self.field = fields[0] if found is None else found
        return self.field

    def _from_records(self, records: Iterable[tuple[int, Any]]) -> Iterator[tuple[int, Any]]:
        path: tuple[str, ...] | None = None
        for line, record in records:
            if path is None and isinstance(record, dict):
                paths = {".".join(each): each for each in _text_paths(record)}
                path = paths[self._choose(list(paths), line)]
            for key in path or () if isinstance(record, dict) else ():
                if not isinstance(record, dict) or key not in record:
                    raise UnreadableError(self.name, f"this record has no {quote_text(self.field or '')}.", line)
                record = record[key]
            yield line, record

    def _text_of(self, value: Any, line: int) -> str:
        """A list, such as a conversation's messages, is one document."""
        if isinstance(value, str) or value is None:
            return value or ""
        if isinstance(value, list):
            return "\n".join(filter(None, (self._text_of(item, line) for item in value)))
        if isinstance(value, dict):
            return self._text_of(next((value[key] for key in ("content", "value", "text") if key in value), None), line)
        raise UnreadableError(self.name, f"{str(value)[:40]} is not text.", line)

    def _from_table(self, text: TextIO, start: str, among: str) -> Iterator[tuple[int, str]]:
        separator = separator_of(start, among) or among[0]
        grid = Grid(self.name, sample_of(start, separator))
        if not grid.rows:
            text.close()
            return
        # The library's limit of 131,072 characters to a cell is for the whole process.
        csv.field_size_limit(max(csv.field_size_limit(), limits.DOCUMENT_CHARACTERS))
        reader = csv.reader((line for _, line in self._lines(text)), delimiter=separator, strict=True)
        try:
            place, first_row = self._column_of(grid)
            header, last_line = list(grid.rows[first_row - 1]) if first_row else [], 0
            for row in reader:
                line, last_line = last_line + 1, reader.line_num
                if not any(map(str.strip, row)) or (first_row := first_row - 1) >= 0 or row == header:
                    continue
                if len(header) == 1:  # With one column, a separator can only be part of the text.
                    row = [separator.join(row)]
                if header and any(row[len(header) :]):
                    cause = f"this row has more cells than the header. Quote a text that holds “{separator}”."
                    raise UnreadableError(self.name, cause, line)
                yield line, "".join(row[place : place + 1])
        except csv.Error as error:
            cause = f"this is not a valid table ({error}). Check its quotes."
            raise UnreadableError(self.name, cause, last_line + 1) from None
        finally:
            text.close()

    def _column_of(self, grid: Grid) -> tuple[int, int]:
        """Its place, and how many filled rows come before its first text."""
        if self.field in [str(place + 1) for place in range(grid.width)]:
            return int(self.field or 0) - 1, 0
        wanted = (*_USUAL_FIELDS, (self.field or "").strip().casefold())
        for number, row in enumerate(islice(grid.rows, grid.header_row + 3), 1):
            if any(cell.strip().casefold() in wanted for cell in row if cell.strip()):
                return list(row).index(self._choose([cell for cell in row if cell.strip()])), number
        if grid.width == 1 and self.field is None:
            return 0, 0
        header = list(grid.rows[grid.header_row])
        return header.index(self._choose([cell for cell in header if cell.strip()])), grid.header_row + 1

    def _from_parquet(self, raw: BinaryIO) -> Iterator[tuple[int, Any]]:
        try:
            from pyarrow import ArrowException, parquet
        except ImportError:
            cause = "reading Parquet needs pyarrow. Install it with: pip install 'tokenizer-editor[parquet]'"
            raise UnreadableError(self.name, cause) from None
        try:
            table = parquet.ParquetFile(raw, buffer_size=1 << 20)
            first = next(table.iter_batches(1), None)
            paths = {".".join(each): each for row in first.to_pylist() for each in _text_paths(row)} if first else {}
            columns = [paths[self._choose(list(paths))][0]] if first else []
            fields, batches = self.fields, table.iter_batches(_PARQUET_ROWS, columns=columns, use_threads=False)
            for record in self._from_records(enumerate(chain.from_iterable(b.to_pylist() for b in batches), 1)):
                self.fields = fields
                yield record
        except ArrowException as error:
            raise UnreadableError(self.name, f"this Parquet file is cut off or damaged ({error}).") from None


def _is_record(line: str) -> bool:
    try:
        return line.startswith("{") and isinstance(json.loads(line), dict)
    except (ValueError, RecursionError):
        return False


def _text_paths(record: dict[str, Any], within: tuple[str, ...] = ()) -> Iterator[tuple[str, ...]]:
    for key, value in record.items():
        if isinstance(value, dict) and not within:
            yield from _text_paths(value, (key,))
        elif isinstance(value, str | list | None):
            yield (*within, key)

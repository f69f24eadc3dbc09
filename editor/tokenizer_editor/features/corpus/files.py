"""Streaming the documents of a corpus: text with one a line, JSONL, JSON, CSV or TSV, gzipped or not, and Parquet."""

import gzip
import io
import json
import re
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple, TextIO

from ...core import limits
from ...core.errors import NeedsOptionError, UnreadableError
from ...core.formats.json_reader import parse_json
from ...core.formats.records import TEXT_FIELDS, parse_line, text_fields, text_of, value_in
from ...core.formats.tables import SAMPLED_CHARACTERS, Table, plain_name
from ...core.formats.text import refuse_stand_in
from ...core.phrases import quote_text, some

_LIST_START = re.compile(r"\s*\[\s*\n")
_PARQUET_ROWS = 256
_NOT_UTF8 = "this is not UTF-8 text. Save it as UTF-8."


class Text(NamedTuple):
    """One document. `line` is its row in Parquet, and its item in a JSON list. `data` is its UTF-8."""

    line: int
    text: str
    data: bytes


class CorpusFile:
    """Iterating gives its documents, and raises UnreadableError at the first fault.

    `fields` are those that it offers, and `field` the one in use, once reading has begun. With `is_verbatim`, plain
    text is taken as it stands: blank lines count, only a line feed ends a line, and it may be a web page.
    """

    def __init__(self, path: Path, field: str | None, is_verbatim: bool = False) -> None:
        self.path, self.name, self.field, self._is_verbatim = path, path.name, field, is_verbatim
        self.fields: list[str] = []
        self._raw: BinaryIO | None = None
        with self._reporting():
            self.size = path.stat().st_size
        if not path.is_file():
            cause = "this is a folder. Name its files." if path.is_dir() else "this is not a regular file."
            raise UnreadableError(str(path), cause)

    @property
    def position(self) -> int:
        """How many of its bytes have been read."""
        return self.size if self._raw is None or self._raw.closed else self._raw.tell()

    def __iter__(self) -> Iterator[Text]:
        with self._reporting(), self.path.open("rb") as self._raw:
            for line, text in self._texts(self._raw):
                if not (self._is_verbatim or text.strip()):
                    continue
                if len(text) > limits.DOCUMENT_CHARACTERS:
                    raise self._too_long(line)
                try:
                    yield Text(line, text, text.encode())
                except UnicodeEncodeError:
                    raise UnreadableError(self.name, _NOT_UTF8, line) from None

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except (EOFError, zlib.error, gzip.BadGzipFile):
            raise UnreadableError(self.name, "this gzip file is cut off or damaged.") from None
        except UnicodeError:
            raise UnreadableError(self.name, _NOT_UTF8) from None
        except OSError as error:
            raise UnreadableError(str(self.path), f"{error.strerror}.") from None

    def _too_long(self, line: int) -> UnreadableError:
        return UnreadableError(self.name, f"a document may have {limits.DOCUMENT_CHARACTERS:,} characters.", line)

    def _texts(self, raw: BinaryIO) -> Iterator[tuple[int, str]]:
        magic = raw.read(4)
        raw.seek(0)
        if magic == b"PAR1":
            self._is_verbatim = False
            return self._from_parquet(raw)
        stream: Any = gzip.GzipFile(fileobj=raw) if magic.startswith(b"\x1f\x8b") else raw
        head = stream.read(SAMPLED_CHARACTERS)
        stream.seek(0)
        start = head.decode(encoding := json.detect_encoding(head), "ignore")
        ending = self.name.lower().removesuffix(".gz").rpartition(".")[2]
        first = None if self._is_verbatim and not self.field else value_in(start.lstrip().partition("\n")[0])
        is_json = ending in ("json", "jsonl", "ndjson") or type(first) is dict
        self._is_verbatim &= not is_json and ending not in ("csv", "tsv")
        if not self._is_verbatim:
            refuse_stand_in(self.name, head)
            if start[:100].count("\0") > 2:
                raise UnreadableError(self.name, "this is not text. Use text, JSONL, CSV or Parquet, or gzip one.")
        # A byte that is not UTF-8 is reported with its line, once that is known.
        text = io.TextIOWrapper(stream, encoding, "surrogateescape", "\n" if self._is_verbatim else None)
        if ending in ("csv", "tsv"):
            return self._from_table(text, Table.of(self.name, start, [self.field] if self.field else TEXT_FIELDS))
        if (ending == "json" and start.lstrip().startswith("[")) or (ending == "jsonl" and _LIST_START.match(start)):
            return self._from_records(enumerate(self._whole_list(text), 1))
        lines = self._lines(text)
        if is_json:
            return self._from_records((n, parse_line(self.name, n, line, False)) for n, line in lines if line.strip())
        return ((number, line.removesuffix("\n").removesuffix("\r")) for number, line in lines)

    def _lines(self, text: TextIO) -> Iterator[tuple[int, str]]:
        longest = 8 * limits.DOCUMENT_CHARACTERS  # JSON may spell a character in several.
        with text:
            for number, line in enumerate(iter(partial(text.readline, longest), ""), 1):
                if len(line) == longest:
                    raise self._too_long(number)
                yield number, line

    def _whole_list(self, text: TextIO) -> Any:
        with text:
            whole = text.buffer.read(limits.FILE_BYTES + 1)
        if len(whole) > limits.FILE_BYTES:
            raise UnreadableError(self.name, f"a JSON list may have {limits.FILE_BYTES >> 20} MB. Save it as JSONL.")
        return parse_json(self.name, whole.decode(text.encoding, "surrogateescape"))

    def _choose(self, record: dict[str, Any], line: int | None = None) -> tuple[str, ...]:
        """The keys of the field that was asked for, in any letter case, or else of the usual or only one."""
        paths = {".".join(path): path for path in text_fields(record)}
        fields = self.fields = self.fields or list(paths)
        by_plain_name = {plain_name(name): name for name in reversed(paths)}
        names = TEXT_FIELDS if self.field is None else [plain_name(self.field)]
        found = self.field if self.field in paths else next(filter(None, map(by_plain_name.get, names)), None)
        if found is None and (self.field is not None or len(paths) != 1):
            cause = (
                f"there is no field {quote_text(self.field)}" if self.field else "it is unclear which field is the text"
            )
            has = some(map(quote_text, fields)) or "none"
            raise NeedsOptionError(self.name, f"{cause}. It has {has}.", "field", line)
        self.field = next(iter(paths)) if found is None else found
        return paths[self.field]

    def _from_records(self, records: Iterable[tuple[int, Any]]) -> Iterator[tuple[int, str]]:
        path: tuple[str, ...] = ()
        for line, record in records:
            if isinstance(record, dict):
                for key in (path := path or self._choose(record, line)):
                    if not isinstance(record, dict) or key not in record:
                        raise UnreadableError(self.name, f"this record has no {quote_text(self.field or '')}.", line)
                    record = record[key]
            yield line, text_of(self.name, line, record)

    def _from_table(self, text: TextIO, table: Table) -> Iterator[tuple[int, str]]:
        with text:
            if not table.head:
                return
            self.fields = table.names  # To choose from, if there is no such column.
            place, header, header_line = column = table.column(self.field, TEXT_FIELDS, "field")
            self.fields = [cell.strip() for cell in header if cell.strip()]
            self.field = header[place].strip() if header_line else self.field
            for line, row in table.rows((line for _, line in self._lines(text)), column, is_prose=True):
                yield line, row[place]

    def _from_parquet(self, raw: BinaryIO) -> Iterator[tuple[int, str]]:
        try:
            from pyarrow import ArrowException, parquet
        except ImportError:
            cause = "reading Parquet needs pyarrow. Install it with: pip install 'tokenizer-editor[parquet]'"
            raise UnreadableError(self.name, cause) from None
        try:
            table = parquet.ParquetFile(raw, buffer_size=1 << 20)
            first = next(table.iter_batches(1), None)
            columns = [self._choose(row)[0] for row in first.to_pylist()] if first else []
            batches = table.iter_batches(_PARQUET_ROWS, columns=columns, use_threads=False)
            yield from self._from_records(enumerate(chain.from_iterable(b.to_pylist() for b in batches), 1))
        except ArrowException as error:
            raise UnreadableError(self.name, f"this Parquet file is cut off or damaged ({error}).") from None

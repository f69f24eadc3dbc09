"""Streaming the records of one file: text with one a line, JSONL, JSON, CSV or TSV, compressed or not, and Parquet."""

import io
import json
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import Any, BinaryIO, Literal, NamedTuple, TextIO

from ...core import limits
from ...core.errors import NeedsOptionError, UnreadableError
from ...core.formats.datasets import SHAPE_FIELDS, has_shape
from ...core.formats.json_reader import parse_json
from ...core.formats.records import TEXT_FIELDS, is_chat, parse_line, text_fields, value_in
from ...core.formats.tables import SAMPLED_CHARACTERS, Table, ending_of, plain_name
from ...core.formats.text import refuse_stand_in
from ...core.phrases import quote_text, some
from .shards import DAMAGED, decompressed

Kind = Literal["text", "jsonl", "list", "table", "parquet"]
NOT_UTF8 = "this is not UTF-8 text. Save it as UTF-8."
PARQUET_ROWS = 256
_JSON_LINES = ("jsonl", "ndjson")
_LIST_KEYS = ("data", "records", "rows", "items", "examples", "instances", "samples", "dataset", "documents", "train")
_CHAT_START = re.compile(r'\[\s*\{\s*"(?:role|from)"')
_ARROW_STREAM = b"\xff\xff\xff\xff"


class Record(NamedTuple):
    """`line` is its row in Parquet, and its item in a JSON list. `value` is an UnreadableError for a bad one.

    `source` is its line as it stands, or its cells.
    """

    line: int
    value: Any
    source: str | list[str] | None = None


class CorpusFile:
    """Iterating gives its records. It raises UnreadableError only for a fault that spoils the rest of the file.

    `chosen` are the fields that were asked for, and once reading has begun what they are called within a record. With
    `is_verbatim`, plain text is taken as it stands: blank lines count, only a line feed ends one, and it may be a web
    page.
    """

    def __init__(self, path: Path, chosen: Sequence[str] = (), is_verbatim: bool = False, name: str = "") -> None:
        self.path, self.name, self.chosen, self.is_verbatim = path, name or path.name, list(chosen), is_verbatim
        self.kind: Kind = "text"
        # A table's header and separator, and the fields to choose from where a record cannot be told without one.
        self.header: Sequence[str] = ()
        self.separator, self.offered = "", list[str]()
        self._raw: BinaryIO | None = None
        with self._reporting():
            self.size = (status := path.stat()).st_size
        self.stamp = self.size, status.st_mtime_ns
        if not path.is_file():
            raise UnreadableError(str(path), "this is not a regular file.")

    @property
    def position(self) -> int:
        """How many of its bytes have been read."""
        return self.size if self._raw is None or self._raw.closed else self._raw.tell()

    def __iter__(self) -> Iterator[Record]:
        with self._reporting(), self.path.open("rb") as self._raw:
            yield from self._records(self._raw)

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except UnicodeError:
            raise UnreadableError(self.name, NOT_UTF8) from None
        except (*DAMAGED, OSError) as error:
            if isinstance(error, OSError) and error.strerror:
                raise UnreadableError(str(self.path), f"{error.strerror}.") from None
            raise UnreadableError(self.name, f"this compressed file is cut off or damaged ({error}).") from None

    def too_long(self, line: int) -> UnreadableError:
        return UnreadableError(self.name, f"a document may have {limits.DOCUMENT_CHARACTERS:,} characters.", line)

    def _records(self, raw: BinaryIO) -> Iterator[Record]:
        magic, ending = raw.read(10), ending_of(self.name)
        raw.seek(0)
        if magic.startswith((b"PAR1", _ARROW_STREAM)):
            self.kind, self.is_verbatim = "parquet", False
            return self._from_arrow(raw)
        head = (stream := decompressed(raw, magic)).read(SAMPLED_CHARACTERS)
        stream.seek(0)
        start = head.decode(encoding := json.detect_encoding(head), "ignore")
        lines = [] if self.is_verbatim and not self.chosen else start.lstrip().split("\n", 3)[:3]
        # A first record may be damaged, or longer than the sample.
        objects = [type(value_in(line)) is dict or (len(lines) == 1 and line.startswith('{"')) for line in lines]
        is_json = ending in ("json", *_JSON_LINES) or objects[:1] == [True] or objects[1:] == [True, True]
        self.is_verbatim &= not is_json and ending not in ("csv", "tsv")
        if not self.is_verbatim:
            refuse_stand_in(self.name, head)
            if start[:200].count("\0") > 2:
                raise UnreadableError(self.name, "this is not text. Use text, JSON, JSONL, CSV or Parquet.")
        # A byte that is not UTF-8 is reported with its line, once that is known.
        newline = "\n" if self.is_verbatim else None if ending in ("csv", "tsv") else ""
        text = io.TextIOWrapper(stream, encoding, "surrogateescape", newline)
        if ending in ("csv", "tsv"):
            return self._from_table(text, start)
        return self._from_json(text, start) if is_json else self._from_text(text)

    def _lines(self, text: TextIO, first: int = 0) -> Iterator[tuple[int, str]]:
        """The `first` may have a limit of its own."""
        longest = 8 * limits.DOCUMENT_CHARACTERS  # JSON may spell a character in several.
        number, most = 0, first or longest
        with text:
            while line := text.readline(most):
                if len(line) == most:
                    raise self.too_long(number + 1)
                yield (number := number + 1), line
                most = longest

    def _from_text(self, text: TextIO) -> Iterator[Record]:
        self.kind = "text"
        for number, line in self._lines(text):
            if self.is_verbatim or not line.isspace():
                yield Record(number, line.removesuffix("\n").removesuffix("\r"), line)

    def _from_json(self, text: TextIO, start: str) -> Iterator[Record]:
        self.kind = "list"
        if _is_one_value(start):
            with text:
                whole = text.buffer.read(limits.FILE_BYTES + 1)
            if len(whole) > limits.FILE_BYTES:
                cause = f"a JSON list may have {limits.FILE_BYTES >> 20} MB. Save it as JSONL."
                raise UnreadableError(self.name, cause)
            value = parse_json(self.name, whole.decode(text.encoding, "surrogateescape"))
            items = self._items_in(value, is_alone=True)
            yield from (Record(*each) for each in enumerate([value] if items is None else items, 1))
            return
        lines = (each for each in self._lines(text, limits.FILE_BYTES) if not each[1].isspace())
        is_alone = len(first := list(islice(lines, 2))) == 1
        for number, line in chain(first, lines):
            try:
                value = parse_line(self.name, number, line, is_strict=False)
            except UnreadableError as error:
                value = error
            if (items := self._items_in(value, is_alone)) is None:
                self.kind = "jsonl"
                yield Record(number, value, line)
            else:
                yield from (Record(place if is_alone else number, item) for place, item in enumerate(items, 1))

    def _items_in(self, value: Any, is_alone: bool) -> list[Any] | None:
        """The records that a value is only a list of. In a file of many values, a list of texts is one document."""
        if isinstance(value, list):
            return None if is_chat(value) or not (is_alone or (value and isinstance(value[0], dict))) else value
        if not (is_alone and isinstance(value, dict)) or has_shape(value):
            return None
        lists = {plain_name(key): each for key, each in value.items() if isinstance(each, list) and not is_chat(each)}
        outer = {plain_name(field.partition(".")[0]) for field in self.chosen}
        if len(outer) == 1 and outer <= lists.keys():
            self.chosen = [inner for field in self.chosen if (inner := field.partition(".")[2])]
            return lists[outer.pop()]
        own = {plain_name(path[0]) for path in text_fields(value)}
        if (outer or {*TEXT_FIELDS, *SHAPE_FIELDS}) & (own - lists.keys()) or outer & own:
            return None
        if len(lists) > 1:
            self.offered = [key for key in value if plain_name(key) in lists]
            cause = f"it is unclear which list holds the records. It has {some(map(quote_text, self.offered))}."
            raise NeedsOptionError(self.name, cause, "field")
        return next((each for key, each in lists.items() if key in (*_LIST_KEYS, *TEXT_FIELDS) or len(own) == 1), None)

    def _from_table(self, text: TextIO, start: str) -> Iterator[Record]:
        usual = (*TEXT_FIELDS, *SHAPE_FIELDS)
        table = Table.of(self.name, start, self.chosen or usual)
        self.kind, self.separator = "table", table.separator
        # Until the header is known, any name that may be in it, and the numbers that stand for the columns without one.
        found = table.headed(usual)
        self.offered = list(dict.fromkeys([*table.names, *([found.header[found.place].strip()] if found else [])]))
        self.offered += map(str, range(1, min(table.width, 12) + 1))
        with text:
            if not table.head:
                return
            columns = [table.column(field, usual, "field", is_prose=True) for field in self.chosen or [""]]
            column = max(columns, key=lambda each: each.line)
            self.header = column.header if column.line else ()
            keys = [cell.strip() for cell in self.header] or [str(place + 1) for place in range(table.width)]
            keys += [""] * (table.width - len(keys))
            self.chosen = [keys[each.place] for each in columns] if self.chosen else []
            self.offered = [key for key in keys if key] if self.header else self.offered
            is_plain = not (self.header or self.chosen)
            for line, row in table.rows_or_faults((line for _, line in self._lines(text)), column, is_prose=True):
                if isinstance(row, UnreadableError):
                    yield Record(line, row)
                else:
                    cells = dict(zip(keys, chain(row, [""] * len(keys)), strict=False))
                    yield Record(line, row[0] if is_plain else cells, row)

    def _from_arrow(self, raw: BinaryIO) -> Iterator[Record]:
        with self.arrow_batches(raw) as (_, batches):
            rows = chain.from_iterable(batch.to_pylist() for batch in batches)
            yield from (Record(*each) for each in enumerate(rows, 1))

    @contextmanager
    def arrow_batches(self, raw: BinaryIO) -> Iterator[tuple[Any, Iterator[Any]]]:
        """The schema and the rows of Parquet, or of what `datasets` saves to disk."""
        try:
            from pyarrow import ArrowException, ipc, parquet
        except ImportError:
            cause = "reading Parquet needs pyarrow. Install it with: pip install 'tokenizer-editor[parquet]'"
            raise UnreadableError(self.name, cause) from None
        is_stream = raw.read(4) == _ARROW_STREAM
        raw.seek(0)
        try:
            if is_stream:
                yield (reader := ipc.open_stream(raw)).schema, iter(reader)
            else:
                table = parquet.ParquetFile(raw, buffer_size=1 << 20)
                yield table.schema_arrow, table.iter_batches(PARQUET_ROWS, use_threads=False)
        except ArrowException as error:
            raise UnreadableError(self.name, f"this Parquet file is cut off or damaged ({error}).") from None


def _is_one_value(start: str) -> bool:
    """Whether JSON is laid out over several lines. In JSONL, the records after a damaged first one are whole."""
    first, *rest = [line.rstrip() for line in start.lstrip().split("\n", 20)[:20] if line.strip()] or [""]
    if not rest or not first.startswith(("[", "{")) or value_in(first) is not None:
        return False
    is_open = first == "[" or (first.startswith("[") and not _CHAT_START.match(first))
    return is_open or not all(line[0] in "{[" and value_in(line) is not None for line in rest[:1])

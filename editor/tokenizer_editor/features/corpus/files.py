"""Streaming the records of one file: text with one a line, JSONL, JSON, CSV or TSV, compressed or not, and Parquet."""

import io
import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import reduce
from itertools import chain, islice, repeat
from operator import getitem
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
_PARQUET_ROWS = 256
_JSON_LINES = ("jsonl", "ndjson")
_LIST_KEYS = ("data", "records", "rows", "items", "examples", "instances", "samples", "dataset", "documents", "train")
_ARROW_STREAM = b"\xff\xff\xff\xff"


class Record(NamedTuple):
    """`line` is its row in Parquet, and its item in a JSON list. `value` is an UnreadableError for a bad one.

    `source` is its lines as they stand, if it has any to itself.
    """

    line: int
    value: Any
    source: str | None = None


class CorpusFile:
    """Iterating gives its records. It raises UnreadableError only for a fault that spoils the rest of the file.

    `chosen` are the fields that were asked for, and once reading has begun what they are called within a record. With
    `is_verbatim`, plain text is taken as it stands: blank lines count, only a line feed ends one, and it may be a web
    page.
    """

    def __init__(self, path: Path, chosen: Sequence[str] = (), is_verbatim: bool = False, name: str = "") -> None:
        self.path, self.name, self.chosen, self.is_verbatim = path, name or path.name, list(chosen), is_verbatim
        self._asked = tuple(chosen)
        self.kind: Kind = "text"
        # A table's lines down to its header, and the fields to choose from.
        self.heading, self.offered = "", list[str]()
        self._raw: BinaryIO | None = None
        with self._reporting():
            self.size = (status := path.stat()).st_size
        self.stamp = self.size, status.st_mtime_ns
        if not path.is_file():
            raise UnreadableError(str(path), "this is not a regular file.")

    def anew(self) -> "CorpusFile":
        """The same file, to be read from its start."""
        return CorpusFile(self.path, self._asked, name=self.name)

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
            return self._from_arrow()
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
            if start[:200].count("\0") > 2 and not any(objects):
                raise UnreadableError(self.name, "this is not text. Use text, JSON, JSONL, CSV or Parquet.")
        # A byte that is not UTF-8 is reported with its line, once that is known.
        text = io.TextIOWrapper(stream, encoding, "surrogateescape", "\n" if self.is_verbatim else "")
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
            spelt = whole.decode(text.encoding, "surrogateescape")
            value = value_in(spelt) or parse_json(self.name, spelt)  # The strict parser says what is wrong.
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
        if isinstance(value, dict):
            value = self._inner_list(value, is_alone)
        if not isinstance(value, list) or is_chat(value):
            return None
        return value if is_alone or (value and isinstance(value[0], dict)) else None

    def _inner_list(self, value: dict[str, Any], is_alone: bool) -> list[Any] | None:
        """The list under a key such as “data”, unless the value is a record itself. A field may name that key."""
        if not (is_alone or isinstance(value.get("data"), list)) or has_shape(value):
            return None
        fields: dict[str, Any] = {
            plain_name(".".join(path)): reduce(getitem, path, value) for path in text_fields(value)
        }
        lists = {key: each for key, each in fields.items() if isinstance(each, list) and not is_chat(each)}
        asked = list(map(plain_name, self._asked))
        for key, items in lists.items():
            if asked and all(field == key or field.startswith(f"{key}.") for field in asked):
                self.chosen = [field[len(key) + 1 :] for field in asked if field != key]
                return items
        own = fields.keys() - lists.keys()
        if not own.isdisjoint(asked or (*TEXT_FIELDS, *SHAPE_FIELDS)) or (not is_alone and len(fields) > 1):
            return None
        if len(lists) > 1:
            self.offered = list(lists)
            cause = f"it is unclear which list holds the records. It has {some(map(quote_text, lists))}."
            raise NeedsOptionError(self.name, cause, "field")
        usual = (*_LIST_KEYS, *TEXT_FIELDS)
        return next((each for key, each in lists.items() if key.rpartition(".")[2] in usual or len(fields) == 1), None)

    def _from_table(self, text: TextIO, start: str) -> Iterator[Record]:
        usual = (*TEXT_FIELDS, *SHAPE_FIELDS)
        self.kind, table = "table", Table.of(self.name, start, self._asked or usual, is_prose=True)
        # Until the header is known, any name that may be in it, and the numbers that stand for columns without one.
        headed = [found.header[found.place].strip()] if (found := table.headed(usual)) else []
        self.offered = list(dict.fromkeys([*table.names, *headed, *map(str, range(1, min(table.width, 12) + 1))]))
        with text:
            if not table.head:
                return
            columns = [table.column(field, usual, "field") for field in self._asked or [""]]
            column = max(columns, key=lambda each: each.line)
            keys = [cell.strip() for cell in column.header] if column.line else []
            self.offered = list(filter(None, keys)) or self.offered
            keys = [*keys, *[""] * table.width] if keys else [str(place + 1) for place in range(table.width)]
            self.chosen = [keys[each.place] for each in columns] if self._asked else []
            read: list[tuple[int, str]] = []
            lines = (read.append(each) or each[1] for each in self._lines(text))  # type: ignore[func-returns-value]
            for line, row in table.rows_or_faults(lines, column):
                self.heading += "".join(spelt for number, spelt in read if number <= column.line)
                source = "".join(spelt for number, spelt in read if number >= line)
                read.clear()
                if isinstance(row, UnreadableError) or not (column.line or self._asked):
                    yield Record(line, row if isinstance(row, UnreadableError) else row[0], source)
                else:
                    yield Record(line, dict(zip(keys, chain(row, repeat("")), strict=False)), source)

    def _from_arrow(self) -> Iterator[Record]:
        rows = chain.from_iterable(map(_plain_rows, self._arrow_batches()))
        return (Record(*each) for each in enumerate(rows, 1))

    def batches(self) -> Iterator[Any]:
        """The rows of a file of the kind "parquet", as pyarrow has them."""
        with self._reporting(), self.path.open("rb") as self._raw:
            yield from self._arrow_batches()

    def _arrow_batches(self) -> Iterator[Any]:
        try:
            from pyarrow import ArrowException, ipc, parquet
        except ImportError:
            cause = "reading Parquet needs pyarrow. Install it with: pip install 'tokenizer-editor[parquet]'"
            raise UnreadableError(self.name, cause) from None
        assert self._raw
        is_stream = self._raw.read(4) == _ARROW_STREAM  # As `datasets` saves to disk.
        self._raw.seek(0)
        try:
            if is_stream:
                yield from ipc.open_stream(self._raw)
            else:
                table = parquet.ParquetFile(self._raw, buffer_size=1 << 20)
                yield from table.iter_batches(_PARQUET_ROWS, use_threads=False)
        except ArrowException as error:
            raise UnreadableError(self.name, f"this Parquet file is cut off or damaged ({error}).") from None


def _plain_rows(batch: Any) -> Iterator[dict[str, Any]]:
    """A time becomes text, since Python's own cannot hold nanoseconds."""
    columns = (each.cast("string") if str(each.type).startswith("time") else each for each in batch.columns)
    rows = zip(*(each.to_pylist() for each in columns), strict=True)
    return (dict(zip(batch.schema.names, row, strict=True)) for row in rows)


def _is_one_value(start: str) -> bool:
    """Whether JSON is laid out over several lines. In JSONL, the records after a damaged first one are whole."""
    first, *rest = [line.rstrip() for line in start.lstrip().split("\n", 20)[:20] if line.strip()] or [""]
    if not rest or not first.startswith(("[", "{")) or value_in(first) is not None:
        return False
    # In a list, only the last item has no comma after it.
    whole = sum(line[0] in "{[" and value_in(line) is not None for line in rest)
    return whole == 0 or (whole == 1 and rest[-1].lstrip().startswith(("]", "}")))

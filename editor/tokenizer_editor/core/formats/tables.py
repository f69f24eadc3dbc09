"""A spreadsheet's cells, saved as CSV or TSV or pasted: its separator, its header and the rows under that."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from .. import limits
from ..errors import NeedsOptionError, UnreadableError
from ..notes import add_note
from ..phrases import quote_text
from ..schema.token import FLAGS
from ..schema.vocabulary import MARKER
from .text import lines_of

SEPARATORS = "\t;,|"
SAMPLED_CHARACTERS = 60_000
_SAMPLED_ROWS, _HEADER_WITHIN, _TITLE_WORDS, _HEADER_WORDS = 200, 20, 2, 4
# How Excel is told the separator.
_DECLARED = re.compile(r'"?sep=([^\w\r\n"])"?[,;\t]*(?:[\r\n]|\Z)', re.IGNORECASE)
_COMPRESSED = re.compile(r"\.(?:gz|bz2|xz|zst|zstd)$")
# Headers that are no text, so the row that has one is surely the header.
SURE_HEADERS = {"id", *FLAGS}


class Column(NamedTuple):
    """Its place in a row, the table's header if it has one, and the line that the header ends on."""

    place: int
    header: Sequence[str] = ()
    line: int = 0


def ending_of(name: str) -> str:
    """The ending that tells a file's kind, before that of its compression."""
    return _COMPRESSED.sub("", name.lower()).rpartition(".")[2]


def plain_name(name: str) -> str:
    """A header or a key, in the form in which its spellings are equal."""
    return re.sub(r"[\s_-]+", "_", name.strip().casefold())


def is_number(cell: str) -> bool:
    return cell.strip(" %-").replace(".", "").replace(",", "").isdecimal()


def looks_like_data(cell: str) -> bool:
    return is_number(cell) or MARKER.fullmatch(cell) is not None


def _filled(row: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


class Table:
    """The shape of a table, judged from the `start` of its text. `head` has the first rows that are not blank.

    One that `is_prose` holds documents, and not tokens.
    """

    def __init__(self, name: str, start: str, separator: str, is_prose: bool = False) -> None:
        reader = csv.reader(lines_of(start[:SAMPLED_CHARACTERS]), delimiter=separator)
        # The lines above every row.
        self.preamble = int(bool(_DECLARED.match(start)))
        rows = [(reader.line_num, row) for row in islice(reader, self.preamble, _SAMPLED_ROWS) if _filled(row)]
        self.name, self.separator, self.is_prose = name, separator, is_prose
        self.head, self.lines = [row for _, row in rows], [line for line, _ in rows]
        self.width = max(map(len, self.head), default=1)
        # Where a header would be: the first row that is about full. Its first cell may be empty, over an index.
        filled = [_filled(row) + (not row[0] and all(row[1:])) for row in self.head[:_HEADER_WITHIN]]
        self.header_row = next((number for number, cells in enumerate(filled) if cells >= max(2, max(filled) - 1)), 0)
        self.names = [cell.strip() for row in self.head[self.header_row :][:1] for cell in row if cell.strip()]

    @classmethod
    def of(
        cls, name: str, start: str, names: Sequence[str], otherwise: str = "	", is_prose: bool = False
    ) -> "Table":
        """Its separator splits most rows alike, or else sets off one of `names` in a header, or else is `otherwise`."""
        if declared := _DECLARED.match(start):
            return cls(name, start, declared[1], is_prose)
        names = [each for each in names if not each.isdecimal()]  # That may be a column's number.
        is_tsv = ending_of(name) == "tsv"
        # In <|user|> a bar is part of the token.
        has_bars = re.search(r"<\||\|>", start[:SAMPLED_CHARACTERS])
        likely = "	" if is_tsv else SEPARATORS[:-1] if has_bars else SEPARATORS

        def evidence(table: Table) -> tuple[bool, int, bool]:
            found = table.headed(names) or Column(0)
            is_named = len(found.header) > 1
            is_sure = is_named and (found.line == table.lines[0] or table._is_sure_header(found.header))
            return (is_sure, table.even_rows(), is_named) if is_sure or table.separator in likely else (False, 0, False)

        best = max((cls(name, start, separator, is_prose) for separator in SEPARATORS), key=evidence)
        return best if is_tsv or any(evidence(best)) else cls(name, start, otherwise, is_prose)

    def _is_sure_header(self, row: Sequence[str]) -> bool:
        return not (self.is_prose or SURE_HEADERS.isdisjoint(map(plain_name, row)))

    def even_rows(self) -> int:
        """How many rows the separator splits into the same number of cells. 0 if it seems to be only text."""
        rows = self.head
        widths = Counter(len(row) for row in rows if len(row) > 1)
        is_table = any(_filled(row) > 1 for row in rows) and (2 * widths.total() >= len(rows) or _filled(rows[0]) > 1)
        return max(widths.values()) if is_table else 0

    def headed(self, names: Sequence[str]) -> Column | None:
        """The column under the first of these names that the header has, in any letter case."""
        for number in sorted(range(min(len(self.head), _HEADER_WITHIN)), key=self._doubt):
            cells = list(map(plain_name, self.head[number]))
            name = next((name for name in map(plain_name, names) if name and name in cells), None)
            if name and self._may_be_header(number):
                return Column(cells.index(name), self.head[number], self.lines[number])
        return None

    def _doubt(self, number: int) -> tuple[bool, bool, int]:
        """The likeliest header sorts first. A title or a line of prose has another width than most rows below it."""
        row, below = self.head[number], self.head[number + 1 :]
        fits = 2 * sum(len(each) == len(row) for each in below) > len(below) and number >= self.header_row
        return not self._is_sure_header(row), not fits, number

    def _may_be_header(self, number: int) -> bool:
        """A title can be as full as the header, so a later row may be that too, unless it looks like data."""
        row, above, below = self.head[number], self.head[:number], self.head[number + 1 :]
        if number <= self.header_row or self._is_sure_header(row):
            return True
        recurs = any(
            a == b != "" for other in (*above, *below) if other != row for a, b in zip(row, other, strict=False)
        )
        if recurs or any(map(looks_like_data, row)):
            return False
        # In a lone column of words, “content” may just be one of them.
        words = sum(" " not in each[0].strip() for each in above)
        return len(row) > 1 or self._is_after_gap(number) or words <= _TITLE_WORDS

    def _is_after_gap(self, number: int) -> bool:
        return self.lines[number] > self.lines[0] + number == self.lines[number - 1] + 1

    def is_in_doubt(self, found: Column) -> bool:
        """Whether a lone column's header may as well be a row. A title is one phrase, or is unlike what follows."""
        number = self.lines.index(found.line)
        above, below = self.head[:number], self.head[number + 1 :]
        is_title = (number == 1 or self._is_after_gap(number)) and any(" " in row[0].strip() for row in above)
        if self.width > 1 or not above or is_title or (number == 1 and self._is_after_gap(number)):
            return False
        is_unlike = all(MARKER.fullmatch(row[0]) for row in below) or all(len(row[0].split()) > 4 for row in below)
        return not (below and is_unlike) or any(looks_like_data(row[0]) for row in above)

    def _may_be_prose(self, found: Column) -> bool:
        """Whether a header may as well be a row or a title. In a corpus, “text” and “content” are ordinary words."""
        number, header = self.lines.index(found.line), found.header
        below = [row for row in self.head[number + 1 :] if row != header]
        if self.width == 1:
            return number > 1 or (number == 1 and (not self._is_after_gap(1) or self._has_gap_below(1)))
        is_like_a_row = any(looks_like_data(cell) or len(cell.split()) > _HEADER_WORDS for cell in header) or any(
            row[found.place :][:1] == header[found.place :][:1] for row in below
        )
        # An empty first cell stands over an index, or else before a title.
        is_title = number < self.header_row or (not header[0] and any(not is_number(row[0]) for row in below[:1]))
        above = [] if number and self._is_after_gap(number) else self.head[:number]
        has_rival = any(_filled(row) >= _filled(header) and not any(map(looks_like_data, row)) for row in above)
        return is_like_a_row or is_title or has_rival

    def _has_gap_below(self, number: int) -> bool:
        return self.lines[number + 1 :][:1] > [self.lines[number] + 1]

    def column(self, chosen: str | None, usual: Sequence[str], option: str) -> Column:
        """The `chosen` one, by header or by number from 1, or else a `usual` or the only one. Raises for `option`."""
        if chosen and chosen in map(str, range(1, self.width + 1)):
            return Column(int(chosen) - 1)
        if found := self.headed([chosen] if chosen else usual):
            name = found.header[found.place]
            if (times := list(map(plain_name, found.header)).count(plain_name(name))) > 1:
                raise UnreadableError(self.name, f"{times} columns are headed {quote_text(name)}. Rename one.")
            if not chosen and (self.is_in_doubt(found) or (self.is_prose and self._may_be_prose(found))):
                if self.width == 1:
                    cause = (
                        f"{quote_text(name)} may be the header, under a title, or a row like those above it. "
                        f"The column's name is {name.strip()} if it is the header, and otherwise 1."
                    )
                else:
                    first = ", ".join(map(quote_text, self.names[:12]))
                    cause = (
                        f"{quote_text(name)} may head a column, or be a title or a cell. "
                        f"The first full row is {first}. "
                        "Where there is no header, a column's name is its number."
                    )
                raise NeedsOptionError(self.name, cause, option, found.line)
            return found
        if not chosen and not any(any(row[1:]) for row in self.head):
            return Column(0, [""] * self.width)
        cause = f"there is no column {quote_text(chosen)}" if chosen else "there are several columns"
        first = ", ".join(map(quote_text, self.names[:12])) or "empty"
        advice = "Where there is no header, a column's name is its number."
        raise NeedsOptionError(self.name, f"{cause}. The first full row is {first}. {advice}", option)

    def rows(self, lines: Iterable[str], column: Column) -> Iterator[tuple[int, list[str]]]:
        """Each row under the header, with the line that it starts on. Raises for the first bad one."""
        for line, row in self.rows_or_faults(lines, column):
            if isinstance(row, UnreadableError):
                raise row
            yield line, row

    def rows_or_faults(self, lines: Iterable[str], column: Column) -> Iterator[tuple[int, list[str] | UnreadableError]]:
        """Blank rows and repeats of the header are skipped.

        Broken quotes are a fault, and so is a row that is wider than the header, unless that is one column of prose.
        """
        # The library's limit of 131,072 characters to a cell is for the whole process.
        csv.field_size_limit(max(csv.field_size_limit(), limits.DOCUMENT_CHARACTERS))
        place, header, above, separator = column.place, column.header, max(column.line, self.preamble), self.separator
        is_prose = self.is_prose
        # In a token, a space after the separator may be meant.
        is_spaced = is_prose and len(header) > 1 and all(cell.startswith(" ") for cell in header[1:])
        header, end, width = [cell.lstrip(" ") for cell in header] if is_spaced else header, above, len(header)
        reader = csv.reader(islice(lines, above, None), delimiter=separator, strict=True, skipinitialspace=is_spaced)
        has_swallowed_rows = self._has_swallowed_prose if is_prose else self._has_swallowed_rows
        while True:
            row, cause = list[str](), ""
            try:
                row = next(reader)
            except StopIteration:
                return
            except csv.Error as error:
                cause = f"this is not a valid table ({error}). Check its quotes."
            line, end = end + 1, above + reader.line_num
            if cause and line < end:
                cause += f" The rows up to line {end} are joined to this one."
            elif line < end and has_swallowed_rows(row):
                cause = f"a quote opens here and closes on line {end}, which joins the rows in between. Double it."
            elif 0 < width < len(row) and any(row[width:]) and "".join(row).strip() and not (is_prose and width == 1):
                cause = f"this row has more cells than there are columns. Quote a cell that holds “{separator}”."
            if cause:
                yield line, UnreadableError(self.name, cause, line)
                continue
            # Whitespace is a token if it is all that a whole row holds.
            is_blank = not "".join(row).strip() and (len(row) < self.width or sum(map(bool, row)) != 1)
            if row == header and not is_blank and not is_prose:
                add_note(f"Left out line {line}, which repeats the header.")
            if not (is_blank or row == header):
                row = [separator.join(row)] if is_prose and width == 1 else row
                yield line, row if place < len(row) else row + [""] * (place + 1 - len(row))

    def _has_swallowed_prose(self, row: Sequence[str]) -> bool:
        """A document may have several lines, but hardly such that each is a whole row, like the first."""
        if self.width == 1:
            return ending_of(self.name) == "tsv"  # Many are written with no quoting at all.
        if self.separator == "\t":
            return any("\t" in cell and "\n" in cell for cell in row)
        first, *rest = (line.split(self.separator) for line in self.separator.join(row).split("\n") if line.strip())
        numbers = list(map(is_number, first))
        is_alike = all(list(map(is_number, cells)) == numbers and cells[-1][:1] != " " for cells in rest)
        return is_alike and len(first) == self.width and len(rest) >= (1 if any(numbers) else 2)

    def _has_swallowed_rows(self, row: Sequence[str]) -> bool:
        """A token may hold a line break, but hardly after a whole row's worth of cells."""
        for place, cell in enumerate(row):
            lines = [each for each in re.split(r"[\r\n]+", cell) if each.strip()]
            widths = [line.count(self.separator) + 1 + place * (number == 0) for number, line in enumerate(lines[:-1])]
            if widths and (self.width == 1 or (self.separator in cell and max(widths) >= self.width)):
                return True
        return False

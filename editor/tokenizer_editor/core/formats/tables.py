"""A spreadsheet's cells, saved as CSV or TSV or pasted, whatever its columns are called."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from ..errors import NeedsOptionError, UnreadableError
from ..phrases import quote_text

SEPARATORS = "\t;,|"
HEADER_WITHIN = 20
_SAMPLED_ROWS, _SAMPLED_CHARACTERS, _TITLE_ROWS = 200, 60_000, 2


def rows_of(name: str, text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    """Each row with the number of its line."""
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, strict=True)
    try:
        for row in reader:
            yield reader.line_num, row
    except csv.Error as error:
        raise UnreadableError(
            name, f"this is not a valid table ({error}). Check its quotes.", reader.line_num
        ) from None


def _filled(row: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


def sample_of(text: str, separator: str) -> list[list[str]]:
    rows = csv.reader(io.StringIO(text[:_SAMPLED_CHARACTERS], newline=""), delimiter=separator)
    return [row for row in islice(rows, _SAMPLED_ROWS) if _filled(row)]


def separator_of(text: str, among: str = SEPARATORS) -> str | None:
    """The one that splits most rows into the same number of cells, if there are several columns."""

    def even_rows(separator: str) -> int:
        rows = sample_of(text, separator)
        widths = Counter(len(row) for row in rows if len(row) > 1)
        is_table = any(_filled(row) > 1 for row in rows) and (2 * widths.total() >= len(rows) or _filled(rows[0]) > 1)
        return max(widths.values()) if is_table else 0

    # In <|user|> a bar is part of the token.
    best = max(among.replace("|", "") if re.search(r"<\||\|>", text[:_SAMPLED_CHARACTERS]) else among, key=even_rows)
    return best if even_rows(best) else None


@dataclass(frozen=True)
class Grid:
    """Every row that is not blank. Whether one is a header, with a title above it, is for the user to say."""

    name: str
    rows: Sequence[Sequence[str]]

    @classmethod
    def read(cls, name: str, text: str, among: str = SEPARATORS) -> "Grid":
        return cls(name, [row for _, row in rows_of(name, text, separator_of(text, among) or among[0]) if _filled(row)])

    @property
    def width(self) -> int:
        return max(map(len, self.rows[:_SAMPLED_ROWS]), default=0)

    @property
    def header_row(self) -> int:
        """Where a header would be: the first row that is about full. One cell may be empty, over an index."""
        filled = [_filled(row) for row in self.rows[:HEADER_WITHIN]]
        return next((number for number, cells in enumerate(filled) if cells >= max(2, max(filled) - 1)), 0)

    def find(self, column: str) -> tuple[int, int]:
        """The column's place and the first row under its header. A number counts from 1, in a table with no header."""
        if column.isdecimal() and len(column) < 6 and 1 <= int(column) <= self.width:
            return int(column) - 1, 0
        # In a lone column, nothing tells a title from a header.
        for number, row in enumerate(self.rows[: self.header_row + 1 if self.width > 1 else _TITLE_ROWS + 1]):
            places = [place for place, cell in enumerate(row) if cell.strip().casefold() == column.strip().casefold()]
            if len(places) > 1:
                raise UnreadableError(self.name, f"{len(places)} columns are headed {quote_text(column)}. Rename one.")
            if places:
                return places[0], number + 1
        raise self.needs_column(f"there is no column {quote_text(column)}")

    def needs_column(self, cause: str = "there are several columns") -> NeedsOptionError:
        first = ", ".join(
            quote_text(cell.strip()) for row in self.rows[self.header_row :][:1] for cell in row[:12] if cell.strip()
        )
        advice = "Where there is no header, a column's name is its number."
        return NeedsOptionError(self.name, f"{cause}. The first full row is {first or 'empty'}. {advice}", "column")

    def rows_with(self, place: int, first_row: int) -> list[Sequence[str]]:
        """Those that have something in this column, and do not repeat the header."""
        header = self.rows[first_row - 1] if first_row else None
        return [row for row in self.rows[first_row:] if len(row) > place and row[place] and row != header]

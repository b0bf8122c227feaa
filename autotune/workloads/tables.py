"""Delimited text as people and spreadsheets save it: find the header, then stream the rows."""

import csv
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple, TypeAlias

from autotune.core.spelling import plain
from operators.registry import folded

IsHeader: TypeAlias = Callable[[Sequence[str]], object]
Numbered: TypeAlias = Iterator[tuple[int, list[str]]]

HEADER_WITHIN_LINES = 50
OVERLONG = "more cells than the header has"


class Sheet(NamedTuple):
    header: list[str]
    """Column names without case, spaces or punctuation."""
    rows: Numbered
    """Each row that is not empty, with the number of its line."""
    delimiter: str = ""
    name: str = ""
    """In a workbook."""

    def place(self, line: int) -> str:
        return f"sheet {self.name}, row {line}" if self.name else f"line {line}"

    def is_overlong(self, cells: Sequence[str]) -> bool:
        """A comma in a value shifts the later cells, even if those that it pushes out are empty."""
        named = max(n for n, name in enumerate(self.header, 1) if name)
        unnamed = (cell.strip() for cell in cells[named:])
        return len(cells) > len(self.header) or any(map(str.isdecimal, unnamed))


def header_of(cells: Iterable[str]) -> list[str]:
    return [folded(plain(cell)) for cell in cells]


def find_table(lines: Iterator[str], is_header: IsHeader) -> Sheet | None:
    """The table under the first line that is a header, with commas, semicolons, tabs or bars."""
    for above, line in enumerate(islice(lines, HEADER_WITHIN_LINES)):
        for delimiter in ",;\t|":
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            if is_header(header := header_of(cells)):
                rows = _parsed(chain([line], lines), delimiter, above)
                return Sheet(header, below_header(rows, is_header), delimiter)
    return None


def below_header(rows: Numbered, is_header: IsHeader) -> Numbered:
    """Without empty rows, and without the header that joined files repeat."""
    _, first = next(rows)
    header = header_of(first)
    names = {spelt(cell) for cell in first for spelt in (str, str.lower, str.upper, str.title)}
    for line, cells in rows:
        if not any(map(str.strip, cells)):
            continue
        if cells[0] not in names or not is_header(again := header_of(cells)):
            yield line, cells
        elif again != header:
            raise csv.Error(f"line {line} is a header with other columns: give each file alone")


def _parsed(lines: Iterator[str], delimiter: str, above: int) -> Numbered:
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    start, width = 1, 0
    try:
        for cells in reader:
            width = width or len(cells)
            # A later quote may close it. Only a cell that holds no row is text of several lines.
            if reader.line_num > start and _holds_a_row(cells, delimiter, width):
                raise csv.Error("unexpected end of data")
            yield above + start, cells
            start = reader.line_num + 1
    except csv.Error as error:
        is_open = reader.line_num > start or "end of data" in str(error)
        cause = "a quote is not closed" if is_open else str(error)
        raise csv.Error(f"line {above + start}: {cause}") from None


def _holds_a_row(cells: Sequence[str], delimiter: str, width: int) -> bool:
    later = (line for cell in cells for line in cell.splitlines()[1:])
    return any(line.count(delimiter) >= width - 1 for line in later)

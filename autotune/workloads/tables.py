"""Delimited text as people and spreadsheets save it: find the header, then stream the rows."""

import csv
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple, TextIO

from autotune.core.spelling import plain
from cost_models.errors import AutotuneError
from operators.registry import folded

MAX_FILE_BYTES = 8 * 2**30
_MAX_LINE = 2**20
_HEADER_WITHIN_LINES = 50


class Sheet(NamedTuple):
    header: list[str]
    """Column names without case, spaces or punctuation."""
    rows: Iterator[tuple[int, list[str]]]
    """Each row that is not empty, with the number of its line."""
    delimiter: str


@contextmanager
def open_text(
    path: Path, encoding: str | None, limit_bytes: int = MAX_FILE_BYTES
) -> Iterator[TextIO]:
    if (size := path.stat().st_size) > limit_bytes:
        raise AutotuneError(f"{path} has {size} bytes, over the limit of {limit_bytes}: split it")
    try:
        file = path.open(encoding=encoding or "utf-8-sig", newline="")
    except LookupError:
        raise AutotuneError(f"unknown encoding {encoding!r}") from None
    with file:
        try:
            yield file
        except UnicodeError:
            raise AutotuneError(
                f"{path} is not {encoding or 'UTF-8'} text: save it as CSV UTF-8, or name its "
                "encoding with --encoding, such as gbk, cp1252 or utf-16"
            ) from None
        except csv.Error as error:
            raise AutotuneError(f"{path} is not a readable table: {error}") from None


def find_table(file: TextIO, is_header: Callable[[Sequence[str]], object]) -> Sheet | None:
    """The table under the first line that is a header, with commas, semicolons, tabs or bars."""
    lines = iter(lambda: file.readline(_MAX_LINE), "")
    for above, line in enumerate(islice(lines, _HEADER_WITHIN_LINES)):
        for delimiter in ",;\t|":
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            header = [folded(plain(cell)) for cell in cells]
            if is_header(header):
                return Sheet(header, _rows(chain([line], lines), delimiter, above), delimiter)
    return None


def _rows(lines: Iterator[str], delimiter: str, above: int) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    header = next(reader)
    for cells in reader:
        if cells != header and any(map(str.strip, cells)):  # joined files repeat their header
            yield above + reader.line_num, cells

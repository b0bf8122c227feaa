"""An Excel workbook's sheets as tables of text."""

import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import Any

import openpyxl

from autotune.core.spelling import GROUPING_SPACE
from autotune.workloads.tables import (
    HEADER_WITHIN_LINES,
    IsHeader,
    Numbered,
    Sheet,
    below_header,
    header_of,
)
from cost_models.errors import AutotuneError

MAX_UNPACKED_BYTES = 2**30


@contextmanager
def sheets_of(path: Path, name: str, is_header: IsHeader) -> Iterator[list[Sheet]]:
    """The visible ones that have such a header."""
    with path.open("rb") as file, warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")  # about styles that it leaves out
        with _refusing(name):
            if (
                sum(part.file_size for part in zipfile.ZipFile(file).infolist())
                > MAX_UNPACKED_BYTES
            ):
                raise ValueError("it unpacks to over 1 GiB, the limit")
            book = openpyxl.load_workbook(file, read_only=True, data_only=True)
        with closing(book):
            visible = (sheet for sheet in book.worksheets if sheet.sheet_state == "visible")
            yield list(filter(None, (_table(sheet, name, is_header) for sheet in visible)))


@contextmanager
def _refusing(name: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # openpyxl passes on whatever its parsers raise
        raise AutotuneError(
            f"cannot read {name} as an Excel workbook ({error}): save it as .xlsx or CSV"
        ) from None


def _table(sheet: Any, name: str, is_header: IsHeader) -> Sheet | None:
    rows = _rows(sheet, name)
    for number, cells in islice(rows, HEADER_WITHIN_LINES):
        if is_header(header := header_of(cells)):
            # A cell stays in its column, so one beside the table has shifted nothing.
            below = ((n, (row + [""] * len(header))[: len(header)]) for n, row in rows)
            return Sheet(
                header, below_header(chain([(number, cells)], below), is_header), "", sheet.title
            )
    return None


def _rows(sheet: Any, name: str) -> Numbered:
    sheet.reset_dimensions()  # some programs write wrong ones
    with _refusing(name):
        for number, row in enumerate(sheet.iter_rows(), 1):
            cells = list(map(_text, row))
            while cells and not cells[-1]:
                cells.pop()
            yield number, cells


def _text(cell: Any) -> str:
    value = cell.value
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    # Excel takes a typed 64,128 for one number, and shows only in its format that it did.
    if type(value) is int and "#,#" in (cell.number_format or ""):
        return f"{value:,}".replace(",", GROUPING_SPACE)
    return "" if value is None else str(value)

"""A user's file as text or as tables, whether it is plain, gzipped, a workbook or a pipe."""

import csv
import gzip
import os
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property, partial
from pathlib import Path
from typing import IO, TextIO

from autotune.workloads.tables import IsHeader, Sheet, find_table
from cost_models.errors import AutotuneError

MAX_FILE_BYTES = 8 * 2**30
MAX_PARSED_BYTES = 8 * 2**20
"""YAML and TOML are parsed whole, and slowly."""
MAX_LINE = 2**20
_START_CHARACTERS = 2**16
_MARK = "\N{ZERO WIDTH NO-BREAK SPACE}"


class Document:
    """It can be read from its start any number of times."""

    def __init__(self, path: Path, encoding: str | None = None) -> None:
        self.path, self.encoding = path, encoding
        self._copy = None if path.is_file() else _copied(path)
        self.stored = Path(self._copy.name) if self._copy else path
        if (size := self.stored.stat().st_size) > MAX_FILE_BYTES:
            raise AutotuneError(f"{path} has {size} bytes, over the limit of 8 GiB: split it")

    def __str__(self) -> str:
        return str(self.path)

    @cached_property
    def _magic(self) -> bytes:
        with self.stored.open("rb") as file:
            return file.read(16)

    @property
    def is_database(self) -> bool:
        return self._magic == b"SQLite format 3\0"

    @property
    def is_workbook(self) -> bool:
        return self._magic.startswith((b"PK\3\4", b"\xd0\xcf\x11\xe0"))

    @cached_property
    def start(self) -> str:
        """Enough of its text to tell its format by. It is empty if the file is no text."""
        if self.is_database or self.is_workbook:
            return ""
        with self._opened() as file:
            return file.read(_START_CHARACTERS).removeprefix(_MARK)

    def text(self, kind: str) -> str:
        with self._opened() as file:
            text = file.read(MAX_PARSED_BYTES + 1)
        if len(text.encode(errors="replace")) > MAX_PARSED_BYTES:
            raise AutotuneError(f"{self} is over 8 MiB, the limit for {kind}: split it, or use CSV")
        return text.removeprefix(_MARK)

    @contextmanager
    def tables(self, is_header: IsHeader) -> Iterator[list[Sheet]]:
        """That of a text file, or of each sheet of a workbook, if it has such a header."""
        try:
            if self.is_workbook:
                from autotune.workloads.workbooks import sheets_of  # openpyxl is slow to import

                with sheets_of(self.stored, str(self), is_header) as sheets:
                    yield sheets
            else:
                with self._opened() as file:
                    yield list(filter(None, [find_table(_lines(file), is_header)]))
        except csv.Error as error:
            raise AutotuneError(f"{self} is not a readable table: {error}") from None

    @contextmanager
    def _opened(self) -> Iterator[TextIO]:
        opener = gzip.open if self._magic.startswith(b"\x1f\x8b") else open
        try:
            with opener(self.stored, "rt", encoding=self.encoding or "utf-8", newline="") as file:
                yield file
        except UnicodeError:
            raise AutotuneError(
                f"{self} is not {self.encoding or 'UTF-8'} text: save it as CSV UTF-8, or name its "
                "encoding with --encoding, such as gbk, cp1252 or utf-16"
            ) from None
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise AutotuneError(f"{self} is a damaged gzip file: {error}") from None
        except LookupError as error:
            if type(error) is not LookupError:
                raise
            raise AutotuneError(f"unknown encoding {self.encoding!r}") from None


def _lines(file: TextIO) -> Iterator[str]:
    """Each of several joined files may start with a byte-order mark."""
    for line in iter(partial(file.readline, MAX_LINE), ""):
        if len(line) == MAX_LINE:
            raise csv.Error(f"it has a line of over {MAX_LINE:,} characters, the limit")
        yield line.removeprefix(_MARK)


def _copied(pipe: Path) -> IO[bytes]:
    with pipe.open("rb") as source:
        copy = tempfile.NamedTemporaryFile(prefix="autotune_")  # noqa: SIM115
        while copy.tell() <= MAX_FILE_BYTES and (chunk := os.read(source.fileno(), 2**20)):
            copy.write(chunk)
    copy.flush()
    return copy

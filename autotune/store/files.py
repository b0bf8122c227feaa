"""Writing files so that a crash loses nothing, and naming them after users' text."""

import csv
import io
import os
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from cost_models.errors import AutotuneError

if TYPE_CHECKING:
    from pandas import DataFrame

PARTIAL = ".partial"
_ESCAPED = re.compile(r"'*[=+\-@\t\r#]")
"""A spreadsheet would run it as a formula, or we would take it for a remark."""
_STUDY_FILES = "study.json", "selector.json", "cliffs.json", "measurements.jsonl"
_STUDY_FOLDERS = "cases", "optuna", "patches"


def write_whole(path: Path, content: str | bytes) -> None:
    """Leave either the old file or all of the new one."""
    data = content.encode(errors="surrogateescape") if isinstance(content, str) else content
    if path.exists() and not path.is_file():  # a device or a pipe cannot be replaced
        path.write_bytes(data)
    else:
        write_together({path: data})


def write_together(files: Mapping[Path, bytes]) -> None:
    """None is replaced until the disk holds them all."""
    staged: dict[Path, Path] = {}
    try:
        for given, data in files.items():
            path = given.resolve()  # write through a link, and keep it
            staged[path] = path.with_name(path.name + PARTIAL)
            path.parent.mkdir(parents=True, exist_ok=True)
            with staged[path].open("wb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
        for path, partial in staged.items():
            partial.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        for partial in staged.values():
            with suppress(OSError):
                partial.unlink()


def check_output(path: Path, inputs: Iterable[Path] = ()) -> None:
    """Refuse to write over an input, or over what a study stores."""
    if path.is_file() and any(each.exists() and path.samefile(each) for each in inputs):
        raise AutotuneError(f"writing {path} would destroy an input: name another output")
    own = path.resolve()
    home = own.parent if own.name in _STUDY_FILES else None
    home = own.parent.parent if own.parent.name in _STUDY_FOLDERS and own.is_file() else home
    if home and (home / "study.json").is_file() and (home / "optuna").is_dir():
        raise AutotuneError(f"{path} is part of a study: name another output")


def write_output(path: Path, content: str | bytes) -> None:
    check_output(path)
    write_whole(path, content)


def slug(name: str) -> str:
    """A name that is safe as one part of a path, and as one word in a shell."""
    return re.sub(r"\W+", "_", unicodedata.normalize("NFKC", name)).strip("_")[:48] or "case"


def csv_text(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""

    def cell(value: object) -> object:
        return f"'{value}" if isinstance(value, str) and _ESCAPED.match(value) else value

    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([header, *(map(cell, row) for row in rows)])
    return text.getvalue()


def frame_text(table: "DataFrame") -> str:
    cells = table.astype(object).where(table.notna(), None)
    return csv_text(list(table.columns), cells.to_numpy().tolist())


def unescaped(cell: str) -> str:
    """The inverse of what `csv_text` does to a cell."""
    return cell[1:] if cell.startswith("'") and _ESCAPED.match(cell) else cell

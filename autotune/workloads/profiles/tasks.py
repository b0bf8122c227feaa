"""A profile in memory: its distinct kinds of launch, and a few numbers for each row."""

import math
import re
import sys
from array import array
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

import numpy as np

from autotune.core.spelling import plain, saved_number
from autotune.workloads.documents import Document
from autotune.workloads.profiles.files import task_files, task_tables
from autotune.workloads.tables import Sheet
from cost_models.cost import PIPES
from cost_models.errors import AutotuneError
from cost_models.tensors import Array

MAX_TASKS = 20_000_000
MAX_KINDS = 1_000_000
UNKNOWN = "N/A"

_TEXTS = (
    *(("optype", "type"), ("tasktype", "acceleratorcore")),
    *(("inputshapes",), ("inputdatatypes",), ("outputshapes",), ("outputdatatypes",)),
)
_NUMBERS = {
    "start_us": ("taskstarttimeus", "starttimeus"),
    "time_us": ("taskdurationus", "durationus"),
    "block_dim": ("blockdim", "blocknum"),
    "device": ("deviceid",),
    "vector_us": ("aivtimeus",),
    "vector_cycles": ("aivtotalcycles",),
    "cube_cycles": ("aictotalcycles",),
    **{pipe: (f"aiv{pipe}timeus",) for pipe in PIPES},
}
_ROW = np.dtype([(name, "f8") for name in _NUMBERS])
_ENGINE = re.compile(r"[A-Z][A-Z_]+|N/A")
_COMMUNICATION = re.compile(r"hc(om|cl)_|\w+AicpuKernel$|AivKernel$")
_DEVICES_PER_FILE = 1024


class Signature(NamedTuple):
    """What launches of one kind share, as the profile spells it."""

    type: str
    engine: str
    input_shapes: str
    input_dtypes: str
    output_shapes: str
    output_dtypes: str


@dataclass(frozen=True)
class Profile:
    files: Sequence[Path]
    signatures: Sequence[Signature]
    first_names: Sequence[str]
    first_lines: Sequence[int]
    kinds: Array
    """For each row, the number of its signature."""
    rows: Array
    """With the fields of `_NUMBERS`, each NaN where the profile has none."""
    ragged: Sequence[tuple[int, str]]
    """The line and the trouble of each row whose cells have shifted. Only its type is kept."""

    def sums(self, values: Array) -> Array:
        """Over each signature's rows."""
        return np.bincount(self.kinds, np.nan_to_num(values), len(self.signatures))

    @cached_property
    def launches(self) -> Array:
        return np.bincount(self.kinds, minlength=len(self.signatures))

    @cached_property
    def times_us(self) -> Array:
        return np.asarray(np.nan_to_num(self.rows["time_us"]))

    @cached_property
    def is_communication(self) -> Array:
        """For each signature."""
        return np.array(
            [
                each.engine in ("HCCL", "COMMUNICATION") or bool(_COMMUNICATION.match(each.type))
                for each in self.signatures
            ]
        )

    @cached_property
    def is_vector(self) -> Array:
        """For each signature. Some older files say AI_CORE for vector kernels too."""
        engines = np.array([each.engine for each in self.signatures], object)
        cycles = self.sums(self.rows["vector_cycles"]), self.sums(self.rows["cube_cycles"])
        unsaid = (engines == "AI_CORE") & (cycles[0] > 0) & (cycles[1] == 0)
        is_vector: Array = (engines == "AI_VECTOR_CORE") | (engines == "MIX_AIV") | unsaid
        return is_vector & ~self.is_communication

    @cached_property
    def has_timeline(self) -> bool:
        """A spreadsheet rounds start times until most are the same."""
        starts = (self.rows["start_us"] + 1j * self.rows["device"])[self.times_us > 0]
        starts.sort(kind="stable")  # they are nearly in order, which np.unique makes no use of
        distinct = np.count_nonzero(np.diff(starts, prepend=-1))
        return not np.isnan(starts).any() and bool(2 * distinct > len(starts))

    @cached_property
    def counted_us(self) -> Array:
        """Each row's time, less the part of any communication that other tasks hide."""
        talking = self.is_communication[self.kinds]
        counted = np.where(talking, 0, self.times_us)
        devices = self.rows["device"]
        for device in np.unique(devices[talking]) if self.has_timeline else ():
            here = (devices == device) & (self.times_us > 0)
            starts = self.rows["start_us"][here]
            starts = starts - starts.min(initial=math.inf)
            exposed = _exposed(starts, starts + self.times_us[here], talking[here])
            counted[here & talking] = exposed
        return counted


def _exposed(starts: Array, ends: Array, talking: Array) -> Array:
    """For each communication, the time in which no compute runs, nor an earlier communication."""
    begun, ended = _apart(starts[~talking], ends[~talking])
    spans = np.column_stack([begun, ended])[begun < ended]
    edges = np.append(0, np.sort(spans, axis=None))
    lengths = np.diff(edges, prepend=0) * (np.arange(len(edges)) % 2 == 0)
    computed_by = partial(np.interp, xp=edges, fp=np.cumsum(lengths))
    begun, ended = _apart(starts[talking], ends[talking])
    exposed: Array = np.maximum(ended - begun - (computed_by(ended) - computed_by(begun)), 0)
    return exposed


def _apart(starts: Array, ends: Array) -> tuple[Array, Array]:
    """The same intervals, each without what those that start before it cover."""
    order = np.argsort(starts, kind="stable")
    covered = np.empty_like(starts)
    covered[order] = np.maximum.accumulate(np.append(0, ends[order]))[:-1]
    starts = np.maximum(starts, covered)
    return starts, np.maximum(starts, ends)


def read_profile(path: Path, encoding: str | None = None) -> Profile:
    """A file, or all the ranks and slices in a profiler's folder."""
    return profile_of(Document(file, encoding) for file in task_files(path))


def profile_of(documents: Iterable[Document]) -> Profile:
    intake = _Intake()
    for document in documents:
        with task_tables(document) as tables:
            for table in tables:
                intake.add(document.path, table)
    return intake.profile()


def profile_in(path: Path, table: Sheet) -> Profile:
    intake = _Intake()
    intake.add(path, table)
    return intake.profile()


@dataclass
class _Intake:
    files: list[Path] = field(default_factory=list)
    numbered: dict[tuple[str, ...], int] = field(default_factory=dict)
    signatures: list[Signature] = field(default_factory=list)
    names: list[str] = field(default_factory=list)
    lines: "array[int]" = field(default_factory=partial(array, "q"))
    kinds: "array[int]" = field(default_factory=partial(array, "i"))
    numbers: "array[float]" = field(default_factory=lambda: array("d"))
    ragged: list[tuple[int, str]] = field(default_factory=list)
    ends: list[int] = field(default_factory=list)

    def add(self, path: Path, table: Sheet) -> None:
        header, numbered, width = table.header, self.numbered, len(table.header)

        def getter(columns: Iterable[Sequence[str]]) -> Callable[[list[str]], tuple[str, ...]]:
            """A column that is missing reads the cell that is added to each row."""
            found = ([header.index(n) for n in names if n in header] for names in columns)
            return itemgetter(*(places[0] if places else -1 for places in found))

        texts_of, numbers_of = getter(_TEXTS), getter(_NUMBERS.values())
        name_of = getter([("opname", "name"), ()])
        lenient = partial(_number, comma_is_decimal=table.delimiter == ";")
        for line, cells in table.rows:
            if (length := len(cells)) < width:
                cells += ["nan"] * (width - length)
            cells.append("nan")
            texts, given = texts_of(cells), numbers_of(cells)
            if length != width and _has_shifted(Signature(*texts), cells[width:-1]):
                self.ragged.append((line, f"the row has {length} cells under a header of {width}"))
                known = texts[:2] if _ENGINE.fullmatch(texts[1].strip()) else (UNKNOWN,) * 2
                texts, given = (*known, *[""] * 4), ("nan",) * len(given)
            if (kind := numbered.get(texts)) is None:
                if _is_no_task(Signature(*texts)):
                    continue
                kind = self._new(texts, name_of(cells)[0], line)
            try:
                self.numbers.fromlist(list(map(float, given)))
            except ValueError:
                self.numbers.fromlist([lenient(cell, line) for cell in given])
            self.kinds.append(kind)
            if len(self.kinds) > MAX_TASKS:
                raise AutotuneError(f"{path} has over {MAX_TASKS:,} rows, the limit: split it")
        self.files.append(path)
        self.ends.append(len(self.kinds))

    def _new(self, texts: Sequence[str], name: str, line: int) -> int:
        if (kind := len(self.numbered)) == MAX_KINDS:
            raise AutotuneError(f"the profile has over {MAX_KINDS:,} distinct calls, the limit")
        op_type, engine, *tensors = texts = tuple(map(sys.intern, texts))
        signature = Signature(op_type.strip() or UNKNOWN, engine.strip(), *tensors)
        self.numbered[signature if signature == texts else texts] = kind  # to keep one tuple
        self.signatures.append(signature)
        self.names.append(sys.intern(name))
        self.lines.append(line)
        return kind

    def profile(self) -> Profile:
        if not self.kinds:
            raise AutotuneError(f"{self.files[0]} is a profile with no rows")
        rows = np.frombuffer(self.numbers, _ROW)
        for name in _NUMBERS:
            rows[name][~((rows[name] >= 0) & (rows[name] < 1e30))] = np.nan
        # Ranks in other folders may number their devices alike, while slices share theirs.
        folders = np.unique([str(file.parent) for file in self.files], return_inverse=True)[1]
        offsets = np.repeat(folders * _DEVICES_PER_FILE, np.diff(self.ends, prepend=0))
        rows["device"] = np.nan_to_num(rows["device"]) + offsets
        kinds = np.frombuffer(self.kinds, np.intc)
        firsts = self.names, self.lines
        return Profile(self.files, self.signatures, *firsts, kinds, rows, self.ragged)


def _is_no_task(signature: Signature) -> bool:
    """Such as the row of totals that someone added in a spreadsheet."""
    return all(plain(text) in ("", "nan", "total", "sum") for text in signature)


def _has_shifted(signature: Signature, beyond_header: Sequence[str]) -> bool:
    """A cell that is missing from the middle shows as words among the shapes."""
    if _is_no_task(signature):
        return False
    has_words = re.search("[A-Za-z]", signature.input_shapes.replace(UNKNOWN, ""))
    return any(map(str.strip, beyond_header)) if beyond_header else bool(has_words)


def _number(cell: str, line: int, *, comma_is_decimal: bool) -> float:
    try:
        return (
            math.nan if cell == UNKNOWN else saved_number(cell, comma_is_decimal=comma_is_decimal)
        )
    except AutotuneError as error:
        raise AutotuneError(f"line {line}: {error}") from None

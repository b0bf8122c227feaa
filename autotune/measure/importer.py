"""Reading times, from `msprof op` folders or a plain CSV, and finding the tilings they are of."""

import json
import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from autotune.core.result import Findings
from autotune.core.spelling import BLANK, plain, saved_number
from autotune.measure.kit import KitCase
from autotune.measure.kit_script import VALUES
from autotune.measure.plausibility import implausible
from autotune.store.measurements import Measurement
from autotune.store.records import DAMAGED, digest, first_tiling_id, tiling_id
from autotune.workloads.documents import Document
from autotune.workloads.tables import OVERLONG, Sheet
from cost_models.errors import AutotuneError

_PROFILES = "OpBasicInfo*.csv"
_DURATION = "taskdurationus"
_TIME_COLUMN = re.compile(r"(time|measured|(task)?duration)[u\N{GREEK SMALL LETTER MU}]s\d*")
_UNIT = re.compile(r"\s*[u\N{GREEK SMALL LETTER MU}]s$")
_ID = re.compile(r"t[0-9a-f]{16}")


class Skipped(NamedTuple):
    where: str
    reason: str


class _Shown(NamedTuple):
    """A tiling of the study, as a profile shows it."""

    case: str
    vendor_type: str
    tiling_key: int
    block_dim: int
    id: str
    bound_us: float
    predicted_us: float


class Imported(NamedTuple):
    measurements: list[Measurement]
    skipped: list[Skipped]


class _BadRow(Exception):
    pass


def read_times(
    path: Path, results: Findings, encoding: str | None = None, others: Iterable[KitCase] = ()
) -> Imported:
    """One measurement for each run. A row that cannot be used is named, and costs no other.

    `others` hold tilings that no search tried, such as a selector's.
    """
    if not path.exists():
        raise AutotuneError(f"{path} does not exist: give msprof's output or a CSV of times")
    targets = _targets(results, others)
    if not path.is_dir():
        found = list(_read(path, targets, encoding))
    else:
        found = []
        for file in [*sorted(path.rglob(_PROFILES)), *path.glob("times.csv")]:
            try:
                found += _read(file, targets, encoding)
            except AutotuneError as error:  # such as the empty file of a run that was killed
                found.append(Skipped(str(file), str(error).removeprefix(f"{file} ")))
        found += (_compared(file, targets) for file in sorted(path.rglob(VALUES)))
    if not found:
        what = "no OpBasicInfo.csv, and no times.csv with a time" if path.is_dir() else "no time"
        raise AutotuneError(f"{path} holds {what}")
    skipped = [each for each in found if isinstance(each, Skipped)]
    return Imported([each for each in found if isinstance(each, Measurement)], skipped)


def _compared(path: Path, targets: Mapping[str, _Shown]) -> Measurement | Skipped:
    """The kit's verdict on a tiling's outputs."""
    try:
        verdict = json.loads(path.read_bytes())
        tiling, wrong = str(verdict["tiling"]), verdict["wrong"] and str(verdict["wrong"])
    except DAMAGED:
        return Skipped(str(path), "it is damaged: delete its folder, and run the kit again")
    if tiling not in targets:
        return Skipped(str(path), f"the study has no tiling {tiling!r}")
    return Measurement(
        targets[tiling].id, (), f"values: {wrong}", failure=wrong, values_ok=not wrong
    )


def _targets(results: Findings, others: Iterable[KitCase]) -> dict[str, _Shown]:
    """By id. An earlier release's id counts too, unless two chips of one name share it."""
    known = [
        (r.name, r.problem, t.tiling, r.bound_us, t.emulated_us) for r in results for t in r.trials
    ]
    for name, problem, tilings in others:
        known += [
            (name, problem, t, problem.bound_us, problem.emulate(t).time_us)
            for t in tilings.values()
        ]
    targets, by_first_id = {}, defaultdict(set)
    for name, problem, tiling, bound_us, predicted_us in known:
        launch = problem.operator.vendor_type, tiling.tiling_key, tiling.block_dim
        own = tiling_id(problem, tiling)
        targets[own] = _Shown(name, *launch, own, bound_us, predicted_us)
        by_first_id[first_tiling_id(problem, tiling)].add(own)
    return {
        first: targets[min(own)] for first, own in by_first_id.items() if len(own) == 1
    } | targets


def _read(
    path: Path, targets: Mapping[str, _Shown], encoding: str | None
) -> Iterator[Measurement | Skipped]:
    with Document(path, encoding).tables(lambda h: _is_plain(h) or _is_profile(h)) as tables:
        if not tables:
            raise AutotuneError(
                f"{path} has neither the columns tiling and time_us, as a kit's times.csv does, "
                "nor msprof's Op Name and Task Duration(us)"
            )
        seen: Counter[tuple[str, float]] = Counter()
        for table, line, cells in ((each, *row) for each in tables for row in each.rows):
            if cells[0].startswith("#") and not any(_ID.fullmatch(plain(c)) for c in cells):
                continue
            try:
                if table.is_overlong(cells):
                    raise _BadRow(f"it has {OVERLONG}; write times with a decimal point")
                if _is_plain(table.header):
                    # Equal times in one file are repeats, and in two imports the same run.
                    for tiling, time_us in _plain_row(table, cells, targets):
                        seen[tiling, time_us] += 1
                        yield Measurement(tiling, (time_us,), f"{time_us}#{seen[tiling, time_us]}")
                else:
                    yield _profile_row(path, line, _named(table, cells), targets)
            except _BadRow as error:
                yield Skipped(f"{path}, {table.place(line)}", str(error))


def _plausible(target: _Shown, time_us: float) -> float:
    if doubt := implausible(time_us, target.bound_us, target.predicted_us):
        raise _BadRow(doubt)
    return time_us


def _is_plain(header: Sequence[str]) -> bool:
    return "tiling" in header and any(map(_TIME_COLUMN.fullmatch, header))


def _is_profile(header: Sequence[str]) -> bool:
    # A whole model's profile has these too, with shapes that say it is not of one tiling.
    return {"opname", _DURATION} <= set(header) and "inputshapes" not in header


def _named(table: Sheet, cells: Sequence[str]) -> dict[str, str]:
    return dict.fromkeys(table.header, "") | dict(zip(table.header, cells, strict=False))


def _plain_row(
    table: Sheet, cells: Sequence[str], targets: Mapping[str, _Shown]
) -> list[tuple[str, float]]:
    pairs = zip(table.header, cells, strict=False)
    given = [cell for name, cell in pairs if _TIME_COLUMN.fullmatch(name)]
    times_us = [_microseconds(cell) for cell in given if plain(cell) not in BLANK]
    tiling = plain(_named(table, cells)["tiling"])
    if times_us and tiling not in targets:
        raise _BadRow(f"the study has no tiling {tiling!r}; a kit's times.csv lists the ids")
    return [(targets[tiling].id, _plausible(targets[tiling], time_us)) for time_us in times_us]


def _profile_row(
    path: Path, line: int, row: Mapping[str, str], targets: Mapping[str, _Shown]
) -> Measurement:
    time_us, name = _microseconds(row[_DURATION]), row["opname"].strip()
    block_dim = _number(row.get("blockdim") or row.get("blocknum") or "")
    run = f"{name!r} ({time_us:g} us on {block_dim:g} blocks)"
    parts = path.resolve().parts
    inside = next((parts[n:] for n, part in enumerate(parts) if part.startswith("OPPROF_")), ())
    if tiling := next(filter(_ID.fullmatch, reversed(parts)), None):
        if tiling not in targets:
            raise _BadRow(f"{run} is of tiling {tiling}, which the study does not have")
        target = targets[tiling]
        if len(inside) > 2 and name.split("_")[0] != target.vendor_type:
            raise _BadRow(f"{run} is another kernel than {target.vendor_type}")
        if block_dim != target.block_dim and not math.isnan(block_dim):
            raise _BadRow(f"{run} should have run on {target.block_dim} blocks")
    else:
        tiling = _only_match(run, name, block_dim, targets)
    throttled = _number(row.get("currentfreq", "")) < _number(row.get("ratedfreq", ""))
    # Only the path inside the profile names a run, so that a moved copy is the same run.
    identity = digest(inside, line, time_us, row.get("pid"))
    times_us = (_plausible(targets[tiling], time_us),)
    return Measurement(targets[tiling].id, times_us, identity, throttled=throttled)


def _only_match(run: str, name: str, block_dim: float, targets: Mapping[str, _Shown]) -> str:
    """A profile has no shapes: just TYPE_HASH_KEY and the block dim."""
    vendor_type, *rest = name.removesuffix("_mix_aiv").removesuffix("_mix_aic").split("_")
    matches = {
        target.id: target
        for target in targets.values()
        if (target.vendor_type, target.block_dim) == (vendor_type, block_dim)
        and rest[-1:] == [str(target.tiling_key)]
    }
    if not matches:
        raise _BadRow(f"{run} matches no tiling of the study")
    if len(matches) > 1:
        some = ", ".join(f"{key} of {target.case}" for key, target in list(matches.items())[:3])
        raise _BadRow(
            f"{run} could be any of {len(matches)} tilings, such as {some}: "
            "move it into a folder that is named after its tiling's id"
        )
    return next(iter(matches))


def _microseconds(cell: str) -> float:
    try:
        time_us = saved_number(_UNIT.sub("", plain(cell)))
    except AutotuneError as error:
        raise _BadRow(str(error)) from None
    if not 0 < time_us < math.inf:
        raise _BadRow(f"{cell!r} is not a time in microseconds")
    return time_us


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan

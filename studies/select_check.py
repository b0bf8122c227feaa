"""The compiled `Select` against the Python selector: the same bytes, its speed and its size."""

import argparse
import struct
import subprocess
import tempfile
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from autotune import Selector, learn
from autotune.core.keywords import host_fields
from autotune.core.problem import AnyTiling, Problem
from autotune.exports.cpp import cpp_export
from autotune.selection.family import Family
from autotune.selection.formula import value_of
from autotune.selection.selector import Selection
from cost_models.chip import Chip
from cost_models.errors import CaseError
from cost_models.tensors import ITEM_BYTES
from studies.families import FAMILIES

STRICT = ("-std=c++17", "-Wall", "-Wextra", "-Werror", "-pedantic")
SANITIZED = ("-O0", "-fsanitize=address,undefined", "-fno-sanitize-recover=all")
OPTIMISED = ("-O2",)

_DRIVER = Path(__file__).with_name("data") / "select_driver.cpp"
_HOSTILE = (0, -1, -7, 2**31, 2**32 + 1, 2**40, 2**40 + 1, 2**62, 2**63 - 1, -(2**63))
_BATCH = 5000
_LAUNCH = struct.Struct("<5Q")


class Probe(NamedTuple):
    """A call of `Select`. It need not be a valid case."""

    family: Family
    keywords: dict[str, Any]
    chip: Chip


class Checked(NamedTuple):
    shapes: int
    selected: int
    """Those that got a tiling."""
    differing: list[Probe]
    call_us: float
    """The mean, over shapes that get a tiling."""
    lines: int
    compile_s: float
    trace_s: float


def check(selection: Selection, shapes: int = 100_000, seed: int = 0) -> Checked:
    """Bytes are compared under the sanitizers, and times are taken at -O2."""
    start = time.process_time()
    header = cpp_export([], selections=[selection])
    trace_s = time.process_time() - start
    drawn = probes(selection.family, shapes, np.random.default_rng(seed))
    selected, differing, hits = 0, [], list[Probe]()
    with tempfile.TemporaryDirectory() as folder:
        sanitized = Driver(Path(folder, "sanitized"), header, [selection.family], SANITIZED)
        while batch := list(islice(drawn, _BATCH)):
            for probe, got in zip(batch, sanitized.answers(batch), strict=True):
                wanted = expected([selection], probe)
                differing += [probe] * (got != as_answer(wanted))
                selected += bool(wanted)
                hits += [probe] * bool(wanted and len(hits) < _BATCH)
        fast = Driver(Path(folder, "optimised"), header, [selection.family], OPTIMISED)
        call_us = fast.call_us(hits) if hits else 0
    return Checked(
        shapes, selected, differing, call_us, header.count("\n"), fast.compile_s, trace_s
    )


def probes(family: Family, count: int, rng: np.random.Generator) -> Iterator[Probe]:
    """Two thirds are in range. The rest have an axis at or past its ends, or another fault."""
    for place in family.drawn(count, rng):
        axes, chip, kind = family.axes(place), family.chip, rng.random()
        if kind < 1 / 6:
            least, most = family.dims[name := _one_of(list(axes), rng)]
            axes[name] = _one_of([least - 1, least, most, most + 1, 2 * most], rng)
        keywords = family.example.host_keywords
        for keyword, formulas in family.lengths.items():
            keywords[keyword] = tuple(_length(formula, axes) for formula in formulas)
        if kind > 0.99:
            chip = Chip.load(chip, cores=chip.cores - 2)
        elif kind > 5 / 6:
            name = _one_of(list(keywords), rng)
            keywords[name] = _spoilt(name, keywords[name], len(keywords["shape"]), rng)
        yield Probe(family, keywords, chip)


def expected(selections: Iterable[Selection], probe: Probe) -> AnyTiling | None:
    for selection in (each for each in selections if each.family.op == probe.family.op):
        with suppress(CaseError):
            problem = Problem(selection.family.operator, chip=probe.chip, **probe.keywords)
            if tiling := selection.tiling(problem):
                return tiling
    return None


def as_answer(tiling: AnyTiling | None) -> bytes:
    """What the driver should write."""
    if tiling is None:
        return bytes(_LAUNCH.size)
    launch = tiling.tiling_key, tiling.block_dim, tiling.workspace_bytes, tiling.schedule_mode
    return _LAUNCH.pack(*launch, len(tiling.to_bytes())) + tiling.to_bytes()


class Driver:
    """A program that calls a header's `Select`."""

    def __init__(
        self, folder: Path, header: str, families: Iterable[Family], flags: Sequence[str]
    ) -> None:
        folder.mkdir(exist_ok=True)
        (folder / "tilings.h").write_text(header, "utf-8")
        cases = {family.op: host_fields(family.example.case) for family in families}
        listed = (
            f"OPERATOR({op}, {', '.join(f'call.{each.name}' for each in fields)})\n"
            for op, fields in cases.items()
        )
        (folder / "operators.inc").write_text("".join(listed))
        self._program, start = folder / "driver", time.perf_counter()
        command = [
            "g++",
            *STRICT,
            *flags,
            "-I",
            str(folder),
            str(_DRIVER),
            "-o",
            str(self._program),
        ]
        subprocess.run(command, check=True)
        self.compile_s = time.perf_counter() - start

    def answers(self, calls: Sequence[Probe]) -> Iterator[bytes]:
        output, start = self._run(calls), 0
        while start < len(output):
            end = start + _LAUNCH.size + _LAUNCH.unpack_from(output, start)[-1]
            yield output[start:end]
            start = end

    def call_us(self, calls: Sequence[Probe]) -> float:
        return float(self._run(calls, "time"))

    def _run(self, calls: Sequence[Probe], *arguments: str) -> bytes:
        given = "\n".join(map(_line, calls)).encode()
        command = [str(self._program), *arguments]
        return subprocess.run(command, input=given, stdout=subprocess.PIPE, check=True).stdout


def _line(probe: Probe) -> str:
    words = [probe.family.op, probe.chip.cores, probe.chip.ub_bytes]
    for name, value in probe.keywords.items():
        if name == "dtype":
            words.append(list(ITEM_BYTES).index(value))
        elif isinstance(value, tuple):
            words += [len(value), *value]
        else:
            words.append(value if isinstance(value, str) else int(value))
    return " ".join(map(str, words))


def _length(formula: str, axes: dict[str, int]) -> int:
    try:
        return int(np.clip(value_of(formula, axes), -(2**62), 2**62))
    except CaseError:
        return 0


def _spoilt(name: str, value: Any, rank: int, rng: np.random.Generator) -> Any:
    """Some of these are still the same case, as an axis that is counted from the end."""
    match value:
        case str():
            return _one_of(list(ITEM_BYTES), rng) if name == "dtype" else value + "_"
        case bool():
            return not value
        case int():
            return _one_of([value - rank, value + 1, _one_of(_HOSTILE, rng)], rng)
    at = int(rng.integers(len(value)))
    changed = (*value[:at], _spoilt(name, value[at], rank, rng), *value[at + 1 :])
    hostile = tuple(_one_of(_HOSTILE, rng) for _ in value)
    return _one_of([changed, changed, changed, hostile, value[1:], (*value, 1), value * 9, ()], rng)


def _one_of(options: Sequence[Any], rng: np.random.Generator) -> Any:
    return options[int(rng.integers(len(options)))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "folders", nargs="*", help="of `learn`; by default those of studies.families"
    )
    parser.add_argument("--shapes", type=int, default=100_000)
    arguments = parser.parse_args()
    families = (family() for family in FAMILIES.values())
    learned = (learn(family) for family in families if not family.example.is_from_source)
    differ = False
    for selector in map(Selector.load, arguments.folders) if arguments.folders else learned:
        found = check(selector, arguments.shapes)
        differ |= bool(found.differing)
        print(
            f"{selector.family}\n  {len(selector.recipes)} recipes; {len(found.differing)} of "
            f"{found.shapes} shapes differ, {found.selected} get a tiling; "
            f"{found.call_us:.2f} us a call; {found.lines} lines, traced in {found.trace_s:.1f} s "
            f"and compiled in {found.compile_s:.1f} s",
            flush=True,
        )
    raise SystemExit(differ)


if __name__ == "__main__":
    main()

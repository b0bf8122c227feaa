"""How long kernels from source take to tune, and how near the search comes to the best.

Run `python -m studies.source_speed examples` in a checkout, on an idle machine.
"""

import itertools
import math
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from autotune import Kernel, Problem, TilingError, tune

_DTYPES = {"scaled_add": "float16", "row_norm": "float16", "center": "float32"}
_SHAPES = {"first": "4096x4096", "second": "2048x8192", "ten times": "40960x4096"}
_SMALL_SHAPES = (96, 1024), (1000, 384), (8192, 256), (512, 4096)
_MOST_VALUES = 16


def command_figures(examples: Path, name: str) -> Iterator[str]:
    """Whole commands on one CPU, the first with nothing built."""
    with tempfile.TemporaryDirectory() as folder:
        for label, shape in _SHAPES.items():
            case = "--kernel", str(examples / name), "--shape", shape, "--dtype", _DTYPES[name]
            start = time.perf_counter()
            process = subprocess.Popen(
                [sys.executable, "-m", "autotune", "tune", *case, "-o", f"{folder}/{label}"],
                env=os.environ | {"AUTOTUNE_CACHE": f"{folder}/builds"},
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
            )
            _, status, usage = os.wait4(process.pid, 0)
            seconds = time.perf_counter() - start
            yield f"{label} {seconds:.1f} s, {usage.ru_maxrss >> 10} MB{', failed' * bool(status)}"


def long_trace(examples: Path, events: int) -> str:
    def problem(tiles: int) -> Problem:
        return Problem(Kernel.load(examples / "scaled_add"), shape=(tiles, 8192), dtype="float16")

    probe = problem(64).baseline()
    assert probe
    large = problem(math.ceil(64 * events / probe.struct.trace.events))
    start = time.perf_counter()
    tiling = large.heuristic()
    traced = time.perf_counter()
    large.emulate(tiling)
    return (
        f"{tiling.struct.trace.events:,} events: run and folded in {traced - start:.2f} s, "
        f"priced in {time.perf_counter() - traced:.3f} s"
    )


def regret(examples: Path, name: str, shape: tuple[int, int]) -> float:
    """Of the default search against every setting, with UB whole and long ranges cut short."""
    problem = Problem(Kernel.load(examples / name), shape=shape, dtype=_DTYPES[name])
    assert problem.bench
    dials = {dial.name: dial.values for dial in problem.bench.lattice.dials}
    dials |= {n: v[:_MOST_VALUES] for n, v in dials.items() if "CORE" not in n.upper()}
    dials["ub_bytes"] = [problem.chip.ub_bytes]
    result = tune(problem, knobs={name: (values[0], values[-1]) for name, values in dials.items()})
    best_us = math.inf
    for values in itertools.product(*dials.values()) if result.trials else ():
        with suppress(TilingError):
            tiling = problem.tiling(**dict(zip(dials, values, strict=True)))
            best_us = min(best_us, problem.emulate(tiling).time_us)
    found_us = min(
        (trial.emulated_us for trial in result.trials if not trial.bar), default=math.nan
    )
    return found_us / best_us - 1


def main(examples: Path) -> None:
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    for name in _DTYPES:
        print(f"{name}: {'; '.join(command_figures(examples, name))}", flush=True)
    for events in (10**6, 10**7):
        print(long_trace(examples, events), flush=True)
    for name in _DTYPES:
        losses = (f"{regret(examples, name, shape):.2%}" for shape in _SMALL_SHAPES)
        print(f"{name}, over the best setting: {', '.join(losses)}", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))

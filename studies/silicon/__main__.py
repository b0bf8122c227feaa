"""Replay published runs on silicon through the analytic model and the emulator."""

import argparse
import json
from pathlib import Path

from autotune.core.spelling import microseconds
from autotune.views.terminal import columns
from cost_models.errors import AutotuneError
from studies.silicon.bounds import replayed_bounds
from studies.silicon.runs import SHIPPED, read_runs
from studies.silicon.scores import scores


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m studies.silicon", description=__doc__)
    parser.add_argument(
        "files", nargs="*", type=Path, metavar="FILE", help="default: the shipped runs"
    )
    parser.add_argument("--json", action="store_true", help="print rows and skipped rows as JSON")
    arguments = parser.parse_args()
    try:
        runs, skipped = read_runs(arguments.files or SHIPPED)
    except (AutotuneError, OSError) as error:
        parser.exit(2, f"error: {error}\n")
    times = [
        (run.measured_us, float(run.analytic_us()), run.emulate(run.chip).time_us) for run in runs
    ]
    bounds = [] if arguments.files else replayed_bounds()
    if arguments.json:
        keys = ("group", "name", "measured_us", "analytic_us", "emulated_us")
        rows = [
            dict(zip(keys, (r.group, r.name, *t), strict=True))
            for r, t in zip(runs, times, strict=True)
        ]
        ranges = [
            {"group": run.group, "name": run.name, "range_us": run.range_us(emulated_us)}
            for run, (*_, emulated_us) in zip(runs, times, strict=True)
        ]
        others = {"skipped": [each._asdict() for each in skipped]}
        others |= {"bounds": [each._asdict() for each in bounds]}
        print(json.dumps({"rows": rows, "ranges": ranges, **others}, indent=1))
        return
    header = ["group", "name", "measured us", "analytic us", "emulated us", "emulated / measured"]
    table = (
        [run.group, run.name, *map(microseconds, t), f"{t[2] / t[0]:.2f}"]
        for run, t in zip(runs, times, strict=True)
    )
    print(
        *columns(header, table, "<<>>>>"), *(f"skipped {n}: {why}" for n, why in skipped), sep="\n"
    )
    if bounds:
        bounded = ([name, *map(microseconds, times_us)] for name, *times_us in bounds)
        print(
            "", *columns(["upper bounds", "measured us", "emulated us"], bounded, "<>>"), sep="\n"
        )
    print("\nThe emulator against silicon. The shipped runs are the ones that it was fitted to.")
    for kind, score in scores(runs, [emulated for *_, emulated in times]).items():
        print(f"  {kind} ({score.runs}): {score}")


if __name__ == "__main__":
    main()

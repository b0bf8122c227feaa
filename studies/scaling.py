"""Whole commands: start-up, rank 8, a huge profile, long studies, and one worker against two."""

import argparse
import csv
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from autotune.views.terminal import columns

_PROFILE_ROWS = 1_000_000
_RANK_8 = "--op transpose --dtype fp32 --shape 37x41x29x31x23x19x17x13 --perm 7,2,5,0,3,6,1,4"


def run(*arguments: object) -> list[str]:
    """The command's wall seconds, and the peak megabytes of its largest process."""
    start = time.perf_counter()
    command = [sys.executable, "-m", "autotune", *map(str, arguments)]
    child = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise SystemExit(f"{' '.join(command)} failed")
    return [f"{time.perf_counter() - start:.2f}", f"{usage.ru_maxrss / 1024:.0f}"]


def write_profile(path: Path) -> None:
    """Rows made up in the layout of op_summary, as wide as a real one's. One in ten is ours."""
    header = ["Op Name", "OP Type", "Task Type", "Task Start Time(us)", "Task Duration(us)"]
    header += [
        "Input Shapes",
        "Input Data Types",
        "Output Shapes",
        *(f"metric {n}" for n in range(38)),
    ]
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(header)
        for row in range(_PROFILE_ROWS):
            op, shape = "MatMulV2" if row % 10 else "NotEqual", f"{row % 5000 + 1},1024"
            tensors = f'"{shape};{shape}"', "FLOAT16;FLOAT16", f'"{shape}"'
            start = f"{1.7e15 + row * 31.7:.3f}\t"
            writer.writerow(
                [f"{op}{row}", op, "AI_VECTOR_CORE", start, 12.5, *tensors, *[0.125] * 38]
            )


def write_sweep(path: Path, cases: int) -> None:
    """Cases of about one size, so that only their number differs."""
    rows = (f"not_equal,{100_000 + case},float16\n" for case in range(cases))
    path.write_text("op,shape,dtype\n" + "".join(rows))


def main() -> None:
    parts = ("start", "rank", "profile", "cases", "workers")
    parser = argparse.ArgumentParser(prog="python -m studies.scaling", description=__doc__)
    parser.add_argument(
        "parts", nargs="*", metavar="PART", help=f"of {', '.join(parts)}; default: all"
    )
    chosen, rows = parser.parse_args().parts or parts, []
    with tempfile.TemporaryDirectory() as name:
        folder, workload = Path(name), Path(name, "workload.csv")
        if "start" in chosen:
            rows.append(["--help, best of 5", *min(run("--help") for _ in range(5))])
        if "rank" in chosen:
            figures = run("tune", *_RANK_8.split(), "--out", folder / "rank")
            rows.append(["tune, a rank-8 transpose with long axes", *figures])
        if "profile" in chosen:
            write_profile(workload)
            rows.append([f"cases, on a profile of {_PROFILE_ROWS:,} rows", *run("cases", workload)])
        for cases in (200, 2000) if "cases" in chosen else ():
            write_sweep(workload, cases)
            figures = run("tune", workload, "--jobs", 1, "--out", folder / f"sweep{cases}")
            rows.append([f"tune, {cases} small cases, one worker", *figures])
        for jobs in (1, 2) if "workers" in chosen else ():
            figures = run("tune", "models", "--jobs", jobs, "--out", folder / f"models{jobs}")
            rows.append([f"tune models --jobs {jobs}", *figures])
    print(*columns(["command", "wall s", "peak MB"], rows, "<>>"), sep="\n")


if __name__ == "__main__":
    main()

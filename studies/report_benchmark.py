"""How long the report of a study takes to build, and how large it is.

The study is tuned first, which is not timed and is skipped for cases that the folder has.
"""

import argparse
import resource
import subprocess
import sys
import time
from pathlib import Path

import autotune

MOST_SECONDS = 30
MOST_MEGABYTES = 15
_COMMAND = (sys.executable, "-m", "autotune")


def _children_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m studies.report_benchmark", description=__doc__)
    parser.add_argument("--workload", default="models")
    parser.add_argument("--out", type=Path, default=Path("out/models"), help="The study folder.")
    given = parser.parse_args()
    tuning = [*_COMMAND, "tune", given.workload, "--out", given.out]
    if (status := subprocess.run(tuning, stdout=subprocess.DEVNULL).returncode) > 1:
        return status

    report, cpu_before, started = (
        given.out / "report.html",
        _children_cpu_seconds(),
        time.monotonic(),
    )
    subprocess.run([*_COMMAND, "report", given.out, "-o", report], check=True)
    wall_seconds, cpu_seconds = time.monotonic() - started, _children_cpu_seconds() - cpu_before
    megabytes = report.stat().st_size / 1e6
    met = cpu_seconds <= MOST_SECONDS and megabytes < MOST_MEGABYTES
    print(
        f"Report of {len(autotune.load(given.out))} cases: {cpu_seconds:.1f} s of CPU "
        f"({wall_seconds:.1f} s of wall time), {megabytes:.2f} MB. "
        f"The target of {MOST_SECONDS} s and {MOST_MEGABYTES} MB is {'met' if met else 'MISSED'}."
    )
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())

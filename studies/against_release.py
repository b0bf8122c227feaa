"""CPU time and winners of `tune models`, against an earlier commit of this repository.

Run it in a checkout. Both versions take turns, so that they meet the same machine.
"""

import argparse
import os
import resource
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import autotune
from autotune.views.terminal import columns

_ROOT = Path(__file__).parents[1]


def cpu_seconds(code: Path, *arguments: object) -> float:
    """Of one command, run from the packages in `code`."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(
        [sys.executable, "-m", "autotune", *map(str, arguments)],
        cwd=code,
        env=os.environ | {"PYTHONPATH": str(code)},
        capture_output=True,
        check=True,
    )
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def tune_and_export(code: Path, study: Path, jobs: int) -> tuple[float, float]:
    cpu_seconds(code, "list")  # so that compiling Python's own files is not counted
    tuning = cpu_seconds(code, "tune", "models", "--out", study, "--jobs", jobs)
    return tuning, tuning + cpu_seconds(code, "export", study, "--format", "cpp")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m studies.against_release", description=__doc__)
    parser.add_argument("commit", nargs="?", default="812a16b")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=1, help="the least time of each counts")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        archive = subprocess.check_output(["git", "archive", given.commit], cwd=_ROOT)
        subprocess.run(["tar", "-x"], input=archive, cwd=folder, check=True)
        rounds = [
            (
                *tune_and_export(folder, folder / f"old{number}", given.jobs),
                *tune_and_export(_ROOT, folder / f"new{number}", given.jobs),
            )
            for number in range(given.rounds)
        ]
        old, new = autotune.load(folder / "old0"), autotune.load(folder / "new0")
    least = [min(times) for times in zip(*rounds, strict=True)]
    rows = [
        [label, f"{then:.1f}", f"{now:.1f}", f"{now / then:.3f}"]
        for label, then, now in zip(("tune", "and export"), least[:2], least[2:], strict=True)
    ]
    print(*columns(["CPU seconds", given.commit, "now", "ratio"], rows, "<>>>"), sep="\n")
    slower = {r.name: (new[r.name].tuned_us or 0) / r.tuned_us - 1 for r in old if r.tuned_us}
    worst = max(slower, key=slower.__getitem__)
    print(
        f"Predicted time of the {len(slower)} winners: {statistics.mean(slower.values()):+.2%} on "
        f"average, {slower[worst]:+.2%} at worst ({worst}); "
        f"{statistics.mean(len(result.trials) for result in new):.1f} trials a case"
    )


if __name__ == "__main__":
    main()

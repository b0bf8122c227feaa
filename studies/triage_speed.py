"""The time and memory that `triage` takes on a made-up profile with the profiler's 48 columns."""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

MOST_SECONDS, MOST_MEGABYTES = 15, 500
_PIPES = [f"aiv_{pipe}_time(us)" for pipe in ("vec", "scalar", "mte2", "mte3")]
_USED = [
    *("Name", "Type", "Accelerator Core", "Start Time(us)", "Duration(us)", "Block Dim"),
    *("Input Shapes", "Input Data Types", "Output Shapes", "Output Data Types"),
    *("aiv_time(us)", "aiv_total_cycles", *_PIPES),
]
_OTHERS = 48 - len(_USED)
_TYPES = "Add", "Mul", "Cast", "RmsNorm", "Slice", "NotEqual", "SwiGlu", "Sub", "Muls"
_TIME_US = 12.5


def _row(number: int, shapes: int) -> str:
    start = f"{1764246877073569 + 20 * number}.640\t"
    if number % 50 == 0:
        cells = [f"hcom_allReduce__{number}", "hcom_allReduce_", "HCCL", start, str(_TIME_US), "0"]
        return ",".join(cells + ["N/A"] * (48 - len(cells)))
    kind, shape = _TYPES[number % shapes % len(_TYPES)], f"{1 + number % shapes},1,1024"
    return (
        f"aclnn{kind}_{kind}AiCore_{kind},{kind},AI_VECTOR_CORE,{start},{_TIME_US},48,"
        f'"""{shape};{shape}""",DT_BF16;DT_BF16,"""{shape}""",DT_BF16,'
        "10.0,864000,1.428,2.855,6.885,5.087" + ",0.025" * _OTHERS
    )


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m studies.triage_speed", description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--shapes", type=int, default=20_000, help="Distinct calls among them.")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        profile, picture = Path(folder, "kernel_details.csv"), Path(folder, "triage.png")
        with profile.open("w") as file:
            print(*_USED, *(f"other_{n}" for n in range(_OTHERS)), sep=",", file=file)
            file.writelines(_row(number, given.shapes) + "\n" for number in range(given.rows))
        command = [sys.executable, "-m", "autotune", "triage", profile, "--json", "-o", picture]
        started = time.monotonic()
        printed = subprocess.run(list(map(str, command)), check=True, capture_output=True).stdout
        seconds, file_bytes = time.monotonic() - started, profile.stat().st_size
    megabytes = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024 / 1e6
    adds_up = json.loads(printed)["total_us"] == given.rows * _TIME_US
    met = adds_up and seconds <= MOST_SECONDS and megabytes <= MOST_MEGABYTES
    print(
        f"{given.rows:,} rows ({file_bytes / 1e6:.0f} MB): {seconds:.1f} s, {megabytes:.0f} MB. "
        f"The target of {MOST_SECONDS} s and {MOST_MEGABYTES} MB is {'met' if met else 'MISSED'}."
    )
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())

"""Time this kit's tilings with `msprof op`. It needs Python 3.7, NumPy and msprof.

    python3 run.py KERNELS

KERNELS is a folder that holds the operators' compiled kernels, at any depth. Profiles go to
results/, for `autotune measure DIR --import`. Running it again does only what is missing.
"""

# This file is copied into each kit as run.py, so it imports nothing from the project.
from __future__ import annotations

import argparse
import contextlib
import csv
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

KIT = Path(__file__).resolve().parent
FORMAT_VERSION = 1
CHUNK = 1 << 22


class KitError(Exception):
    """Something that the user can put right."""


def main() -> int:
    options = parse_arguments()
    manifest = json.loads((KIT / "manifest.json").read_bytes())
    if manifest["format_version"] != FORMAT_VERSION:
        raise KitError("this script is from another version of autotune than the kit")
    if not shutil.which(options.msprof):
        raise KitError(f"{options.msprof} is not found: source CANN's set_env.sh, or use --msprof")
    if not options.kernels.is_dir():
        raise KitError(f"{options.kernels} is not a folder")
    cases = manifest["cases"]
    chips = sorted({case["chip"] for case in cases})
    if options.chip not in chips and (options.chip or len(chips) > 1):
        raise KitError(f"name this machine's chip with --chip; the kit has {', '.join(chips)}")
    cases = [case for case in cases if options.chip in (None, case["chip"])]
    os.umask(0o022)  # msprof refuses files that others can write to
    failures = 0
    for number, case in enumerate(cases, 1):
        tell(f"[{number}/{len(cases)}] {case['folder']}")
        try:
            failures += run_case(case, find_kernel(case, cases, options), options)
        except KitError as error:
            tell(f"skipped: {error}")
            failures += len(case["tilings"])
    tell(f"{failures} tilings failed." if failures else "Done.")
    if (KIT / "results").exists():
        tell(f"Import the times with: autotune measure DIR --import {KIT / 'results'}")
    return int(failures > 0)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("kernels", type=Path, metavar="KERNELS")
    add("--kernel", action="append", default=[], metavar="TYPE:DTYPE=FILE", help="use this binary")
    add("--repeats", type=int, default=5, help="runs of each tiling (default: 5)")
    add("--device", type=int, default=0, help="the card's number (default: 0)")
    add("--chip", help="run only this chip's cases")
    add("--timeout", type=float, default=300, help="seconds for one run (default: 300)")
    add("--msprof", default="msprof", help="the profiler, if it is not on PATH")
    options = parser.parse_args()
    if options.repeats < 1 or not options.timeout > 0:
        parser.error("--repeats and --timeout must be above 0")
    if not all(re.fullmatch(r"\w+:\w+=.+", given) for given in options.kernel):
        parser.error("--kernel takes TYPE:DTYPE=FILE")
    return options


def tell(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def variant(case: Any) -> str:
    """The vendor builds a binary for each of these."""
    return f"{case['type']}:{case['inputs'][0]['dtype']}"


def find_kernel(case: Any, cases: list[Any], options: argparse.Namespace) -> Path:
    """A kernel for another dtype would run and give a wrong time, so this never guesses."""
    given = dict(text.split("=", 1) for text in options.kernel)
    if variant(case) in given:
        if not Path(given[variant(case)]).is_file():
            raise KitError(f"there is no file {given[variant(case)]}")
        return Path(given[variant(case)])
    binaries: list[Path] = sorted(options.kernels.rglob(f"{case['type']}*.o"))
    binaries = [path for path in binaries if path.stem.split("_")[0] == case["type"]]
    built_for = dict(described(options.kernels, binaries))
    dtypes = [recipe["dtype"] for recipe in case["inputs"]]
    found = [path for path in binaries if built_for.get(path.stem) == dtypes]
    if not built_for and len({variant(c) for c in cases if c["type"] == case["type"]}) == 1:
        found = binaries
    if len(found) != 1:
        raise KitError(
            f"{len(found)} of the {len(binaries)} {case['type']} binaries in {options.kernels} "
            f"are known to take {', '.join(dtypes)}: name one with --kernel {variant(case)}=FILE"
        )
    return found[0]


def described(kernels: Path, binaries: list[Path]) -> Iterator[tuple[str, list[str]]]:
    """Input dtypes by binary, from the vendor's lists and from the JSON beside each binary."""
    entries = {path.stem: read_json(path).get("supportInfo") or {} for path in binaries}
    for path in kernels.rglob("*_binary.json"):
        listed = {entry.get("bin_filename"): entry for entry in read_json(path).get("op_list", [])}
        entries.update({stem: listed[stem] for stem in entries if stem in listed})
    for stem, entry in entries.items():
        if entry.get("inputs"):
            yield stem, [tensor.get("dtype") for tensor in entry["inputs"]]


def read_json(path: Path) -> Any:
    """The JSON file of this stem, if there is one."""
    try:
        return dict(json.loads(path.with_suffix(".json").read_bytes()))
    except (OSError, ValueError, TypeError):
        return {}


def run_case(case: Any, kernel: Path, options: argparse.Namespace) -> int:
    """Returns how many tilings failed. They take turns, so that a drift hits all alike."""
    outputs = {t["id"]: KIT / "results" / case["folder"] / t["id"] for t in case["tilings"]}
    failed = set()
    with tempfile.TemporaryDirectory(prefix="work_", dir=KIT) as name:
        work = Path(name)
        for repeat in range(options.repeats):
            for tiling in case["tilings"]:
                output = outputs[tiling["id"]] / str(repeat)
                if tiling["id"] in failed or durations(output):
                    continue
                for seed, recipe in enumerate(case["inputs"]):
                    write_input(recipe, work / f"{recipe['name']}.bin", seed)
                config = write_config(KIT / tiling["folder"], kernel, work, options.device)
                failure = profile(config, output, case["l2"], options)
                if failure:
                    tell(f"{tiling['role']} {failure}; see {output / 'msprof.log'}")
                    failed.add(tiling["id"])
                    for leftover in output.glob("OPPROF_*"):  # its time cannot be trusted
                        shutil.rmtree(leftover)
    for tiling in case["tilings"]:
        print(f"{case['folder']} {tiling['role']}, measured us:")
        print("   ", *durations(outputs[tiling["id"]]), flush=True)
    return len(failed)


def write_input(recipe: Any, path: Path, seed: int) -> None:
    if path.exists():
        return
    rng, dtype = np.random.default_rng(seed), recipe["dtype"]
    if recipe["values"] is not None:
        np.array(recipe["values"], dtype).tofile(path)
        return
    count = int(np.prod(recipe["shape"], dtype=np.int64))
    with path.open("wb") as file:
        for start in range(0, count, CHUNK):
            size = min(CHUNK, count - start)
            values: Any
            if "float" not in dtype or "float8" in dtype:
                values = rng.integers(recipe["below"] or 2, size=size)
                values = values.astype("uint8" if "float8" in dtype else dtype)
            elif dtype == "bfloat16":  # the upper half of a float32
                values = (rng.standard_normal(size, np.float32).view("u4") >> 16).astype("u2")
            else:
                values = rng.standard_normal(size, np.float32).astype(dtype)
            values.tofile(file)


def write_config(folder: Path, kernel: Path, work: Path, device: int) -> Path:
    config = json.loads((folder / "config.json").read_bytes())
    config.update(kernel_name=kernel.stem, kernel_path=str(kernel.resolve()), device_id=device)
    config["magic"] = read_json(kernel).get("magic", config["magic"])  # the compiler knows best
    shutil.copyfile(folder / "tiling.bin", work / "tiling.bin")
    for parameter in config["test_cases"][0]["param_desc"]:
        for key in {"data_path", "tiling_data_path"} & parameter.keys():
            parameter[key] = str(work / parameter[key])
    (work / "config.json").write_text(json.dumps(config, indent=1))
    return work / "config.json"


def profile(config: Path, output: Path, l2: str, options: argparse.Namespace) -> str | None:
    """What went wrong, if anything."""
    output.mkdir(parents=True, exist_ok=True)
    command = [options.msprof, "op", f"--config={config}", f"--output={output}"]
    command += ["--aic-metrics=Default", "--warm-up=10"]
    command += ["--replay-mode=application"] if l2 == "warm" else []  # the default clears L2
    with (output / "msprof.log").open("wb") as log:
        process = subprocess.Popen(command, stdout=log, stderr=log, start_new_session=True)
        try:
            status = process.wait(options.timeout)
        except subprocess.TimeoutExpired:
            return f"took over {options.timeout:g} s"
        finally:
            if process.poll() is None:  # its children would keep the card busy
                os.killpg(process.pid, signal.SIGKILL)
                process.wait()
    if status:
        return f"ended with status {status}"
    return None if durations(output) else "left no time"


def durations(folder: Path) -> list[float]:
    found = []
    for path in sorted(folder.rglob("OpBasicInfo*.csv")):
        for row in csv.DictReader(path.read_text("utf-8-sig").splitlines()):
            with contextlib.suppress(KeyError, TypeError, ValueError):  # NA, or a torn file
                found.append(float(row["Task Duration(us)"]))
    return found


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (KitError, OSError) as error:
        tell(f"error: {error}")
        sys.exit(2)
    except KeyboardInterrupt:
        tell("Stopped. Run it again to go on.")
        sys.exit(130)

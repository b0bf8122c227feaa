"""Time this kit's tilings with `msprof op`. It needs Python 3.7, NumPy and msprof.

    python3 run.py KERNELS

KERNELS is a folder that holds the operators' compiled kernels, at any depth. Profiles go to
results/, for `autotune measure DIR --import`. Running it again does only what is missing.
A tiling whose outputs differ from the vendor's is not timed, and cannot win.
"""

# This file is copied into each kit as run.py, so it imports nothing from the project.
from __future__ import annotations

import argparse
import contextlib
import csv
import json
import math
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
VALUES = "values.json"


class KitError(Exception):
    """Something that the user can put right."""


def main() -> int:
    options = parse_arguments()
    manifest = json.loads((KIT / "manifest.json").read_bytes())
    if manifest["format_version"] != FORMAT_VERSION:
        raise KitError("this script is from another version of autotune than the kit")
    msprof = shutil.which(options.msprof)
    if not msprof:
        raise KitError(f"{options.msprof} is not found: source CANN's set_env.sh, or use --msprof")
    options.msprof = str(Path(msprof).absolute())  # it runs in another folder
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
    about = "use this binary; a flag that is true follows the dtype, as in :float32:reverse"
    add("--kernel", action="append", default=[], metavar="TYPE:DTYPE=FILE", help=about)
    add("--repeats", type=int, default=5, help="runs of each tiling (default: 5)")
    add("--device", type=int, default=0, help="the card's number (default: 0)")
    add("--chip", help="run only this chip's cases")
    add("--timeout", type=float, default=300, help="seconds for one run (default: 300)")
    add("--msprof", default="msprof", help="the profiler, if it is not on PATH")
    options = parser.parse_args()
    if options.repeats < 1 or not options.timeout > 0:
        parser.error("--repeats and --timeout must be above 0")
    if not all(re.fullmatch(r"\w+(:\w+)+=.+", given) for given in options.kernel):
        parser.error("--kernel takes TYPE:DTYPE=FILE")
    return options


def tell(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def variant(case: Any) -> str:
    """The vendor builds a binary for each of these."""
    flags = (name for name, is_set in case["flags"].items() if is_set)
    return ":".join([case["type"], case["inputs"][0]["dtype"], *flags])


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
    found = [path for path in binaries if serves(built_for.get(path.stem), case)]
    found = [p for p in found if built_for[p.stem]["inputs"][0].get("dtype") == dtypes[0]] or found
    if not built_for and len({variant(c) for c in cases if c["type"] == case["type"]}) == 1:
        found = binaries
    if len(found) != 1:
        raise KitError(
            f"{len(found)} of the {len(binaries)} {case['type']} binaries in {options.kernels} "
            f"are known to take {', '.join(dtypes)}: name one with --kernel {variant(case)}=FILE"
        )
    return found[0]


def described(kernels: Path, binaries: list[Path]) -> Iterator[tuple[str, Any]]:
    """What each binary takes, from the vendor's lists and from the JSON beside each binary."""
    entries = {path.stem: read_json(path).get("supportInfo") or {} for path in binaries}
    for path in kernels.rglob("*_binary.json"):
        listed = {entry.get("bin_filename"): entry for entry in read_json(path).get("op_list", [])}
        entries.update({stem: listed[stem] for stem in entries if stem in listed})
    return ((stem, entry) for stem, entry in entries.items() if entry.get("inputs"))


def serves(entry: Any, case: Any) -> bool:
    def takes(tensor: Any, dtype: str) -> bool:
        if tensor.get("dtype_match_mode") == "DtypeByte":
            return item_bytes(str(tensor.get("dtype"))) == item_bytes(dtype)
        return bool(tensor.get("dtype") == dtype)

    if not entry or len(entry["inputs"]) != len(case["inputs"]):
        return False
    built_in = {attr.get("name"): attr.get("value") for attr in entry.get("attrs") or ()}
    has_flags = all(built_in.get(name) in (None, flag) for name, flag in case["flags"].items())
    return has_flags and all(map(takes, entry["inputs"], (r["dtype"] for r in case["inputs"])))


def item_bytes(dtype: str) -> float:
    bits = re.search(r"\d+", dtype)
    return int(bits[0]) / 8 if bits else 1


def read_json(path: Path) -> Any:
    """The JSON file of this stem, if there is one."""
    try:
        return dict(json.loads(path.with_suffix(".json").read_bytes()))
    except (OSError, ValueError, TypeError):
        return {}


def run_case(case: Any, kernel: Path, options: argparse.Namespace) -> int:
    """Returns how many tilings failed. They take turns, so that a drift hits all alike."""
    timed = [tiling for tiling in case["tilings"] if tiling["role"] != "reference"]
    folders = {tiling["id"]: KIT / "results" / case["folder"] / tiling["id"] for tiling in timed}
    failed = {name for name, folder in folders.items() if read_json(folder / VALUES).get("wrong")}
    with tempfile.TemporaryDirectory(prefix="work_", dir=KIT) as name:
        card = Card(case, kernel, Path(name), options)
        for repeat in range(options.repeats):
            for tiling in timed:
                output = folders[tiling["id"]] / str(repeat)
                if tiling["id"] in failed or durations(output):
                    continue
                failure = card.run(tiling, output)
                if failure:
                    failure += f"; see {output / 'msprof.log'}"
                elif tiling is not case["tilings"][0]:
                    failure = card.check(tiling, folders[tiling["id"]] / VALUES)
                if failure:
                    tell(f"{tiling['role']} {failure}")
                    failed.add(tiling["id"])
                    for leftover in output.glob("OPPROF_*"):  # its time cannot be trusted
                        shutil.rmtree(leftover)
    for tiling in timed:
        print(f"{case['folder']} {tiling['role']}, measured us:")
        print("   ", *durations(folders[tiling["id"]]), flush=True)
    return len(failed)


class Card:
    """Runs one case's tilings in a work folder, which keeps two tilings' outputs at most."""

    def __init__(self, case: Any, kernel: Path, work: Path, options: argparse.Namespace) -> None:
        self.case, self.kernel, self.work, self.options = case, kernel, work, options
        self.has_run_first = False

    def outputs_of(self, tiling: Any) -> Path:
        """msprof saves them under its current folder."""
        return self.work / "msopt_test_result" / str(tiling["id"])

    def run(self, tiling: Any, output: Path) -> str | None:
        """What went wrong, if anything."""
        first, *others = self.case["tilings"]
        if tiling is not first and not self.has_run_first:
            self.run(first, self.work / "reference")
        self.has_run_first = True
        for other in (tiling, *others):
            shutil.rmtree(self.outputs_of(other), ignore_errors=True)
        for seed, recipe in enumerate(self.case["inputs"]):
            write_input(recipe, self.work / f"{recipe['name']}.bin", seed)
        config = write_config(KIT / tiling["folder"], self.kernel, self.work, self.options.device)
        return profile(config, output, self.case["l2"], self.options)

    def check(self, tiling: Any, verdict: Path) -> str | None:
        """Compare the outputs of the run that has just ended with the first tiling's."""
        wrong = None
        for check in self.case["outputs"]:
            both = tiling, self.case["tilings"][0]
            got, want = (self.outputs_of(each) / f"{check['name']}.bin" for each in both)
            if not (got.exists() and want.exists()):
                tell(f"{tiling['role']}: its values are not checked, as msprof saved no output")
                return None
            wrong = wrong or difference(check, got, want)
        verdict.write_text(json.dumps({"tiling": tiling["id"], "wrong": wrong}))
        return wrong and f"gives wrong values: {wrong}"


def difference(check: Any, got: Path, want: Path) -> str | None:
    name, dtype, tolerance = check["name"], check["dtype"], check["tolerance"]
    if got.stat().st_size != want.stat().st_size:
        return f"{name} has another size than the vendor's"
    bits = [np.memmap(path, f"u{item_bytes(dtype):.0f}", "r") for path in (got, want)]
    starts = range(0, len(bits[0]), CHUNK)
    if check["agrees_in"] == "bits":
        wrong = sum(
            np.count_nonzero(np.not_equal(*(b[n : n + CHUNK] for b in bits))) for n in starts
        )
        return f"{wrong} elements of {name} differ from the vendor's" if wrong else None
    squares = np.zeros(3)
    for start in starts:
        ours, theirs = (numbers(each[start : start + CHUNK], dtype) for each in bits)
        squares += [np.sum(each**2) for each in (ours, theirs, ours - theirs)]
    norm, their_norm, distance = np.sqrt(squares)
    off = abs(norm - their_norm) if check["agrees_in"] == "norm" else distance
    if off <= tolerance * their_norm or not math.isfinite(their_norm):
        return None
    return f"{name} is off by {off:.2g}, where the vendor's has a norm of {their_norm:.2g}"


def numbers(bits: Any, dtype: str) -> Any:
    if dtype == "bfloat16":  # the upper half of a float32
        return (bits.astype("u4") << 16).view("f4").astype("f8")
    return bits.view("u1" if "float8" in dtype else dtype).astype("f8")


def write_input(recipe: Any, path: Path, seed: int) -> None:
    if path.exists():
        return
    dtype = recipe["dtype"]
    if recipe["values"] is not None:
        np.array(recipe["values"], dtype).tofile(path)
        return
    count = int(np.prod(recipe["shape"], dtype=np.int64))
    with path.open("wb") as file:
        for start in range(0, count, CHUNK):
            values = drawn(recipe, np.arange(start, min(start + CHUNK, count)), seed)
            if dtype == "bfloat16":
                (values.astype("f4").view("u4") >> 16).astype("u2").tofile(file)
            else:
                values.astype("u1" if "float8" in dtype else dtype).tofile(file)


def drawn(recipe: Any, places: Any, seed: int) -> Any:
    dtype, stride = recipe["dtype"], recipe["scan_stride"]
    if stride:  # the steps between small whole numbers, whose sums never round
        return scrambled(places + stride, seed, 64) - scrambled(places, seed, 64)
    if recipe["below"] or "float" not in dtype or "float8" in dtype:
        below = recipe["below"] or (2 if dtype == "bool" else 100)
        return scrambled(places // recipe["run"], seed, below)
    return np.random.default_rng([seed, int(places[0])]).standard_normal(len(places), np.float32)


def scrambled(places: Any, seed: int, below: int) -> Any:
    """A number for each place, which is the same in whichever chunk it is asked for."""
    mixed = places.astype("u8") + np.uint64(seed << 48)
    for _ in range(3):
        mixed *= np.uint64(0x9E3779B97F4A7C15)
        mixed ^= mixed >> np.uint64(32)
    return (mixed % np.uint64(below)).astype("i8")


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
    # A case's folder may have any name, and msprof takes few characters in a path.
    saved = Path(tempfile.mkdtemp(dir=config.parent), *output.parts[-2:])
    saved.mkdir(parents=True)
    command = [options.msprof, "op", f"--config={config}", f"--output={saved}"]
    command += ["--aic-metrics=Default", "--warm-up=10"]
    command += ["--replay-mode=application"] if l2 == "warm" else []  # the default clears L2
    with (output / "msprof.log").open("wb") as log:
        process = subprocess.Popen(
            command, stdout=log, stderr=log, cwd=config.parent, start_new_session=True
        )
        try:
            status = process.wait(options.timeout)
        except subprocess.TimeoutExpired:
            return f"took over {options.timeout:g} s"
        finally:
            if process.poll() is None:  # its children would keep the card busy
                os.killpg(process.pid, signal.SIGKILL)
                process.wait()
    for folder in saved.iterdir():
        shutil.move(str(folder), str(output))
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

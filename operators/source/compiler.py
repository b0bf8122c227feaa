"""g++, and the cache of what it has built. A build's key is a digest of all that it reads."""

import hashlib
import json
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

from cost_models.errors import CaseError
from operators.source.texts import HEADERS

LEAST_VERSION = 12
_RUNTIME = HEADERS.parent / "runtime"
_MOST_KEPT = 2000
_LIMITED = "sh", "-c", 'ulimit -t 300; ulimit -v 8388608; exec "$@"', "sh"
_FLAGS = (
    *("-std=c++20", "-w", "-fpermissive", "-fno-strict-aliasing", "-fwrapv", "-ffp-contract=off"),
    *("-ffunction-sections", "-fno-pie", "-ftrack-macro-expansion=0", "-fmax-errors=40"),
    *("-fdiagnostics-plain-output", f"-I{HEADERS}"),
    *(["-mf16c"] if os.uname().machine == "x86_64" else []),
)
# Padding in a tiling struct must be the same in every run.
_USERS_FLAGS = "-g1", "-ftrivial-auto-var-init=zero", "-idirafter", "missing"


class BuildFailed(Exception):
    """Holds all that g++ printed."""


def program(files: Mapping[str, str], units: Sequence[str], runtime: str, *flags: str) -> Path:
    """Some of the files as translation units, linked to the `host` or the `kernel` runtime."""

    def build(folder: Path) -> None:
        for name, text in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(text.encode("utf-8", "surrogateescape"))
        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            ours = pool.submit(_runtime, runtime)
            options = *_FLAGS, *_USERS_FLAGS, *flags, "-c", "-xc++"
            list(pool.map(lambda unit: _run(folder, *options, unit, "-o", f"{unit}.o"), units))
            objects = *(f"{unit}.o" for unit in units), str(ours.result())
        link = "-no-pie", "-Wl,--gc-sections", *objects, "-o", "built"
        try:
            _run(folder, *link, *["-Wl,--no-demangle"] * (runtime == "host"))
        except BuildFailed as failure:
            # A host for several chips names functions that it never calls on this one.
            missing = sorted(set(re.findall(r"undefined reference to `(\w+)'", str(failure))))
            if runtime != "host" or not missing:
                raise
            _run(folder, *link, *(f"-Wl,--defsym={name}=emu_missing_function" for name in missing))

    return _cached([files, units, runtime, flags], build)


@cache
def revision() -> str:
    """A digest of our own headers and runtime."""
    paths = sorted(p for root in (HEADERS, _RUNTIME) for p in root.rglob("*") if p.is_file())
    return hashlib.sha256(b"\0".join(path.read_bytes() for path in paths)).hexdigest()


def _runtime(kind: str) -> Path:
    """As one unit, which reads the standard headers once."""
    every = sorted(_RUNTIME.glob("*.cpp"))
    own = [
        p for p in every if p.stem == "protocol" or p.name.startswith("host") == (kind == "host")
    ]

    def build(folder: Path) -> None:
        (folder / "all.cpp").write_text("".join(f'#include "{path.name}"\n' for path in own))
        level = "-O0" if kind == "host" else "-O1"
        _run(folder, *_FLAGS, level, f"-I{_RUNTIME}", "-c", "all.cpp", "-o", "built")

    return _cached([kind], build)


def _cached(inputs: list[object], build: Callable[[Path], None]) -> Path:
    """A failure is remembered too, since finding out which constants need a build rests on it."""
    import filelock  # slow to import, and most commands build nothing

    described = json.dumps([_compiler(), revision(), _FLAGS, _USERS_FLAGS, *inputs])
    root = cache_folder()
    path = root / hashlib.sha256(described.encode()).hexdigest()[:32]
    errors = path.with_suffix(".errors")
    if not (path.exists() or errors.exists()):
        with filelock.FileLock(path.with_suffix(".lock")):
            if not (path.exists() or errors.exists()):
                _build_into(path, errors, build)
                _prune(root)
    if not path.exists():
        raise BuildFailed(errors.read_text("utf-8"))
    return path


def _build_into(path: Path, errors: Path, build: Callable[[Path], None]) -> None:
    with tempfile.TemporaryDirectory(dir=path.parent) as name:
        built = Path(name) / "built"
        try:
            build(Path(name))
        except BuildFailed as failure:
            # A full disk or a killed compiler says nothing about the source.
            if not re.search(r":\d+: (fatal )?error: |undefined reference", str(failure)):
                raise
            built.write_text(str(failure), "utf-8")
            path = errors
        built.replace(path)


def _prune(root: Path) -> None:
    locks = sorted(root.glob("*.lock"), key=lambda lock: lock.stat().st_mtime)
    for lock in locks[:-_MOST_KEPT]:
        for path in (lock.with_suffix(""), lock.with_suffix(".errors"), lock):
            path.unlink(missing_ok=True)


def cache_folder() -> Path:
    usual = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "ascend-autotune"
    folder = Path(os.environ.get("AUTOTUNE_CACHE") or usual).absolute()
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise CaseError(
            f"builds cannot be kept in {folder}: {error.strerror}; set AUTOTUNE_CACHE"
        ) from None
    return folder


def _compiler() -> tuple[str, str]:
    return _checked(shutil.which(os.environ.get("AUTOTUNE_CXX") or "g++"))


@cache
def _checked(path: str | None) -> tuple[str, str]:
    version = path and subprocess.run([path, "-dumpfullversion"], capture_output=True).stdout
    major = version.partition(b".")[0] if isinstance(version, bytes) else b""
    if not (path and major.isdigit() and int(major) >= LEAST_VERSION):
        raise CaseError(
            f"a kernel from source needs g++ {LEAST_VERSION} or later: install it, as with "
            "`apt install g++`, or name it in AUTOTUNE_CXX"
        )
    return path, repr(version)


def _run(folder: Path, *arguments: str) -> None:
    done = subprocess.run(
        [*_LIMITED, _compiler()[0], *arguments],
        cwd=folder,
        env=os.environ | {"LC_ALL": "C", "TMPDIR": "."},
        stdin=subprocess.DEVNULL,
        capture_output=True,
    )
    if done.returncode:
        raise BuildFailed(done.stderr.decode("utf-8", "replace"))

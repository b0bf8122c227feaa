"""Hardware in the loop: the user's command times each trial, and the study folder remembers."""

import json
import math
import os
import shlex
import shutil
import signal
import subprocess
import tempfile
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from autotune.core.problem import AnyTiling, Problem
from autotune.exports.binary import LAUNCH
from autotune.measure.kit import REFERENCE, KitCase, write_kit
from autotune.measure.plausibility import implausible
from autotune.store.files import write_whole
from autotune.store.folder import Folder
from autotune.store.measurements import Measurement, append, stored
from autotune.store.records import digest, tiling_id
from cost_models.errors import AutotuneError
from operators.source import patches

_QUOTED_CHARACTERS = 200


@dataclass(frozen=True)
class Command:
    """A `Measure`. It runs without a shell, and learns of the trial from its environment."""

    words: tuple[str, ...]
    timeout_s: float
    folder: Folder

    @staticmethod
    def parse(text: str, timeout_s: float, folder: Folder) -> "Command":
        try:
            words = tuple(shlex.split(text))
        except ValueError as error:
            raise AutotuneError(f"cannot read the --measure command: {error}") from None
        if not words or not shutil.which(words[0]):
            raise AutotuneError(f"--measure needs a program that can be run, not {text!r}")
        if not 0 < timeout_s < math.inf:
            raise AutotuneError(f"--measure-timeout must be above 0 seconds, not {timeout_s:g}")
        return Command(words, timeout_s, folder)

    def __str__(self) -> str:
        """A digest, since study folders get shared and a command may hold a password."""
        return digest(self.words)

    def __call__(self, problem: Problem, tiling: AnyTiling) -> tuple[float, ...]:
        identity = tiling_id(problem, tiling)
        if identity not in self._known:
            try:
                times_us = self._run(problem, tiling)
            except AutotuneError as error:
                failure = Measurement(identity, (), command=str(self), failure=str(error))
                append(self.folder, [failure])
                raise
            append(self.folder, [Measurement(identity, times_us, command=str(self))])
            self._known[identity] = times_us
        return self._known[identity]

    @cached_property
    def _known(self) -> dict[str, tuple[float, ...]]:
        """A failure is not among them: the card may only have been busy."""
        own = (each for each in stored(self.folder) if each.command == str(self))
        return {each.tiling: each.times_us for each in own if each.times_us}

    def _run(self, problem: Problem, tiling: AnyTiling) -> tuple[float, ...]:
        with tempfile.TemporaryDirectory(prefix="autotune_") as name:
            kit = Path(name)
            baseline = problem.baseline()
            reference = {REFERENCE: baseline} if baseline and baseline != tiling else {}
            write_kit([KitCase("case", problem, {**reference, "trial": tiling})], kit)
            environment = {
                "AUTOTUNE_KIT": name,
                "AUTOTUNE_TILING": str(kit / "cases/case/trial/tiling.bin"),
                "AUTOTUNE_LAUNCH": str(kit / "cases/case/trial/launch.json"),
                **{f"AUTOTUNE_{value.upper()}": str(getattr(tiling, value)) for value in LAUNCH},
                **_setting_files(problem, tiling, kit),
            }
            status = self._wait(environment, kit / "out", kit / "err")
            printed, complaint = _last_line(kit / "out"), _last_line(kit / "err")
        if status:
            said = (complaint or printed)[:_QUOTED_CHARACTERS]
            raise AutotuneError(f"the command ended with status {status}: {said!r}")
        times_us, expected = _times_us(printed), (problem.bound_us, problem.emulate(tiling).time_us)
        for doubt in filter(None, (implausible(time_us, *expected) for time_us in times_us)):
            raise AutotuneError(doubt)
        return times_us

    def _wait(self, environment: dict[str, str], out: Path, err: Path) -> int:
        # Files, not pipes: a process that the command leaves running would hold a pipe open.
        with out.open("wb") as stdout, err.open("wb") as stderr:
            process = subprocess.Popen(
                self.words,
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=stderr,
                env=os.environ | environment,
                start_new_session=True,
            )
        try:
            return process.wait(self.timeout_s)
        except subprocess.TimeoutExpired:
            raise AutotuneError(f"the command took over {self.timeout_s:g} s") from None
        finally:
            if process.poll() is None:  # its children would keep the card busy
                os.killpg(process.pid, signal.SIGKILL)
                process.wait()


def _setting_files(problem: Problem, tiling: AnyTiling, root: Path) -> dict[str, str]:
    """The knobs and, for a kernel from source, a copy of it in which they are set."""
    knobs = {n: v for n, v in (tiling.knobs or {}).items() if n != "template" or not problem.bench}
    (root / "knobs.json").write_text(json.dumps(knobs))
    if not (bench := problem.bench):
        return {"AUTOTUNE_KNOBS": str(root / "knobs.json")}
    sources = bench.case.SOURCES
    changes = {name: value for name, value in knobs.items() if value != bench.own_knobs[name]}
    changed = patches.patched(sources, changes, bench.launching(knobs).asked)
    write_whole(root / "setting.patch", patches.diff(sources, changed)[0])
    texts = {**sources.scripts, **{n: f.text for n, f in (sources.every_file | changed).items()}}
    # It lies as deep as the kernel file does, so that a path with ".." stays inside.
    folder = root / "source" / sources.folder.relative_to(sources.folder.anchor)
    for name, text in texts.items():
        write_whole(
            Path(os.path.normpath(folder / os.path.relpath(sources.folder / name, sources.folder))),
            text,
        )
    return {
        "AUTOTUNE_KNOBS": str(root / "knobs.json"),
        "AUTOTUNE_PATCH": str(root / "setting.patch"),
        "AUTOTUNE_SOURCE": str(folder),
    }


def _last_line(path: Path) -> str:
    return path.read_text(errors="replace").strip().rpartition("\n")[2]


def _times_us(line: str) -> tuple[float, ...]:
    try:
        times_us = tuple(map(float, line.split()))
    except ValueError:
        times_us = ()
    if not times_us or not all(0 < time_us < math.inf for time_us in times_us):
        shown = line[:_QUOTED_CHARACTERS]
        raise AutotuneError(f"the command's last line is {shown!r}, not times in microseconds")
    return times_us

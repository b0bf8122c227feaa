"""The study folder.

    study.json          the format version, and the workload's cases in order
    cases/KEY.json      a finished case; KEY is a digest of everything that its result depends on
    optuna/KEY.log      its Optuna study, as a journal
    patches/KEY.json    what to change in the kernels from source, for the cases as they are listed
    cliffs.json         where the heuristic's time jumps in each sweep
    measurements.jsonl  times from a card, a line each

A file is written whole or not at all, and a case that is no longer listed is kept. Each record
has a checksum, and one that fails it counts as missing.
"""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import filelock

from autotune.core.patch import Patch
from autotune.core.problem import Problem
from autotune.core.result import UNFINISHED, Failure, Findings, Result
from autotune.core.settings import Settings
from autotune.core.version import VERSION
from autotune.store import records
from autotune.store.files import PARTIAL, check_output, write_whole
from autotune.store.records import DAMAGED, FORMAT_VERSION, Record
from autotune.store.seals import CHECKSUM, read_sealed, warn_of_damage, write_sealed
from autotune.store.source_records import patch_record, stored_patch
from cost_models.errors import AutotuneError
from operators.registry import AnyOperator

TABLE = "results.csv"
_FORMAT = "ascend-autotune study"
_LOCK = ".autotune.lock"


def case_key(problem: Problem, settings: Settings, *others: str | None) -> str:
    """`others` are digests of what else a result depends on, such as its operator's code."""
    where = problem.op, problem.keywords, problem.l2, problem.chip.to_record()
    return records.digest(*where, records.settings_record(settings), VERSION, *others)


@dataclass(frozen=True)
class Folder:
    path: Path
    operators: tuple[AnyOperator, ...] = ()
    """Those of its cases that are not installed."""

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Be the folder's only writer. The system frees the lock if this process dies."""
        self._check_is_ours()
        self.path.mkdir(parents=True, exist_ok=True)
        lock = filelock.FileLock(self.path / _LOCK, timeout=0)
        try:
            lock.acquire()
        except filelock.Timeout:
            raise AutotuneError(
                f"another autotune is writing to {self.path}: wait for it, or use another folder"
            ) from None
        try:
            yield
        finally:
            lock.release()

    @property
    def measurements(self) -> Path:
        return self.path / "measurements.jsonl"

    def check_spares(self, inputs: Iterable[Path]) -> None:
        """A run writes its table anew."""
        check_output(self.path / TABLE, inputs)

    def _check_is_ours(self) -> None:
        if not self.path.exists():
            return
        if not self.path.is_dir():
            raise AutotuneError(f"{self.path} is a file, but a study needs a folder")
        held = {p.name for p in self.path.iterdir()} - {_LOCK, "study.json" + PARTIAL, ".DS_Store"}
        try:
            ours = not held or self._manifest()["format"] == _FORMAT
        except (OSError, *DAMAGED):
            # A torn list of cases is written again.
            ours = any((self.path / "optuna").glob("?" * 16 + ".log"))
        if not ours:
            raise AutotuneError(f"{self.path} holds other files than a study's: use a new folder")

    def _manifest(self) -> Record:
        return read_sealed(self.path / "study.json")

    def list_cases(self, cases: Sequence[Record]) -> None:
        """Each has a `name` and a `count`, and either the `key` of its result or a `reason`.

        One that is timed on a card as it is tuned also names that `command`, and one of a sweep
        has its place there as `sweep`. One from a profile has what that measured as `profiled`.
        """
        manifest = {"format": _FORMAT, "format_version": FORMAT_VERSION, "cases": cases}
        write_sealed(self.path / "study.json", manifest, indent=1)

    @property
    def cases(self) -> list[Record]:
        try:
            return list(map(_checked, self._manifest()["cases"]))
        except FileNotFoundError:
            raise AutotuneError(
                f"{self.path} is not a study folder: it has no study.json"
            ) from None
        except DAMAGED:
            raise AutotuneError(
                f"{self.path}/study.json is damaged or edited: run tune again"
            ) from None

    def save(self, key: str, record: Record, journal: str | None = None) -> None:
        """The record goes last, so that it vouches for the journal."""
        if journal is not None:
            write_whole(self._journal(key), journal)
        stored = {"format_version": FORMAT_VERSION, "journal_bytes": self._journal_bytes(key)}
        write_sealed(self.path / "cases" / f"{key}.json", stored | record)

    def is_finished(self, key: str) -> bool:
        record = self._record(key) or {}
        return CHECKSUM in record and record.get("journal_bytes") == self._journal_bytes(key)

    def result(self, case: Record) -> Result | Failure:
        """What the folder holds for one of its `cases`."""
        record = self._record(case["key"]) if "key" in case else None
        missing = Failure(case["name"], case.get("reason", UNFINISHED), case["count"])
        if record is None:
            return missing
        if "failed_check" in record:
            return Failure(case["name"], record["failed_check"], case["count"])
        listed = {"name": case["name"], "count": case["count"]}
        listed |= {key: case.get(key) for key in ("sweep", "profiled")}
        return self._result(record | listed) or missing

    def _result(self, record: Record) -> Result | None:
        try:
            return records.from_record(record, self.operators)
        except DAMAGED:
            return None

    def remember_check(self, result: Result, outcome: Result | Failure) -> None:
        """Store how a further check of a result ended, unless the folder now has another."""
        with self.writing():
            case = next((case for case in self.cases if case["name"] == result.name), {})
            if not (record := self._record(case.get("key", ""))) or self.result(case) != result:
                return
            if isinstance(outcome, Failure):
                self.save(case["key"], record | {"failed_check": outcome.reason})
            else:
                del record["check_depth"]
                self.save(case["key"], record | records.check_record(outcome))

    def earlier_results(self) -> Iterator[Result]:
        """Those that are no longer listed, since the workload or the settings changed."""
        listed = {case.get("key") for case in self.cases}
        keys = sorted({path.stem for path in (self.path / "cases").glob("*.json")} - listed)
        return filter(None, map(self._result, filter(None, map(self._record, keys))))

    def results(self) -> Findings:
        return replace(Findings.of(map(self.result, self.cases)), patches=self.patches)

    @property
    def patches(self) -> tuple[Patch, ...]:
        path = self._patches_path()
        try:
            return tuple(map(stored_patch, read_sealed(path)["patches"])) if path.exists() else ()
        except DAMAGED:
            warn_of_damage(path)
            return ()

    def save_patches(self, patches: Sequence[Patch]) -> None:
        record = {"format_version": FORMAT_VERSION, "patches": list(map(patch_record, patches))}
        write_sealed(self._patches_path(), record)

    def _patches_path(self) -> Path:
        return self.path / "patches" / f"{records.digest(self.cases)}.json"

    def _record(self, key: str) -> Record | None:
        path = self.path / "cases" / f"{key}.json"
        try:
            return read_sealed(path) if path.exists() else None
        except DAMAGED:
            return None

    def _journal(self, key: str) -> Path:
        return self.path / "optuna" / f"{key}.log"

    def _journal_bytes(self, key: str) -> int | None:
        return self._journal(key).stat().st_size if self._journal(key).exists() else None


def _checked(case: Record) -> Record:
    """An earlier release's list has no checksum to vouch for it."""
    kinds = {"name": str, "count": int, "key": str, "reason": str}
    if any(type(({"key": "", "reason": ""} | case)[name]) is not kinds[name] for name in kinds):
        raise ValueError(case)
    return case


def read_results(path: Path, operators: Sequence[AnyOperator] = ()) -> Findings:
    """The results in a study folder or a JSON export."""
    if not path.exists():
        raise AutotuneError(f"{path} does not exist: give a study folder or a JSON export")
    try:
        if path.is_dir():
            return Folder(path, tuple(operators)).results()
        export: Any = json.loads(path.read_bytes())
        records.check_version(export, path)
        return records.from_export(export, operators)
    except DAMAGED as error:
        cause = f"it has no {error}" if isinstance(error, KeyError) else error
        raise AutotuneError(f"{path} is not a whole study or JSON export: {cause}") from error

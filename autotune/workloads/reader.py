"""Telling a workload file's format from its content."""

from collections.abc import Iterator, Mapping, Sequence
from importlib import resources
from pathlib import Path

from autotune.workloads import calls
from autotune.workloads.entries import Row
from autotune.workloads.own import is_own, own_rows
from autotune.workloads.profiles.cases import profile_rows
from autotune.workloads.profiles.database import is_database
from autotune.workloads.profiles.files import check_has_tasks, is_profilers
from autotune.workloads.profiles.tasks import profile_in, read_profile
from autotune.workloads.tables import find_table, open_text
from cost_models.errors import AutotuneError
from operators.registry import folded

MAX_DOCUMENT_BYTES = 8 * 2**20
"""YAML and TOML are parsed whole, and slowly."""


def ready_made() -> Mapping[str, Path]:
    """The studies that ship with the package, by name."""
    folder = Path(str(resources.files("studies") / "data"))
    return {path.stem: path for path in sorted(folder.glob("*.csv"))}


def locate(workload: str, beside: Path = Path()) -> Path:
    """A file, or else a ready-made study of that name."""
    path = beside / workload
    if workload in ready_made() and not path.is_file():
        return ready_made()[workload]
    if not path.exists():
        studies = ", ".join(ready_made())
        raise AutotuneError(f"there is no file {path}; the ready-made studies are {studies}")
    return path


def is_text(path: Path) -> bool:
    return not path.is_dir() and not is_database(path)


def has_table(path: Path, encoding: str | None) -> bool:
    with open_text(path, encoding) as file:
        return find_table(file, _is_known) is not None


def _is_known(header: Sequence[str]) -> bool:
    return any(known(header) for known in (is_own, is_profilers, calls.is_ttk, calls.is_bench))


def read_rows(path: Path, encoding: str | None = None) -> Iterator[Row]:
    if not is_text(path):
        yield from profile_rows(read_profile(path, encoding))
        return
    with open_text(path, encoding) as file:
        table = find_table(file, _is_known)
        if table is None:
            yield from _yaml_rows(path, encoding)
        elif calls.is_bench(table.header):
            cases = ((f"line {n}", dict(zip(table.header, c, strict=False))) for n, c in table.rows)
            yield from calls.bench_rows(cases)
        elif is_profilers(table.header):
            check_has_tasks(path, table.header)
            yield from profile_rows(profile_in(path, table))
        elif calls.is_ttk(table.header):
            yield from calls.ttk_rows(table)
        else:
            yield from own_rows(table)


def _yaml_rows(path: Path, encoding: str | None) -> Iterator[Row]:
    import yaml

    document = None
    if path.stat().st_size <= MAX_DOCUMENT_BYTES:
        with open_text(path, encoding) as file:
            text = file.read()
        if '"api_type"' in text:
            raise AutotuneError(
                f"{path} is an ATK list, which is not read: type its cases in a CSV"
            )
        if "cases:" in text:
            try:
                document = yaml.safe_load(text)
            except (yaml.YAMLError, RecursionError) as error:
                cause = " ".join(str(error).split())
                raise AutotuneError(f"{path} is not valid YAML: {cause}") from None
    cases = document.get("cases") if isinstance(document, dict) else None
    if not isinstance(cases, list) or not all(isinstance(case, dict) for case in cases):
        raise AutotuneError(
            f"{path} is no workload: expected a CSV with op and shape columns, a profile, a TTK or "
            "cann-bench case list (YAML up to 8 MiB), or a study in TOML"
        )
    named = ({folded(name): value for name, value in case.items()} for case in cases)
    return calls.bench_rows((f"case {number}", case) for number, case in enumerate(named, 1))

"""Finding a workload file, and telling its format from its content."""

from collections.abc import Iterator, Mapping, Sequence
from importlib import resources
from pathlib import Path

from autotune.workloads import calls
from autotune.workloads.documents import Document
from autotune.workloads.entries import Row
from autotune.workloads.own import is_own, own_rows
from autotune.workloads.profiles.cases import profile_rows
from autotune.workloads.profiles.files import check_has_tasks, is_profilers
from autotune.workloads.profiles.tasks import profile_in, profile_of, read_profile
from autotune.workloads.tables import Sheet
from cost_models.errors import AutotuneError


def ready_made() -> Mapping[str, Path]:
    """The studies that ship with the package, by name."""
    folder = Path(str(resources.files("studies") / "data"))
    return {path.stem: path for path in sorted(folder.glob("*.csv"))}


def locate(workload: str, beside: Path = Path()) -> Path:
    """A file or a profiler's folder, or else a ready-made study of that name."""
    path = beside / workload
    if workload in ready_made() and not path.is_file():
        return ready_made()[workload]
    if not path.exists():
        studies = ", ".join(ready_made())
        raise AutotuneError(f"there is no file {path}; the ready-made studies are {studies}")
    return path


def has_table(document: Document) -> bool:
    with document.tables(_is_known) as tables:
        return bool(tables)


def _is_known(header: Sequence[str]) -> bool:
    return any(known(header) for known in (is_own, is_profilers, calls.is_ttk, calls.is_bench))


def read_rows(path: Path, encoding: str | None = None) -> Iterator[Row]:
    if path.is_dir():
        yield from profile_rows(read_profile(path, encoding))
    else:
        yield from rows_in(Document(path, encoding))


def rows_in(document: Document) -> Iterator[Row]:
    if document.is_database:
        yield from profile_rows(profile_of([document]))
    elif '"api_type"' in document.start and document.start.lstrip().startswith("["):
        raise AutotuneError(f"{document} is an ATK list, which is not read: use a CSV of cases")
    elif has_table(document):
        with document.tables(_is_known) as tables:
            for table in tables:
                yield from _table_rows(document, table)
    elif "cases:" in document.start:
        from autotune.workloads.yaml_lists import yaml_cases

        yield from calls.bench_rows(yaml_cases(document))
    else:
        raise AutotuneError(
            f"{document} is no workload: expected a CSV or .xlsx with op and shape columns, a "
            "profile, a TTK or cann-bench case list, or a study in TOML"
        )


def _table_rows(document: Document, table: Sheet) -> Iterator[Row]:
    if calls.is_bench(table.header):
        return calls.bench_table_rows(table)
    if is_profilers(table.header):
        check_has_tasks(document.path, table.header)
        return profile_rows(profile_in(document.path, table))
    return calls.ttk_rows(table) if calls.is_ttk(table.header) else own_rows(table)

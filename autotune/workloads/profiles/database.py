"""The profiler's SQLite export, as the rows that its CSV would have."""

import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager

from autotune.core.spelling import listed
from autotune.workloads.documents import Document
from autotune.workloads.tables import Sheet
from cost_models.errors import AutotuneError

_NEEDED = "COMPUTE_TASK_INFO", "TASK", "STRING_IDS"
_TEXTS = "name", "opType", "taskType"
_TENSORS = "inputShapes", "inputDataTypes", "outputShapes", "outputDataTypes"
# A float cannot hold the nanoseconds since 1970, so starts count from a day before the first task.
_SPAN = "(startNs - (SELECT min(startNs) FROM TASK)) / 1e3 + 864e8, (endNs - startNs) / 1e3"
_COUNTERS = {
    "aiv_total_cycles": ("aivtotalcycles", 1),
    "aic_total_cycles": ("aictotalcycles", 1),
    "aiv_total_time": ("aivtimeus", 1000),
    **{f"aiv_{p}_time": (f"aiv{p}timeus", 1000) for p in ("mte2", "vec", "mte3", "scalar")},
}
"""Each one's column in a CSV, and how many of its units make one of that column's."""
_HEADER = [
    *(name.lower() for name in (*_TEXTS, *_TENSORS)),
    *("starttimeus", "durationus", "blockdim", "deviceid"),
    *(column for column, _ in _COUNTERS.values()),
]


@contextmanager
def task_sheet(document: Document) -> Iterator[Sheet]:
    address = f"{document.stored.resolve().as_uri()}?mode=ro&immutable=1"
    try:
        with closing(sqlite3.connect(address, uri=True)) as database:
            found = database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")
            tables = {name for (name,) in found}
            if missing := [name for name in _NEEDED if name not in tables]:
                raise AutotuneError(
                    f"{document} is a SQLite database, but lacks the profiler's {listed(missing)}"
                    ", so it has no shapes: give ascend_pytorch_profiler_*.db, msprof_*.db or "
                    "kernel_details.csv"
                )
            yield Sheet(_HEADER, enumerate(_rows(database, tables), 1), ",")
    except (sqlite3.Error, UnicodeError, MemoryError) as error:
        raise AutotuneError(
            f"cannot read the profiler's SQLite export {document}: {error}"
        ) from None


def _rows(database: sqlite3.Connection, tables: set[str]) -> Iterator[list[str]]:
    strings = {n: str(text) for n, text in database.execute("SELECT id, value FROM STRING_IDS")}
    texts = len(_TEXTS) + len(_TENSORS)
    for row in database.execute(_compute_query(database, tables, strings)):
        yield [strings.get(number, "N/A") for number in row[:texts]] + list(map(str, row[texts:]))
    if "COMMUNICATION_OP" in tables:
        device = "deviceId" if "deviceId" in _columns(database, "COMMUNICATION_OP") else "NULL"
        for name, kind, *rest in database.execute(
            f"SELECT opName, opType, {_SPAN}, 0,"
            f" coalesce({device}, (SELECT deviceId FROM TASK)) FROM COMMUNICATION_OP"
        ):
            cells = [strings.get(name, "N/A"), strings.get(kind, "N/A"), "HCCL"]
            yield cells + ["N/A"] * len(_TENSORS) + [*map(str, rest)] + ["0"] * len(_COUNTERS)


def _compute_query(
    database: sqlite3.Connection, tables: set[str], strings: Mapping[int, str]
) -> str:
    blocks = "blockNum" if "blockNum" in _columns(database, "COMPUTE_TASK_INFO") else "blockDim"
    numbers = {text: n for n, text in strings.items() if text in _COUNTERS and isinstance(n, int)}
    pivot = ", ".join(
        f"max(CASE name WHEN {numbers.get(name, 'NULL')} THEN value END) * 1.0 / {unit} AS {name}"
        for name, (_, unit) in _COUNTERS.items()
    )
    absent = "(SELECT NULL AS globalTaskId, NULL AS name, NULL AS value)"
    counters = "TASK_PMU_INFO" if "TASK_PMU_INFO" in tables else absent
    return f"""
        SELECT {", ".join(f"info.{name}" for name in (*_TEXTS, *_TENSORS))},
            {_SPAN}, {blocks}, deviceId,
            {", ".join(f"coalesce({name}, 0)" for name in _COUNTERS)}
        FROM COMPUTE_TASK_INFO AS info JOIN TASK USING (globalTaskId)
        LEFT JOIN (SELECT globalTaskId, {pivot} FROM {counters} GROUP BY globalTaskId)
            USING (globalTaskId)"""


def _columns(database: sqlite3.Connection, table: str) -> set[str]:
    return {name for (name,) in database.execute("SELECT name FROM pragma_table_info(?)", [table])}

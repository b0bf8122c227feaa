"""The JSON export, which holds everything, and the CSV export, with a row for each case."""

import json
from typing import TYPE_CHECKING

from autotune.core.result import Findings, Result, describe_changes
from autotune.core.spelling import spelled
from autotune.exports.binary import LAUNCH
from autotune.store.files import csv_text
from autotune.store.records import FORMAT_VERSION, export_record
from autotune.workloads.own import is_left_alone

if TYPE_CHECKING:
    import pandas as pd

_FIRST_COLUMNS = ["name", "op", "verdict", "basis", "baseline_us", "tuned_us", "speedup"]


def json_export(results: Findings) -> str:
    return json.dumps(export_record(results), indent=1, allow_nan=False) + "\n"


def csv_export(results: Findings) -> str:
    """It is also a workload that `tune` reads. Cases that failed are in the JSON alone."""
    rows = _rows(results)
    return csv_text(list(rows[0]) if rows else ["name", "op"], (list(row.values()) for row in rows))


def as_frame(results: Findings) -> "pd.DataFrame":
    """The CSV's table, in which a column of whole numbers stays one despite its gaps."""
    import pandas as pd  # slow to import, and the command line never needs it here

    rows = _rows(results)
    frame = pd.DataFrame(rows, columns=list(rows[0]) if rows else _FIRST_COLUMNS)
    for name in LAUNCH if rows else ():
        frame[name] = pd.Series([row[name] for row in rows], dtype="UInt64")
    return frame


def _rows(results: Findings) -> list[dict[str, object]]:
    keywords = dict.fromkeys(name for result in results for name in result.problem.keywords)
    rows = [_row(result, dict.fromkeys(keywords, "")) for result in results]
    if any(result.profiled for result in results):
        rows = [row | _profiled(result) for row, result in zip(rows, results, strict=True)]
    places = [result.swept.axes if result.swept else {} for result in results]
    # An axis may be called `dim` or `count`, which would then be read back as part of the case.
    columns = {
        name: name if name not in rows[0] and is_left_alone(name) else f"{name}_in_the_sweep"
        for name in dict.fromkeys(name for axes in places for name in axes)
    }
    return [
        {"name": row["name"], **{title: axes.get(name) for name, title in columns.items()}, **row}
        for row, axes in zip(rows, places, strict=True)
    ]


def _profiled(result: Result) -> dict[str, object]:
    return {
        "profiled_us": result.profiled and result.profiled.launch_us,
        "profiled_block_dim": result.profiled and result.profiled.block_dim,
        "profile_disagreement": result.profile_disagreement,
    }


def _row(result: Result, blanks: dict[str, str]) -> dict[str, object]:
    problem, tuned = result.problem, result.tuned
    low, high = result.speedup_range or (None, None)
    parameter, pinned = result.depends_on or (None, None)
    before, after = result.trial_of(result.baseline), result.trial_of(tuned)
    return {
        "name": result.name,
        "op": problem.op,
        **blanks,
        **{name: spelled(name, value) for name, value in problem.keywords.items()},
        "chip": problem.chip.label,
        "l2": problem.l2,
        "count": result.count,
        "verdict": str(result.verdict),
        "basis": str(result.basis),
        "baseline_us": result.baseline_us,
        "tuned_us": result.tuned_us,
        "speedup": result.speedup,
        "speedup_low": low,
        "speedup_high": high,
        "predicted_baseline_us": before and before.emulated_us,
        "predicted_tuned_us": after and after.emulated_us,
        "saved_us": result.saved_us,
        "bound_us": result.bound_us,
        "depends_on": parameter,
        "depends_on_pinned": pinned,
        "silicon": result.silicon and str(result.silicon),
        "unreached": result.unreached,
        "changed_knobs": describe_changes(result),
        "vendor_problem": result.vendor_problem,
        "value_check": result.value_check,
        "notes": "; ".join(f"{topic}: {note}" for topic, note in result.notes.items()),
        **{name: tuned and getattr(tuned, name) for name in LAUNCH},
        "knobs": tuned and json.dumps(tuned.knobs),
        # Without the prefix, a spreadsheet takes some hex strings for numbers.
        "data": tuned and "0x" + tuned.to_bytes().hex(),
        "format_version": FORMAT_VERSION,
    }

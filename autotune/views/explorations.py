"""The tables of `explore` for a terminal, and what each comes to in a sentence."""

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

from autotune.core.spelling import counted, microseconds
from autotune.views.terminal import TextTable

if TYPE_CHECKING:
    from pandas import DataFrame


def as_text(table: "DataFrame") -> TextTable:
    def cell(value: object) -> str:
        if isinstance(value, bool):
            return "yes" if value else "no"
        return f"{value:,.2f}" if isinstance(value, float) else str(value)

    table = table.dropna(axis="columns", how="all")
    if "knobs" in table:
        table = table.assign(knobs=_telling(table["knobs"].fillna("").tolist()))
    align = "".join(">" if kind.kind in "if" else "<" for kind in table.dtypes)
    rows = table.astype(object).map(cell, na_action="ignore").fillna("-").to_numpy().tolist()
    return TextTable(list(table.columns), rows, align, ["verdict"], tucked=["knobs", "variant"])


def _telling(knobs: Sequence[str]) -> list[str]:
    """Each row's knobs, less those that several rows have and all agree on."""
    rows = [text.split() for text in knobs]
    pairs = Counter(pair for row in rows for pair in row)
    names = Counter(pair.partition("=")[0] for pair in pairs.elements())
    agreed = {pair for pair, count in pairs.items() if 1 < count == names[pair.partition("=")[0]]}
    return [" ".join(pair for pair in row if pair not in agreed) or "-" for row in rows]


def fastest_point(table: "DataFrame") -> str:
    if (legal := table.dropna(subset="predicted_us")).empty:
        return "No tiling here is legal."
    best = legal.sort_values("predicted_us", kind="stable").iloc[0]
    knobs = table.columns[: list(table.columns).index("predicted_us")]
    where = ", ".join(f"{name} = {best[name]}" for name in knobs)
    return f"Fastest here: a predicted {microseconds(best['predicted_us'])} us, at {where}."


def weightiest_knob(table: "DataFrame") -> str:
    if (known := table.dropna(subset="importance")).empty:
        return "No knob moves the predicted time."
    return f"{known.sort_values('importance')['knob'].iloc[-1]} matters most."


def front(table: "DataFrame") -> str:
    times_us = table.loc[table["on_front"], "predicted_us"]
    if times_us.empty:
        return "No tiling is within the limits."
    return (
        f"On the front: {counted(len(times_us), 'tiling')}, from a predicted "
        f"{microseconds(times_us.min())} to {microseconds(times_us.max())} us."
    )


def best_hardware(table: "DataFrame") -> str:
    if (timed := table.dropna(subset="time_against_stock")).empty:
        return "No value has a time."
    if len(table) > 1 and (table.filter(like="predicted_us").nunique() == 1).all():
        return f"No time moves: nothing that these tilings do depends on {table.columns[0]}."
    best = timed.sort_values("time_against_stock", kind="stable").iloc[0]
    return (
        f"Fastest at {table.columns[0]} = {best.iloc[0]}: a predicted "
        f"{best['time_against_stock']:.2f} times the tuned time on the chip as it is."
    )


def best_edit(table: "DataFrame", op: str) -> str:
    edits = table[table["needs_kernel_edit"]].dropna(subset="speedup_over_tuned")
    if edits.empty:
        return f"{op} has no kernel edit to offer for this case."
    best = edits.sort_values("speedup_over_tuned").iloc[-1]
    return (
        f"The best edit, {best['what_if']}, gives a predicted {best['speedup_over_tuned']:.2f}x "
        "over the tuned tiling. A row that needs a kernel edit is no tiling: the vendor's kernel "
        "cannot run it."
    )

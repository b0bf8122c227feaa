"""The table of instruction prices, and what each row takes beyond a simple instruction."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from importlib import resources
from typing import Any

SIMPLE, GATHER = "vector_slot", "gather_element"
"""The rows whose parameters are in `timing.toml`."""


@dataclass(frozen=True)
class PriceRow:
    """On one architecture. `data/instructions.toml` explains the figures."""

    parameter: str
    names: tuple[str, ...]
    start_cycles: float
    repeat_cycles: tuple[float, ...]
    is_by_start: bool
    """Whether the range and the parameter are of the start, and not of a 16-bit repeat."""
    low_cycles: float
    high_cycles: float
    evidence: str
    source: str

    def cycles(self, item_bytes: int) -> float:
        """Of one repeat."""
        width = (item_bytes > 2) + (item_bytes > 4)
        return self.repeat_cycles[min(width, len(self.repeat_cycles) - 1)]


@cache
def price_rows(arch: int) -> Mapping[str, PriceRow]:
    """By their parameters."""
    text = (resources.files(__package__) / "data/instructions.toml").read_text("utf-8")
    return {name: _row(name, table, arch) for name, table in tomllib.loads(text).items()}


def extra_rows(arch: int) -> list[PriceRow]:
    """Those that each add a parameter to a chip."""
    return [row for name, row in price_rows(arch).items() if name not in (SIMPLE, GATHER)]


def extra_cycles(row: PriceRow, arch: int) -> tuple[float, float, float]:
    """The shipped value of a row's parameter, and the low and high ends of its range."""
    simple = price_rows(arch)[SIMPLE]
    own, base = (r.start_cycles if row.is_by_start else r.cycles(2) for r in (row, simple))
    value, low, high = (round(c - base, 6) for c in (own, row.low_cycles, row.high_cycles))
    return value, low, high


def _row(parameter: str, table: Mapping[str, Any], arch: int) -> PriceRow:
    entry = table[str(arch)]
    is_by_start = "start_range" in entry
    low, high = entry["start_range" if is_by_start else "range"]
    figures = entry.get("start", 0), tuple(entry["cycles"]), is_by_start, low, high
    return PriceRow(parameter, tuple(table["names"]), *figures, entry["evidence"], entry["source"])

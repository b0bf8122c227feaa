"""From the rows of any workload file to its distinct cases, each with its count."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

from autotune.core.problem import Problem, check_l2
from autotune.core.spelling import plain, whole_number
from autotune.core.swept import Swept
from cost_models.chip import Chip
from cost_models.errors import AutotuneError, CaseError

MAX_CASES = 20_000
MAX_COUNT = 10**12


class Row(NamedTuple):
    """One case as a file gives it, not yet checked."""

    name: str
    op: str
    keywords: Mapping[str, Any]
    """Those of `Problem`, so a row may also have a `chip` and an `l2`."""
    launches: object = 1
    where: str = ""
    """Such as "line 7"."""
    reason: str | None = None
    """Why the reader already knows that it cannot be tuned."""
    foreign: bool = False
    """It is another operator's, which a profile or a test list is full of."""
    profiled: bool = False
    """It comes from a profile, which has neither attributes nor a chip."""
    swept: Swept | None = None


class Entry(NamedTuple):
    """A case to tune, or the reason why it cannot be."""

    name: str
    launches: int
    problem: Problem | None
    reason: str | None = None
    chip: str | None = None
    """As the file names it, if it does."""
    swept: Swept | None = None


@dataclass(frozen=True)
class Workload:
    entries: tuple[Entry, ...]
    other_operators: Counter[str]
    profiled: bool
    """Some of its cases come from a profile."""


def collect(
    rows: Iterable[Row], chips: Sequence[str | Chip] = (), l2: str | None = None
) -> Workload:
    """Merge equal cases. A row that names no chip runs on each of `chips`, or on its default."""
    load_chip = cache(Chip.load)
    for chip in chips:
        load_chip(chip)
    check_l2(plain(l2 or "cold"))
    entries: dict[object, Entry] = {}
    others: Counter[str] = Counter()
    profiled = False
    for row in rows:
        if row.foreign:
            others[row.op] += whole_number("count", row.launches)
            continue
        own_chip = row.keywords.get("chip")
        for chip_name in [own_chip] if own_chip or not chips else chips:
            launches = 1
            try:
                launches = _launches(row)
                if row.reason:
                    raise CaseError(row.reason)
                keywords = {
                    **row.keywords,
                    "chip": chip_name
                    and load_chip(chip_name if isinstance(chip_name, Chip) else str(chip_name)),
                }
                keywords["l2"] = plain(keywords.get("l2") or l2 or "cold")
                problem = Problem(row.op, **keywords)
            except AutotuneError as error:
                reason = f"{row.where}: {error}" if row.where else str(error)
                entry = Entry(_name(row.name or row.op or "case"), launches, None, reason)
            else:
                profiled |= row.profiled
                name = _name(row.name or problem.name)
                several = len(chips) > 1 and not own_chip
                name = f"{name}@{problem.chip.name}" if several else name
                named_chip = chip_name if isinstance(chip_name, str) else None
                swept = row.swept and row.swept._replace(case=_name(row.swept.case))
                entry = Entry(name, launches, problem, chip=named_chip, swept=swept)
            known = entries.setdefault(entry.problem or len(entries), entry)
            if known is not entry:
                entries[entry.problem] = known._replace(
                    launches=known.launches + launches, swept=known.swept or entry.swept
                )
        if len(entries) > MAX_CASES:
            raise AutotuneError(f"the workload has over {MAX_CASES} cases, the limit: split it")
    return Workload(_uniquely_named(entries.values()), others, profiled)


def entries_of(problems: Iterable[Problem] | Mapping[str, Problem]) -> tuple[Entry, ...]:
    """One for each problem, equal or not, under its key if it has one."""
    named = problems.items() if isinstance(problems, Mapping) else (("", p) for p in problems)
    entries = []
    for name, problem in named:
        if not isinstance(problem, Problem):
            raise AutotuneError(f"tune takes problems or a workload's path, not {problem!r}")
        entries.append(Entry(_name(str(name) or problem.name), 1, problem))
        if len(entries) > MAX_CASES:
            raise AutotuneError(f"there are over {MAX_CASES} problems, the limit: split them")
    return _uniquely_named(entries)


def _launches(row: Row) -> int:
    launches = whole_number("count", row.launches)
    if not 0 <= launches <= MAX_COUNT:
        raise CaseError(f"count must be from 0 to 10^12, not {launches}")
    return launches


def _name(text: str) -> str:
    """A name on one line, with nothing in it that a terminal would obey."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]+", " ", text).strip()


def _uniquely_named(entries: Iterable[Entry]) -> tuple[Entry, ...]:
    named: dict[str, Entry] = {}
    seen: Counter[str] = Counter()
    for entry in entries:
        name = entry.name
        while name in named:
            seen[entry.name] += 1
            name = f"{entry.name}_{seen[entry.name] + 1}"
        named[name] = entry._replace(name=name)
    return tuple(named.values())

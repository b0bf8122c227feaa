"""From the rows of any workload file to its distinct cases, each with its count."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from autotune.core.problem import Problem, check_l2
from autotune.core.profiled import Profiled
from autotune.core.spelling import plain, whole_number
from autotune.core.swept import Swept
from autotune.workloads.profiles.clues import ChipClues
from cost_models.chip import Chip, chip_names
from cost_models.errors import AutotuneError, CaseError
from operators.registry import AnyOperator, find_operator, operator_named

MAX_CASES = 20_000
MAX_COUNT = 10**12
CANDIDATE = " (candidate "


@dataclass(frozen=True, eq=False)
class Origin:
    """The profile that rows come from."""

    files: Sequence[Path]
    clues: ChipClues
    whole_us: float
    operators: Sequence[AnyOperator]
    """Those of ours that it ran."""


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
    origin: Origin | None = None
    swept: Swept | None = None
    profiled: Profiled | None = None
    is_candidate: bool = False


class Entry(NamedTuple):
    """A case to tune, or the reason why it cannot be."""

    name: str
    launches: int
    problem: Problem | None
    reason: str | None = None
    chip: str | None = None
    """As the file names it, if it does."""
    swept: Swept | None = None
    profiled: Profiled | None = None


@dataclass(frozen=True)
class Workload:
    entries: tuple[Entry, ...]
    other_operators: Counter[str]
    other_chips: Counter[str]
    """A profile's launches of our operators that have no kernel for its chip."""
    origins: tuple[Origin, ...]
    unsettled: int
    """Rows that became several candidates."""

    @property
    def chips(self) -> list[Chip]:
        return list(dict.fromkeys(entry.problem.chip for entry in self.entries if entry.problem))

    def check_has_cases(self, name: str) -> None:
        if self.origins and not self.entries:
            where = " on this chip" if self.other_chips else " without its source"
            raise AutotuneError(f"nothing in {name} can be tuned{where}: see `autotune triage`")
        if not self.entries:
            raise AutotuneError(f"{name} has no case of an operator that autotune knows")


@dataclass(frozen=True)
class Target:
    """What applies to the rows that do not say otherwise."""

    chips: Sequence[str | Chip] = ()
    """A row runs on each. With none it runs on its operator's default."""
    l2: str | None = None
    chip_set: Mapping[str, Any] = field(default_factory=dict)
    """Overrides of every chip."""
    checks_default: bool = True
    """A profile must suit the default chip. A mere list of its cases need not."""


def too_many_cases() -> AutotuneError:
    return AutotuneError(f"the workload has over {MAX_CASES} cases, the limit: split it")


def collect(rows: Iterable[Row], target: Target | None = None) -> Workload:
    """Merge equal cases."""
    target = target or Target()
    load_chip = cache(lambda chip: Chip.load(chip).with_overrides(target.chip_set))
    for chip in target.chips or [Chip.load(chip_names()[0])]:
        load_chip(chip)
    check_l2(plain(target.l2 or "cold"))
    entries: dict[object, Entry] = {}
    other_operators, other_chips, unsettled = Counter[str](), Counter[str](), 0
    chips_of: dict[Origin | None, Sequence[str | Chip]] = {None: target.chips}
    for row in rows:
        if (origin := row.origin) and origin not in chips_of:
            is_inferred = target.checks_default and origin.operators and not target.chips
            chips_of[origin] = (
                [origin.clues.default_chip(origin.operators)] if is_inferred else target.chips
            )
        if row.foreign:
            other_operators[row.op] += whole_number("count", row.launches)
            continue
        chips = [str(own)] if (own := row.keywords.get("chip")) else chips_of[origin]
        if origin and chips and (operator := operator_named(row.op)):
            families = operator.families
            if not (chips := [chip for chip in chips if load_chip(chip).family in families]):
                other_chips[row.op] += whole_number("count", row.launches)
                continue
        # A profile's times say nothing of a what-if.
        if target.chip_set or target.chips[1:]:
            row = row._replace(profiled=None)
        unsettled += row.is_candidate and bool(row.launches)
        for place in chips or [""]:
            entry = _entry(row, place, load_chip, target.l2)
            if entry.problem and target.chips[1:] and not own:
                entry = entry._replace(name=f"{entry.name}@{entry.problem.chip.name}")
            known = entries.setdefault(entry.problem or len(entries), entry)
            if known is not entry:
                entries[entry.problem] = _merged(known, entry)
        if len(entries) > MAX_CASES:
            raise too_many_cases()
    origins = tuple(filter(None, chips_of))
    whole_us = sum(origin.whole_us for origin in origins)
    stamped = (
        entry._replace(profiled=entry.profiled and entry.profiled._replace(whole_us=whole_us))
        for entry in entries.values()
    )
    return Workload(_uniquely_named(stamped), other_operators, other_chips, origins, unsettled)


def _entry(
    row: Row, chip: str | Chip, load_chip: Callable[[str | Chip], Chip], l2: str | None
) -> Entry:
    launches = 1
    try:
        launches = _launches(row)
        if row.reason:
            raise CaseError(row.reason)
        keywords = {**row.keywords, "l2": plain(row.keywords.get("l2") or l2 or "cold")}
        keywords["chip"] = load_chip(chip or find_operator(row.op).default_chip)
        problem = Problem(row.op, **keywords)
    except AutotuneError as error:
        reason = f"{row.where}: {error}" if row.where else str(error)
        return Entry(one_line(row.name) or one_line(row.op) or "case", launches, None, reason)
    return Entry(
        one_line(row.name) or problem.name,
        launches,
        problem,
        chip=chip if chip and isinstance(chip, str) else None,
        swept=row.swept and row.swept._replace(case=one_line(row.swept.case)),
        profiled=row.profiled,
    )


def _merged(first: Entry, second: Entry) -> Entry:
    one, other = first.profiled, second.profiled
    return first._replace(
        launches=first.launches + second.launches,
        swept=first.swept or second.swept,
        profiled=one.merged(other) if one and other else one or other,
    )


def entries_of(problems: Iterable[Problem] | Mapping[str, Problem]) -> tuple[Entry, ...]:
    """One for each problem, equal or not, under its key if it has one."""
    named = problems.items() if isinstance(problems, Mapping) else (("", p) for p in problems)
    entries = []
    for name, problem in named:
        if not isinstance(problem, Problem):
            raise AutotuneError(f"tune takes problems or a workload's path, not {problem!r}")
        entries.append(Entry(one_line(str(name)) or problem.name, 1, problem))
        if len(entries) > MAX_CASES:
            raise AutotuneError(f"there are over {MAX_CASES} problems, the limit: split them")
    return _uniquely_named(entries)


def _launches(row: Row) -> int:
    launches = whole_number("count", row.launches, may_be_rounded=True)
    if not 0 <= launches <= MAX_COUNT:
        raise CaseError(f"count must be from 0 to 10^12, not {launches}")
    return launches


def one_line(text: str) -> str:
    """A name on one line, with nothing in it that a terminal would obey."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufeff]+", " ", text).strip()


def _uniquely_named(entries: Iterable[Entry]) -> tuple[Entry, ...]:
    named: dict[str, Entry] = {}
    seen: Counter[str] = Counter()
    for entry in entries:
        name = entry.name
        while name in named:
            seen[entry.name] += 1
            stem, mark, rest = entry.name.partition(CANDIDATE)
            name = f"{stem}_{seen[entry.name] + 1}{mark}{rest}"
        named[name] = entry._replace(name=name)
    return tuple(named.values())

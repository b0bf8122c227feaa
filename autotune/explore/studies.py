"""Studies of the same cases, side by side."""

from collections import Counter
from collections.abc import Mapping

import pandas as pd

from autotune.core.result import Findings, Result
from cost_models.errors import AutotuneError

MAX_STUDIES = 12


def compare(studies: Mapping[str, Findings]) -> pd.DataFrame:
    """A row for each study and each case that has a time in all of them.

    Cases match by operator and keywords, and keep the first study's names and counts.
    """
    if not 2 <= len(studies) <= MAX_STUDIES:
        raise AutotuneError(f"compare takes 2 to {MAX_STUDIES} studies, not {len(studies)}")
    keyed = {name: _by_case(results) for name, results in studies.items()}
    first, *others = keyed.values()
    common = [key for key in first if all(key in other for other in others)]
    if not common:
        raise AutotuneError("these studies have no tuned case in common")
    return pd.DataFrame(
        _row(study, results[key], first[key]) for study, results in keyed.items() for key in common
    )


def totals(table: pd.DataFrame) -> pd.DataFrame:
    """Of `compare`'s table: a row for each study, weighted by count."""
    times = ["baseline_us", "tuned_us"]
    weights = table["count"] if table["count"].any() else 1
    weighted = table.assign(**{name: table[name] * weights for name in times})
    studies = weighted.groupby("study", sort=False)
    sums = studies[["chip", "basis"]].agg(_listed)
    sums = sums.join(studies[times].sum()).reset_index()
    return sums.assign(
        speedup=sums["baseline_us"] / sums["tuned_us"],
        time_against_first=sums["tuned_us"] / sums["tuned_us"].iloc[0],
    )


def _listed(texts: pd.Series) -> str:
    return " and ".join(texts.unique())


def _by_case(results: Findings) -> dict[object, Result]:
    """A case that a study holds twice, as on two chips, matches in order."""
    seen, keyed = Counter[str](), dict[object, Result]()
    for result in results.timed:
        seen[case := repr((result.problem.op, result.problem.keywords))] += 1
        keyed[case, seen[case]] = result
    return keyed


def _row(study: str, result: Result, first: Result) -> dict[str, object]:
    return {
        "study": study,
        "name": first.name,
        "count": first.count,
        "chip": result.problem.chip.title,
        "basis": str(result.basis),
        "verdict": str(result.verdict),
        "baseline_us": result.baseline_us,
        "tuned_us": result.tuned_us,
        "speedup": result.speedup,
        "time_against_first": (result.tuned_us or 0) / (first.tuned_us or 1),
    }

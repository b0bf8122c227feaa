"""How the analytic time depends on the knobs: over one or two of them, and which matter at all."""

import itertools
import math
import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import optuna
import pandas as pd
from optuna.distributions import CategoricalDistribution, IntDistribution

from autotune.core.problem import Problem
from autotune.core.result import Result
from autotune.core.study import new_study
from autotune.explore.start import best_times_us, marked, sampled_table, space_of
from autotune.search.space import Space, Table
from cost_models.errors import AutotuneError, nearest
from operators.case import MAX_ELEMENTS
from operators.knobs import ladder
from operators.space import AnyTemplate

MAX_POINTS = 128
"""Along one knob of a landscape."""
_BEYOND = 1.5
"""A landscape reaches this far past the space, to show where the rules end it."""
_SAMPLED_TILINGS = 600
_NEARBY_POINTS = 16


def landscape(
    result: Result,
    *knobs: str,
    around: str = "tuned",
    ranges: Mapping[str, Sequence[int]] | None = None,
    points: int = 32,
) -> pd.DataFrame:
    """The time over one or two knobs, with the others held as in the `tuned` or `vendor` tiling.

    By default the knobs are the two that matter most. `ranges` gives a knob's least and most.
    An illegal point has a `broken_rule` and no time. `mark` says where the two tilings lie.
    """
    marks = marked(result)
    if around not in marks:
        raise AutotuneError(f"a landscape lies around {' or '.join(marks)}, not {around!r}")
    if not 4 <= points <= MAX_POINTS:
        raise AutotuneError(f"a landscape has 4 to {MAX_POINTS} points along a knob, not {points}")
    centre = marks[around].knobs
    _check_knobs(knobs, result.problem.template(centre["template"]))
    table = _table_of(result, centre)
    knobs = knobs or tuple(_importances(table))[:2]
    shown = {
        name: m.knobs for name, m in marks.items() if m.knobs["template"] == table.template.name
    }
    axes = [
        _axis(
            result.problem,
            table,
            knob,
            (ranges or {}).get(knob),
            points,
            [k[knob] for k in shown.values()],
        )
        for knob in knobs
    ]
    rows = []
    for values in itertools.product(*axes):
        place = dict(zip(knobs, values, strict=True))
        time_us, broken = _price(result.problem, centre | place)
        here = " and ".join(name for name, held in shown.items() if place.items() <= held.items())
        rows.append({**place, "predicted_us": time_us, "broken_rule": broken, "mark": here or None})
    frame = pd.DataFrame(rows)
    frame.attrs["around"] = around
    return frame


def importance(result: Result) -> pd.DataFrame:
    """The tuned template's knobs, most important first, and then the choice of template.

    `importance` is Optuna's PED-ANOVA share: how clearly a knob sets the fastest tenth of the space
    apart. `predicted_slowdown` is the worst that moving it alone does to the tuned tiling: an
    amount by up to a factor of two, and an axis, order or choice to any other. For the template, it
    is what the best tiling of any other loses.
    """
    tuned = marked(result)["tuned"].knobs
    space = None if result.problem.is_from_source else space_of(result)
    table, (tuned_us, _) = _table_of(result, tuned, space), _price(result.problem, tuned)
    rows, amounts = [], result.problem.amounts(marked(result)["tuned"].tiling)
    for knob, share in _importances(table).items():
        value = tuned[knob]
        ends = (value // 2, 2 * value) if knob in amounts else None
        nearby = _axis(result.problem, table, knob, ends, _NEARBY_POINTS, [value])
        times_us = [_price(result.problem, tuned | {knob: other})[0] for other in nearby]
        rows.append((knob, value, share, np.nanmax(times_us) / tuned_us))
    best_us = best_times_us(result, space) if space else {}
    if rivals_us := [time for name, time in best_us.items() if name != tuned["template"]]:
        rows.append(("template", tuned["template"], math.nan, min(rivals_us) / tuned_us))
    return pd.DataFrame(rows, columns=["knob", "tuned", "importance", "predicted_slowdown"])


def _check_knobs(knobs: Sequence[str], template: AnyTemplate) -> None:
    known = [knob.name for knob in template.knobs]
    if len(knobs) > 2 or len(set(knobs)) < len(knobs):
        raise AutotuneError(
            f"a landscape takes one knob or two different ones, not {' '.join(knobs)}"
        )
    for knob in knobs:
        if knob not in known:
            raise AutotuneError(f"{template.name} has no knob {knob}; {nearest(knob, known)}")


def _table_of(result: Result, knobs: Mapping[str, Any], space: Space | None = None) -> Table:
    if result.problem.is_from_source:
        return sampled_table(result)
    return next(
        table
        for table in (space or space_of(result)).tables
        if table.template.name == knobs["template"]
    )


def _price(problem: Problem, knobs: Mapping[str, Any]) -> tuple[float, str | None]:
    """One tiling at a time, since a knob that names an axis cannot vary within a table."""
    template = problem.template(knobs["template"])
    broken = problem.broken_rule(template, knobs)
    return math.nan if broken else float(problem.price_us(template, knobs)), broken


def _axis(
    problem: Problem,
    table: Table,
    name: str,
    ends: Sequence[int] | None,
    points: int,
    kept: Iterable[int],
) -> list[int]:
    """Values evenly spread over the octaves. Those of the space are preferred, as they align."""
    if problem.bench:
        dial = next(dial for dial in problem.bench.lattice.dials if dial.name == name)
        return dial.within(*ends or (0, MAX_ELEMENTS)).spread(points, kept)
    column, knob = next((n, k) for n, k in enumerate(table.template.knobs) if k.name == name)
    known, kept = np.unique(table.values[:, column]), list(kept)
    if not (ends or knob.kind.is_amount):  # nothing lies between two orders
        return sorted([*dict.fromkeys([*kept, *known.tolist()])][:points])
    least, most = ends or (
        max(knob.least, int(known[0]) // 4),
        math.ceil(max(known[-1], *kept, 1) * _BEYOND),
    )
    if not 0 <= least <= most <= 2 * MAX_ELEMENTS:
        raise AutotuneError(
            f"{name} needs a range from 0 to 2^40, least first, not {least}..{most}"
        )
    if most - least < points:
        return list(range(least, most + 1))
    rungs = [rung * eighths // 8 for rung in ladder(most) for eighths in (8, 9, 10)]
    options = np.union1d(known, [*rungs, least, most])
    options = options[(least <= options) & (options <= most)]
    chosen = {value for value in kept if least <= value <= most} | {least, most}
    # Each next value is the one furthest from all so far, so no gap is left wide.
    places, preferred = np.log(options + 1), 1 + np.isin(options, known)
    while len(chosen) < min(points, len(options)):
        gaps = np.abs(places[:, None] - np.log(np.array([*chosen]) + 1)).min(axis=1)
        chosen.add(int(options[(gaps * preferred).argmax()]))
    return sorted(chosen)


def _importances(table: Table) -> dict[str, float]:
    """Largest first. A knob's values go by rank, so that its scale does not count."""
    names = [knob.name for knob in table.template.knobs]
    rows = np.random.default_rng(0).permutation(len(table.values))[:_SAMPLED_TILINGS]
    ranks = {
        name: np.unique(values, return_inverse=True)[1]
        for name, values in zip(names, table.values[rows].T, strict=True)
        if np.ptp(values)
    }
    shares = dict.fromkeys(names, 0.0) | dict.fromkeys(ranks, 1.0)
    if len(ranks) > 1:
        amounts = {knob.name for knob in table.template.knobs if knob.kind.is_amount}
        kinds: dict[str, Any] = {
            name: IntDistribution(0, int(rank.max()))
            if name in amounts
            else CategoricalDistribution(range(rank.max() + 1))
            for name, rank in ranks.items()
        }
        study = new_study("importance", optuna.samplers.RandomSampler())
        for n, time_us in enumerate(table.time_us[rows].tolist()):
            params = {name: int(rank[n]) for name, rank in ranks.items()}
            study.add_trial(optuna.create_trial(params=params, distributions=kinds, value=time_us))
        with warnings.catch_warnings(action="ignore"):  # it frets over spaces of a few tilings
            shares |= optuna.importance.get_param_importances(study)
    return dict(sorted(shares.items(), key=lambda item: -item[1]))

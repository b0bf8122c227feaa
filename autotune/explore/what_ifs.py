"""What a different chip, or an edited kernel, would bring."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from autotune.core.limits import Limits
from autotune.core.problem import Problem
from autotune.core.result import Depth, Result, Verdict
from autotune.core.spelling import spelled_knobs
from autotune.explore.start import best_times_us, marked, space_of
from autotune.search.tuning import tune_with
from cost_models.arith import align_down
from cost_models.chip import Chip, chip_names
from cost_models.errors import AutotuneError
from operators.edits import KernelEdit
from operators.knobs import size_of
from operators.space import legal_rows

MAX_CHIPS = 32
_FACTORS = (0.25, 0.5, 0.75, 1, 1.5, 2)
_HOPELESS = 2
"""An edit that takes this many times the vendor's time is to a template that misfits the case."""


def hardware(result: Result, vary: str = "cores", values: Sequence[Any] = ()) -> pd.DataFrame:
    """The vendor's and the tuned time on other chips. Heuristic and search run again on each.

    `vary` is `chip`, or what `Chip.load` overrides: `cores`, `ub_bytes`, `hbm_rate` and so on.
    By default it takes every built-in chip that has the kernel, or a quarter to twice its value.
    A chip on which the case cannot be tuned has a `reason` and no times.
    """
    problem = result.problem
    values = list(dict.fromkeys(values)) or _usual_values(problem, vary)
    if len(values) > MAX_CHIPS:
        raise AutotuneError(f"{len(values)} values of {vary} are over the limit of {MAX_CHIPS}")
    chips = [
        Chip.load(v) if vary == "chip" else Chip.load(problem.chip, **{vary: v}) for v in values
    ]
    rows = [
        {vary: chip.name if vary == "chip" else value, **_tuned_on(result, chip)}
        for value, chip in zip(values, chips, strict=True)
    ]
    times = [f"{problem.author}_predicted_us", "tuned_predicted_us", "speedup"]
    return pd.DataFrame(rows, columns=[vary, *times, "verdict", "knobs", "reason"])


def _usual_values(problem: Problem, vary: str) -> list[Any]:
    chip = problem.chip
    if vary == "chip":
        return [
            name for name in chip_names() if Chip.load(name).family in problem.operator.families
        ]
    for parameter in chip.parameters:
        if parameter.name == vary:
            return [float(f"{parameter.value * factor:.4g}") for factor in _FACTORS]
    if not isinstance(own := chip.to_record().get(vary), int):
        return [None]  # `Chip.load` then says what can vary
    step = 32 if vary.endswith("_bytes") else 1
    return sorted({max(align_down(int(own * factor), step), step) for factor in _FACTORS})


def _tuned_on(result: Result, chip: Chip) -> dict[str, Any]:
    try:
        again = tune_with(result.problem.with_chip(chip), result.settings, depth=Depth.BRIEF)
        vendor, tuned = marked(again).values()
    except AutotuneError as error:
        return {"verdict": str(Verdict.UNSUPPORTED), "reason": str(error)}
    return {
        f"{result.problem.author}_predicted_us": vendor.emulated_us,
        "tuned_predicted_us": tuned.emulated_us,
        "speedup": again.speedup,
        "verdict": str(again.verdict),
        "knobs": spelled_knobs(tuned.knobs),
        "reason": again.vendor_problem,
    }


def kernel_edits(result: Result) -> pd.DataFrame:
    """The vendor's and the tuned tiling, and then each edit at its own best knobs, fastest first.

    The emulator gives the tuned time, and the analytic model how far an edit moves the optimum.
    No row that `needs_kernel_edit` is a tiling: the unchanged kernel cannot run it.
    """
    problem, marks = result.problem, marked(result)
    if problem.is_from_source:
        raise AutotuneError(
            "kernel edits are for the built-in operators: edit your source, and tune it again"
        )
    tuned_us = marks["tuned"].emulated_us
    scale = tuned_us / min(best_times_us(result, space_of(result)).values())
    chip = Limits(problem, result.settings).chip
    priced = (
        (edit.change, True, scale * time_us, edit.variant, spelled_knobs(knobs))
        for edit in problem.operator.kernel_edits(chip)
        for time_us, knobs in _best_of_each_chunk(problem, chip, edit)
        if scale * time_us < _HOPELESS * max(tuned_us, marks["vendor"].emulated_us)
    )
    rows = [(name, False, m.emulated_us, None, spelled_knobs(m.knobs)) for name, m in marks.items()]
    table = pd.DataFrame(
        [*rows, *sorted(priced, key=lambda row: row[2])],
        columns=["what_if", "needs_kernel_edit", "predicted_us", "variant", "knobs"],
    ).drop_duplicates("what_if", ignore_index=True)
    table.insert(3, "speedup_over_tuned", tuned_us / table["predicted_us"])
    return table


def _best_of_each_chunk(
    problem: Problem, chip: Chip, edit: KernelEdit
) -> Iterator[tuple[float, dict[str, int]]]:
    case, template, room = problem.case, edit.template, replace(chip, ub_bytes=edit.ub_bytes)
    for chunk in legal_rows(case, room, template, template.space(case, room)):
        work = edit.rework(template.work(case, problem.chip, chunk))
        times_us = np.broadcast_to(problem.price_work_us(work), size_of(chunk))
        row = int(times_us.argmin())
        best = {k.name: np.broadcast_to(chunk[k.name], len(times_us))[row] for k in template.knobs}
        yield float(times_us[row]), best

"""What an edited kernel would bring."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from autotune.core.limits import Limits
from autotune.core.problem import Problem
from autotune.core.result import Result
from autotune.core.spelling import spelled_knobs
from autotune.explore.start import best_times_us, marked, space_of
from cost_models.chip import Chip
from cost_models.errors import AutotuneError
from operators.edits import KernelEdit
from operators.knobs import size_of
from operators.space import legal_rows

_HOPELESS = 2
"""An edit that takes this many times the vendor's time is to a template that misfits the case."""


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

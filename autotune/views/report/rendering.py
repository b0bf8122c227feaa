"""What the page's template is given."""

import base64
import re
from collections.abc import Callable
from functools import partial
from itertools import accumulate
from typing import NamedTuple
from urllib.parse import quote

import jinja2
from markupsafe import Markup
from matplotlib.figure import Figure

from autotune.core.result import Findings, Result, changed_knobs
from autotune.core.spelling import counted, microseconds, spelled
from autotune.core.version import VERSION
from autotune.explain import Explanation, explain_result
from autotune.store.folder import Folder
from autotune.views.answer import answer, next_commands
from autotune.views.explanation import result_remarks
from autotune.views.figures.comparison import comparison, narrow_comparison
from autotune.views.figures.style import drawing, rendered
from autotune.views.figures.sweeps import survey_figure
from autotune.views.remarks import MEANINGS, flat_fields, repaired
from autotune.views.report.causes import cause_of, fault_of, grouped
from autotune.views.report.selector import selector_text
from autotune.views.sweeps import edge, jump, largest_cliffs, surveys_of, what_changes
from autotune.views.terminal import ShellLine, laid_out
from cost_models.errors import AutotuneError
from cost_models.reach import MEDIAN_ERRORS

_MOST_DOTS = 200
_TALLEST = 1.5
"""A convergence plot ends at this multiple of the vendor's time."""


class History(NamedTuple):
    """Points as percentages of a plot's width and of `top_us`."""

    top_us: float
    trials: list[tuple[float, float]]
    best: list[tuple[float, float]]


class Section(NamedTuple):
    result: Result
    explanation: Explanation | None
    remarks: list[str]
    cause: str | None
    convergence: History | None
    tilings: dict[str, dict[str, object]]
    """The faulty tiling, its repair and the winner, by heading. Empty where nothing is repaired."""


def page(results: Findings, title: str, folder: Folder | None = None, study: str = "DIR") -> str:
    """`study` is what the page's commands call the study."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "data"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"us": microseconds, "percent": "{:.0%}".format}
    helpers = edge, jump, largest_cliffs, what_changes, anchor, counted, typeset, shell, shape_of
    environment.filters |= {helper.__name__: helper for helper in (*helpers, breakable)}
    cases = [_case(result) for result in sorted(results, key=lambda result: -result.saved_us)]
    reached = results.by_reach[0].timed
    ops = sorted({result.problem.op for result in reached})
    selector = selector_text(results, folder, study)
    plots = (_image(partial(draw, results), "svg") for draw in (comparison, narrow_comparison))
    return environment.get_template("report.html").render(
        title=title,
        version=VERSION,
        results=results,
        cases=cases,
        answer=answer(results),
        commands=selector.commands if selector else next_commands(results, study),
        meanings=MEANINGS,
        errors=MEDIAN_ERRORS,
        operators={op: Findings(tuple(r for r in reached if r.problem.op == op)) for op in ops},
        plots=list(plots) if results.timed else None,
        selector=selector,
        surveys=[
            (s, _image(partial(survey_figure, s), "png")) for s in surveys_of(results, folder)
        ],
        causes=grouped((case.result, case.cause) for case in cases),
        faults_title="Vendor faults" if results.author == "vendor" else "Faults",
        faults=grouped((result, fault_of(result)) for result in results),
    )


def anchor(result: Result) -> str:
    """By name, so that a link outlives the study's order."""
    return f"case-{quote(result.name, safe='', errors='replace')}"


def shape_of(result: Result) -> str:
    return spelled("shape", result.problem.keywords.get("shape", ""))


def breakable(text: str) -> Markup:
    """A narrow cell then breaks it between words or lengths, and not inside a number."""
    return Markup("<wbr>").join(re.split(r"(?<=_)|(?<=\dx)(?=\d)", text))


def typeset(text: object) -> str:
    return re.sub(r"(?<=\d) us\b", "\N{NO-BREAK SPACE}µs", str(text)).replace("->", "→")


def shell(command: ShellLine) -> str:
    return laid_out([command]).strip()


def _case(result: Result) -> Section:
    explanation, remarks = None, result_remarks(result)
    try:
        explanation = explain_result(result) if result.tuned else None
    except AutotuneError as error:  # a stored tiling may not suit this version's rules
        remarks.append(f"no breakdown: {error}")
    cause = cause_of(result, explanation.gains if explanation else ())
    return Section(result, explanation, remarks, cause, _convergence(result), _three_ways(result))


def _three_ways(result: Result) -> dict[str, dict[str, object]]:
    faulty, repair, tuned = result.heuristic, result.baseline, result.tuned
    if not (result.vendor_problem and faulty and repair and tuned):
        return {}
    names = dict.fromkeys([*repaired(faulty, repair), *changed_knobs(repair, tuned), "block dim"])
    sides = {f"{result.problem.author} (faulty)": faulty, "repair": repair, "tuned": tuned}
    values = {side: flat_fields(each) | (each.knobs or {}) for side, each in sides.items()}
    return {side: {n: own.get(n, "-") for n in names} for side, own in values.items()}


def _convergence(result: Result) -> History | None:
    timed = [(trial, time) for trial in result.trials if (time := trial.time_us(result.basis))]
    if not timed:
        return None
    times = [time for _, time in timed]
    top_us = min(max(times), _TALLEST * max(times[0], result.tuned_us or 0)) * 1.05
    last = max(result.trials[-1].number, 1)

    def point(number: int, time_us: float) -> tuple[float, float]:
        return round(100 * number / last, 1), round(100 * min(time_us / top_us, 1), 1)

    dots = [point(trial.number, time) for trial, time in timed]
    able = [dot for dot, (trial, _) in zip(dots, timed, strict=True) if not trial.barred]
    lowest = accumulate((height for _, height in able), min)
    best = [dot for dot, low in zip(able, lowest, strict=True) if dot[1] == low]
    return History(top_us, dots[:: -(-len(dots) // _MOST_DOTS)], best)


def _image(draw: Callable[[], Figure], kind: str) -> str:
    """A figure as the source of an image."""
    with drawing():
        drawn = base64.b64encode(rendered(draw(), kind)).decode()
    return f"data:image/{'svg+xml' if kind == 'svg' else kind};base64,{drawn}"

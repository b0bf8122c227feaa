"""Runs a routine's Python once for each route through it, and joins the routes into one body."""

import inspect
import traceback
from collections.abc import Sequence
from itertools import count
from pathlib import Path

import numpy as np

from autotune.exports.tracing.facts import DeadEnd
from autotune.exports.tracing.program import Body, Routine, Turn
from autotune.exports.tracing.route import TracedRoute
from autotune.exports.tracing.symbol import Symbol
from autotune.exports.tracing.terms import TraceError
from cost_models import arith
from cost_models.errors import CaseError, TilingError

MAX_ROUTES = 1000

_NO_TILING = (DeadEnd, CaseError, TilingError, IndexError, ZeroDivisionError)
_NOT_THEIRS = Path(__file__).parent, Path(np.__file__).parent, Path(arith.__file__)
_VAGUE = ("of", "applied", "rules", "build", "at_most", "fits_ub", "check_shape", "__post_init__")


def explored(routine: Routine) -> Body | None:
    routes = count(1)

    def beyond(sides: Sequence[bool]) -> Body | None:
        if next(routes) > MAX_ROUTES:
            raise TraceError(f"its branches make over {MAX_ROUTES} routes: write some with `where`")
        route = TracedRoute(routine, sides)
        body: Body | None = tuple(route.stretches[-1]) if _succeeds(route) else None
        for turn in reversed(range(len(sides), len(route.conditions))):
            otherwise = beyond([*route.sides[:turn], False])
            body = *route.stretches[turn], Turn(route.conditions[turn], body, otherwise)
        return body

    return beyond([])


def _succeeds(route: TracedRoute) -> bool:
    inputs = {name: route.facts.settled(each) for name, each in route.inputs.items()}
    amounts = {n: v if isinstance(v, int) else Symbol(route, v) for n, v in inputs.items()}
    try:
        route.routine.run(route, amounts)
    except _NO_TILING:
        return False
    except Exception as error:  # a template may fail in any way on what is no `int`
        reason = error if isinstance(error, TraceError) else f"{type(error).__name__}: {error}"
        raise TraceError(f"{_place(error)}{reason}") from error
    _take_names(route)
    return True


def _place(error: Exception) -> str:
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        if frame.line and not any(map(Path(frame.filename).is_relative_to, _NOT_THEIRS)):
            return f"at {Path(frame.filename).name}:{frame.lineno}, `{frame.line}`: "
    return ""


def _take_names(route: TracedRoute) -> None:
    """A term is named after a variable that held it, or else the function that ended with it."""
    names = route.routine.names
    frames = [f for f in route.frames if Path(f.f_code.co_filename).parent != _NOT_THEIRS[0]]
    for frame in frames:
        given = inspect.getargs(frame.f_code).args
        for name, value in frame.f_locals.items():
            if isinstance(value, Symbol) and name not in given and len(name) > 2:
                names.setdefault(value.term, name)
    for frame in frames:
        if frame.f_code.co_name.isidentifier() and frame.f_code.co_name not in _VAGUE:
            names.setdefault(route.frames[frame], frame.f_code.co_name)

"""The Python API: `tune` and `load`."""

import inspect
from pathlib import Path
from typing import Any

from autotune.core.limits import check_knob_names
from autotune.core.problem import Problem
from autotune.core.result import Result, Results
from autotune.core.settings import Settings
from autotune.search.study import Measure
from autotune.search.tuning import tune_with
from autotune.store.folder import read_results

_BY_POSITION = 3


def tune(problem: Problem, *first: Any, measure: Measure | None = None, **rest: Any) -> Result:
    """Search the problem's tilings for the fastest. `Settings` describes the options.

    The emulator's time is the objective, unless `measure(problem, tiling)` times trials on a card.
    """
    settings = Settings(*first, **rest)
    check_knob_names(settings, [problem.operator])
    return tune_with(problem, settings, measure)


def _with_settings(own: inspect.Signature) -> inspect.Signature:
    """What help and completion show: the settings by name, where the stars stand."""
    subject, _, *options, _ = own.parameters.values()
    settings = list(inspect.signature(Settings).parameters.values())
    named = [setting.replace(kind=setting.KEYWORD_ONLY) for setting in settings[_BY_POSITION:]]
    return own.replace(parameters=[subject, *settings[:_BY_POSITION], *named, *options])


vars(tune)["__signature__"] = _with_settings(inspect.signature(tune))


def load(path: str | Path) -> Results:
    """The results in a study folder or a JSON export."""
    return read_results(path)

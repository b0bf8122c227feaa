"""The user's limits on a search: pinned or bounded knobs, and caps on cores, UB and workspace."""

from collections.abc import Iterable, Iterator

import numpy as np

from autotune.core.problem import Problem
from autotune.core.settings import Settings
from autotune.core.spelling import nearest
from cost_models.chip import Chip
from cost_models.errors import AutotuneError
from cost_models.tensors import Array
from operators.knobs import Knobs, size_of
from operators.registry import AnyOperator
from operators.space import AnyTemplate


def check_knob_names(settings: Settings, operators: Iterable[AnyOperator]) -> None:
    """A limit that no operator has would silently do nothing."""
    templates = [template for operator in operators for template in operator.templates]
    knobs = dict.fromkeys(["template", *(knob.name for t in templates for knob in t.knobs)])
    for name in settings.knobs:
        if name not in knobs:
            raise AutotuneError(f"no template has the knob {name}; {nearest(name, knobs)}")
    names = [template.name for template in templates]
    for name in settings.knobs.get("template", ()):
        if name not in names:
            raise AutotuneError(f"there is no template {name}; {nearest(name, names)}")


def allowed_templates(problem: Problem, settings: Settings) -> list[AnyTemplate]:
    """Those named, or all if the names are other operators' templates."""
    templates = problem.operator.templates
    return [t for t in templates if t.name in settings.knobs.get("template", ())] or list(templates)


def capped_chip(chip: Chip, settings: Settings) -> Chip:
    """A space built for this chip stays under the caps, and is pruned with them in mind."""
    most_cores = settings.knobs.get("cores", [chip.cores])[-1]
    cores = min(chip.cores, settings.max_cores or chip.cores, max(most_cores, 1))
    return Chip.load(chip, cores=cores, ub_bytes=min(chip.ub_bytes, settings.max_ub_bytes or 2**24))


def clamped(table: Knobs, settings: Settings) -> Knobs:
    """Knobs moved to their bounds, since a pruned space may lack the very value that is pinned."""
    bounded = (name for name in settings.knobs if name in table)
    return {**table, **{name: np.clip(table[name], *settings.knobs[name]) for name in bounded}}


def within_limits(
    problem: Problem, template: AnyTemplate, table: Knobs, settings: Settings
) -> Array:
    def conditions() -> Iterator[object]:
        for name, ends in settings.knobs.items():
            if name in table and name != "template":
                yield (ends[0] <= table[name]) & (table[name] <= ends[1])
        if settings.max_workspace_bytes is not None:
            used = template.work(problem.case, problem.chip, table).workspace_bytes
            yield used <= settings.max_workspace_bytes

    holds = np.full(size_of(table), template in allowed_templates(problem, settings))
    for condition in conditions():
        holds &= np.asarray(condition)
    return holds

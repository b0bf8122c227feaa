"""The operators that ship, whatever plug-ins are installed, and examples of their tilings."""

from collections import defaultdict
from functools import cache

import pytest

from autotune.testing import example_problem, example_tilings
from operators.registry import all_operators

BUILT_IN = [op for op in all_operators().values() if op.__module__.startswith("operators.")]
TEMPLATES = [(operator.name, t) for operator in BUILT_IN for t in operator.templates]
every_template = pytest.mark.parametrize(
    ("op", "template"), TEMPLATES, ids=[f"{op}.{template.name}" for op, template in TEMPLATES]
)


@cache
def examples(op):
    """Problems with legal knobs, by template."""
    found = defaultdict(list)
    for seed in range(30):
        problem = example_problem(op, seed)
        for tiling in example_tilings(problem, seed):
            found[tiling.knobs["template"]].append((problem, tiling.knobs))
    return dict(found)

"""Recipes for a kernel from source. They are plain settings, which its host adapts to a shape."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from autotune.core.result import Result
from autotune.learning.recipes import Pricing, covering
from autotune.learning.trees import LOSS
from autotune.selection.recipe import How, Recipe, Way
from autotune.selection.selector import Leaf
from operators.source.bench import TEMPLATE
from operators.source.selecting import selectable

_FROM_A_CASE = 2
_MOST_PRICED, _MOST_KEPT = 24, 6


def settings_from(results: Sequence[Result], priced: Pricing) -> tuple[list[Recipe], Leaf]:
    """And the leaf that leaves a shape alone.

    A constant that the kernel is built with has one value for all shapes. If it is not today's,
    the first recipe changes only such constants, and serves wherever no other does.
    """
    bench = next((result.problem.bench for result in results), None)
    if not bench:
        return [], ()
    own, free = bench.own_knobs, selectable(bench)

    def recipe(*knobs: dict[str, int]) -> Recipe:
        values = own | {name: value for each in knobs for name, value in each.items()}
        return Recipe(TEMPLATE, tuple((name, Way(How.FIXED, values[name])) for name in own))

    best = [
        {name: (trial.tiling.knobs or {})[name] for name in own}
        for rank in range(_FROM_A_CASE)
        for result in results
        for trial in [trial for trial in result.ranked if not trial.bar][rank : rank + 1]
    ]
    built = Counter(tuple((n, v) for n, v in knobs.items() if n not in free) for knobs in best)
    shared = [dict(each) for each, _ in built.most_common(_FROM_A_CASE)]
    gains = np.array([each.gains for each in priced([recipe(each) for each in shared])]).reshape(
        -1, len(shared) or 1
    )
    is_safe = [(column >= -LOSS).all() for column in gains.T]
    common = next((each for each, safe in zip(shared, is_safe, strict=False) if safe), {})
    base = recipe(common)
    parts = [{n: v for n, v in knobs.items() if n in free} for knobs in best]
    whole_chip = [{**each, "cores": own["cores"], "ub_bytes": own["ub_bytes"]} for each in parts]
    pool = list(
        dict.fromkeys(
            recipe(common, each) for pair in zip(parts, whole_chip, strict=True) for each in pair
        )
    )
    pool = [base, *(each for each in pool if each != base)][:_MOST_PRICED]
    worth = np.nan_to_num(
        np.array([each.gains + each.is_faulty for each in priced(pool)]), neginf=0
    ).reshape(-1, len(pool))
    chosen = [pool[n] for n in covering((worth - worth[:, :1]).clip(min=0), _MOST_KEPT)]
    return (chosen, ()) if base == recipe() else ([base, *chosen], (0,))

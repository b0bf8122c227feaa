"""How well and how quickly `learn` does on a family of each operator.

Run `python -m studies.families [NAME...]` in a checkout.
"""

import sys
import time
from collections.abc import Callable, Mapping

import numpy as np

from autotune import Family, Kernel, learn
from autotune.learning.samples import probed
from autotune.selection.selector import leaves

_BATCHES = {"B": (1, 32), "S": (1, 8192)}
_FURTHER_SHAPES = 1000

FAMILIES: Mapping[str, Callable[[], Family]] = {
    "heads": lambda: Family(
        "transpose", _BATCHES, shape="B,S,32,128", perm=(0, 2, 1, 3), dtype="float16"
    ),
    "keys": lambda: Family(
        "transpose", _BATCHES, shape="B,32,S,128", perm=(0, 1, 3, 2), dtype="float16"
    ),
    "top_p": lambda: Family(
        "cumsum", {"B": (1, 256), "V": (256, 262144)}, shape="B,V", axis=1, dtype="float32"
    ),
    "tokens": lambda: Family(
        "gather_elements",
        _BATCHES,
        shape="B,S,768",
        index_shape="B,S//4,768",
        axis=1,
        dtype="float16",
    ),
    "mask": lambda: Family("not_equal", _BATCHES, shape="B,S", dtype="float16"),
    "svd": lambda: Family(
        "jacobi_svd", {"B": (1, 16), "N": (8, 256)}, shape="B,N,N", dtype="float32"
    ),
    "row_norm": lambda: Family(
        Kernel.load("examples/row_norm"),
        {"R": (1, 8192), "C": (32, 2048)},
        shape="R,C",
        dtype="float16",
    ),
}


def figures(family: Family) -> str:
    start = time.perf_counter()
    selector = learn(family)
    seconds, score = time.perf_counter() - start, selector.score
    count = _FURTHER_SHAPES // (5 if family.example.is_from_source else 1)
    further = probed(selector, family.drawn(count, np.random.default_rng(2**32)))
    speedups = np.exp(np.nan_to_num([each.gains[0] for each in further if not each.is_faulty]))
    size = f"{len(selector.recipes)} recipes, {len([*leaves(selector.tree)])} leaves"
    gain = f"{score.speedup:.2f}x of {score.best_speedup:.2f}x, keeps {score.kept:.0%}"
    worst = f"worst {score.worst.speedup if score.worst else 1:.3f}"
    losses = f"{np.count_nonzero(speedups < 1 / 1.02)} of {len(speedups)} more lose over 2%"
    parts = size, f"serves {score.served:.0%}", gain, worst, losses
    return f"{seconds:.0f} s; {'; '.join(parts)}, worst {speedups.min():.3f}"


if __name__ == "__main__":
    for name in sys.argv[1:] or FAMILIES:
        print(f"{name}: {figures(FAMILIES[name]())}", flush=True)

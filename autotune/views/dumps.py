"""A dumped tiling by field name, beside today's and the best."""

from collections.abc import Iterator, Mapping
from itertools import groupby
from typing import Any

from autotune.core.problem import AnyTiling
from autotune.core.result import Result
from autotune.core.spelling import counted, microseconds
from autotune.views.summary import columns


def dump_fields(result: Result, dump: AnyTiling, how: str) -> str:
    whose, author = result.problem.whose, result.problem.author
    tilings = {"dumped": dump, author: result.heuristic, "tuned": result.tuned}
    sides = {name: _flat(tiling) for name, tiling in tilings.items() if tiling}
    own, theirs = sides["dumped"], sides.get(author, {})
    differing = [name for name, value in own.items() if theirs.get(name) != value]
    if result.heuristic is None:
        verdict = f"{whose} code gives no tiling to compare it with"
    elif not differing and dump.to_bytes() == result.heuristic.to_bytes():
        verdict = f"it is {whose} tiling to the byte"
    else:
        where = counted(len(differing), "value") + ", marked *" if differing else "padding alone"
        verdict = f"it is not {whose} tiling: it differs in {where}"
    rows = (
        [name + " *" * (name in differing), *(side.get(name, "-") for side in sides.values())]
        for name in own
    )
    table = columns(["field", *sides], rows, "<" + ">" * len(sides))
    return "\n".join([f"The dump was read as {how}; {verdict}.", "", *table])


def against_best(result: Result, dump: AnyTiling, dump_us: float) -> list[str]:
    best = result.trial_of(result.tuned)
    if best is None:
        return []
    if best.tiling == dump:
        return ["The dump is the best tiling found."]
    return [
        f"Against the best found: dumped {microseconds(dump_us)} us, tuned "
        f"{microseconds(best.emulated_us)} us, {dump_us / best.emulated_us:.2f}x (predicted)"
    ]


def _flat(tiling: AnyTiling) -> dict[str, str]:
    launch = {"tiling key": tiling.tiling_key, "block dim": tiling.block_dim}
    return dict(_leaves({**launch, "workspace": tiling.workspace_bytes, **tiling.fields}))


def _leaves(fields: Mapping[str, Any], owner: str = "") -> Iterator[tuple[str, str]]:
    for name, value in fields.items():
        if isinstance(value, Mapping):
            yield from _leaves(value, f"{owner}{name}.")
        elif isinstance(value, list):
            runs = ((each, len(list(run))) for each, run in groupby(value))
            parts = (f"{each} x{n}" if n > 2 else ", ".join([str(each)] * n) for each, n in runs)
            yield owner + name, ", ".join(parts)
        else:
            yield owner + name, str(value)

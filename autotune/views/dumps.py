"""A dumped tiling by field name, beside today's and the best."""

from autotune.core.problem import AnyTiling
from autotune.core.result import Result
from autotune.core.spelling import counted, microseconds
from autotune.views.remarks import flat_fields
from autotune.views.terminal import Shown, TextTable


def dump_fields(result: Result, dump: AnyTiling, how: str) -> list[Shown]:
    whose, author = result.problem.whose, result.problem.author
    tilings = {"dumped": dump, author: result.heuristic, "tuned": result.tuned}
    sides = {name: flat_fields(tiling) for name, tiling in tilings.items() if tiling}
    own, theirs = sides["dumped"], sides.get(author, {})
    differing = [name for name, value in own.items() if theirs.get(name) != value]
    if result.heuristic is None:
        verdict = f"{whose} code gives no tiling to compare it with"
    elif not differing and dump.to_bytes() == result.heuristic.to_bytes():
        verdict = f"it is {whose} tiling to the byte"
    else:
        where = counted(len(differing), "value") + ", marked *" if differing else "padding alone"
        verdict = f"it is not {whose} tiling: it differs in {where}"
    rows = [
        [name + " *" * (name in differing), *(side.get(name, "-") for side in sides.values())]
        for name in own
    ]
    table = TextTable(["field", *sides], rows, "<" * (1 + len(sides)))
    return [f"The dump was read as {how}; {verdict}.", "", table]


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

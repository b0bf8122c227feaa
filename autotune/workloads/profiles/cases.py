"""A profile's launches as the rows of a workload."""

from collections import Counter
from collections.abc import Iterator
from functools import cache, partial

import numpy as np

from autotune.core.profiled import Profiled
from autotune.core.spelling import plain
from autotune.workloads.calls import rows_of_call
from autotune.workloads.entries import MAX_CASES, Origin, Row, too_many_cases
from autotune.workloads.profiles.clues import clues_in
from autotune.workloads.profiles.tasks import UNKNOWN, Profile, Signature
from cost_models.errors import AutotuneError
from cost_models.tensors import Array
from operators.registry import operator_named

LEVEL_0 = "this profile has no operator types or shapes (level 0): profile again at level 1"
_NO_SHAPES = "the row has no shapes: profile at level 1 with shapes recorded, or type the case"


def profile_rows(profile: Profile) -> Iterator[Row]:
    if is_level_0(profile):
        raise AutotuneError(LEVEL_0)
    ours = cache(partial(operator_named, in_profile=True))
    operators = tuple(filter(None, map(ours, {each.type for each in profile.signatures})))
    origin = Origin(profile.files, clues_in(profile), float(profile.counted_us.sum()), operators)
    troubles, wanted, others = dict(profile.ragged), [], Counter[str]()
    for kind, (op_type, *_) in enumerate(profile.signatures):
        if ours(op_type) or (op_type == UNKNOWN and profile.first_lines[kind] in troubles):
            wanted.append(kind)
        else:
            others[op_type] += int(profile.launches[kind])
    if len(wanted) > 5 * MAX_CASES:
        raise too_many_cases()
    order, ends = np.argsort(profile.kinds, kind="stable"), np.cumsum(profile.launches)
    for kind in wanted:
        signature, launches = profile.signatures[kind], int(profile.launches[kind])
        line = profile.first_lines[kind]
        profiled = _profiled(profile.rows[order[ends[kind] - launches : ends[kind]]])
        row = Row(profile.first_names[kind], signature.type, {}, launches, f"line {line}")
        row = row._replace(origin=origin, profiled=profiled)
        if line in troubles:
            yield row._replace(reason=f"{troubles[line]}: mend or remove it")
        else:
            yield from rows_of(row, signature)
    yield from (Row("", op, {}, n, foreign=True, origin=origin) for op, n in others.items())


def is_level_0(profile: Profile) -> bool:
    return all(signature.type == UNKNOWN for signature in profile.signatures)


def tensor_cells(cell: str) -> list[str]:
    """One for each tensor. There are none where the profile has no such column or value."""
    return [] if cell.strip().lower() in ("n/a", "nan") else cell.strip('" \t').split(";")


def rows_of(row: Row, signature: Signature) -> Iterator[Row]:
    shapes, dtypes, outputs, output_dtypes = map(tensor_cells, signature[2:])
    if plain(signature.engine) == "ai_cpu":
        yield row._replace(reason="it ran on the AI CPU, which has no tiling; try another dtype")
    elif not shapes or not any(dtypes):
        yield row._replace(reason=_NO_SHAPES)
    else:
        yield from rows_of_call(row, shapes, dtypes, outputs, {}, output_dtypes)


def _profiled(rows: Array) -> Profiled | None:
    timed = rows[rows["time_us"] > 0]
    if not timed.size:
        return None
    blocks, counts = np.unique(timed["block_dim"][timed["block_dim"] >= 1], return_counts=True)
    block_dim = int(blocks[counts.argmax()]) if blocks.size else None
    return Profiled(float(np.median(timed["time_us"])), block_dim, float(timed["time_us"].sum()))

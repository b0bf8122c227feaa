"""What the kernel's three vector blocks issue and use: a first load, a step and an output."""

from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache, partial
from itertools import product
from typing import NamedTuple

from cost_models.arith import REPEAT_BYTES, Amount, cdiv
from cost_models.chip import Chip
from cost_models.instructions import NOTHING, Ops, elementwise, instruction, ops
from operators.jacobi_svd.templates.tournament.layout import (
    FLOAT_BYTES,
    LEFT,
    REPEAT,
    RIGHT,
    UbLayout,
    UbRows,
)

_ROW_INSTRUCTIONS = 14
"""For each pair: two for the dot product, and six each to rotate W and U."""
_HIDDEN_FILLS = {2201: 3, 3510: 0}
"""On 2201 a select against a scalar first fills a block with it, and waits. A step has three."""
_OUTPUT_BARRIERS = 8
_FIRST_LOAD_BARRIERS = 5  # assumed: those of a dot product, one before it and one after


class VectorBlock(NamedTuple):
    use: Ops
    counts: Mapping[str, int]


class StepKind(NamedTuple):
    """The short instructions of a step, which line up norms and work out angles."""

    instructions: int
    repeats: int
    repeats_per_pair: int
    sums_per_pair: int
    """Those of a pair's repeats that are reductions."""
    barriers: int


CROSS = StepKind(instructions=66, repeats=81, repeats_per_pair=4, sums_per_pair=1, barriers=47)
SELF = StepKind(instructions=71, repeats=87, repeats_per_pair=6, sums_per_pair=3, barriers=44)


class Issued(NamedTuple):
    """Instructions too short, or too rare, for their addresses to matter.

    Slow repeats are named where they grow with the rows or the pairs. What slow instructions add
    to every step alike is part of the fitted `vector_barrier`.
    """

    instructions: Amount
    repeats: Amount
    barriers: Amount
    slow_repeats: Mapping[str, Amount]
    """Those of `repeats` that are not simple, by their instruction."""

    def use(self, chip: Chip) -> Ops:
        simple = self.repeats - sum(self.slow_repeats.values())
        use = elementwise(chip, simple, calls=self.instructions) + ops(vector_barrier=self.barriers)
        for name, repeats in self.slow_repeats.items():
            use += instruction(chip, name, FLOAT_BYTES, repeats, calls=0)
        return use

    def block(self, chip: Chip) -> VectorBlock:
        counts = {"vector_instructions": self.instructions, "vector_repeats": self.repeats}
        return VectorBlock(self.use(chip), counts)


def first_loads(layout: UbLayout, columns: int, buckets: Amount, rows: Amount) -> Issued:
    fills = rows * (1 + (layout.tail(columns) > 0))
    clear_u = cdiv(rows * layout.u_pitch, REPEAT)
    norm_repeats = 2 * rows * (layout.w_repeats + 1) + buckets
    instructions = fills + 2 * rows + 4 * buckets
    repeats, barriers = clear_u + fills + norm_repeats, _FIRST_LOAD_BARRIERS * buckets
    return Issued(instructions, repeats, barriers, {"WholeReduceSum": rows})


def outputs(layout: UbLayout, buckets: Amount, rows: Amount) -> Issued:
    repeats = rows * (2 * layout.w_repeats + 3) + 2 * buckets
    slow = {"WholeReduceSum": rows, "Div": rows * layout.w_repeats}
    return Issued(2 * rows + 5 * buckets, repeats, _OUTPUT_BARRIERS * buckets, slow)


def short_use(chip: Chip, kind: StepKind, steps: Amount, pairs: Amount) -> Ops:
    """What steps use apart from `pair_use`."""
    hidden = _HIDDEN_FILLS[chip.arch]
    repeats = (kind.repeats + hidden) * steps + kind.repeats_per_pair * pairs
    instructions, barriers = (kind.instructions + hidden) * steps, (kind.barriers + hidden) * steps
    slow = {"WholeReduceSum": kind.sums_per_pair * pairs}
    return Issued(instructions, repeats, barriers, slow).use(chip)


def pair_use(chip: Chip, layout: UbLayout) -> Ops:
    """What one pair's instructions on whole rows use.

    Bank conflicts turn on whether each row is odd or even, so this is the mean of the four cases.
    """
    rows = 0, (layout.bucket_rows > 1) * 1
    cases = (_row_instructions(chip, layout, i, j) for i, j in product(rows, rows))
    return _merged(use for case in cases for use in case) * (1 / 4)


_cached_pair_use = lru_cache(maxsize=16)(pair_use)


@lru_cache(maxsize=256)
def step(chip: Chip, layout: UbLayout, kind: StepKind, pairs: int) -> VectorBlock:
    negations = cdiv(pairs * layout.w_pitch, REPEAT) + cdiv(pairs * layout.u_pitch, REPEAT)
    per_pair = kind.repeats_per_pair + 8 * layout.w_repeats + 6 * layout.u_repeats
    counts = {
        "steps": 1,
        "pairs": pairs,
        "vector_instructions": kind.instructions + _ROW_INSTRUCTIONS * pairs,
        "vector_repeats": kind.repeats + per_pair * pairs + negations,
    }
    use = _merged([short_use(chip, kind, 1, pairs), _cached_pair_use(chip, layout) * pairs])
    return VectorBlock(use, counts)


def _row_instructions(chip: Chip, layout: UbLayout, i: Amount, j: Amount) -> Iterator[Ops]:
    """Left row i against right row j, in lane i."""
    sine, cosine = layout.sines.address(i), layout.cosines.address(i)
    w = layout.w(LEFT), layout.w(RIGHT)
    u = layout.u(LEFT, layout.bucket_rows), layout.u(RIGHT, layout.bucket_rows)

    def against(name: str, rows: UbRows, to: Amount, source: Amount, standing: Amount) -> Ops:
        """One operand stands still, so the other meets it in alternate halves of the banks."""
        odd, use = rows.repeats // 2, partial(instruction, chip, name, FLOAT_BYTES)
        even_use = use(rows.repeats - odd, to, source, standing)
        return even_use + use(odd, to + REPEAT_BYTES, source + REPEAT_BYTES, standing, calls=0)

    products = layout.scratch(LEFT, w[0]).address(i)
    yield elementwise(chip, layout.w_repeats, products, w[0].address(i), w[1].address(j))
    yield against("Add", w[0], sine, products, sine)
    for left, right in (w, u):
        x, y = left.address(i), right.address(j)
        new_x, new_y = (layout.scratch(side, left).address(i) for side in (LEFT, RIGHT))
        yield against("Mul", left, new_x, y, sine) + against("Mul", left, new_y, y, cosine)
        yield elementwise(chip, left.pitch / REPEAT, new_x, new_x, calls=0)  # the negation's share
        yield against("MulAddDst", left, new_x, x, cosine)
        yield against("MulAddDst", left, new_y, x, sine)
        yield elementwise(chip, left.repeats, x, new_x) + elementwise(chip, left.repeats, y, new_y)


def _merged(uses: Iterable[Ops]) -> Ops:
    """Their sum with one amount for each parameter, which is quick to scale and to look up."""
    return ops(**sum(uses, NOTHING).totals())

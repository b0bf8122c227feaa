"""Key 2's paths that take several rows in a step: batch, one-index and scalar rows."""

import math
from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from cost_models.analytic import Work
from cost_models.arith import Amount, align_up, cdiv, even_share, grain, int32
from cost_models.chip import Chip
from cost_models.copies import MAX_BURSTS, Copy
from cost_models.emulator import take
from cost_models.errors import KernelFault
from cost_models.instructions import Ops, elementwise, ops, repeats_of, scalar_reads
from cost_models.tensors import Array, bits_dtype
from operators.gather_elements.case import INDEX_BYTES, GatherCase
from operators.gather_elements.fields import GatherElementsFields, LastAxisFields
from operators.gather_elements.templates.extents import ROWS
from operators.gather_elements.templates.last_axis.template import (
    SLOT_BYTES,
    CoreRows,
    LastAxis,
    busiest_rows,
    index_buffer_bytes,
    serial_phase,
    with_rows,
)
from operators.gather_elements.templates.lookup import (
    in_place_ops,
    indices,
    other,
    pick,
    pick_ops,
    pick_rule,
    wrap,
    wrap_ops,
)
from operators.knobs import (
    Extent,
    Knob,
    Knobs,
    Rule,
    at_most,
    balanced,
    branch,
    cores_over,
    shortened,
)
from operators.tiling import Tiling

_RUN_LIMIT = 2**16
"""The batch path counts the rows left before a gap in 16 bits, and hangs when that wraps to 0."""


class _ManyRows(LastAxis):
    @abstractmethod
    def row_bytes(self, case: GatherCase) -> int:
        """The UB that each row of a step takes."""

    def choices(self, case: GatherCase, chip: Chip, table: Knobs) -> Knobs:
        # Nothing overlaps, so the fewest steps win. A row or two more may avoid a bank conflict.
        rows, least = busiest_rows(case, table), self.knobs[1].least
        most = min((chip.ub_bytes - 3 * 64) // self.row_bytes(case), MAX_BURSTS)
        even = balanced(rows, most)
        options = [even, even + 1, even + 2, np.minimum(rows, most), balanced(rows, cdiv(even, 2))]
        return branch(table, "rows_per_step", (np.maximum(option, least) for option in options))

    def recover(self, case: GatherCase, chip: Chip, tiling: Tiling[GatherElementsFields]) -> Knobs:
        return {"cores": tiling.block_dim, "rows_per_step": tiling.struct.last_axis.rows_per_step}

    def smaller(
        self, case: GatherCase, chip: Chip, knobs: Knobs
    ) -> Iterator[tuple[GatherCase, Knobs]]:
        for most_cores, steps in ((3, 2), (1, 1)):
            cores = min(knobs["cores"], most_cores)
            rows = shortened(busiest_rows(case, knobs), knobs["rows_per_step"], steps) * cores
            rows -= rows > cores > 1 and case.index.rows % knobs["cores"] > 0
            small = with_rows(case, rows, self.small_x_length(case), case.index.length)
            yield small, {**knobs, "cores": cores}

    def small_x_length(self, case: GatherCase) -> int:
        return case.x.length


def _rows_per_step(least: int) -> Knob:
    return Knob(
        "rows_per_step",
        "Rows loaded at a time (eachCalculationLines)",
        least,
        extent=Extent("a core's rows", lambda case, _, knobs: busiest_rows(case, knobs)),
        field="lastDimTiling.eachCalculationLines",
    )


def _steps(case: GatherCase, knobs: Knobs) -> Amount:
    """Over all cores."""
    cores, step = knobs["cores"], knobs["rows_per_step"]
    rows, longer = np.divmod(case.index.rows, cores)
    return longer * cdiv(rows + 1, step) + (cores - longer) * cdiv(rows, step)


def _row_copy(case: GatherCase, tensor: str, calls: Amount, row_bytes: int) -> Copy:
    return Copy(
        tensor, calls, case.index.rows, case.index.rows * row_bytes, row_bytes, grain(row_bytes)
    )


def _padded_rows(case: GatherCase, knobs: Knobs, **fields: Amount) -> LastAxisFields:
    step, length = knobs["rows_per_step"], case.index.length
    return LastAxisFields(
        x_has_gaps=case.x_has_gaps,
        rows_per_step=step,
        index_bytes=step * index_buffer_bytes(length),
        y_bytes=step * align_up(length * case.item_bytes),
        **fields,
    )


def _wraps(chip: Chip, f: LastAxisFields, steps: Amount, count: Amount) -> Ops:
    """Wrapping `count` indices in all."""
    index_at = f.x_bytes + f.y_bytes
    wraps: Ops = wrap_ops(chip, count / steps, index_at, index_at + f.index_bytes // 2) * steps
    return wraps


def row_start_ops(leading_axes: int, rows: Amount) -> Ops:
    """Finding a row in x takes a division and a modulo for each leading axis."""
    return ops(scalar_divide=2 * leading_axes * rows)


class Batch(_ManyRows):
    """Whole rows of x and the index in UB, and one Gather for each row."""

    name = "batch"
    knobs = (cores_over(ROWS), _rows_per_step(2))

    def row_bytes(self, case: GatherCase) -> int:
        f = self.path_fields(case, {"rows_per_step": 1})
        return f.x_bytes + f.y_bytes + f.index_bytes

    def path_fields(self, case: GatherCase, knobs: Knobs) -> LastAxisFields:
        x_bytes = knobs["rows_per_step"] * align_up(case.x.length * case.item_bytes)
        return _padded_rows(case, knobs, x_bytes=x_bytes)

    def path_rules(self, case: GatherCase, chip: Chip, knobs: Knobs) -> Iterator[Rule]:
        yield at_most("the number of bursts in a copy", knobs["rows_per_step"], MAX_BURSTS)
        yield pick_rule(case.index.length, case.item_bytes)
        if case.x_has_gaps:
            yield at_most("the run of rows between gaps in x", case.leading[-1][1], _RUN_LIMIT - 1)

    def work(self, case: GatherCase, chip: Chip, knobs: Knobs) -> Work:
        (rows, length, _), item, step = case.index, case.item_bytes, knobs["rows_per_step"]
        steps = x_calls = _steps(case, knobs)
        if case.x_has_gaps:
            x_calls = steps + np.vectorize(_all_gaps_within_steps, otypes=[np.int64])(
                rows, case.leading[-1][1], knobs["cores"], step
            )
        wraps = _wraps(chip, self.path_fields(case, knobs), steps, rows * align_up(length, 8))
        index = serial_phase(
            case,
            knobs,
            step,
            loads=(_row_copy(case, "index", steps, length * INDEX_BYTES),),
            vector=wraps + pick_ops(chip, length, item) * rows,
            stores=(_row_copy(case, "y", steps, length * item),),
        )
        x_copy = _row_copy(case, "x", x_calls, case.x.length * item)
        x = serial_phase(case, knobs, step, loads=(x_copy,))
        return Work(knobs["cores"], (index, replace(x, steps=x.steps * x_calls / steps)))

    def run(self, rows: CoreRows) -> None:
        core, f = rows.core, rows.f
        first, count = rows.share
        run = f.index_shape[f.rank - 2] if f.x_has_gaps else 1
        # Steps meet the gaps in x in a pattern that repeats.
        period = run // math.gcd(run, f.rows_per_step)
        gaps = _gaps_within_steps(first, count, run, f.rows_per_step) if f.x_has_gaps else 0
        # Wherever the gaps fall, as many of them cut the same bytes into as many copies.
        for _ in core.alike("core", count, gaps):
            for start, size in core.tiles(count, f.rows_per_step, period=period):
                head = run - (first + start) % run if f.x_has_gaps else size
                cuts = cdiv(max(size - head, 0), run)
                for _ in core.alike(
                    "step", size, cuts, head % _RUN_LIMIT == 0, start + size == count
                ):
                    self._step(rows, first + start, size, head, run)

    def _step(self, rows: CoreRows, row: int, size: int, head: int, run: int) -> None:
        core, item, length = rows.core, rows.item_bytes, rows.length
        x_pitch, y_pitch = align_up(rows.x_length * item), align_up(length * item)
        if head % _RUN_LIMIT == 0:
            raise KernelFault(f"the kernel hangs: {head} rows before a gap wrap its 16-bit count")
        rows.load_index(row * length, length, size)
        head = min(head, size)
        rows.load_x(rows.x_start(row), rows.x_length, head)
        for start, count in core.tiles(size - head, run):
            at = head + start
            rows.load_x(rows.x_start(row + at), rows.x_length, count, at=at * x_pitch)
        wrap(core, rows.values, rows.scratch, size * align_up(length, 8), rows.x_length)
        for n in core.loop(size):
            values = rows.values.at(n * align_up(length * INDEX_BYTES))
            pick(core, rows.y.at(n * y_pitch), rows.x.at(n * x_pitch), values, length, item)
        rows.store_y(row * length, length, size)


def _all_gaps_within_steps(rows: int, run: int, cores: int, step: int) -> int:
    least, longer = divmod(int(rows), int(cores))
    shares = (even_share(core, least, longer) for core in range(cores))
    return sum(_gaps_within_steps(*share, int(run), int(step)) for share in shares)


def _gaps_within_steps(first: int, count: int, run: int, step: int) -> int:
    """How many multiples of `run` in a core's rows begin no step. Each starts one more copy."""
    gaps, common = len(range(-first % run, count, run)), math.gcd(run, step)
    if first % common:
        return gaps
    period = run // common
    first_at_step = -first // common * pow(step // common, -1, period) % period
    return gaps - len(range(first_at_step, cdiv(count, step), period))


class OneIndex(_ManyRows):
    """One index for each row: the rows of x lie packed, and one Gather serves them all."""

    name = "one_index"
    knobs = (cores_over(ROWS), _rows_per_step(2))

    def row_bytes(self, case: GatherCase) -> int:
        return (case.x.length + 1) * case.item_bytes + SLOT_BYTES

    def path_fields(self, case: GatherCase, knobs: Knobs) -> LastAxisFields:
        step = knobs["rows_per_step"]
        return LastAxisFields(
            one_index=1,
            rows_per_step=step,
            x_bytes=align_up(step * case.x.length * case.item_bytes),
            index_bytes=index_buffer_bytes(step),
            y_bytes=align_up(step * case.item_bytes),
        )

    def path_rules(self, case: GatherCase, chip: Chip, knobs: Knobs) -> Iterator[Rule]:
        yield at_most("the number of indices in a row", case.index.length, 1)
        yield Rule(not case.x_has_gaps, "packed rows need an index that skips no rows of x")
        yield pick_rule(knobs["rows_per_step"], case.item_bytes)

    def work(self, case: GatherCase, chip: Chip, knobs: Knobs) -> Work:
        rows, item, step = case.index.rows, case.item_bytes, knobs["rows_per_step"]
        steps, f = _steps(case, knobs), self.path_fields(case, knobs)
        size = np.minimum(step, busiest_rows(case, knobs))

        def packed(tensor: str, row_bytes: int) -> tuple[Copy]:
            return (
                Copy(tensor, steps, steps, rows * row_bytes, size * row_bytes, grain(row_bytes)),
            )

        count, index_at = rows / steps, f.x_bytes + f.y_bytes
        operands = index_at, index_at, index_at + f.index_bytes // 2
        row_starts = in_place_ops(chip, count) * 2
        row_starts += elementwise(chip, repeats_of(count * INDEX_BYTES), *operands)
        vector = _wraps(chip, f, steps, rows) + (row_starts + pick_ops(chip, count, item)) * steps
        index, y = packed("index", INDEX_BYTES), packed("y", item)
        phases = (
            serial_phase(case, knobs, step, loads=index, vector=vector, stores=y),
            serial_phase(case, knobs, step, loads=packed("x", case.x.length * item)),
        )
        return Work(knobs["cores"], phases)

    def run(self, rows: CoreRows) -> None:
        core, x_length = rows.core, rows.x_length
        first, count = rows.share
        for _ in core.alike(count):
            for start, size in core.tiles(count, rows.f.rows_per_step):
                row = first + start
                rows.load_index(row, size)
                rows.load_x(rows.x_start(row), size * x_length)
                wrap(core, rows.values, rows.scratch, size, x_length)
                values, starts = indices(rows.values, size), indices(rows.scratch, size)
                ramp = elementwise(core.chip, repeats_of(starts.size_bytes))
                core.vector(ramp, _count_up, [starts], counts=other(size))
                core.map(lambda v: v * int32(x_length), starts, starts, counts=other(size))
                core.map(np.add, values, values, starts, counts=other(size))
                pick(core, rows.y, rows.x, rows.values, size, rows.item_bytes)
                rows.store_y(row, size)


def _count_up(out: Array) -> None:
    out[:] = np.arange(len(out))


class ScalarRows(_ManyRows):
    """x stays in global memory, where the scalar unit reads only the elements that are picked."""

    name = "scalar_rows"
    knobs = (cores_over(ROWS), _rows_per_step(1))

    def row_bytes(self, case: GatherCase) -> int:
        f = self.path_fields(case, {"rows_per_step": 1})
        return f.y_bytes + f.index_bytes

    def path_fields(self, case: GatherCase, knobs: Knobs) -> LastAxisFields:
        return _padded_rows(case, knobs, scalar=1)

    def path_rules(self, case: GatherCase, chip: Chip, knobs: Knobs) -> Iterator[Rule]:
        yield at_most("the number of bursts in a copy", knobs["rows_per_step"], MAX_BURSTS)

    def work(self, case: GatherCase, chip: Chip, knobs: Knobs) -> Work:
        (rows, length, _), steps = case.index, _steps(case, knobs)
        wraps = _wraps(chip, self.path_fields(case, knobs), steps, rows * align_up(length, 8))
        reads = scalar_reads(chip, rows * length, case.x.length * case.item_bytes, length)
        phase = serial_phase(
            case,
            knobs,
            knobs["rows_per_step"],
            loads=(_row_copy(case, "index", steps, length * INDEX_BYTES),),
            stores=(_row_copy(case, "y", steps, length * case.item_bytes),),
            vector=wraps + in_place_ops(chip, length) * rows,
            scalar=reads + row_start_ops(len(case.leading), rows),
        )
        return Work(knobs["cores"], (phase,))

    def run(self, rows: CoreRows) -> None:
        first, count = rows.share
        for _ in rows.core.alike(count):
            for start, size in rows.core.tiles(count, rows.f.rows_per_step):
                read_by_scalar(rows, first + start, size, 0, rows.length)

    def small_x_length(self, case: GatherCase) -> int:
        return min(case.x.length, 1024)


def read_by_scalar(
    rows: CoreRows, row: int, size: int, start: int, count: int, step: int = 0
) -> None:
    """One step of a scalar path: `count` indices from `start`, in each of `size` rows."""
    core, item, bits = rows.core, rows.item_bytes, bits_dtype(rows.item_bytes)
    rows.load_index(row * rows.length + start, count, size, step=step)
    wrap(core, rows.values, rows.scratch, size * align_up(count, 8), rows.x_length)
    use = scalar_reads(core.chip, count, max(rows.x_length, 1) * item, count)
    use += row_start_ops(rows.f.rank - 1, 1)

    def read_row(n: int) -> None:
        values = indices(rows.values.at(n * align_up(count * INDEX_BYTES)), count)
        x_start = rows.x_start(row + n)
        # Near 2^31 the row's start no longer fits an index, and goes into the address instead.
        added = x_start if x_start + rows.x_length < 2**31 else 0
        core.map(lambda v: v + int32(added), values, values, counts=other(count))

        def read(out: Array, positions: Array, x: Array) -> None:
            out[:] = take(x, positions, "x")

        x = core.gm["x"].at((x_start - added) * item).span(bits, added + rows.x_length)
        y = rows.y.at(n * align_up(count * item)).span(bits, count)
        core.scalar(use, read, [y], [values, x], {"scalar_gm_reads": count})

    for n in core.loop(size):
        read_row(n)
    rows.store_y(row * rows.length + start, count, size, step=step)


BATCH, ONE_INDEX, SCALAR_ROWS = Batch(), OneIndex(), ScalarRows()

"""Key 2's paths that cut a row into slices: x-resident and x-sliced."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import accumulate

import numpy as np

from cost_models.analytic import Phase, Work
from cost_models.arith import Amount, align_down, align_up, cdiv, grain, int32
from cost_models.chip import Chip
from cost_models.copies import Copy
from cost_models.emulator import Pointer
from cost_models.instructions import Ops, elementwise, instruction, over_tiles, repeats_of
from cost_models.tensors import Array, bits_dtype
from operators.gather_elements.case import INDEX_BYTES, GatherCase
from operators.gather_elements.fields import GatherElementsFields, LastAxisFields
from operators.gather_elements.templates.extents import ROWS
from operators.gather_elements.templates.last_axis.template import (
    SLOT_BYTES,
    CoreRows,
    LastAxis,
    busiest_rows,
    with_rows,
)
from operators.gather_elements.templates.lookup import (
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
    fits_ub,
    ladder,
    shortened,
)
from operators.tiling import Tiling

_INDEX_SLICE = Knob(
    "index_slice",
    "Indices in one Gather, a multiple of 8",
    least=8,
    extent=Extent("a padded row of the index", lambda case, *_: align_up(case.index.length, 8)),
    field="lastDimTiling.indexBufferSize",
)
_COMPARE_LANES = 64


def _index_slices(case: GatherCase, count: Amount, **fields: Amount) -> LastAxisFields:
    slices = cdiv(case.index.length, count)
    return LastAxisFields(
        rows_per_step=1,
        index_slices=slices,
        last_index_slice=case.index.length - (slices - 1) * count,
        index_bytes=count * SLOT_BYTES,
        y_bytes=align_up(count * case.item_bytes),
        **fields,
    )


def _slice_rules(case: GatherCase, count: Amount) -> Iterator[Rule]:
    yield Rule(count % 8 == 0, "index_slice {} is not a multiple of 8", (count,))
    yield pick_rule(np.minimum(count, case.index.length), case.item_bytes)


def _sliced(tensor: str, rows: Amount, length: int, size: Amount, item_bytes: int) -> tuple[Copy]:
    """Rows that are each copied slice by slice."""
    calls, size = rows * cdiv(length, size), np.minimum(size, length)
    size_bytes = rows * float(length * item_bytes)  # reloading x can pass 2^63 bytes
    return (
        Copy(
            tensor, calls, calls, size_bytes, size * item_bytes, grain((length | size) * item_bytes)
        ),
    )


def _index_phase(
    case: GatherCase, chip: Chip, knobs: Knobs, f: LastAxisFields, then: Callable[[Amount], Ops]
) -> Phase:
    """Load and wrap each slice of the index, do `then` with it, and store its slice of y."""
    (rows, length, _), most, count = case.index, busiest_rows(case, knobs), knobs["index_slice"]
    index_at = align_up(f.x_bytes) + f.y_bytes
    scratch_at = index_at + count * INDEX_BYTES
    row = over_tiles(length, count, lambda n: wrap_ops(chip, n, index_at, scratch_at) + then(n))
    return Phase(
        steps=most * f.index_slices,
        sharing=rows / most,
        loads=_sliced("index", rows, length, count, INDEX_BYTES),
        stores=_sliced("y", rows, length, count, case.item_bytes),
        vector=row * rows,
    )


def _own_rows(rows: CoreRows) -> Iterator[int]:
    first, count = rows.share
    for _ in rows.core.alike(count):
        for turn in rows.core.loop(count):
            yield first + turn


def _wrapped_slices(rows: CoreRows, row: int) -> Iterator[int]:
    """Load and wrap each slice of a row's indices, yield its length, and store its y."""
    f, step = rows.f, rows.f.index_bytes // SLOT_BYTES
    for turn in rows.core.loop(f.index_slices):
        count = f.last_index_slice if turn == f.index_slices - 1 else step
        element, bits = row * rows.length + turn * step, step * (f.index_slices > 1)
        rows.load_index(element, count, step=bits)
        wrap(rows.core, rows.values, rows.scratch, count, rows.x_length)
        yield count
        rows.store_y(element, count, step=bits)


def _few_rows(case: GatherCase, knobs: Knobs, x_length: int) -> Iterator[tuple[GatherCase, Knobs]]:
    length = shortened(case.index.length, knobs["index_slice"], 2)
    small = with_rows(case, min(case.index.rows, 3), x_length, length)
    yield small, {**knobs, "cores": min(knobs["cores"], 2)}


class XResident(LastAxis):
    """A row of x stays in UB while the slices of its index pass."""

    name = "x_resident"
    knobs = (cores_over(ROWS), _INDEX_SLICE)

    def choices(self, case: GatherCase, chip: Chip, table: Knobs) -> Knobs:
        free = chip.ub_bytes - align_up(case.x.length * case.item_bytes)
        most = align_down(free // (SLOT_BYTES + case.item_bytes), 16)
        # The fewest slices win. An odd multiple of 64 spreads index and scratch over the banks.
        even = balanced(case.index.length, most, 8)
        return branch(table, "index_slice", [even, align_up(even, 64) | 64, align_up(even, 64)], 8)

    def path_fields(self, case: GatherCase, knobs: Knobs) -> LastAxisFields:
        x_bytes, gaps = align_up(case.x.length * case.item_bytes), case.x_has_gaps
        return _index_slices(
            case, knobs["index_slice"], x_slices=1, x_bytes=x_bytes, x_has_gaps=gaps
        )

    def path_rules(self, case: GatherCase, chip: Chip, knobs: Knobs) -> Iterable[Rule]:
        return _slice_rules(case, knobs["index_slice"])

    def recover(self, case: GatherCase, chip: Chip, tiling: Tiling[GatherElementsFields]) -> Knobs:
        count = tiling.struct.last_axis.index_bytes // SLOT_BYTES
        return {"cores": tiling.block_dim, "index_slice": count}

    def work(self, case: GatherCase, chip: Chip, knobs: Knobs) -> Work:
        f, item = self.path_fields(case, knobs), case.item_bytes
        index = _index_phase(case, chip, knobs, f, lambda count: pick_ops(chip, count, item))
        x_loads = _sliced("x", case.index.rows, case.x.length, case.x.length, item)
        return Work(
            knobs["cores"], (Phase(busiest_rows(case, knobs), index.sharing, x_loads), index)
        )

    def run(self, rows: CoreRows) -> None:
        for row in _own_rows(rows):
            rows.load_x(rows.x_start(row), rows.x_length)
            for count in _wrapped_slices(rows, row):
                pick(rows.core, rows.y, rows.x, rows.values, count, rows.item_bytes)

    def smaller(
        self, case: GatherCase, chip: Chip, knobs: Knobs
    ) -> Iterator[tuple[GatherCase, Knobs]]:
        return _few_rows(case, knobs, case.x.length)


class XSliced(LastAxis):
    """For each slice of the index, all of x's row passes, and masks keep the picks that hit."""

    name = "x_sliced"
    knobs = (
        cores_over(ROWS),
        replace(_INDEX_SLICE, least=32),
        Knob(
            "x_slice",
            "Elements of x in UB at a time",
            extent=Extent("a row of x", lambda case, *_: case.x.length),
            field="lastDimTiling.xBufferSize",
        ),
    )

    def choices(self, case: GatherCase, chip: Chip, table: Knobs) -> Knobs:
        # The two slices compete for UB: try each number of index slices, and give x the rest.
        item, length, room = case.item_bytes, case.index.length, _below_select_scratch(chip)
        fewest = cdiv(length * (SLOT_BYTES + 2 * item), room)
        slice_counts = {*range(fewest, fewest + 8), *ladder(8 * fewest, fewest)}
        counts = [align_up(cdiv(length, slices), 32) for slices in slice_counts]
        table = branch(table, "index_slice", [*counts, *(align_up(n, 64) | 64 for n in counts)])
        f = self.path_fields(case, {**table, "x_slice": 1})
        most = align_down((room - f.index_bytes - 2 * (f.y_bytes + f.mask_bytes)) // item, 64)
        most = np.minimum(most, case.x.length - 1)
        return branch(table, "x_slice", [most, np.minimum(balanced(case.x.length, most, 64), most)])

    def path_fields(self, case: GatherCase, knobs: Knobs) -> LastAxisFields:
        count, size = knobs["index_slice"], knobs["x_slice"]
        slices = cdiv(case.x.length, size)
        # `x_has_gaps` stays 0: with it the kernel would load the first slice of x every time.
        return _index_slices(
            case,
            count,
            x_slices=slices,
            last_x_slice=case.x.length - (slices - 1) * size,
            x_bytes=size * case.item_bytes,
            mask_bytes=align_up(cdiv(count, 8)),
        )

    def path_rules(self, case: GatherCase, chip: Chip, knobs: Knobs) -> Iterator[Rule]:
        yield from _slice_rules(case, knobs["index_slice"])
        yield at_most("x_slice", knobs["x_slice"], case.x.length - 1)
        f = self.path_fields(case, knobs)
        size_bytes = align_up(f.x_bytes) + f.index_bytes + 2 * (f.y_bytes + f.mask_bytes)
        yield fits_ub(size_bytes, _below_select_scratch(chip))

    def recover(self, case: GatherCase, chip: Chip, tiling: Tiling[GatherElementsFields]) -> Knobs:
        f = tiling.struct.last_axis
        slices = {
            "index_slice": f.index_bytes // SLOT_BYTES,
            "x_slice": f.x_bytes // case.item_bytes,
        }
        return {"cores": tiling.block_dim, **slices}

    def work(self, case: GatherCase, chip: Chip, knobs: Knobs) -> Work:
        f, item = self.path_fields(case, knobs), case.item_bytes
        index = _index_phase(
            case, chip, knobs, f, lambda count: _pick_within_ops(chip, f, count, item) * f.x_slices
        )
        passes = case.index.rows * f.index_slices
        x_loads = _sliced("x", passes, case.x.length, knobs["x_slice"], item)
        x = Phase(index.steps * f.x_slices, index.sharing, x_loads)
        rows_in_flight = knobs["cores"] * case.x.length * item
        return Work(knobs["cores"], (index, x), working_set_bytes={"x": rows_in_flight})

    def run(self, rows: CoreRows) -> None:
        core, f, item = rows.core, rows.f, rows.item_bytes
        masks = core.allocate("mask", f.mask_bytes), core.allocate("second mask", f.mask_bytes)
        found, size = core.allocate("second y", f.y_bytes), f.x_bytes // item
        core.working_set("x", core.count * rows.x_length * item)
        for row in _own_rows(rows):
            for count in _wrapped_slices(rows, row):
                for turn in core.loop(f.x_slices):
                    last, low = turn == f.x_slices - 1, turn * size
                    source = rows.x_start(row) + (0 if f.x_has_gaps else low)
                    rows.load_x(source, f.last_x_slice if last else size, step=size)
                    high = rows.x_length if last else low + size
                    _pick_within(rows, masks, found, count, range(int32(low), int32(high)))

    def smaller(
        self, case: GatherCase, chip: Chip, knobs: Knobs
    ) -> Iterator[tuple[GatherCase, Knobs]]:
        return _few_rows(case, knobs, shortened(case.x.length, knobs["x_slice"], 2))


def _below_select_scratch(chip: Chip) -> int:
    """Select keeps its own scratch in the last 8 KiB of UB."""
    return max(int(align_up(chip.ub_bytes, 1024)) - 8192, 1)


def _pick_within(
    rows: CoreRows, masks: tuple[Pointer, Pointer], found: Pointer, count: int, held: range
) -> None:
    """Merge into y the picks whose index lies in the slice of x that UB holds."""
    core, bits, counts = rows.core, bits_dtype(rows.item_bytes), other(count)
    lanes = align_up(count, _COMPARE_LANES)
    above, below = (mask.span(np.uint8, lanes // 8) for mask in masks)
    padded, local = indices(rows.values, lanes), indices(rows.scratch, count)
    core.map(lambda v: np.packbits(v >= held.start), above, padded, counts=other(lanes))
    core.map(lambda v: np.packbits(v < held.stop), below, padded, counts=other(lanes))
    core.map(lambda v: v - held.start, local, indices(rows.values, count), counts=counts)

    def choose(mask: Array, marked: Array, unmarked: Array | int = 0) -> Array:
        return np.where(np.unpackbits(mask, count=count), marked, unmarked)

    for mask in (above, below):
        core.map(choose, local, local, name="Select", mask=mask, counts=counts)
    pick(core, found, rows.x, rows.scratch, count, rows.item_bytes)
    picked, y = found.span(bits, count), rows.y.span(bits, count)
    for target, mask in ((picked, above), (y, below)):
        core.map(choose, target, picked, y, name="Select", mask=mask, counts=counts)


def _pick_within_ops(chip: Chip, f: LastAxisFields, count: Amount, item_bytes: int) -> Ops:
    sizes = align_up(f.x_bytes), f.y_bytes, f.index_bytes, f.mask_bytes, f.mask_bytes
    y, values, above, below, found = accumulate(sizes)
    local, repeats = values + f.index_bytes // 2, repeats_of(count * INDEX_BYTES)
    tests = (elementwise(chip, repeats, target, values) for target in (above, below, local))
    clears = instruction(chip, "Select", INDEX_BYTES, repeats) * 2
    merges = (
        instruction(chip, "Select", item_bytes, repeats_of(count * item_bytes), to, found, y)
        for to in (found, y)
    )
    return sum((*tests, *merges), clears + pick_ops(chip, count, item_bytes))


X_RESIDENT, X_SLICED = XResident(), XSliced()

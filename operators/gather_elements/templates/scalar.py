"""Key 0: the scalar unit reads each element of x from global memory."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from cost_models.analytic import Phase, Work
from cost_models.arith import SECTOR_BYTES, Amount, align_up, cdiv, grain
from cost_models.chip import Chip
from cost_models.copies import Copy
from cost_models.emulator import Core, take
from cost_models.instructions import Ops, reads_in_a_line, scalar_reads
from cost_models.tensors import ITEM_BYTES, Array, bits_dtype
from operators.gather_elements.case import INDEX_BYTES, GatherCase
from operators.gather_elements.fields import GatherElementsFields, GroupFields, ScalarFields
from operators.gather_elements.templates.extents import INDICES
from operators.gather_elements.templates.grouping import (
    Grouping,
    grouping_knobs,
    grouping_rules,
    groupings,
    small_groupings,
)
from operators.knobs import (
    Extent,
    Knob,
    Knobs,
    Rule,
    balanced,
    branch,
    fits_ub,
)
from operators.template import Template
from operators.tiling import Tiling


def _extent(case: GatherCase) -> int:
    return case.index.length * case.index.columns


def _grouping(case: GatherCase, knobs: Knobs) -> Grouping:
    return Grouping.deal(case.index.rows, _extent(case), knobs)


def _read_ops(
    chip: Chip, f: GroupFields, count: Amount, share: Amount, item_bytes: int, run: int
) -> Ops:
    """Each `run` of equal indices lands anywhere in the columns that the share covers."""
    line_elements = 64 // item_bytes
    columns = np.minimum(align_up(share, line_elements), f.x_columns)
    together = np.minimum(reads_in_a_line(run, item_bytes), share)
    return scalar_reads(chip, count, f.x_length * columns * item_bytes, share, together)


def _start_bits(f: GroupFields, grouping: Grouping, share: Amount, chunk: Amount) -> Amount:
    return f.length * f.columns | grouping.start_bits | chunk * (share > chunk)


class Scalar(Template[GatherCase, GatherElementsFields]):
    name = "scalar"
    knobs = (
        *grouping_knobs(INDICES),
        Knob(
            "chunk",
            "Indices loaded at a time (maxIdxDataAlign)",
            extent=Extent(
                "a core's share of a row", lambda case, _, knobs: _grouping(case, knobs).busiest[1]
            ),
            field="scalarTiling.maxIdxDataAlign",
        ),
    )

    def space(self, case: GatherCase, chip: Chip) -> Iterable[Knobs]:
        sector = SECTOR_BYTES // case.item_bytes
        table = groupings(case, chip, _extent(case), (1, sector))
        _, share = _grouping(case, table).busiest
        most = chip.ub_bytes // (INDEX_BYTES + case.item_bytes) // sector * sector
        # The reads dwarf the copies, so a shorter chunk only hides the first load and last store.
        limits = (np.minimum(most, cdiv(share, parts)) for parts in (1, 4))
        chunks = (np.minimum(balanced(share, limit, sector), share) for limit in limits)
        return [branch(table, "chunk", chunks)]

    def rules(self, case: GatherCase, chip: Chip, knobs: Knobs) -> Iterator[Rule]:
        yield from grouping_rules(case, chip, _extent(case), knobs)
        sizes = (align_up(knobs["chunk"] * item) for item in (INDEX_BYTES, case.item_bytes))
        yield fits_ub(sum(sizes), chip.ub_bytes)

    def build(self, case: GatherCase, chip: Chip, knobs: Knobs) -> Tiling[GatherElementsFields]:
        former, tail = grouping = _grouping(case, knobs)
        shares = ScalarFields(former.wide, former.narrow, tail.wide, tail.narrow, knobs["chunk"])
        unused = replace(
            grouping.write(case), former_wide=0, former_narrow=0, tail_wide=0, tail_narrow=0
        )
        return Tiling(
            0, knobs["cores"], chip.sys_workspace, GatherElementsFields(unused, scalar=shares)
        )

    def recover(self, case: GatherCase, chip: Chip, tiling: Tiling[GatherElementsFields]) -> Knobs:
        grouping = Grouping.read(tiling.struct.grouping, tiling.struct.scalar)
        dealt = grouping.knobs(case.index.rows, _extent(case), tiling.block_dim)
        return {**dealt, "chunk": tiling.struct.scalar.chunk}

    def work(self, case: GatherCase, chip: Chip, knobs: Knobs) -> Work:
        grouping, chunk = _grouping(case, knobs), knobs["chunk"]
        f, (rows, share) = grouping.write(case), grouping.busiest
        elements = case.index.rows * _extent(case)
        calls = sum(number * cdiv(size, chunk) for size, number in grouping.shares)
        bits = _start_bits(f, grouping, share, chunk)

        def copy(tensor: str, item_bytes: int) -> Copy:
            burst_bytes = np.minimum(share, chunk) * item_bytes
            return Copy(
                tensor, calls, calls, elements * item_bytes, burst_bytes, grain(bits * item_bytes)
            )

        phase = Phase(
            steps=rows * cdiv(share, chunk),
            sharing=elements / (rows * share),
            loads=(copy("index", INDEX_BYTES),),
            stores=(copy("y", case.item_bytes),),
            scalar=_read_ops(chip, f, elements, share, case.item_bytes, case.index_run),
            chained=False,
        )
        return Work(knobs["cores"], (phase,))

    def kernel(self, core: Core, key: int, fields: GatherElementsFields, dtype: str) -> None:
        f, chunk, item = fields.grouping, fields.scalar.chunk, ITEM_BYTES[dtype]
        index, y = core.allocate("index", chunk * INDEX_BYTES), core.allocate("y", chunk * item)
        grouping = Grouping.read(f, fields.scalar)
        rows, share = grouping.place(core.index)
        row_count, size, bits = rows.stop - rows.start, share.stop - share.start, bits_dtype(item)

        def read(first: int, out: Array, values: Array, x_row: Array) -> None:
            columns = np.arange(first, first + len(out)) % f.columns
            positions = values.astype(np.int64) % f.x_length
            out[:] = take(x_row, positions * f.x_columns + columns, "x")

        for _ in core.alike(row_count, size):
            start_bits = _start_bits(f, grouping, size, chunk)
            for turn in core.loop(row_count):
                row = rows.start + turn
                x_row = core.gm["x"].at(row * f.x_length * f.x_columns * item)
                x_span = x_row.span(bits, (f.x_length - 1) * f.x_columns + f.columns)
                for start, count in core.tiles(size, chunk):
                    first = share.start + start
                    at = row * f.length * f.columns + first
                    source = core.gm["index"].at(at * INDEX_BYTES)
                    core.load(
                        index, source, count * INDEX_BYTES, grain_bytes=start_bits * INDEX_BYTES
                    )
                    use = _read_ops(core.chip, f, count, size, item, core.run_of("index"))
                    writes, reads = [y.span(bits, count)], [index.span(np.int32, count), x_span]
                    counts = {"scalar_gm_reads": count}
                    core.scalar(use, partial(read, first), writes, reads, counts)
                    target = core.gm["y"].at(at * item)
                    core.store(target, y, count * item, grain_bytes=start_bits * item)

    def smaller(
        self, case: GatherCase, chip: Chip, knobs: Knobs
    ) -> Iterator[tuple[GatherCase, Knobs]]:
        for rows, extent, dealt in small_groupings(
            _grouping(case, knobs), knobs["chunk"], 2, knobs
        ):
            columns = max(n for n in range(1, min(case.index.columns, 64) + 1) if extent % n == 0)
            shape = (rows, min(case.x.length, 1024), columns)
            yield (
                replace(case, shape=shape, index_shape=(rows, extent // columns, columns), axis=1),
                dealt,
            )


SCALAR = Scalar()

"""Key 2's path that reads by scalar, with pieces of a row dealt to the cores."""

import math
from collections.abc import Iterable, Iterator

import numpy as np

from cost_models.analytic import Phase, Work
from cost_models.arith import Amount, align_down, align_up, cdiv, even_share, grain
from cost_models.chip import Chip
from cost_models.copies import Copy
from cost_models.instructions import scalar_reads
from operators.gather_elements.case import INDEX_BYTES, GatherCase
from operators.gather_elements.fields import GatherElementsFields, LastAxisFields
from operators.gather_elements.templates.extents import INDEX_AXIS, INDICES
from operators.gather_elements.templates.last_axis.many_rows import read_by_scalar, row_start_ops
from operators.gather_elements.templates.last_axis.template import (
    SLOT_BYTES,
    CoreRows,
    LastAxis,
    index_buffer_bytes,
    with_rows,
)
from operators.gather_elements.templates.lookup import in_place_ops, wrap_ops
from operators.knobs import Kind, Knob, Knobs, Rule, at_most, branch, cores_over, select
from operators.tiling import Tiling


class ScalarSplit(LastAxis):
    """Scalar reads, with each row cut into pieces that the cores take in turn."""

    name = "scalar_split"
    knobs = (
        cores_over(INDICES),
        Knob(
            "row_pieces",
            "Pieces that a row of the index is cut into (indexSliceNum)",
            kind=Kind.SPLIT,
            extent=INDEX_AXIS,
            field="lastDimTiling.indexSliceNum",
        ),
    )

    def space(self, case: GatherCase, chip: Chip) -> Iterable[Knobs]:
        if case.x.columns > 1:
            return []
        return [self.choices(case, chip, branch({}, "cores", range(1, chip.cores + 1)))]

    def choices(self, case: GatherCase, chip: Chip, table: Knobs) -> Knobs:
        # More pieces than UB needs can only help by evening out the cores.
        (rows, length, _), cores = case.index, table["cores"]
        fewest = cdiv(length, align_down(chip.ub_bytes // (SLOT_BYTES + case.item_bytes), 16))
        waves = cdiv(fewest * rows, cores)
        filling = [(waves + more) * cores // rows for more in range(4)]
        exact = align_up(fewest, cores // np.gcd(cores, rows))
        table = branch(table, "row_pieces", [fewest, exact, *filling], fewest)
        return select(table, table["cores"] <= rows * table["row_pieces"])

    def path_fields(self, case: GatherCase, knobs: Knobs) -> LastAxisFields:
        longest = cdiv(case.index.length, knobs["row_pieces"])
        return LastAxisFields(
            scalar=1,
            x_has_gaps=case.x_has_gaps,
            rows_per_step=1,
            index_slices=knobs["row_pieces"],
            pieces=knobs["row_pieces"] * case.index.rows,
            index_bytes=index_buffer_bytes(longest),
            y_bytes=align_up(longest * case.item_bytes),
        )

    def path_rules(self, case: GatherCase, chip: Chip, knobs: Knobs) -> Iterator[Rule]:
        yield at_most("row_pieces", knobs["row_pieces"], case.index.length)

    def recover(self, case: GatherCase, chip: Chip, tiling: Tiling[GatherElementsFields]) -> Knobs:
        return {"cores": tiling.block_dim, "row_pieces": tiling.struct.last_axis.index_slices}

    def work(self, case: GatherCase, chip: Chip, knobs: Knobs) -> Work:
        (rows, length, _), f = case.index, self.path_fields(case, knobs)
        count, steps = length / f.index_slices, cdiv(f.pieces, knobs["cores"])
        bits, longest = length | _piece_bits(length, f.index_slices), cdiv(length, f.index_slices)

        def copy(tensor: str, item: int) -> tuple[Copy]:
            size_bytes = rows * length * item
            return (
                Copy(tensor, f.pieces, f.pieces, size_bytes, longest * item, grain(bits * item)),
            )

        wraps = wrap_ops(chip, count, f.y_bytes, f.y_bytes + f.index_bytes // 2)
        reads = scalar_reads(chip, rows * length, case.x.length * case.item_bytes, count)
        phase = Phase(
            steps=steps,
            sharing=f.pieces / steps,
            loads=copy("index", INDEX_BYTES),
            stores=copy("y", case.item_bytes),
            vector=(wraps + in_place_ops(chip, count)) * f.pieces,
            scalar=reads + row_start_ops(len(case.leading), f.pieces),
        )
        return Work(knobs["cores"], (phase,))

    def run(self, rows: CoreRows) -> None:
        core, per_row = rows.core, rows.f.index_slices
        size, longer = divmod(rows.length, per_row)
        turns, bits = (
            cdiv(rows.f.pieces - core.index, core.count),
            _piece_bits(rows.length, per_row),
        )
        period = per_row // math.gcd(per_row, core.count) if longer else 1
        for turn in core.loop(turns, period=period):
            number = core.index + turn * core.count
            row, piece = divmod(number, per_row)
            start, count = even_share(piece, size, longer)
            for _ in core.alike(count, number == rows.f.pieces - 1):
                read_by_scalar(rows, row, 1, start, count, bits)

    def smaller(
        self, case: GatherCase, chip: Chip, knobs: Knobs
    ) -> Iterator[tuple[GatherCase, Knobs]]:
        size, longer = divmod(case.index.length, knobs["row_pieces"])
        pieces = min(knobs["row_pieces"], 3)
        length = size * pieces + min(longer, pieces - 1)
        small = with_rows(case, min(case.index.rows, 3), min(case.x.length, 1024), length)
        yield small, {"cores": min(knobs["cores"], 2), "row_pieces": pieces}


def _piece_bits(length: int, pieces: Amount) -> Amount:
    """Uneven pieces start at any element."""
    return length // pieces | (length % pieces > 0)


SCALAR_SPLIT = ScalarSplit()

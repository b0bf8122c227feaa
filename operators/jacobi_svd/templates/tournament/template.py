"""Jacobi SVD's one template: its knobs, their rules and space, and the fields that they give."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from cost_models.analytic import Work
from cost_models.arith import Amount, align_up, cdiv, where
from cost_models.chip import Chip
from cost_models.emulator import Core
from cost_models.instructions import MAX_REPEATS
from operators.jacobi_svd.case import JacobiCase
from operators.jacobi_svd.fields import JacobiFields
from operators.jacobi_svd.templates.tournament import kernel
from operators.jacobi_svd.templates.tournament.layout import (
    BLOCK,
    FLOAT_BYTES,
    MAX_BUCKET_ROWS,
    MAX_WORKSPACE_FLOATS,
    REPEAT,
    SYSTEM_WORKSPACE_BYTES,
    UbLayout,
)
from operators.jacobi_svd.templates.tournament.schedule import MAX_SWEEPS, Sets, stages_for
from operators.jacobi_svd.templates.tournament.work import work
from operators.knobs import (
    Extent,
    Kind,
    Knob,
    Knobs,
    Rule,
    at_most,
    branch,
    cores_over,
    fits_cores,
    fits_ub,
    select,
    shortened,
)
from operators.template import Template
from operators.tiling import Tiling

EVEN_SETS = {"set_deficit": 0, "set_spread": 1}
NO_PADS = {"w_pad": 0, "u_pad": 0, "record_pad": 0, "scratch_pad": 0}


class Tournament(Template[JacobiCase, JacobiFields]):
    name = "tournament"
    knobs = (
        cores_over(Extent("pairs of rows", lambda case, *_: case.rows // 2)),
        Knob(
            "set_deficit",
            "Rows by which a small set falls short of an even share",
            least=0,
            kind=Kind.SPLIT,
            extent=Extent(
                "an even share", lambda case, _, knobs: case.rows // (2 * knobs["cores"])
            ),
            field="globalSetSizeMin",
        ),
        Knob(
            "set_spread",
            "Rows that a large set has more than a small one",
            kind=Kind.SPLIT,
            extent=Extent("rows", lambda case, *_: case.rows),
            field="globalSetSizeMax",
        ),
        Knob(
            "bucket_rows",
            "Rows of a set that are in UB at once",
            extent=Extent(
                "the longest set", lambda case, _, knobs: Sets.of(case.rows, knobs).longest
            ),
            field="maxBucketSize",
        ),
        Knob(
            "w_pad",
            "Floats added to the pitch of the working rows",
            least=0,
            kind=Kind.CHOICE,
            field="nSizeAligned",
        ),
        Knob(
            "u_pad",
            "Floats added to the pitch of the rows of U",
            least=0,
            kind=Kind.CHOICE,
            field="uNSizeAligned",
        ),
        Knob(
            "record_pad",
            "Floats added to a bucket for each of its rows",
            least=0,
            kind=Kind.CHOICE,
            field="recordSizeAligned",
        ),
        Knob(
            "scratch_pad",
            "Floats added to the pitch that sizes the scratch rows",
            least=0,
            kind=Kind.CHOICE,
            field="tmpMemRowSizeAligned",
        ),
        Knob(
            "spare_workspace",
            "1 asks for the vendor's doubled workspace, 0 for what is used",
            0,
            kind=Kind.CHOICE,
        ),
    )

    def space(self, case: JacobiCase, chip: Chip) -> Iterable[Knobs]:
        cuts = [sets.knobs for sets in _useful_sets(case.rows, chip)]
        if not cuts:
            return []
        table: Knobs = {name: np.array([cut[name] for cut in cuts]) for name in cuts[0]}
        table = branch(table, "bucket_rows", range(1, MAX_BUCKET_ROWS + 1))
        # Buckets that hold a whole set all run the same steps. The vendor's size stands for those
        # with room to spare.
        sets, rows = Sets.of(case.rows, table), table["bucket_rows"]
        table = select(table, (rows <= sets.longest) | (rows == most_bucket_rows(case, chip)))
        # A pad can only gain by moving an operand to the other half of the bank groups, which takes
        # one repeat. Less than that straddles both halves, and more only adds traffic. The scratch
        # pad counts twice, as there are two blocks of scratch rows.
        for name in NO_PADS:
            pad = REPEAT // 2 if name == "scratch_pad" else REPEAT
            table = branch(table, name, (0, pad), least=0)
        return [branch(table, "spare_workspace", (0, 1), least=0)]

    def rules(self, case: JacobiCase, chip: Chip, knobs: Knobs) -> Iterator[Rule]:
        cores, sets, layout = knobs["cores"], Sets.of(case.rows, knobs), UbLayout.of(case, knobs)
        yield at_most("the sweep count", case.iterations, MAX_SWEEPS)
        yield Rule(cores & (cores - 1) == 0, "the core count {} is not a power of two", (cores,))
        yield fits_cores(align_up(cores, 2), chip)  # cores are launched in twos
        yield at_most("the set count, two for each core,", sets.total, case.rows)
        yield at_most("set_deficit", knobs["set_deficit"], case.rows // sets.total - 1)
        yield at_most("set_spread", knobs["set_spread"], case.rows)
        yield Rule(
            (sets.rows == case.rows) & (sets.small >= 0),
            "no {} sets of {} or {} rows add up to {}",
            (sets.total, sets.large_rows, sets.small_rows, case.rows),
        )
        yield at_most("bucket_rows", layout.bucket_rows, MAX_BUCKET_ROWS)
        for name in NO_PADS:
            message = f"{name} is {{}}, which is not a multiple of {BLOCK}"
            yield Rule(knobs[name] % BLOCK == 0, message, (knobs[name],))
        yield at_most("the tail of a working row", layout.tail(case.columns), REPEAT)
        yield at_most("the U pitch, which the W pitch bounds,", layout.u_pitch, layout.w_pitch)
        yield fits_ub(layout.size_bytes, chip.ub_bytes)
        yield at_most("a row's repeat count", layout.w_repeats, MAX_REPEATS)
        floats = case.batch * case.rows * layout.record_pitch
        message = "the workspace holds {} floats, more than 32-bit offsets reach"
        yield Rule(floats <= MAX_WORKSPACE_FLOATS, message, (floats,))
        yield at_most("spare_workspace", knobs["spare_workspace"], 1)

    def build(self, case: JacobiCase, chip: Chip, knobs: Knobs) -> Tiling[JacobiFields]:
        sets, layout = Sets.of(case.rows, knobs), UbLayout.of(case, knobs)
        rows, columns, block_dim = case.rows, case.columns, cdiv(knobs["cores"], 2)
        fields = JacobiFields(
            sweeps=case.iterations,
            stages=stages_for(sets.total),
            batch=case.batch % 2**32,
            rows=rows,
            columns=columns,
            cores=knobs["cores"],
            blocks=block_dim,
            large_set_rows=sets.large_rows,
            small_set_rows=sets.small_rows,
            sets=sets.total,
            large_sets=sets.large,
            small_sets=sets.small,
            ub_bytes=chip.ub_bytes,
            variant=kernel.VARIANTS[0],
            lanes=MAX_BUCKET_ROWS,
            a_row_bytes=columns * FLOAT_BYTES,
            a_pitch_bytes=align_up(columns, REPEAT) * FLOAT_BYTES,
            mask=REPEAT,
            w_tail=columns % REPEAT,
            u_rows=rows,
            u_columns=rows,
            u_tail=rows % REPEAT,
            v_rows=rows,
            v_columns=columns,
            v_pitch=align_up(columns, REPEAT),
            s_length=rows,
            record_length=columns + rows,
            scratch_length=columns,
            **layout._asdict(),
        )
        return Tiling(0, block_dim, workspace_bytes(case, knobs), fields)

    def recover(self, case: JacobiCase, chip: Chip, tiling: Tiling[JacobiFields]) -> Knobs:
        f, sets = tiling.struct, kernel.sets_of(tiling.struct)
        if sets.large_rows < sets.small_rows:  # no knob puts the small sets first
            sets = Sets(sets.total, sets.small, sets.small_rows, sets.large_rows)
        uneven = sets.large > 0 and sets.small > 0 and sets.large_rows > sets.small_rows
        knobs = {
            **(sets.knobs if uneven else EVEN_SETS),
            "cores": f.cores,
            "bucket_rows": f.bucket_rows,
            "w_pad": f.w_pitch - align_up(case.columns, REPEAT),
            "u_pad": f.u_pitch - align_up(case.rows, REPEAT),
            "record_pad": f.record_pitch - f.w_pitch - f.u_pitch,
            "scratch_pad": f.scratch_pitch - f.w_pitch,
        }
        used_bytes = workspace_bytes(case, knobs | {"spare_workspace": 0})
        return knobs | {"spare_workspace": int(tiling.workspace_bytes > used_bytes)}

    def work(self, case: JacobiCase, chip: Chip, knobs: Knobs) -> Work:
        return work(case, chip, knobs)

    def kernel(self, core: Core, key: int, fields: JacobiFields, dtype: str) -> Iterator[None]:
        return kernel.run(core, fields)

    def smaller(
        self, case: JacobiCase, chip: Chip, knobs: Knobs
    ) -> Iterator[tuple[JacobiCase, Knobs]]:
        def on(sets: Sets, batch: int = 1, sweeps: int = 1) -> tuple[JacobiCase, Knobs]:
            shape = min(batch, case.batch), sets.rows, case.columns
            fewer = replace(case, shape=shape, iterations=min(sweeps, case.iterations))
            return fewer, {**knobs, **sets.knobs}

        sets, bucket_rows = Sets.of(case.rows, knobs), knobs["bucket_rows"]
        yield from (on(sets, 2, 2), on(sets, 2), on(sets))
        # Then sets lose whole buckets, and then the tournament loses half of its sets at a time.
        small_rows = shortened(sets.small_rows, bucket_rows, 2)
        spread = shortened(knobs["set_spread"], bucket_rows, 1) if sets.large else 1
        sets = sets._replace(large_rows=small_rows + spread, small_rows=small_rows)
        yield on(sets)
        while sets.total > 4:
            total = sets.total // 2
            sets = sets._replace(total=total, large=min(cdiv(sets.large, 2), total - 1))
            yield on(sets)


TOURNAMENT = Tournament()


def most_bucket_rows(case: JacobiCase, chip: Chip) -> int:
    """The largest unpadded bucket that fits UB, or 0."""
    sizes = range(1, MAX_BUCKET_ROWS + 1)
    layouts = (UbLayout.of(case, NO_PADS | {"bucket_rows": rows}) for rows in sizes)
    return sum(layout.size_bytes <= chip.ub_bytes for layout in layouts)


def workspace_bytes(case: JacobiCase, knobs: Knobs) -> Amount:
    record = UbLayout.of(case, knobs).record_pitch
    row_floats = where(knobs["spare_workspace"], 2 * (record + 1), record)
    return SYSTEM_WORKSPACE_BYTES + case.batch * case.rows * row_floats * FLOAT_BYTES


def _useful_sets(rows: int, chip: Chip) -> Iterator[Sets]:
    """For each core count, the even cut and the uneven ones that may beat it.

    Some core holds a large set in every phase, and all wait for it. So large sets can only pay by
    filling lanes, and more than one bucket over the even share fills no more.
    """
    for stage in range(min(rows // 2, chip.cores).bit_length()):
        total = 2 << stage
        share = rows // total
        if rows % total == 0:
            yield Sets(total, 0, share + 1, share)
        for large_rows in range(share + 1, share + MAX_BUCKET_ROWS + 1):
            for large in range(1, total):
                small_rows, rest = divmod(rows - large * large_rows, total - large)
                if small_rows > 0 and rest == 0:
                    yield Sets(total, large, large_rows, small_rows)

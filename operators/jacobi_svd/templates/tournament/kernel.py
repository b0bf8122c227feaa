"""The device kernel: sweeps of phases, in each of which a core rotates two sets of every matrix."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from cost_models.arith import align_down
from cost_models.emulator import Core, Pointer
from cost_models.errors import KernelFault
from cost_models.instructions import MAX_REPEATS
from cost_models.tensors import WORKSPACE, Array
from operators.jacobi_svd.fields import JacobiFields
from operators.jacobi_svd.templates.tournament import blocks, rotations
from operators.jacobi_svd.templates.tournament.layout import (
    BLOCK,
    FLOAT_BYTES,
    LEFT,
    MAX_BUCKET_ROWS,
    MAX_WORKSPACE_FLOATS,
    REPEAT,
    RIGHT,
    UbLayout,
    UbRows,
)
from operators.jacobi_svd.templates.tournament.rotations import Bucket
from operators.jacobi_svd.templates.tournament.schedule import (
    MAX_SWEEPS,
    RowRange,
    Sets,
    Step,
    cross_steps,
    itineraries,
    self_steps,
    stages_for,
)

VARIANTS = (32, 64)
"""The values of `JacobiFields.variant` for which the kernel has code. They behave alike."""


def layout_of(f: JacobiFields) -> UbLayout:
    return UbLayout(
        f.bucket_rows,
        f.w_repeats,
        f.u_repeats,
        f.w_pitch,
        f.u_pitch,
        f.record_pitch,
        f.scratch_pitch,
    )


def sets_of(f: JacobiFields) -> Sets:
    return Sets(f.sets, min(f.large_sets, f.sets), f.large_set_rows, f.small_set_rows)


def run(core: Core, f: JacobiFields) -> Iterator[None]:
    layout, sets = layout_of(f), sets_of(f)
    if cause := next(_faults(f, layout, sets, core.count), None):
        raise KernelFault(cause)
    # The kernel takes UB as one buffer and carves it up itself, so no copy overlaps any compute.
    ub = core.allocate("ub", align_down(f.ub_bytes))
    core.working_set(WORKSPACE, f.batch * f.rows * f.record_pitch * FLOAT_BYTES)

    plans = itineraries(f.sets, f.stages, min(f.cores, core.count))
    plan = plans[core.index] if core.index < len(plans) else (None,) * len(plans[0])
    kinds = tuple([pair and (pair[0] < sets.large, pair[1] < sets.large) for pair in plan])

    def phases(numbers: range, *, fresh: bool = False, final: bool = False) -> Iterator[None]:
        for number in numbers:
            if pair := plan[number]:
                for _ in core.alike("phase", kinds[number], number == 0, fresh, final):
                    left, right = map(sets.run, pair)
                    for index in core.loop(f.batch):
                        matrix = _MatrixPasses(core, f, layout, ub, index)
                        if number == 0:
                            matrix.within(left, fresh=fresh)
                            matrix.within(right, fresh=fresh)
                        matrix.between(left, right, final=final)
            core.barrier()
            yield

    # Only the run's first phase reads A, and only its last writes U and V.
    order = range(len(plan))
    for _ in core.alike("core", kinds):
        for sweep in core.loop(f.sweeps, first_differs=True):
            final = sweep == f.sweeps - 1
            yield from phases(order[:1], fresh=sweep == 0, final=final and len(order) == 1)
            for _ in core.alike("middle phases", kinds):
                yield from phases(order[1:-1])
            yield from phases(order[1:][-1:], final=final)


def _faults(f: JacobiFields, layout: UbLayout, sets: Sets, launched: int) -> Iterator[str]:
    """Fields that hang the device or break a limit inside a block, where no bound would show."""
    sizes = [sets.large_rows] * (sets.large > 0) + [sets.small_rows] * (sets.small > 0)
    if f.variant not in VARIANTS or 0 in (f.sweeps, f.stages, f.batch, f.cores, f.sets):
        yield "the fields leave the kernel nothing to do, so it writes no output"
    if f.sweeps > MAX_SWEEPS:
        yield f"the 16-bit sweep counter never reaches {f.sweeps}, so the kernel never ends"
    if f.sets > 2 * min(f.cores, launched):
        yield f"{min(f.cores, launched)} running cores leave some of the {f.sets} sets unwritten"
    if f.stages > stages_for(f.sets):
        yield f"the last of {f.stages} stages pairs none of {f.sets} sets, so it writes no output"
    if 0 in sizes:
        yield "a set is empty, so its core waits for a load that it never issues"
    if min(f.bucket_rows, max(sizes)) > MAX_BUCKET_ROWS:
        yield f"a bucket has more rows than the {MAX_BUCKET_ROWS} lanes that hold its norms"
    if f.mask != REPEAT:
        yield f"a mask of {f.mask} lanes does not match the {REPEAT} that rows are laid out for"
    if not all(1 <= repeats <= MAX_REPEATS for repeats in (f.w_repeats, f.u_repeats)):
        yield f"rows take {f.w_repeats} and {f.u_repeats} repeats; the range is 1 to {MAX_REPEATS}"
    if any(n % BLOCK for n in (f.w_pitch, f.u_pitch, f.record_pitch, layout.sines.start)):
        yield "a pitch starts rows off UB's 32-byte blocks"
    if not 0 <= (tail := layout.tail(f.columns)) <= REPEAT:
        yield f"the fill of a row's tail has {tail} lanes; the instruction takes 0 to {REPEAT}"
    if f.batch * f.rows * f.record_pitch > MAX_WORKSPACE_FLOATS:
        yield "the kernel's 32-bit offsets into the workspace wrap"


class _MatrixPasses(NamedTuple):
    """One core's passes over one matrix of the batch."""

    core: Core
    f: JacobiFields
    layout: UbLayout
    ub: Pointer
    number: int

    def within(self, rows: RowRange, *, fresh: bool) -> None:
        """Pair all rows of one set. The first bucket's turn touches, and so checks, every row."""
        self._lead(rows, fresh=fresh)
        for _ in self.core.alike("within", rows.rows):
            for done in range(self.f.bucket_rows, rows.rows, self.f.bucket_rows):
                self._lead(RowRange(rows.start + done, rows.rows - done), fresh=False)

    def between(self, lefts: RowRange, rights: RowRange, *, final: bool) -> None:
        """Pair each row of one set with each of the other."""
        for left in self._buckets(LEFT, lefts):
            self._load(left, fresh=False)
            is_last = left.start + left.rows == lefts.start + lefts.rows
            self._meet(left, rights, fresh=False, final=final and is_last)
            self._store(left, final=final)

    def _lead(self, rows: RowRange, *, fresh: bool) -> None:
        """Pair the first bucket of these rows with itself and with all the rest."""
        left = Bucket(LEFT, rows.start, min(rows.rows, self.f.bucket_rows))
        self._load(left, fresh=fresh)
        for _ in self.core.alike("self steps", left.rows):
            for step in self_steps(left.rows):
                self._step(blocks.SELF, left, left, step)
        rest = RowRange(rows.start + left.rows, rows.rows - left.rows)
        self._meet(left, rest, fresh=fresh, final=False)
        self._store(left, final=False)

    def _meet(self, left: Bucket, rights: RowRange, *, fresh: bool, final: bool) -> None:
        for right in self._buckets(RIGHT, rights):
            self._load(right, fresh=fresh)
            for _ in self.core.alike("cross steps", left.rows, right.rows):
                for step in cross_steps(left.rows, right.rows):
                    self._step(blocks.CROSS, left, right, step)
            self._store(right, final=final)

    def _buckets(self, side: int, rows: RowRange) -> Iterator[Bucket]:
        for start, count in self.core.tiles(rows.rows, self.f.bucket_rows):
            yield Bucket(side, rows.start + start, count)

    # Vector work

    def _step(self, kind: blocks.StepKind, left: Bucket, right: Bucket, step: Step) -> None:
        layout, pairs = self.layout, len(step[0])
        self.ub.check(layout.cosines.address(pairs), "write")
        block = blocks.step(self.core.chip, layout, kind, pairs)
        self._compute(block, partial(rotations.rotate, layout, left, right, step))

    def _compute(self, block: blocks.VectorBlock, function: Callable[[Array], None]) -> None:
        self.core.vector(block.use, function, (self.ub.rest(np.float32),), counts=block.counts)

    # Copies

    def _load(self, bucket: Bucket, *, fresh: bool) -> None:
        core, f, layout = self.core, self.f, self.layout
        if not fresh:
            core.load(*self._records(bucket), f.record_pitch * FLOAT_BYTES, bucket.rows)
            core.load(*self._norms(bucket), bucket.rows * FLOAT_BYTES, grain_bytes=FLOAT_BYTES)
            return
        core.load(
            self.ub.at(layout.w(bucket.side).address(0)),
            self._gm("a", bucket, f.rows, f.columns),
            f.columns * FLOAT_BYTES,
            bucket.rows,
            ub_pitch_bytes=f.w_pitch * FLOAT_BYTES,
            zero_pad=True,
        )
        block = blocks.first_loads(layout, f.columns, 1, bucket.rows).block(core.chip)
        self._compute(block, partial(rotations.begin, layout, bucket, f.columns))

    def _store(self, bucket: Bucket, *, final: bool) -> None:
        core, f, layout = self.core, self.f, self.layout
        if final:
            block = blocks.outputs(layout, 1, bucket.rows).block(core.chip)
            self._compute(block, partial(rotations.finish, layout, bucket))
            self._output("u", bucket, layout.u(bucket.side, bucket.rows), f.u_rows, f.u_columns)
            self._output("v", bucket, layout.w(bucket.side), f.v_rows, f.v_columns)
        else:
            in_ub, in_gm = self._records(bucket)
            core.store(in_gm, in_ub, f.record_pitch * FLOAT_BYTES, bucket.rows)
        in_ub, in_gm = self._norms(bucket)
        core.store(in_gm, in_ub, bucket.rows * FLOAT_BYTES, grain_bytes=FLOAT_BYTES)

    def _output(self, tensor: str, bucket: Bucket, source: UbRows, rows: int, columns: int) -> None:
        self.core.store(
            self._gm(tensor, bucket, rows, columns),
            self.ub.at(source.address(0)),
            columns * FLOAT_BYTES,
            bucket.rows,
            ub_pitch_bytes=source.pitch * FLOAT_BYTES,
        )

    def _records(self, bucket: Bucket) -> tuple[Pointer, Pointer]:
        """A bucket's place in UB, and in the workspace between uses."""
        in_ub = self.ub.at(self.layout.bucket(bucket.side) * FLOAT_BYTES)
        return in_ub, self._gm(WORKSPACE, bucket, self.f.rows, self.f.record_pitch)

    def _norms(self, bucket: Bucket) -> tuple[Pointer, Pointer]:
        """The same for its norms, which wait in S."""
        in_ub = self.ub.at(self.layout.norms(bucket.side) * FLOAT_BYTES)
        return in_ub, self._gm("s", bucket, self.f.s_length, 1)

    def _gm(self, tensor: str, bucket: Bucket, rows: int, pitch: int) -> Pointer:
        return self.core.gm[tensor].at((self.number * rows + bucket.start) * pitch * FLOAT_BYTES)

"""Where the kernel keeps things in UB, in floats, for one tiling or a table.

UB holds the norms and other small values, three buckets of which two are used, two blocks of
scratch rows, and one repeat of sines and of cosines for each pair.
"""

from typing import NamedTuple

from cost_models.arith import BLOCK_BYTES, REPEAT_BYTES, Amount, align_up, cdiv
from operators.jacobi_svd.case import JacobiCase
from operators.knobs import Knobs

FLOAT_BYTES = 4
BLOCK = BLOCK_BYTES // FLOAT_BYTES
REPEAT = REPEAT_BYTES // FLOAT_BYTES
MAX_BUCKET_ROWS = BLOCK
"""A bucket's norms share one block."""
MAX_WORKSPACE_FLOATS = 2**32
"""The kernel's offsets have 32 bits."""
SYSTEM_WORKSPACE_BYTES = 2**24
SMALL_VALUES = 32 * BLOCK
LEFT, RIGHT = 0, 1


class UbRows(NamedTuple):
    """Rows in UB, of which an instruction covers `repeats` whatever the pitch."""

    start: Amount
    pitch: Amount
    repeats: Amount

    def address(self, row: Amount) -> Amount:
        return (self.start + row * self.pitch) * FLOAT_BYTES


class UbLayout(NamedTuple):
    bucket_rows: Amount
    w_repeats: int
    u_repeats: int
    w_pitch: Amount
    u_pitch: Amount
    record_pitch: Amount
    """What one row of W and of U take together, in a bucket and in the workspace."""
    scratch_pitch: Amount

    @classmethod
    def of(cls, case: JacobiCase, knobs: Knobs) -> "UbLayout":
        w_repeats, u_repeats = cdiv(case.columns, REPEAT), cdiv(case.rows, REPEAT)
        w_pitch, u_pitch = w_repeats * REPEAT + knobs["w_pad"], u_repeats * REPEAT + knobs["u_pad"]
        record, scratch = w_pitch + u_pitch + knobs["record_pad"], w_pitch + knobs["scratch_pad"]
        return cls(knobs["bucket_rows"], w_repeats, u_repeats, w_pitch, u_pitch, record, scratch)

    def norms(self, side: int) -> int:
        return side * BLOCK

    def bucket(self, side: int) -> Amount:
        return SMALL_VALUES + side * self.bucket_rows * self.record_pitch

    def w(self, side: int) -> UbRows:
        """A bucket's working rows, which start as rows of A and end as rows of V."""
        return UbRows(self.bucket(side), self.w_pitch, self.w_repeats)

    def u(self, side: int, rows: Amount) -> UbRows:
        return UbRows(self.bucket(side) + rows * self.w_pitch, self.u_pitch, self.u_repeats)

    def scratch(self, side: int, like: UbRows) -> UbRows:
        """Where one side's rows are rotated before they are copied back."""
        start = self.bucket(3) + side * self.bucket_rows * self.w_pitch
        return UbRows(start, like.pitch, like.repeats)

    @property
    def sines(self) -> UbRows:
        """Dot products also gather their partial sums here."""
        return UbRows(self.bucket(3) + 2 * self.bucket_rows * self.scratch_pitch, REPEAT, 1)

    @property
    def cosines(self) -> UbRows:
        return UbRows(self.sines.start + self.bucket_rows * REPEAT, REPEAT, 1)

    @property
    def size_bytes(self) -> Amount:
        return self.cosines.address(self.bucket_rows)

    def tail(self, columns: int) -> Amount:
        """Floats of a working row that the load of A leaves for one masked fill to clear."""
        return self.w_pitch - align_up(columns, BLOCK)

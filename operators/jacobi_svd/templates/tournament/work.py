"""The kernel's work in closed form, over all cores and along the slowest core of each phase."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cost_models.analytic import Phase, Work
from cost_models.arith import Amount, cdiv, grain
from cost_models.chip import Chip
from cost_models.copies import Copy
from cost_models.instructions import Ops, ops
from cost_models.tensors import WORKSPACE
from operators.jacobi_svd.case import JacobiCase
from operators.jacobi_svd.templates.tournament import blocks
from operators.jacobi_svd.templates.tournament.layout import FLOAT_BYTES, UbLayout
from operators.jacobi_svd.templates.tournament.schedule import Sets
from operators.knobs import Knobs, row_hashes


@dataclass(frozen=True)
class Tally:
    """What passes over sets add up to."""

    buckets: Amount
    """Loaded, and as many stored."""
    rows: Amount
    """In those buckets."""
    round_trips: Amount
    """Waits for a load and then for a store. Copies that follow each other share one wait."""
    cross_steps: Amount
    cross_pairs: Amount
    self_steps: Amount = 0
    self_pairs: Amount = 0

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(*(mine + vars(other)[name] for name, mine in vars(self).items()))

    def __mul__(self, times: Amount) -> "Tally":
        return Tally(*(amount * times for amount in vars(self).values()))


class Sweep(NamedTuple):
    """One sweep over one matrix."""

    total: Tally
    path: Tally
    """The slowest core of each phase, for which the others wait."""


def sweep(sets: Sets, bucket_rows: Amount) -> Sweep:
    large, small = sets.large_rows, sets.small_rows
    in_large, in_small = _within(large, bucket_rows), _within(small, bucket_rows)
    both_large, mixed, both_small = (
        _between(left, right, bucket_rows)
        for left, right in ((large, large), (large, small), (small, small))
    )
    total = (
        in_large * sets.large
        + in_small * sets.small
        + both_large * _pairs(sets.large)
        + mixed * (sets.large * sets.small)
        + both_small * _pairs(sets.small)
    )
    # The large sets come first, so they meet each other in the phases of their own tournament.
    # Core 0 holds the largest two when the sets are paired within.
    early, held = _phases(sets.large), np.minimum(sets.large, 2)
    late = sets.total - 1 - early
    path = (
        in_large * held
        + in_small * (2 - held)
        + both_large * early
        + mixed * (late * (sets.large > 0))
        + both_small * (late * (sets.large == 0))
    )
    return Sweep(total, path)


def work(case: JacobiCase, chip: Chip, knobs: Knobs) -> Work:
    sets, layout = Sets.of(case.rows, knobs), UbLayout.of(case, knobs)
    batch = float(case.batch)  # a table's totals can pass 64-bit integers
    total, path = (part * (batch * case.iterations) for part in sweep(sets, layout.bucket_rows))

    # Every bucket comes from A once and goes to U and V once. Its other moves use the workspace.
    large, small = (cdiv(rows, layout.bucket_rows) for rows in (sets.large_rows, sets.small_rows))
    buckets, rows = batch * (sets.large * large + sets.small * small), batch * case.rows
    a, u, v = (
        _rows_copy(tensor, buckets, rows, columns)
        for tensor, columns in (("a", case.columns), ("u", case.rows), ("v", case.columns))
    )
    moves, moved_rows = total.buckets - buckets, total.rows - rows
    records = _rows_copy(WORKSPACE, moves, moved_rows, layout.record_pitch)
    mean_rows = total.rows / total.buckets
    exchange = Phase(
        steps=path.round_trips,
        sharing=total.rows / path.rows,
        loads=(a, records, _norms_copy(moves, moved_rows, mean_rows)),
        stores=(u, v, records, _norms_copy(total.buckets, total.rows, mean_rows)),
    )

    held = np.minimum(sets.large, 2)
    held_buckets = held * large + (2 - held) * small
    held_rows = held * sets.large_rows + (2 - held) * sets.small_rows
    vector = (
        blocks.short_use(chip, blocks.CROSS, path.cross_steps, path.cross_pairs)
        + blocks.short_use(chip, blocks.SELF, path.self_steps, path.self_pairs)
        + _pair_use(chip, layout) * (path.cross_pairs + path.self_pairs)
        + blocks.first_loads(layout, case.columns, held_buckets, held_rows).use(chip) * batch
        + blocks.outputs(layout, held_buckets, held_rows).use(chip) * batch
    )
    # Nothing overlaps, so rotations are a phase of their own, in which only the path counts.
    rotate = Phase(steps=path.cross_steps + path.self_steps, sharing=1, vector=vector)

    touched_bytes = rows * layout.record_pitch * FLOAT_BYTES
    return Work(
        block_dim=cdiv(knobs["cores"], 2),
        phases=(exchange, rotate),
        workspace_bytes=touched_bytes,
        working_set_bytes={WORKSPACE: touched_bytes},
        barriers=case.iterations * (sets.total - 1),
    )


def _pair_use(chip: Chip, layout: UbLayout) -> Ops:
    """This is most of the pricing, and a table's thousands of tilings share a few layouts."""
    columns = np.broadcast_arrays(*layout)
    if not columns[0].ndim:
        return blocks.pair_use(chip, layout)
    hashes = row_hashes(np.stack(columns, axis=1))
    _, first, inverse = np.unique(hashes, return_index=True, return_inverse=True)
    use = blocks.pair_use(chip, UbLayout._make(column[first] for column in columns))
    return ops(**{name: np.broadcast_to(each, len(first))[inverse] for name, each in use.amounts})


def _within(rows: Amount, bucket_rows: Amount) -> Tally:
    buckets, last = _cut(rows, bucket_rows)
    meetings = _pairs(buckets)
    self_pairs = (buckets - 1) * _pairs(bucket_rows) + _pairs(last)
    return Tally(
        buckets=buckets + meetings,
        rows=buckets * rows - meetings * bucket_rows,
        # Self steps put one more wait between a left bucket's load and the next.
        round_trips=meetings + (buckets - 1) * (bucket_rows > 1) / 2 + 1,
        cross_steps=meetings * bucket_rows,
        cross_pairs=_pairs(rows) - self_pairs,
        self_steps=(buckets - 1) * _phases(bucket_rows) + _phases(last),
        self_pairs=self_pairs,
    )


def _between(left_rows: Amount, right_rows: Amount, bucket_rows: Amount) -> Tally:
    lefts, last_left = _cut(left_rows, bucket_rows)
    rights, last_right = _cut(right_rows, bucket_rows)
    meetings = lefts * rights
    return Tally(
        buckets=lefts + meetings,
        rows=left_rows + lefts * right_rows,
        round_trips=meetings,
        cross_steps=(meetings - 1) * bucket_rows + np.maximum(last_left, last_right),
        cross_pairs=left_rows * right_rows,
    )


def _cut(rows: Amount, bucket_rows: Amount) -> tuple[Amount, Amount]:
    """A set's buckets, and the rows of the last."""
    buckets = cdiv(rows, bucket_rows)
    return buckets, rows - (buckets - 1) * bucket_rows


def _pairs(players: Amount) -> Amount:
    return players * (players - 1) // 2


def _phases(players: Amount) -> Amount:
    """Of a tournament, which rounds its players up to a power of two."""
    return 2 ** np.ceil(np.log2(np.maximum(players, 1))) - 1


def _rows_copy(tensor: str, buckets: Amount, rows: Amount, floats: Amount) -> Copy:
    row_bytes = floats * FLOAT_BYTES
    return Copy(tensor, buckets, rows, rows * row_bytes, row_bytes, grain(row_bytes))


def _norms_copy(buckets: Amount, rows: Amount, mean_rows: Amount) -> Copy:
    return Copy("s", buckets, buckets, rows * FLOAT_BYTES, mean_rows * FLOAT_BYTES, FLOAT_BYTES)

"""What vector and scalar instructions use, in units that the timing parameters price."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from cost_models import banks
from cost_models.arith import BLOCK_BYTES, REPEAT_BYTES, Amount, align_up, cdiv
from cost_models.chip import Chip, Rates

MAX_REPEATS = 255
TRANSPOSE_ROWS = 16
_SCALAR_LINE_BYTES = 64


@dataclass(frozen=True, slots=True)
class Ops:
    """Amounts of timing parameters. Kernels add and scale them, and never see a cycle count."""

    amounts: tuple[tuple[str, Amount], ...] = ()

    def __add__(self, other: "Ops") -> "Ops":
        return Ops(self.amounts + other.amounts)

    def __mul__(self, times: Amount) -> "Ops":
        return Ops(tuple((name, amount * times) for name, amount in self.amounts))

    def totals(self) -> dict[str, Amount]:
        """One amount for each parameter."""
        totals: dict[str, Amount] = {}
        for name, amount in self.amounts:
            totals[name] = totals.get(name, 0.0) + amount
        return totals

    def cycles(self, rates: Rates) -> Amount:
        return sum(rates[name] * amount for name, amount in self.amounts)


NOTHING = Ops()


def ops(**amounts: Amount) -> Ops:
    return Ops(tuple(amounts.items()))


def over_tiles(length: Amount, tile: Amount, use: Callable[[Amount], Ops]) -> Ops:
    """What all tiles of a length use, given what one of any size does."""
    full = cdiv(length, tile) - 1
    total: Ops = use(tile) * full + use(length - full * tile)
    return total


def repeats_of(size_bytes: Amount) -> Amount:
    return cdiv(size_bytes, REPEAT_BYTES)


def elementwise(
    chip: Chip, repeats: Amount, destination: Amount = 0, *sources: Amount, calls: Amount = 1
) -> Ops:
    """`calls` simple instructions, `repeats` in all, on contiguous data at these addresses."""
    if chip.arch == 3510:
        body = registers(repeats, arithmetic=1, loads=len(sources), stores=1)
        return ops(vector_call=calls) + body
    plain = ops(vector_call=calls, vector_slot=repeats)
    if not sources:
        return plain
    overlaps = banks.write_overlaps(chip, destination, sources[0])
    if len(sources) == 1:
        return plain + ops(bank_overlap=repeats * overlaps)
    collide = banks.sources_collide(*sources)
    overlaps = overlaps | banks.write_overlaps(chip, destination, sources[1])
    # A repeat that waits for its second source has time for its write.
    return plain + ops(bank_conflict=repeats * collide, bank_overlap=repeats * (overlaps > collide))


def registers(count: Amount, *, arithmetic: Amount = 0, loads: int = 0, stores: int = 0) -> Ops:
    """On 3510, `count` turns of a loop inside a vector function.

    `arithmetic` sums the documented intervals of a turn's instructions. Two issue in a cycle, and
    UB serves two accesses a cycle, of which one may be a store.
    """
    accesses = max(cdiv(loads + stores, 2), stores)
    return ops(vector_slot=count * np.maximum(arithmetic / 2, accesses))


def conflicts(count: Amount, cycles: Amount, *, hidden: Amount) -> Ops:
    """What `count` accesses of `cycles` each add to instructions that take `hidden` anyway."""
    return ops(bank_conflict=count * np.maximum(cycles - hidden, 0))


def gather(elements: Amount, item_bytes: int) -> Ops:
    """On 2201, a Gather within UB: one instruction for the full repeats, one for the rest."""
    lanes = REPEAT_BYTES // item_bytes
    calls = (elements >= lanes) * 1 + (elements % lanes > 0)
    return ops(vector_call=calls, gather_element=elements)


def gather_lanes(item_bytes: int) -> int:
    """On 3510, the elements of one register's gather. Bytes are widened to 16 bits on the way."""
    return REPEAT_BYTES // max(item_bytes, 2)


def transposition(
    chip: Chip, rows: Amount, columns: Amount, item_bytes: int, calls: Amount, repeats: Amount
) -> Ops:
    """TransDataTo5HD calls with `repeats` in all, on tiles of this size.

    A repeat moves 16 blocks in two slots at best: it reads one block from each of 16 rows, and
    writes the columns that they hold.
    """
    written_rows = BLOCK_BYTES // item_bytes
    read = banks.strided_cycles(chip, align_up(columns * item_bytes), TRANSPOSE_ROWS)
    write_pitch = align_up(rows, TRANSPOSE_ROWS) * item_bytes
    write = banks.strided_cycles(
        chip, write_pitch, written_rows, TRANSPOSE_ROWS // written_rows, write=True
    )
    plain = ops(vector_call=calls, vector_slot=2 * repeats)
    return plain + conflicts(repeats, np.maximum(read, write), hidden=2)


def scalar_reads(chip: Chip, reads: Amount, table_bytes: Amount, table_reads: Amount) -> Ops:
    """Scalar reads of global memory, from tables that each get `table_reads` at random places."""
    lines = cdiv(table_bytes, _SCALAR_LINE_BYTES)
    first_touches = lines * -np.expm1(-table_reads / lines) / table_reads
    evicted = 1 - chip.scalar_cache_bytes / table_bytes
    return ops(scalar_gm_read=reads, scalar_gm_miss=reads * np.maximum(first_touches, evicted))

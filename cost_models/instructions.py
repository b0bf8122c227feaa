"""What vector and scalar instructions use, in units that the timing parameters price."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, reduce
from itertools import combinations, starmap
from operator import or_
from typing import NamedTuple

import numpy as np

from cost_models import banks
from cost_models.arith import BLOCK_BYTES, REPEAT_BYTES, Amount, align_up, cdiv
from cost_models.chip import Chip, Rates
from cost_models.errors import AutotuneError
from cost_models.prices import GATHER, SIMPLE, PriceRow, extra_cycles, price_rows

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


def instruction_names() -> frozenset[str]:
    """The Ascend C calls that `instruction` prices, on any chip."""
    return frozenset(name for row in price_rows(2201).values() for name in row.names)


def instruction(
    chip: Chip,
    name: str,
    item_bytes: int,
    repeats: Amount,
    destination: Amount = 0,
    *sources: Amount,
    calls: Amount = 1,
    block_strides: Sequence[int] = (),
) -> Ops:
    """`calls` of one Ascend C instruction, `repeats` in all, on operands at these UB addresses.

    `item_bytes` is that of the wider type. `block_strides` has, for the destination and then each
    source, the blocks from one block of a repeat to the next: 1 is contiguous, and 0 broadcasts.
    Addresses count by their bank and group, and by whether two sources are one: that is read once.

    It uses what a simple instruction does, and its row's parameter for whatever it takes longer.
    """
    row = _row_of(chip.arch, name)
    if block_strides and len(block_strides) != 1 + len(sources):
        raise AutotuneError(
            f"{name} has {1 + len(sources)} operands, but {len(block_strides)} block strides"
        )
    if row.parameter == GATHER and chip.arch == 2201:
        return ops(vector_call=calls, gather_element=repeats * (REPEAT_BYTES // item_bytes))
    simple_slots, slots, per_call, per_repeat = _shares(chip.arch, name, item_bytes, len(sources))
    use = ops(vector_call=calls, vector_slot=repeats * simple_slots)
    if per_call or per_repeat:
        use += ops(**{row.parameter: calls * per_call + repeats * per_repeat})
    if any(stride != 1 for stride in block_strides):
        return use + _strided_stalls(chip, repeats, slots, (destination, *sources), block_strides)
    return use + _contiguous_stalls(chip, repeats, slots, destination, sources)


def elementwise(
    chip: Chip, repeats: Amount, destination: Amount = 0, *sources: Amount, calls: Amount = 1
) -> Ops:
    """`instruction` for any of the simple ones, such as Add, on contiguous data."""
    return instruction(chip, "Add", 4, repeats, destination, *sources, calls=calls)


def interval(chip: Chip, name: str, item_bytes: int) -> float:
    """The slots of one repeat or register, which is what `registers` sums on 3510."""
    simple = price_rows(chip.arch)[SIMPLE]
    return _row_of(chip.arch, name).cycles(item_bytes) / simple.cycles(item_bytes)


@cache
def _row_of(arch: int, name: str) -> PriceRow:
    for row in price_rows(arch).values():
        if name in row.names:
            return row
    known = ", ".join(sorted(instruction_names()))
    raise AutotuneError(f"the instruction {name!r} has no price; these do: {known}")


class _Shares(NamedTuple):
    simple_slots: float
    """Of a repeat of a simple instruction with as many sources."""
    slots: float
    extra_per_call: float = 0
    """This and the next are amounts of the row's parameter."""
    extra_per_repeat: float = 0


@cache
def _shares(arch: int, name: str, item_bytes: int, sources: int) -> _Shares:
    row, simple = _row_of(arch, name), price_rows(arch)[SIMPLE]
    register = registers(1, arithmetic=1, loads=sources, stores=1)
    slots = float(register.totals()["vector_slot"]) if arch == 3510 else 1
    if row.parameter in (SIMPLE, GATHER) or not (unit_cycles := extra_cycles(row, arch)[0]):
        return _Shares(slots, slots)
    slot_cycles = simple.cycles(item_bytes)
    call_cycles = max(row.start_cycles - simple.start_cycles, 0)
    repeat_cycles = max(row.cycles(item_bytes) - slots * slot_cycles, 0)
    own_slots = slots + repeat_cycles / slot_cycles
    return _Shares(slots, own_slots, call_cycles / unit_cycles, repeat_cycles / unit_cycles)


def _contiguous_stalls(
    chip: Chip, repeats: Amount, hidden: float, destination: Amount, sources: Sequence[Amount]
) -> Ops:
    """On 2201 these make a repeat take two cycles at most, which a slow one takes anyway."""
    if chip.arch == 3510 or hidden >= 2 or not sources:
        return NOTHING
    overlaps = reduce(or_, [banks.write_overlaps(chip, destination, at) for at in sources])
    if len(sources) == 1:
        return ops(bank_overlap=repeats * overlaps)
    collide = reduce(or_, starmap(banks.sources_collide, combinations(sources, 2)))
    # A repeat that waits for its second source has time for its write.
    return ops(bank_conflict=repeats * collide, bank_overlap=repeats * (overlaps > collide))


def _strided_stalls(
    chip: Chip, repeats: Amount, hidden: float, addresses: Sequence[Amount], strides: Sequence[int]
) -> Ops:
    """A strided operand conflicts with itself. Only contiguous ones are taken to meet."""
    cycles = max(
        int(banks.strided_cycles(chip, stride * BLOCK_BYTES, write=place == 0))
        for place, stride in enumerate(strides)
    )
    if cycles > 1:
        return conflicts(repeats, cycles, hidden=hidden)
    sources = [at for at, stride in zip(addresses[1:], strides[1:], strict=True) if stride == 1]
    stalls = _contiguous_stalls(chip, repeats, hidden, addresses[0], sources)
    return stalls if strides[0] == 1 else ops(bank_conflict=stalls.totals().get("bank_conflict", 0))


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


def reads_in_a_line(run: int, item_bytes: int) -> float:
    """Of so many consecutive elements, which start at a multiple of their length."""
    run_bytes = run * item_bytes
    straddling = _SCALAR_LINE_BYTES - math.gcd(run_bytes, _SCALAR_LINE_BYTES)
    return run * _SCALAR_LINE_BYTES / (run_bytes + straddling)


def scalar_reads(
    chip: Chip, reads: Amount, table_bytes: Amount, table_reads: Amount, run: Amount = 1
) -> Ops:
    """Scalar reads of global memory, from tables that each get `table_reads` at random places.

    Only the first of each `run` of reads can miss: the others are in its line.
    """
    table_reads = table_reads / run
    lines = cdiv(table_bytes, _SCALAR_LINE_BYTES)
    first_touches = lines * -np.expm1(-table_reads / lines) / table_reads
    evicted = 1 - chip.scalar_cache_bytes / table_bytes
    misses = reads / run * np.maximum(first_touches, evicted)
    return ops(scalar_gm_read=reads, scalar_gm_miss=misses)

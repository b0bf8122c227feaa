"""The steps that every vector path shares, each as a kernel issues it and in closed form."""

import numpy as np

from cost_models.arith import REPEAT_BYTES, Amount, int32
from cost_models.chip import Chip
from cost_models.emulator import Core, Pointer, Span, take
from cost_models.errors import KernelFault
from cost_models.instructions import MAX_REPEATS, Ops, elementwise, gather, repeats_of
from cost_models.tensors import Array, bits_dtype
from operators.gather_elements.case import INDEX_BYTES
from operators.knobs import Rule, at_most


def other(count: int) -> dict[str, int]:
    """The counts of a vector call that is neither a Gather nor a transposition."""
    return {"other_vector_calls": 1, "other_vector_elements": count}


def indices(buffer: Pointer, count: int) -> Span:
    return buffer.span(np.int32, count)


def wrap(core: Core, index: Pointer, scratch: Pointer, count: int, x_length: int) -> None:
    """Add the axis length to negative indices, without a branch."""
    values, signs, counts = indices(index, count), indices(scratch, count), other(count)
    core.map(lambda v: v >> 31, signs, values, counts=counts)
    core.map(lambda v: v * int32(-x_length), signs, signs, counts=counts)
    core.map(np.add, values, values, signs, counts=counts)


def wrap_ops(chip: Chip, count: Amount, index_at: Amount, scratch_at: Amount) -> Ops:
    repeats = repeats_of(count * INDEX_BYTES)
    shift = elementwise(chip, repeats, scratch_at, index_at)
    return (
        shift
        + in_place_ops(chip, count)
        + elementwise(chip, repeats, index_at, index_at, scratch_at)
    )


def pick(core: Core, y: Pointer, x: Pointer, index: Pointer, count: int, item_bytes: int) -> None:
    """Turn indices into byte offsets, and gather through them."""
    if count * item_bytes // REPEAT_BYTES > MAX_REPEATS:
        raise KernelFault(f"a Gather of {count} elements takes over {MAX_REPEATS} repeats")
    offsets, bits = indices(index, count), bits_dtype(item_bytes)
    core.map(lambda v: v * item_bytes, offsets, offsets, counts=other(count))

    def look_up(out: Array, table: Array, at: Array) -> None:
        out[:] = take(table, at // item_bytes, f"the UB buffer '{x.name}'")

    writes, reads = [y.span(bits, count)], [x.rest(bits), offsets]
    core.vector(gather(count, item_bytes), look_up, writes, reads, {"gathers": 1})


def pick_ops(chip: Chip, count: Amount, item_bytes: int) -> Ops:
    return in_place_ops(chip, count) + gather(count, item_bytes)


def pick_rule(count: Amount, item_bytes: int) -> Rule:
    return at_most("a Gather's repeat count", count * item_bytes // REPEAT_BYTES, MAX_REPEATS)


def in_place_ops(chip: Chip, count: Amount) -> Ops:
    """One instruction that rewrites `count` indices."""
    return elementwise(chip, repeats_of(count * INDEX_BYTES))

"""Other values for the kernel's three constants: tile size, buffer count and padding."""

from collections.abc import Iterator
from dataclasses import replace

from cost_models.arith import align_down, align_up
from cost_models.chip import Chip
from operators.edits import KernelEdit
from operators.knobs import ladder
from operators.not_equal.templates.stream import UNIT, Stream

_TILE_STEP_BYTES = 4 * UNIT
"""A tile stays whole units in the widest working type."""
_SELECT_SCRATCH_BYTES = 8192
_BUFFER_COUNTS = (1, 2, 3, 4)
_PADDINGS_BYTES = (0, 128, 256)


def kernel_edits(chip: Chip) -> Iterator[KernelEdit]:
    vendor, room = Stream(), align_up(chip.ub_bytes, 1024) - _SELECT_SCRATCH_BYTES

    def edit(change: str, stream: Stream) -> KernelEdit:
        variant = f"{stream.buffers} x {stream.tile_bytes} bytes a queue"
        padded = f", then {stream.padding_bytes} of padding" if stream.padding_bytes else ""
        return KernelEdit(change, variant + padded, stream, room)

    def sizes(buffers: int, padding_bytes: int) -> list[int]:
        most = align_down((room // 3 - padding_bytes) // buffers, _TILE_STEP_BYTES)
        return [steps * _TILE_STEP_BYTES for steps in ladder(max(most // _TILE_STEP_BYTES, 1))]

    for size in sizes(vendor.buffers, 0):
        if size != vendor.tile_bytes:
            yield edit("another tile size", replace(vendor, tile_bytes=size))
    for buffers in _BUFFER_COUNTS:
        if buffers != vendor.buffers:
            yield edit(f"a buffer count of {buffers}", Stream(sizes(buffers, 0)[-1], buffers))
    for padding in _PADDINGS_BYTES[1:]:
        yield edit("padding between the queues", replace(vendor, padding_bytes=padding))
    for buffers in _BUFFER_COUNTS:
        for padding in _PADDINGS_BYTES:
            for size in sizes(buffers, padding):
                yield edit("tile size, buffers and padding", Stream(size, buffers, padding))

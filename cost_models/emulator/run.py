"""Launching a kernel on every core, with values or for its time alone."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np

from cost_models.arith import align_up
from cost_models.chip import Chip
from cost_models.copies import Footprint
from cost_models.cost import Cost
from cost_models.emulator.core import Core
from cost_models.emulator.memory import Pointer, junk
from cost_models.emulator.timing import Run, time_run
from cost_models.emulator.trace import Recording, Trace
from cost_models.errors import CaseError, KernelFault
from cost_models.tensors import WORKSPACE, Array, Tensor, numpy_dtype

Kernel: TypeAlias = Callable[[Core], Iterator[None] | None]
"""A kernel with all-core barriers is a generator, which pauses at each."""

MAX_BLOCK_DIM = 65535
MAX_VALUE_RUN_BYTES = 16 * 2**30
_ENDED = object()


@dataclass(frozen=True)
class Launch:
    kernel: Kernel
    inputs: tuple[Tensor, ...]
    outputs: tuple[Tensor, ...]
    block_dim: int
    workspace_bytes: int = 0
    """The user's part."""
    cores_per_block: int = 1

    @property
    def size_bytes(self) -> dict[str, int]:
        sizes = {tensor.name: tensor.size_bytes for tensor in self.inputs + self.outputs}
        return sizes | {WORKSPACE: max(self.workspace_bytes, 0)}


def emulate(
    launch: Launch,
    chip: Chip,
    values: Sequence[Array] | None = None,
    *,
    warm: bool = False,
    every_core: bool = False,
) -> Cost:
    """Run a launch: with input values, every step of it; without, only the steps that differ.

    `every_core` makes a timing run check the bounds of each core, not of one core of each kind.
    """
    gm = _global_memory(launch, values)
    cost = time_run(_record(launch, chip, gm, warm, values is not None, every_core), chip)
    if values is None:
        return cost
    outputs = (
        np.ndarray(tensor.shape, numpy_dtype(tensor.dtype), gm[tensor.name].data)
        for tensor in launch.outputs
    )
    return replace(cost, outputs=tuple(outputs))


def record(launch: Launch, chip: Chip, *, warm: bool = False) -> Run:
    """A timing run that is not yet timed."""
    return _record(launch, chip, _global_memory(launch, None), warm, False, False)


def check_fits_memory(launch: Launch) -> None:
    """Refuse a value run past the limit. Whoever makes its inputs asks first."""
    if (total := sum(launch.size_bytes.values())) > MAX_VALUE_RUN_BYTES:
        raise CaseError(
            f"a value run needs {total} bytes; the limit is {MAX_VALUE_RUN_BYTES} (16 GiB)"
        )


def _record(
    launch: Launch,
    chip: Chip,
    gm: dict[str, Pointer],
    warm: bool,
    has_values: bool,
    every_core: bool,
) -> Run:
    if not 1 <= launch.block_dim <= MAX_BLOCK_DIM:
        raise KernelFault(f"block dim {launch.block_dim} is outside 1 to {MAX_BLOCK_DIM}")
    recording = Recording()
    try:
        with np.errstate(all="ignore"):  # lanes past the data compute on junk, as on the device
            traces = _run_cores(launch, chip, gm, recording, has_values, every_core)
    except ZeroDivisionError as error:
        raise KernelFault("the kernel divides by a field that is 0") from error
    sizes = launch.size_bytes
    sizes[WORKSPACE] = recording.working_set_bytes.get(WORKSPACE, sizes[WORKSPACE])
    return Run(
        traces, recording, Footprint(sizes, warm, recording.working_set_bytes), launch.block_dim
    )


def _run_cores(
    launch: Launch,
    chip: Chip,
    gm: dict[str, Pointer],
    recording: Recording,
    has_values: bool,
    every_core: bool,
) -> list[Trace]:
    count = launch.block_dim * launch.cores_per_block
    traces: list[list[int]] = []
    paused: list[Iterator[None]] = []
    # The last core of a kind reaches the furthest addresses, so it is the one that runs.
    for index in reversed(range(count)):
        if every_core:
            recording.alike.clear()
        core = Core(index, count, chip, gm, recording, has_values=has_values, inputs=launch.inputs)
        traces.append(core.trace)
        steps = launch.kernel(core) or iter(())
        if has_values:
            paused.append(steps)
        else:
            list(steps)
    while paused:
        paused = [steps for steps in paused if next(steps, _ENDED) is not _ENDED]
    return [tuple(trace) for trace in reversed(traces)]


def _global_memory(launch: Launch, values: Sequence[Array] | None) -> dict[str, Pointer]:
    sizes = launch.size_bytes
    sizes |= {t.name: align_up(t.size_bytes) for t in launch.inputs + launch.outputs if t.padded}
    if values is None:
        return {name: Pointer(name, None, -1, 0, size, 0) for name, size in sizes.items()}
    check_fits_memory(launch)
    if len(values) != len(launch.inputs):
        names = ", ".join(tensor.name for tensor in launch.inputs)
        raise CaseError(f"the kernel takes the inputs ({names}), but got {len(values)} arrays")
    data = {name: junk(size) for name, size in sizes.items()}
    for tensor, array in zip(launch.inputs, map(np.asarray, values), strict=True):
        if array.shape != tensor.shape or array.dtype != numpy_dtype(tensor.dtype):
            raise CaseError(
                f"{tensor.name} must be {tensor.dtype} {list(tensor.shape)}, "
                f"not {array.dtype} {list(array.shape)}"
            )
        np.ndarray(tensor.shape, array.dtype, data[tensor.name])[...] = array
    return {name: Pointer(name, data[name], -1, 0, size, 0) for name, size in sizes.items()}

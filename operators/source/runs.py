"""One run of a kernel from source: blind, which only traces, or on values."""

import os
import tempfile
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from cost_models.chip import Chip
from cost_models.errors import CaseError
from cost_models.tensors import Array, Tensor, numpy_dtype
from operators.source import child, programs
from operators.source.case import SourceCase
from operators.source.child import OWN_MEMORY_BYTES, Allowance, Line
from operators.source.declaration import Port
from operators.source.launches import Launching, opening, tensor_lines
from operators.source.traces import Traced, traced

MAX_EVENTS = 200_000_000
"""Calls of the API, over all cores."""
MAX_NODES = 2_000_000
"""What is left of them once loops are folded and equal cores merged."""
MAX_VALUE_BYTES = 16 * 2**30

_IDLE_S = 10
_SMALL_BYTES = 2**20


class Spilled:
    """A tensor in a file with no name, so that nothing is left behind however we end."""

    def __init__(self, tensor: Tensor, values: Array | None = None) -> None:
        self.tensor, self._file = tensor, tempfile.TemporaryFile()  # noqa: SIM115
        self.path = f"/proc/{os.getpid()}/fd/{self._file.fileno()}"
        if values is not None:
            try:
                np.ascontiguousarray(values).reshape(-1).view(np.uint8).tofile(self._file)
            except OSError as error:
                where = tempfile.gettempdir()
                raise CaseError(f"no room in {where} for {tensor.name}: {error}") from None

    def __del__(self) -> None:
        self._file.close()

    def read(self, start: int = 0, count: int = -1) -> Array:
        """So many elements, flat."""
        dtype = numpy_dtype(self.tensor.dtype)
        return np.fromfile(self.path, dtype, count, offset=start * dtype.itemsize)


Contents = Mapping[str, Spilled]


class Ran(NamedTuple):
    trace: Traced
    outputs: Sequence[Spilled]


class Manner(NamedTuple):
    has_values: bool = False
    junk_seed: int = 1
    is_backwards: bool = False
    """The last core runs first."""
    most_events: int = MAX_EVENTS
    idle_s: float = _IDLE_S


def paths_of(contents: Contents) -> dict[str, str]:
    return {name: spilled.path for name, spilled in contents.items()}


def small_contents(case: SourceCase, chip: Chip) -> Contents:
    """Lengths, offsets and indices, which a host or a blind run may read."""

    def is_needed(port: Port) -> bool:
        tensor = case.tensor(port, chip.cores)
        is_control = bool(port.fill) or numpy_dtype(tensor.dtype).kind in "iu"
        return is_control and tensor.size_bytes <= _SMALL_BYTES

    return _contents(case, chip, [port for port in _filled(case) if is_needed(port)], False)


def all_contents(
    case: SourceCase, chip: Chip, cleared: Collection[str], *, is_positive: bool = False
) -> Contents:
    if (total := case.size_bytes) > MAX_VALUE_BYTES:
        raise CaseError(
            f"a value run needs {total} bytes; the limit is {MAX_VALUE_BYTES >> 30} GiB"
        )
    return {**zeros(case, cleared), **_contents(case, chip, _filled(case), is_positive)}


def zeros(case: SourceCase, names: Collection[str]) -> Contents:
    tensors = (tensor for tensor in case.outputs if tensor.name in names)
    return {t.name: Spilled(t, np.zeros(t.size_bytes, np.uint8)) for t in tensors}


def _filled(case: SourceCase) -> list[Port]:
    declaration = case.SOURCES.declaration
    others = case.members(*declaration.outputs, *declaration.workspace)
    return [*case.input_ports, *(port for port in others if port.fill)]


def _contents(case: SourceCase, chip: Chip, ports: Sequence[Port], is_positive: bool) -> Contents:
    def spilled(port: Port) -> Spilled:
        # Each has its own stream, so it holds the same whichever others are made.
        rng = np.random.default_rng(list(port.name.encode()))
        return Spilled(
            case.tensor(port, chip.cores), case.values(port, rng, is_positive=is_positive)
        )

    try:
        return {port.name: spilled(port) for port in ports}
    except MemoryError:
        raise CaseError("there is too little memory for the tensors of a value run") from None


def run(
    case: SourceCase, chip: Chip, launching: Launching, contents: Contents, manner: Manner
) -> Ran:
    outputs = [Spilled(tensor) for tensor in case.outputs if manner.has_values]
    lines: list[Line] = [("save", each.tensor.name, each.path) for each in outputs]
    lines += [("values", 1)] * manner.has_values + [("backwards", 1)] * manner.is_backwards
    return Ran(
        traced(_ask(case, chip, launching, contents, manner, lines), case.SOURCES.files), outputs
    )


def blind_trace(
    case: SourceCase, chip: Chip, launching: Launching, contents: Contents, manner: Manner
) -> Traced | None:
    """None if the kernel reads a value that a blind run does not have."""
    reply = _ask(case, chip, launching, contents, manner, [("stop_at_read", 1)])
    return None if "needs_values" in reply else traced(reply, case.SOURCES.files)


def _ask(
    case: SourceCase,
    chip: Chip,
    launching: Launching,
    contents: Contents,
    manner: Manner,
    more: Sequence[Line],
) -> child.Reply:
    declaration = case.SOURCES.declaration
    lines = (
        *opening(chip, launching.knobs),
        ("task", "run"),
        ("trace", manner.most_events, MAX_NODES),
        ("junk", manner.junk_seed),
        ("auto_sync", declaration.auto_sync),
        *tensor_lines(case, chip, paths_of(contents)),
        *launching.request,
        *more,
    )
    memory_bytes = OWN_MEMORY_BYTES + case.size_bytes + launching.tiling.workspace_bytes
    limit_s = declaration.time_limit_s
    program = programs.kernel_program(case.SOURCES, launching.wrapping, launching.knobs)
    return child.ask(program, lines, Allowance(limit_s, min(manner.idle_s, limit_s), memory_bytes))

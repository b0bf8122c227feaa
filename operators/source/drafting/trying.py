"""Runs a draft on a small case, to choose among guesses and to mend them."""

import math
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from cost_models.chip import Chip
from cost_models.errors import AutotuneError
from cost_models.tensors import ITEM_BYTES
from operators.source.bench import Bench
from operators.source.case import SourceCase, case_type
from operators.source.drafting.draft import Draft
from operators.source.flaws import Flaw
from operators.source.kernel import Kernel
from operators.source.sources import from_text
from operators.source.traces import Traced

Shape = tuple[int, ...]

PROBES: tuple[Shape, ...] = (
    (96, 2048),
    (6, 16, 2048),
    (2, 6, 64, 256),
    (196608,),
    (8, 2048),
    (16, 64),
)
"""Round enough for a kernel with no tail handling, and with lengths that tell the axes apart."""
LAST_AXIS, ALL_BUT_LAST, ONE = ["shape[-1]"], ["shape[:-1]", 1], [1]
_BLOCK_BYTES = 32


class Tried(NamedTuple):
    draft: Draft
    shape: Shape
    dtype: str
    trace: Traced | None
    trouble: str | None
    flaw: Flaw | None = None

    @property
    def is_settled(self) -> bool:
        """Whether another guess could do no better."""
        return not self.trouble or self.flaw in (Flaw.COMPILE_ERROR, Flaw.UNSUPPORTED, Flaw.ENDLESS)


def probe_chip() -> Chip:
    return Chip.load(Kernel.default_chip)


def case_of(draft: Draft, path: Path, shape: Shape) -> SourceCase:
    sources = from_text(path, draft.text)
    dtypes = sources.declaration.dtypes
    dtype = next(
        (each for each in ("float16", "float32") if each in dtypes), (*dtypes, "float32")[0]
    )
    return case_type(sources)(shape=shape, dtype=dtype)


def tried(draft: Draft, path: Path, shape: Shape) -> Tried:
    dtype = "float32"
    try:
        dtype = (case := case_of(draft, path, shape)).dtype
        _, trace, rejection = Bench(case, probe_chip()).as_it_stands()
    except AutotuneError as error:
        return Tried(draft, shape, dtype, None, str(error), getattr(error, "flaw", None))
    if rejection:
        return Tried(draft, shape, dtype, trace, str(rejection), rejection.flaw)
    return Tried(draft, shape, dtype, trace, None)


def best_of(attempts: Iterable[Tried]) -> Tried:
    """The first that is sound, or else the first that got furthest."""
    seen = []
    for attempt in attempts:
        if attempt.is_settled:
            return attempt
        seen.append(attempt)
    return max(seen, key=lambda each: (bool(each.trace), each.flaw not in (None, Flaw.REFUSED)))


def fitted_to_trace(attempt: Tried, path: Path) -> Tried:
    """A tensor of the case's shape of which only a row, a column or one element is touched."""
    draft, (*outer, last) = attempt.draft, attempt.shape
    if not attempt.trace:
        return attempt
    case = case_of(draft, path, attempt.shape)
    for part, tensors in (("inputs", case.inputs), ("outputs", case.outputs)):
        for tensor in (
            t for t in tensors if t.shape == attempt.shape and t.name in draft.parts[part]
        ):
            touches, item_bytes = attempt.trace.tensors[tensor.name], ITEM_BYTES[tensor.dtype]
            used_bytes = max(touches.loaded_bytes, touches.stored_bytes)
            for shape, count in ((ONE, 1), (LAST_AXIS, last), (ALL_BUT_LAST, math.prod(outer))):
                if (
                    0 <= used_bytes - count * item_bytes < _BLOCK_BYTES
                    and used_bytes < touches.size_bytes
                ):
                    draft = draft.revised(
                        part, tensor.name, "a run touched no more of it", shape=shape
                    )
                    break
    again = tried(draft, path, attempt.shape) if draft != attempt.draft else attempt
    return again if again.trace else attempt

"""Runs a draft on a small case, to choose among guesses and to mend them."""

import math
from collections.abc import Iterable
from itertools import product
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
_HALF_OF_LAST = ["shape[:-1]", "shape[-1] / 2"]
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
        return not self.trouble or self.flaw in (
            Flaw.COMPILE_ERROR,
            Flaw.UNSUPPORTED,
            Flaw.ENDLESS,
            Flaw.TOO_LONG,
        )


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
    """A tensor of the case's shape of which only one element, row, column or half is used."""
    draft, (*outer, last) = attempt.draft, attempt.shape
    if not attempt.trace:
        return attempt
    case = case_of(draft, path, attempt.shape)
    rows = math.prod(outer)
    parts = (ONE, 1), (LAST_AXIS, last), (ALL_BUT_LAST, rows), (_HALF_OF_LAST, rows * last // 2)
    whole = {t.name: t for t in case.inputs + case.outputs if t.shape == attempt.shape}
    fitted = {}
    for name, tensor in whole.items():
        touches, item_bytes = attempt.trace.tensors[name], ITEM_BYTES[tensor.dtype]
        used_bytes = max(touches.loaded_bytes, touches.stored_bytes)
        fitting = [s for s, count in parts if 0 <= used_bytes - count * item_bytes < _BLOCK_BYTES]
        if fitting and used_bytes < touches.size_bytes:
            fitted[name] = fitting[0]
    if len(fitted) == len(whole):  # the case's shape is that of some tensor
        fitted.pop(next(iter(whole), ""), None)
    for part, (name, shape) in product(("inputs", "outputs"), fitted.items()):
        if name in draft.parts.get(part, ()):
            draft = draft.revised(part, name, "a run touched no more of it", shape=shape)
    again = tried(draft, path, attempt.shape) if draft != attempt.draft else attempt
    return again if again.trace and (attempt.trouble or not again.trouble) else attempt

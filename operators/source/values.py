"""Whether a setting computes what it should: the reference's values, or else the baseline's."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cached_property

import numpy as np

from cost_models.chip import Chip
from cost_models.tensors import Array, Tensor, bits_dtype
from operators.source import runs
from operators.source.case import SourceCase
from operators.source.launches import Launching
from operators.source.runs import Contents, Manner, Ran, Spilled

TOLERANCES = {"float64": 1e-9, "float32": 1e-4, "float16": 2**-8, "bfloat16": 2**-5}
"""Of an element's size plus the typical size: a tiling may change the order of a sum."""

_NEAR_A_TIE, _FARTHEST_FROM_A_TIE = 2**-11, 1 / 8
"""A cast to int8 goes through float16, and so rounds twice."""
_CHUNK = 2**20
_MOST_NOT_FINITE = 0.05
_ON_VALUES = Manner(has_values=True)


class Expectation:
    """What one case should give. Its runs are made when they are first needed."""

    def __init__(
        self, case: SourceCase, chip: Chip, baseline: Launching, cleared: Collection[str]
    ) -> None:
        self.case, self._chip, self._baseline, self._cleared = case, chip, baseline, cleared
        self._has_reference = bool(case.SOURCES.declaration.reference)

    @property
    def against(self) -> str:
        return "the reference" if self._has_reference else "the baseline"

    @cached_property
    def _first(self) -> tuple[Contents, Ran]:
        """Where negative inputs give NaN, as in a logarithm, they would hide a wrong element."""
        attempts = []
        for is_positive in (False, True):
            contents = runs.all_contents(
                self.case, self._chip, self._cleared, is_positive=is_positive
            )
            ran = runs.run(self.case, self._chip, self._baseline, contents, _ON_VALUES)
            share = max((1 - np.isfinite(_head(each)).mean() for each in ran.outputs), default=0)
            attempts.append((share, contents, ran))
            if share <= _MOST_NOT_FINITE:
                break
        return min(attempts, key=lambda attempt: attempt[0])[1:]

    @property
    def contents(self) -> Contents:
        return self._first[0]

    @property
    def baseline(self) -> Ran:
        return self._first[1]

    @cached_property
    def _wanted(self) -> Sequence[Spilled]:
        if not self._has_reference:
            return self.baseline.outputs
        inputs = (self.contents[t.name].read().reshape(t.shape) for t in self.case.inputs)
        given = self.case.reference(tuple(inputs))
        return [
            Spilled(_as_given(t, a), _plain(a))
            for t, a in zip(self.case.outputs, given, strict=True)
        ]

    @cached_property
    def _on_other_junk(self) -> Sequence[Spilled]:
        return self.run(self._baseline, _ON_VALUES._replace(junk_seed=3)).outputs

    def run(self, launching: Launching, manner: Manner = _ON_VALUES) -> Ran:
        return runs.run(self.case, self._chip, launching, self.contents, manner)

    def mismatch(self, launching: Launching, partial: Collection[str] = ()) -> str | None:
        """Elements that the baseline leaves as junk count only against a reference, if whole."""
        is_baseline = launching.tiling == self._baseline.tiling
        ran = (
            self.baseline if is_baseline else self.run(launching, _ON_VALUES._replace(junk_seed=2))
        )
        if wrong := self._compared(ran.outputs, partial):
            return wrong
        if is_baseline or not any(each.restored_bytes for each in ran.trace.tensors.values()):
            return None
        backwards = self.run(launching, _ON_VALUES._replace(is_backwards=True))
        wrong = self._compared(backwards.outputs, partial)
        return wrong and f"cores store to the same bytes, and if the last runs first, {wrong}"

    def _compared(self, outputs: Sequence[Spilled], partial: Collection[str]) -> str | None:
        given = self.case.SOURCES.declaration.tolerance
        for n, (got, want) in enumerate(zip(outputs, self._wanted, strict=True)):
            tolerance = TOLERANCES.get(got.tensor.dtype, 0) if given is None else given
            wrong = difference(got, want, tolerance)
            if wrong and (got.tensor.name in partial or not self._has_reference):
                twice = self.baseline.outputs[n], self._on_other_junk[n]
                wrong = difference(got, want, tolerance, twice)
            if wrong:
                return f"{wrong} in {self.against}"
        return None

    def junk_shares(self) -> Mapping[str, float]:
        """How much of each of the baseline's outputs was seen to depend on junk."""
        if "_on_other_junk" not in vars(self):
            return {}
        return {
            one.tensor.name: sum(int(_unlike(one, other, at).sum()) for at in _starts(one))
            / math.prod(one.tensor.shape)
            for one, other in zip(self.baseline.outputs, self._on_other_junk, strict=True)
        }


def difference(
    got: Spilled, want: Spilled, tolerance: float, twice: tuple[Spilled, Spilled] | None = None
) -> str | None:
    """Leaving out the elements in which two runs of the baseline disagree."""
    head = _head(want)
    typical = float(np.median(np.abs(head[np.isfinite(head)]))) if np.isfinite(head).any() else 0
    count, first = 0, ""
    for start in _starts(got):
        ours, theirs = got.read(start, _CHUNK), want.read(start, _CHUNK)
        if ours.dtype == theirs.dtype and ours.tobytes() == theirs.tobytes():
            continue
        with np.errstate(all="ignore"):
            is_wrong = _are_wrong(ours, theirs, tolerance, typical)
        if twice:
            is_wrong &= ~_unlike(*twice, start)
        if is_wrong.any() and not first:
            at = int(is_wrong.argmax())
            index = [int(n) for n in np.unravel_index(start + at, got.tensor.shape)]
            first = (
                f"{got.tensor.name}{index} is {float(ours[at]):.6g}, and {float(theirs[at]):.6g}"
            )
        count += int(is_wrong.sum())
    size = math.prod(got.tensor.shape)
    return f"{count} of {size} elements are wrong: {first}" if count else None


def _are_wrong(got: Array, want: Array, tolerance: float, typical: float) -> Array:
    if not tolerance and got.dtype.kind in "iu" and want.dtype.kind == "f":
        # The reference has left the rounding to us, and next to a tie either side is right.
        exact = want.astype(np.float64)
        slack = np.minimum(_NEAR_A_TIE * (np.abs(exact) + typical), _FARTHEST_FROM_A_TIE)
        is_far: Array = ~(np.abs(got - exact) <= 0.5 + slack)
        return is_far
    if not tolerance and got.dtype.kind in "iub":
        differs: Array = got != want
        return differs
    rounded = want.astype(got.dtype) if got.dtype.kind not in "iub" else want
    ours, theirs = got.astype(np.float64), rounded.astype(np.float64)
    is_near = np.isfinite(theirs) & (
        np.abs(ours - theirs) <= tolerance * (np.abs(theirs) + typical)
    )
    is_wrong: Array = ~(is_near | (ours == theirs) | (np.isnan(ours) & np.isnan(theirs)))
    return is_wrong


def _unlike(one: Spilled, other: Spilled, start: int) -> Array:
    first, second = one.read(start, _CHUNK), other.read(start, _CHUNK)
    differs: Array = first.view(bits := bits_dtype(first.itemsize)) != second.view(bits)
    return differs


def _starts(spilled: Spilled) -> Iterator[int]:
    return iter(range(0, math.prod(spilled.tensor.shape), _CHUNK))


def _head(spilled: Spilled) -> Array:
    with np.errstate(all="ignore"):
        return spilled.read(0, 2**16).astype(np.float64)


def _plain(array: Array) -> Array:
    return (
        array
        if array.dtype.name in ("bfloat16", "bool") or array.dtype.kind in "iuf"
        else array.astype(float)
    )


def _as_given(tensor: Tensor, array: Array) -> Tensor:
    return Tensor(tensor.name, tensor.shape, _plain(array).dtype.name)

"""One case of a kernel from source on one chip: its own tiling, its baseline, and any other."""

import dataclasses
import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property, lru_cache
from itertools import islice
from typing import NamedTuple

import numpy as np

from cost_models.chip import Chip
from cost_models.errors import CaseError, TilingError
from cost_models.tensors import Array, numpy_dtype
from operators.source import programs, runs, soundness
from operators.source.case import SourceCase
from operators.source.fields import HandedOver
from operators.source.flaws import MAX_REJECTED, Flaw, Rejected, is_hopeless
from operators.source.lattice import Dial, Lattice
from operators.source.launches import Launching, launching
from operators.source.runs import Manner, Spilled
from operators.source.traces import Traced
from operators.source.values import Expectation
from operators.tiling import Tiling

TEMPLATE = "source"
WHOLE_CHECK_BYTES = 2**29
"""A case with larger tensors has its values checked on a smaller one."""

_UB_STEP_BYTES = 2048
_MOST_LONGER, _ANY_EVENTS = 16, 1_000_000
"""A candidate that makes this many times the baseline's calls cannot be faster."""
_CANDIDATE_IDLE_S = 2
_SAMPLED_VALUES = 24


_shown: dict[object, bool] = {}
"""For each build of a hasty kernel, whether its trace followed values on the first case."""


class Attempt(NamedTuple):
    launching: Launching
    trace: Traced | None
    rejection: Rejected | None = None

    @property
    def tiling(self) -> Tiling[HandedOver]:
        plain = self.launching.tiling
        return dataclasses.replace(
            plain,
            struct=dataclasses.replace(plain.struct, trace=self.trace),
            choice=(("template", TEMPLATE), *self.launching.knobs.items()),
            fault=str(self.rejection) if self.rejection else None,
        )


@lru_cache(maxsize=4)
def bench_of(case: SourceCase, chip: Chip) -> "Bench":
    return Bench(case, chip)


class Bench:
    """It remembers its runs, which are the whole cost of tuning."""

    def __init__(self, case: SourceCase, chip: Chip) -> None:
        self.case, self.chip = case, chip
        self.own_knobs = {"cores": chip.cores, "ub_bytes": chip.ub_bytes, **case.SOURCES.own_values}
        self._small = runs.small_contents(case, chip)
        self._attempts: dict[Tiling[HandedOver], Attempt] = {}
        self._launchings: dict[tuple[int, ...], Launching | Rejected] = {}
        self._mismatches: dict[tuple[Tiling[HandedOver], bool], tuple[str | None, SourceCase]] = {}
        self._expectations: dict[Tiling[HandedOver], Expectation] = {}
        self._unrepaired = Counter[Flaw]()
        self._harmless: set[str] = set()
        self._follows_values: bool | None = None
        self._cleared: frozenset[str] = frozenset()

    # The author's tiling

    @property
    def own(self) -> Attempt:
        return self._settled[0]

    @property
    def baseline(self) -> Attempt | None:
        """Their own tiling or, if that is unsound, the nearest that is not."""
        return self._settled[1]

    def as_it_stands(self) -> Attempt:
        """With no search for a repair."""
        return self._whole(self.launching(self.own_knobs), Manner())

    @cached_property
    def _settled(self) -> tuple[Attempt, Attempt | None]:
        own = self.as_it_stands()
        if not own.rejection:
            return own, own
        if own.rejection.flaw.is_fatal:
            raise own.rejection
        shortfall, flaws = self._shortfall(own), self._unrepaired
        is_by_design = own.rejection.flaw is Flaw.UNWRITTEN and bool(own.trace)
        manner = Manner(idle_s=_CANDIDATE_IDLE_S)
        for setting in islice(self.lattice.around(self.lattice.own), 1, None):
            try:
                other = self._whole(self.launching(self.lattice.knobs(setting)), manner)
            except Rejected as refusal:
                flaws[refusal.flaw] += 1
            else:
                if not other.rejection:
                    return own, other
                is_by_design &= self._shortfall(other) >= shortfall
                flaws[other.rejection.flaw] += 1
            if is_hopeless(flaws, own.trace.events if own.trace else 0):
                break
        # Where no setting writes more, the rest of the output is not meant to be written.
        kept = own._replace(rejection=None)
        return (kept, kept) if is_by_design and not self._against_reference(kept) else (own, None)

    def _whole(self, launch: Launching, manner: Manner) -> Attempt:
        """A launch judged with no baseline to go by."""
        attempt = self._attempt(launch, manner)
        if attempt.rejection or not attempt.trace:
            return attempt
        if gaps := soundness.unwritten(soundness.owed(self.case, attempt.trace)):
            return attempt._replace(rejection=Rejected(gaps, Flaw.UNWRITTEN))
        return attempt._replace(rejection=self._against_reference(attempt))

    def _against_reference(self, attempt: Attempt) -> Rejected | None:
        if not self.case.SOURCES.declaration.reference:
            return None
        try:
            wrong, _ = self._mismatch(attempt.launching, attempt, is_whole=False)
        except Rejected as rejection:
            return rejection
        return Rejected(wrong, Flaw.WRONG_VALUES) if wrong else None

    def _shortfall(self, attempt: Attempt) -> float:
        if not attempt.trace:
            return math.inf
        return sum(each.unwritten_bytes for each in soundness.owed(self.case, attempt.trace))

    @cached_property
    def lattice(self) -> Lattice:
        sources, chip, own = self.case.SOURCES, self.chip, self.launching(self.own_knobs)
        asked = {question.about for question in own.asked}
        built = programs.built_in_constants(sources, own.wrapping)
        built |= programs.built_in_constants(sources, None) if sources.host_roots else set()
        elements = math.prod(self.case.shape)
        cores = range(1 if asked - {"ub_bytes"} else chip.cores, chip.cores + 1)
        less = range(_UB_STEP_BYTES, chip.ub_bytes * ("ub_bytes" in asked), _UB_STEP_BYTES)
        constants = (
            Dial(c.name, c.values, self.own_knobs[c.name], elements, c.name in built)
            for c in sources.declaration.constants
        )
        return Lattice(
            (
                Dial("cores", cores, chip.cores, elements),
                Dial("ub_bytes", (*less, chip.ub_bytes), chip.ub_bytes),
                *constants,
            )
        )

    # Other tilings

    def tiling(self, knobs: Mapping[str, int]) -> Tiling[HandedOver]:
        """Raises `Rejected` unless its trace is as sound as the baseline's."""
        launch, baseline = self.launching(knobs), self.baseline
        if not (baseline and baseline.trace):
            attempt = self._whole(launch, Manner())
        else:
            most = min(max(_MOST_LONGER * baseline.trace.events, _ANY_EVENTS), runs.MAX_EVENTS)
            attempt = self._attempt(launch, Manner(most_events=most, idle_s=_CANDIDATE_IDLE_S))
            if attempt.trace:
                soundness.check_against(self.case, attempt.trace, baseline.trace)
                self._check_overreads(attempt, baseline)
        if attempt.rejection:
            raise attempt.rejection
        return attempt.tiling

    def _check_overreads(self, attempt: Attempt, baseline: Attempt) -> None:
        """A line that once read past a buffer with no harm is trusted, until the winner's check."""
        assert attempt.trace and baseline.trace
        trusted = self._harmless | soundness.overreads(baseline.trace).keys()
        for place, what in soundness.overreads(attempt.trace).items():
            if place not in trusted and (wrong := self.mismatch(attempt.tiling)[0]):
                raise Rejected(f"{place}: {what}, and {wrong}", Flaw.WRONG_VALUES)
            self._harmless.add(place)

    def sample(self, count: int, rng: np.random.Generator) -> list[Tiling[HandedOver]]:
        found: dict[Tiling[HandedOver], None] = {}
        options = {d.name: d.spread(_SAMPLED_VALUES, [d.own]) for d in self.lattice.dials}
        for _ in range(count + MAX_REJECTED):
            drawn = {name: int(rng.choice(values)) for name, values in options.items()}
            if len(found) < count:
                with suppress(Rejected):
                    found[self.tiling(drawn)] = None
        return list(found)

    def launching(self, knobs: Mapping[str, int]) -> Launching:
        values = {name: int(knobs[name]) for name in self.own_knobs}
        if (key := tuple(values.values())) not in self._launchings:
            try:
                self._launchings[key] = launching(
                    self.case, self.chip, values, runs.paths_of(self._small)
                )
            except Rejected as rejection:
                self._launchings[key] = rejection
        if isinstance(found := self._launchings[key], Rejected):
            raise found
        return found

    def replaying(self, tiling: Tiling[HandedOver]) -> Launching:
        """The launch of these very bytes, whatever the host would make."""
        knobs = {**self.own_knobs, **dict(tiling.struct.constants), **(tiling.knobs or {})}
        values = {name: int(knobs[name]) for name in self.own_knobs}
        return launching(self.case, self.chip, values, runs.paths_of(self._small), tiling)

    def trace(self, tiling: Tiling[HandedOver]) -> Traced:
        """With no comparison to the baseline."""
        attempt = self._attempts.get(tiling) or self._attempt(self.replaying(tiling), Manner())
        if attempt.rejection:
            raise attempt.rejection
        assert attempt.trace
        return attempt.trace

    def decoded(
        self, data: bytes, key: int, block_dim: int, workspace_bytes: int
    ) -> Tiling[HandedOver]:
        """Bytes from elsewhere, for the kernel as its source stands."""
        own = self.launching(self.own_knobs).tiling
        if key == own.tiling_key and len(data) != len(own.to_bytes()):
            raise TilingError(
                f"key {key} takes {len(own.to_bytes())} bytes of tiling data, not {len(data)}"
            )
        struct = dataclasses.replace(own.struct, data=data)
        return self.replaying(Tiling(key, block_dim, workspace_bytes, struct)).tiling

    def _attempt(self, launch: Launching, manner: Manner) -> Attempt:
        if launch.tiling not in self._attempts:
            try:
                trace = self._trace(launch, manner)
                soundness.check_does_something(self.case, launch.tiling.tiling_key, trace)
                self._attempts[launch.tiling] = Attempt(launch, trace)
            except Rejected as rejection:
                self._attempts[launch.tiling] = Attempt(
                    launch, None, rejection.with_traceback(None)
                )
        return self._attempts[launch.tiling]._replace(launching=launch)

    def _trace(self, launch: Launching, manner: Manner) -> Traced:
        """Values cost far more than a blind run, and most kernels that read some go by none."""
        known = self.case, self.chip, launch, self._small
        if self._follows_values is None:
            if trace := runs.blind_trace(*known, manner):
                return self._noting_cleared(trace)
            sources = self.case.SOURCES
            shown = _shown if sources.declaration.is_hasty else {}
            if (sources, launch.wrapping) not in shown:
                shown[sources, launch.wrapping] = self._trace_follows_values(launch)
            self._follows_values = shown[sources, launch.wrapping]
        if not self._follows_values:
            return self._noting_cleared(runs.run(*known, manner).trace)
        inputs = next(iter(self._expectations.values()), None) or self._expectation(launch)
        return self._noting_cleared(inputs.run(launch, manner._replace(has_values=True)).trace)

    def _trace_follows_values(self, launch: Launching) -> bool:
        for small in islice(self._smaller(), 1):
            with suppress(Rejected):
                return small._trace_follows_values(small.launching(launch.knobs))
        seen = self._expectation(launch).baseline.trace
        blind = Manner(most_events=seen.events + 1, idle_s=_CANDIDATE_IDLE_S)
        try:
            return (
                runs.run(self.case, self.chip, launch, self._small, blind).trace.digest
                != seen.digest
            )
        except Rejected:
            return True

    def _noting_cleared(self, trace: Traced) -> Traced:
        """An output that the first run adds to must be one that its caller clears."""
        if not any(attempt.trace for attempt in self._attempts.values()):
            names = (t.name for t in self.case.outputs if trace.tensors[t.name].adds_to_junk)
            if cleared := frozenset(names):
                self._cleared, self._expectations = cleared, {}
        return trace

    # Values

    def mismatch(
        self, tiling: Tiling[HandedOver], *, is_whole: bool = False
    ) -> tuple[str | None, SourceCase]:
        """How its values are wrong, if they are, and the case on which they were checked."""
        if not (baseline := self.baseline):
            raise CaseError("no tiling computes this case, so there are no values to compare with")
        is_whole |= self.case.size_bytes <= WHOLE_CHECK_BYTES
        if (tiling, is_whole) not in self._mismatches:
            try:
                found = self._mismatch(self.replaying(tiling), baseline, is_whole)
            except Rejected as rejection:
                found = str(rejection), self.case
            self._mismatches[tiling, is_whole] = found
        return self._mismatches[tiling, is_whole]

    def _mismatch(
        self, launch: Launching, baseline: Attempt, is_whole: bool
    ) -> tuple[str | None, SourceCase]:
        for small in () if is_whole else self._smaller():
            # A setting that is illegal on the smaller case proves nothing there.
            with suppress(Rejected):
                pair = [
                    small._attempt(small.launching(each.knobs), Manner())
                    for each in (launch, baseline.launching)
                ]
                keys = [each.launching.tiling.tiling_key for each in pair]
                is_alike = keys == [launch.tiling.tiling_key, baseline.tiling.tiling_key]
                if is_alike and not any(map(small._shortfall, pair)):
                    return small._mismatch(pair[0].launching, pair[1], True)
        assert baseline.trace
        partial = [name for name, each in baseline.trace.tensors.items() if each.gaps]
        partial += [port.name for port in self.case.output_ports if port.is_partial]
        return self._expectation(baseline.launching).mismatch(launch, partial), self.case

    def _expectation(self, baseline: Launching) -> Expectation:
        if baseline.tiling not in self._expectations:
            expectation = Expectation(self.case, self.chip, baseline, self._cleared)
            self._expectations = {baseline.tiling: expectation}  # each holds whole tensors
        return self._expectations[baseline.tiling]

    def _smaller(self) -> Iterator["Bench"]:
        """Cases with the outer lengths cut until values are cheap. None if they already are."""
        shape, is_cut = list(self.case.shape), False
        for axis in range(len(shape)) if self.case.size_bytes > WHOLE_CHECK_BYTES else ():
            while shape[axis] > 1 and not is_cut:
                shape[axis] = -(-shape[axis] // 2)
                with suppress(CaseError):
                    case = dataclasses.replace(self.case, shape=tuple(shape))
                    if is_cut := case.size_bytes <= WHOLE_CHECK_BYTES // 2:
                        yield bench_of(case, self.chip)

    def outputs(
        self, tiling: Tiling[HandedOver], inputs: Sequence[Array]
    ) -> tuple[Traced, tuple[Array, ...]]:
        case = self.case
        wanted = [(tensor.shape, numpy_dtype(tensor.dtype)) for tensor in case.inputs]
        if [(array.shape, array.dtype) for array in inputs] != wanted:
            listed = (f"{t.name} as {t.dtype} {list(t.shape)}" for t in case.inputs)
            raise CaseError(f"the inputs must be {', '.join(listed)}")
        given = {t.name: Spilled(t, array) for t, array in zip(case.inputs, inputs, strict=True)}
        contents = {**runs.zeros(case, self._cleared), **self._small, **given}
        ran = runs.run(case, self.chip, self.replaying(tiling), contents, Manner(has_values=True))
        return ran.trace, tuple(each.read().reshape(each.tensor.shape) for each in ran.outputs)

    def notes(self) -> dict[str, str]:
        notes, trace = {}, self.baseline and self.baseline.trace
        if trace and (gaps := soundness.unwritten(soundness.owed(self.case, trace))):
            notes["unwritten"] = (
                f"{gaps}, with every setting tried; if that is meant, say partial = true"
            )
        if not trace:
            counted = ", ".join(f"{n} {flaw}" for flaw, n in self._unrepaired.most_common())
            notes["repair"] = f"no other setting tried is sound: {counted or 'there is none'}"
        if trace and trace.hazards:
            place, _, what = trace.hazards[0]
            notes["hazard"] = f"{place}: {what}"
        if self._cleared:
            names = ", ".join(sorted(self._cleared))
            notes["cleared"] = f"the kernel adds to {names}, so its caller is taken to clear it"
        for expectation in self._expectations.values():
            for name, share in expectation.junk_shares().items():
                if share and not (trace and trace.tensors[name].gaps):
                    notes["junk"] = (
                        f"{share:.1%} of {name} comes from unwritten memory, and is not checked"
                    )
        return notes

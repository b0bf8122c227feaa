"""Where a profile's measured time goes, and what tuning could save of it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import auto
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from autotune.core.spelling import counted
from autotune.core.trial import Word
from autotune.explain.traffic import NO_SHAPES, moved_bytes, why_unknown
from autotune.workloads import Row, Target, collect
from autotune.workloads.profiles.cases import LEVEL_0, is_level_0, rows_of
from autotune.workloads.profiles.clues import ChipClues, clues_in
from autotune.workloads.profiles.tasks import UNKNOWN, Profile
from cost_models.chip import Chip
from cost_models.copies import streaming_us
from cost_models.cost import PIPES, launch_cycles
from cost_models.errors import AutotuneError
from cost_models.reach import cautions
from cost_models.tensors import Array
from operators.registry import operator_named
from operators.source.kernel import Kernel

if TYPE_CHECKING:
    import pandas as pd

FORMAT_VERSION = 1
MAX_TYPES = 10_000
WORTHWHILE = 0.005
"""A saving under this share of the compute time is not worth fetching a kernel's source for."""
_NEAR_BYTES = 1.15
_TRIED_CALLS = 200
_ENGINES = {"AI_CORE": "cube", "MIX_AIC": "cube", "AI_CPU": "AI CPU"}


class NextStep(Word):
    TUNE = auto()
    KERNEL = auto()
    """Give its source with --kernel."""
    NOTHING = auto()


class Spending(NamedTuple):
    """One operator type. What follows `share` is of its launches on the vector cores."""

    type: str
    engine: str
    """That of most of its time."""
    launches: int
    time_us: float
    counted_us: float
    """Less the part of any communication that other tasks hide."""
    share: float
    bytes_us: float | None = None
    """Predicted: its bytes at the chip's sustained rates."""
    headroom: float | None = None
    """Its time over that of its bytes and its launches."""
    saving_us: float | None = None
    """Predicted: if no call took longer than its bytes and its launch."""
    bytes_unknown: str | None = None
    """Why there are none of those three."""
    idle_cores: float | None = None
    """Their share of the chip, averaged over its time."""
    busiest_pipe: str | None = None
    pipe_ratio: float | None = None
    next: NextStep = NextStep.NOTHING
    why: str = ""


@dataclass(frozen=True, repr=False)
class Triage:
    files: Sequence[Path]
    chip: Chip
    chip_basis: str
    """"given", "inferred" or "assumed"."""
    clues: ChipClues
    operators: Sequence[Spending]
    """By the time that could be saved, and where that is unknown by time."""
    compute_us: float
    notes: Sequence[str]

    def __repr__(self) -> str:
        return f"<Triage of {self.total_us:,.1f} us in {counted(len(self.operators), 'type')}>"

    @property
    def total_us(self) -> float:
        """The sum of every duration."""
        return sum(each.time_us for each in self.operators)

    @property
    def counted_us(self) -> float:
        """What shares are of: compute, and the communication that it does not hide."""
        return sum(each.counted_us for each in self.operators)

    @property
    def saving_us(self) -> float:
        return sum(each.saving_us or 0 for each in self.operators)

    @property
    def frame(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(self.to_record()["operators"])

    def to_record(self) -> dict[str, Any]:
        keys = ["count" if name == "launches" else name for name in Spending._fields]
        return {
            "format_version": FORMAT_VERSION,
            "files": list(map(str, self.files)),
            "chip": self.chip.title,
            "chip_basis": self.chip_basis,
            "possible_chips": [chip.name for chip in self.clues.chips],
            "total_us": self.total_us,
            "compute_us": self.compute_us,
            "counted_us": self.counted_us,
            "saving_us": self.saving_us,
            "operators": [dict(zip(keys, each, strict=True)) for each in self.operators],
            "notes": list(self.notes),
        }


def triage_of(profile: Profile, chip: Chip | None, chip_set: Mapping[str, Any]) -> Triage:
    if not profile.times_us.any():
        raise AutotuneError(f"{profile.files[0]} has no durations, so there is no time to triage")
    clues = clues_in(profile)
    basis = "given" if chip else "inferred" if any(clues) and clues.chips else "assumed"
    default = Chip.load(Kernel.default_chip)
    chip = chip or (default if clues.allow(default) else next(iter(clues.chips), default))
    chip = chip.with_overrides(chip_set)
    members: dict[str, list[int]] = {}
    for kind, signature in enumerate(profile.signatures):
        members.setdefault(signature.type, []).append(kind)
    if len(members) > MAX_TYPES:
        raise AutotuneError(f"the profile has over {MAX_TYPES:,} operator types, the limit")
    sums = _sums(profile, chip)
    compute_us = float(sums["time_us"][~profile.is_communication].sum())
    spendings = []
    for kinds in members.values():
        spending = _spending(profile, np.array(kinds), sums)
        step, why = _next_step(spending, profile, kinds, chip, compute_us)
        spendings.append(spending._replace(next=step, why=why))
    spendings.sort(key=lambda each: (-(each.saving_us or 0), -each.counted_us, -each.time_us))
    notes = list(_notes(profile, chip, clues))
    return Triage(profile.files, chip, basis, clues, spendings, compute_us, notes)


def _sums(profile: Profile, chip: Chip) -> dict[str, Array]:
    """Each over the timed launches of each signature."""
    rows, times_us, is_vector = profile.rows, profile.times_us, profile.is_vector
    moved = np.full((len(profile.signatures), 2), np.nan)
    for kind in np.flatnonzero(is_vector).tolist():
        moved[kind] = moved_bytes(profile.signatures[kind])
    is_sized = ~np.isnan(moved[:, 0])
    bytes_us = streaming_us(moved[:, 0], moved[:, 1], chip) * profile.sums(times_us > 0)
    cores = np.where(rows["block_dim"] >= 1, np.minimum(rows["block_dim"], chip.cores), np.nan)
    launch_us = launch_cycles(np.nan_to_num(cores), chip.rates) / chip.mhz * (times_us > 0)
    floor_us, time_us = bytes_us + profile.sums(launch_us), profile.sums(times_us)
    is_sane = rows["vector_us"] <= 2 * times_us  # counters can be nonsense
    vector = {
        "vector_time_us": time_us,
        "sized_us": time_us * is_sized,
        "bytes_us": bytes_us,
        "floor_us": floor_us,
        "saving_us": np.maximum(time_us - floor_us, 0),
        "blocked_us": profile.sums(times_us * ~np.isnan(cores)),
        "idle_us": profile.sums(times_us * (1 - cores / chip.cores)),
        **{name: profile.sums(rows[name] * is_sane) for name in ("vector_us", *PIPES)},
    }
    return {
        "time_us": time_us,
        "counted_us": profile.sums(profile.counted_us),
        "share": profile.sums(profile.counted_us) / (profile.counted_us.sum() or 1),
        **{name: np.nan_to_num(values) * is_vector for name, values in vector.items()},
    }


def _spending(profile: Profile, kinds: Array, sums: Mapping[str, Array]) -> Spending:
    total = {name: float(values[kinds].sum()) for name, values in sums.items()}
    longest = kinds[sums["time_us"][kinds].argmax()]
    op_type, engine, *_ = profile.signatures[longest]
    if op_type == UNKNOWN:
        engine = UNKNOWN
    elif profile.is_vector[longest] or profile.is_communication[longest]:
        engine = "vector" if profile.is_vector[longest] else "communication"
    times = total["time_us"], total["counted_us"], total["share"]
    plain = Spending(
        op_type, _ENGINES.get(engine, engine), int(profile.launches[kinds].sum()), *times
    )
    if not total["vector_time_us"]:
        return plain
    pipe = max(PIPES, key=total.__getitem__)
    has_pipes, is_sized = total[pipe] > 0 < total["vector_us"], total["sized_us"] > 0
    return plain._replace(
        bytes_us=total["bytes_us"] if is_sized else None,
        headroom=total["sized_us"] / total["floor_us"] if is_sized else None,
        saving_us=total["saving_us"] if is_sized else None,
        bytes_unknown=None if is_sized else why_unknown(op_type) or NO_SHAPES,
        idle_cores=total["idle_us"] / total["blocked_us"] if total["blocked_us"] else None,
        busiest_pipe=pipe if has_pipes else None,
        pipe_ratio=min(total[pipe] / total["vector_us"], 1) if has_pipes else None,
    )


def _next_step(
    spending: Spending, profile: Profile, kinds: Sequence[int], chip: Chip, compute_us: float
) -> tuple[NextStep, str]:
    if spending.type == UNKNOWN:
        return NextStep.NOTHING, "it has no type"
    if not (spending.bytes_unknown or spending.headroom):
        return NextStep.NOTHING, "it is no vector kernel"
    operator = operator_named(spending.type, in_profile=True)
    refusal = None
    if operator and chip.family in operator.families:
        calls = (rows_of(Row("", spending.type, {}), profile.signatures[kind]) for kind in kinds)
        for rows in islice(calls, _TRIED_CALLS):
            entries = collect(rows, Target([chip])).entries
            if any(entry.problem for entry in entries):
                return (
                    NextStep.TUNE,
                    "its source is given" if operator.source_digest else "built in",
                )
            refusal = refusal or entries[0].reason
    if spending.headroom and spending.headroom < _NEAR_BYTES:
        return NextStep.NOTHING, "it is near the time of its bytes"
    at_stake_us = spending.time_us if spending.saving_us is None else spending.saving_us
    if at_stake_us < WORTHWHILE * compute_us:
        return NextStep.NOTHING, "it could save little"
    if chip.family not in Kernel.families:
        return NextStep.NOTHING, refusal or f"kernels from source do not run on {chip.family}"
    if operator:
        return NextStep.KERNEL, refusal or f"the built-in one is for {operator.families[0]}"
    return NextStep.KERNEL, spending.bytes_unknown or "it has headroom"


def _notes(profile: Profile, chip: Chip, clues: ChipClues) -> Iterator[str]:
    for op_type in sorted({signature.type for signature in profile.signatures}):
        operator = operator_named(op_type, in_profile=True)
        if operator and operator.provenance and operator.provenance.caveat:
            yield f"what `tune` takes for {op_type}: {operator.provenance.caveat}"
    if is_level_0(profile):
        yield LEVEL_0
    if not chip.changes and not clues.allow(chip):
        yield f"the profile seems not to be from {chip.name}: {clues.in_words}"
    yield from cautions(chip)
    if untimed := int(np.isnan(profile.rows["time_us"]).sum()):
        first = "; at line {}, {}".format(*profile.ragged[0]) if profile.ragged else ""
        yield f"no time is counted for {counted(untimed, 'row')} without a sound duration{first}"
    if profile.is_communication.any() and not profile.has_timeline:
        yield "start times are missing or rounded, so the shares leave all communication out"

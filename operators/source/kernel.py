"""A kernel from source as an operator like any other."""

import dataclasses
import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NoReturn

import numpy as np

from cost_models.analytic import Work
from cost_models.chip import Chip
from cost_models.errors import TilingError
from operators.base import Operator
from operators.case import Call
from operators.knobs import Kind, Knob, Knobs, Rule
from operators.source import sources as loading
from operators.source.bench import TEMPLATE, bench_of
from operators.source.case import SourceCase, case_type
from operators.source.fields import HandedOver
from operators.source.flaws import Rejected
from operators.source.matching import keywords_of
from operators.source.sources import Sources
from operators.source.traces import as_run, as_work
from operators.template import Template
from operators.tiling import Tiling

CHIP_KNOBS = (
    Knob("cores", "the vector cores that the host is told of", kind=Kind.SPLIT),
    Knob("ub_bytes", "the bytes of UB that the host is told of", kind=Kind.TILE),
)


class FromSource(Template[SourceCase, HandedOver]):
    """Only a run can judge a setting, so it takes one setting at a time and has no tables."""

    name = TEMPLATE

    def __init__(self, sources: Sources) -> None:
        def knob(name: str) -> Knob:
            places = [each.place for each in sources.definitions(name)] or ["the launch statement"]
            return Knob(name, f"the constant at {places[0]}", 0, kind=Kind.TILE)

        self.knobs = *CHIP_KNOBS, *map(knob, sources.own_values)

    def rules(self, case: SourceCase, chip: Chip, knobs: Knobs) -> Iterable[Rule]:
        for name, most in (("cores", chip.cores), ("ub_bytes", chip.ub_bytes)):
            yield Rule(
                knobs[name] <= most, "{} is {}, over the chip's {}", (name, knobs[name], most)
            )
        try:
            self.build(case, chip, knobs)
        except Rejected as rejection:
            yield Rule(False, "{}", (str(rejection),))

    def build(self, case: SourceCase, chip: Chip, knobs: Knobs) -> Tiling[HandedOver]:
        return bench_of(case, chip).tiling(
            {knob.name: int(knobs[knob.name]) for knob in self.knobs}
        )

    tiling = build

    def recover(self, case: SourceCase, chip: Chip, tiling: Tiling[HandedOver]) -> Knobs:
        baseline = bench_of(case, chip).baseline
        if not baseline or tiling != baseline.tiling:
            raise TilingError("no knobs can be read from the bytes of a kernel from source")
        return baseline.launching.knobs

    def work(self, case: SourceCase, chip: Chip, knobs: Knobs) -> Work:
        trace = self.build(case, chip, knobs).struct.trace
        assert trace
        return as_work(as_run(trace, chip, False), trace)

    def space(self, case: SourceCase, chip: Chip) -> Iterable[Knobs]:
        return ()

    def smaller(self, case: SourceCase, chip: Chip, knobs: Knobs) -> Iterable[NoReturn]:
        return ()

    def kernel(self, *given: Any, **named: Any) -> NoReturn:
        raise TilingError("a kernel from source is run by its own program, not in Python")


class Kernel(Operator[SourceCase, HandedOver]):
    """An Ascend C kernel with its host function or launch, as they were when they were loaded."""

    families = "Ascend910B", "Ascend910_93"
    default_chip = "Ascend910B2"
    structs: Mapping[int, type[HandedOver]] = {}

    def __init__(self, sources: Sources) -> None:
        self.sources, self.name = sources, sources.declaration.name
        # A profile lists a kernel that was launched directly under its function's name.
        self.vendor_names = self.vendor_type, *filter(None, [sources.declaration.entry])
        self.source_digest = sources.digest
        self.case_type = case_type(sources)
        self.templates = (FromSource(sources),)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Kernel":
        """From a kernel file, or a folder that holds `kernel.toml`. Nothing is built yet."""
        return cls(loading.load(Path(path)))

    def hasty(self) -> "Kernel":
        """For pricing many shapes: it skips the reference, and shares what a value run showed."""
        sources = self.sources
        declaration = dataclasses.replace(sources.declaration, reference=None, is_hasty=True)
        return Kernel(dataclasses.replace(sources, declaration=declaration))

    def __reduce__(self) -> tuple[Any, ...]:
        return Kernel, (self.sources,)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Kernel) and other.sources == self.sources

    def __hash__(self) -> int:
        return hash(self.sources)

    def __repr__(self) -> str:
        return f"Kernel({self.name!r}, knobs={[knob.name for knob in self.templates[0].knobs]})"

    @property
    def vendor_type(self) -> str:
        return "".join(part[:1].upper() + part[1:] for part in re.split(r"[_.-]", self.name))

    def heuristic(self, case: SourceCase, chip: Chip) -> Tiling[HandedOver]:
        return bench_of(case, chip).own.tiling

    def baseline(self, case: SourceCase, chip: Chip) -> Tiling[HandedOver] | None:
        attempt = bench_of(case, chip).baseline
        return attempt and attempt.tiling

    def example(self, rng: np.random.Generator) -> SourceCase:
        declaration = self.sources.declaration
        rank = 2 if declaration.axes is None else len(declaration.axes)
        shape = tuple(int(n) for n in 2 ** rng.integers(5, 8, rank))
        return self.case_type(shape=shape, dtype=(*declaration.dtypes, "float32")[0])

    def keywords(self, call: Call) -> dict[str, Any]:
        return keywords_of(self.case_type, call)

    def system_workspace_bytes(self, chip: Chip) -> int:
        return chip.sys_workspace if self.sources.host_roots else 0

    def notes(self, case: SourceCase, chip: Chip) -> Mapping[str, str]:
        return bench_of(case, chip).notes()

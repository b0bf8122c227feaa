"""A template: one data flow of a kernel, from its space of knobs to its device code."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Generic, TypeVar

from cost_models.analytic import Work
from cost_models.chip import Chip
from cost_models.emulator import Core
from operators.case import Case
from operators.knobs import Knob, Knobs, Rule, first_broken
from operators.structs import Struct
from operators.tiling import RACE, Tiling

C = TypeVar("C", bound=Case)
S = TypeVar("S", bound=Struct)


class Template(ABC, Generic[C, S]):
    """One data flow of the vendor's kernel. It holds no state."""

    name: str
    knobs: tuple[Knob, ...]

    @abstractmethod
    def space(self, case: C, chip: Chip) -> Iterable[Knobs]:
        """Tables of knob values worth pricing. Rows that break a rule are dropped afterwards."""

    @abstractmethod
    def rules(self, case: C, chip: Chip, knobs: Knobs) -> Iterable[Rule]:
        """Everything that the unchanged kernel needs, for one tiling or a table."""

    def races(self, case: C, chip: Chip, knobs: Knobs) -> Iterable[Rule]:
        """What a legal tiling must also keep to be free of races, for one tiling or a table."""
        return ()

    @abstractmethod
    def build(self, case: C, chip: Chip, knobs: Knobs) -> Tiling[S]:
        """One tiling."""

    @abstractmethod
    def recover(self, case: C, chip: Chip, tiling: Tiling[S]) -> Knobs:
        """The knob values that come nearest to a decoded tiling."""

    @abstractmethod
    def work(self, case: C, chip: Chip, knobs: Knobs) -> Work:
        """The copies and instructions in closed form, for one tiling or a table."""

    @abstractmethod
    def kernel(self, core: Core, key: int, fields: S, dtype: str) -> Iterator[None] | None:
        """The device kernel, which sees nothing of the case but the dtype it was built for."""

    @abstractmethod
    def smaller(self, case: C, chip: Chip, knobs: Knobs) -> Iterable[tuple[C, Knobs]]:
        """Ever smaller cases with the same tile sizes and remainders, for the value check."""

    def tiling(self, case: C, chip: Chip, knobs: Knobs) -> Tiling[S]:
        """`build`, in plain integers and labelled with its knobs and its race."""
        values = {knob.name: int(knobs[knob.name]) for knob in self.knobs}
        built = self.build(case, chip, values)
        race = first_broken(self.races(case, chip, values))
        return replace(
            built,
            tiling_key=int(built.tiling_key),
            block_dim=int(built.block_dim),
            workspace_bytes=int(built.workspace_bytes),
            struct=built.struct.from_bytes(built.to_bytes()),
            choice=(("template", self.name), *values.items()),
            hazard=built.hazard or (race and RACE + race),
        )

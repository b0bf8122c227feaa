"""What an operator supplies: the vendor's heuristic, and a template for each data flow."""

import dataclasses
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Generic, NamedTuple

import numpy as np

from cost_models.chip import Chip
from cost_models.tensors import Array
from operators.case import Argument, Call
from operators.edits import KernelEdit
from operators.knobs import Knobs
from operators.template import C, S, Template
from operators.tiling import Tiling

__all__ = ["Operator", "Provenance", "Rounding", "Template"]


class Provenance(NamedTuple):
    """Which of the vendor's kernels an operator stands for."""

    source: str
    cann: str
    """The releases that its tilings are for."""
    caveat: str | None = None
    """What every result should say, since its name would mislead."""


class Rounding(ABC, Generic[C]):
    """How to measure the error of an operator whose results depend on the tiling."""

    @abstractmethod
    def tolerance(self, case: C) -> float:
        """The usual limit of every error, for the case's dtype."""

    @abstractmethod
    def probe(self, case: C, chip: Chip, choices: Sequence[Knobs]) -> tuple[C, Sequence[Knobs]]:
        """One case that runs quickly, with legal knobs that round there as each choice does here.

        Choices include their `template`. A small case is its own probe.
        """

    @abstractmethod
    def inputs(self, case: C, rng: np.random.Generator) -> tuple[Array, ...]:
        """Inputs that round as real data does."""

    @abstractmethod
    def errors(
        self, case: C, inputs: tuple[Array, ...], outputs: tuple[Array, ...]
    ) -> Mapping[str, float]:
        """Each measure of error against a float64 reference, by name."""


class Operator(ABC, Generic[C, S]):
    name: str
    vendor_names: tuple[str, ...]
    """What profiles call it."""
    api_names: tuple[str, ...] = ()
    """What test lists and people also call it. In a profile these may be other operators."""
    case_type: type[C]
    families: tuple[str, ...]
    """The chip families that its kernel is built for."""
    default_chip: str
    structs: Mapping[int, type[S]]
    """The tiling struct of each tiling key."""
    templates: tuple[Template[C, S], ...]
    cores_per_block = 1
    provenance: Provenance | None = None
    timed_templates: tuple[str, ...] = ()
    """Those whose data flow a published run on silicon has timed."""
    background_topics: tuple[str, ...] = ()
    """Those of its `notes` that explain a result, and would not change a decision to ship it."""
    only_moves_axes = False
    """Its tiling depends on no more than the element's width and the reduced `shape` and `perm`."""
    source_digest: str | None = None
    """Of the files that it is built from, if it is a user's own Ascend C kernel."""

    @abstractmethod
    def heuristic(self, case: C, chip: Chip) -> Tiling[S]:
        """The vendor's tiling, field for field, with its fault or hazard if it has one."""

    @abstractmethod
    def baseline(self, case: C, chip: Chip) -> Tiling[S] | None:
        """The vendor's tiling or its smallest repair. None if no tiling computes the case."""

    @abstractmethod
    def example(self, rng: np.random.Generator) -> C:
        """A small random case that some tiling computes, for the contract suite."""

    def template_of(self, tiling: Tiling[S]) -> Template[C, S]:
        """The data flow that the kernel takes for this key and these fields."""
        return self.templates[0]

    def schedule_mode(self, key: int) -> int:
        return 0

    def system_workspace_bytes(self, chip: Chip) -> int:
        """Where the user's part of the workspace starts."""
        return chip.sys_workspace

    @property
    def vendor_type(self) -> str:
        """The name that the vendor registers, which also starts its kernel binaries' names."""
        return self.name.title().replace("_", "")

    def struct_name(self, key: int) -> str:
        """The vendor's name for this key's tiling struct."""
        return f"{self.vendor_type}TilingData"

    def arguments(self, case: C) -> tuple[Argument, ...]:
        """The device kernel's tensors, in order. The workspace and the tiling follow them."""
        return *map(Argument, case.inputs), *(Argument(t, is_output=True) for t in case.outputs)

    def rounding(self, case: C) -> Rounding[C] | None:
        """None if every tiling gives the same bits for this case."""
        return None

    def kernel_edits(self, chip: Chip) -> Iterable[KernelEdit]:
        """Changes to the kernel that are worth pricing. They are only ever shown as what-ifs."""
        return ()

    def misjudgement(self, case: C, chip: Chip, better: Tiling[S]) -> str | None:
        """The rule of the vendor's that ruled out a better tiling, in words that cases share."""
        return None

    def reduced(self, case: C) -> C:
        """The one case that stands for all that have its tilings, if `only_moves_axes`."""
        return case

    def unreached(self, case: C) -> str | None:
        """Why the vendor's API would not launch this kernel for the case, if it would not."""
        return None

    def assumptions(
        self, case: C, baseline: Tiling[S], tuned: Tiling[S], tuned_us: float
    ) -> Mapping[str, str]:
        """What the predicted times of these two tilings rest on, by topic."""
        return {}

    def keywords(self, call: Call) -> dict[str, Any]:
        """The case of a call that a profile or test list describes.

        What the call leaves out is inferred only where its shapes settle it. Otherwise this raises
        `Unsettled`, which holds the candidates.
        """
        names = {field.name for field in dataclasses.fields(self.case_type)}
        given = {name: value for name, value in call.attributes.items() if name in names}
        return {**given, "shape": call.shapes[0], "dtype": call.dtypes[0]}

    def notes(self, case: C, chip: Chip) -> Mapping[str, str]:
        """What a user should know beside this case's result, by topic."""
        return {}

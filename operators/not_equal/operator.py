"""NotEqual as the registry sees it."""

from collections.abc import Iterable
from itertools import dropwhile
from types import MappingProxyType
from typing import Any

import numpy as np

from cost_models.chip import Chip
from cost_models.errors import CaseError
from operators.base import Operator, Provenance
from operators.case import Argument, Call
from operators.edits import KernelEdit
from operators.not_equal.case import NotEqualCase
from operators.not_equal.edits import kernel_edits
from operators.not_equal.fields import NotEqualFields
from operators.not_equal.heuristic import baseline, heuristic
from operators.not_equal.templates.stream import STREAM
from operators.tiling import Tiling


class NotEqual(Operator[NotEqualCase, NotEqualFields]):
    name = "not_equal"
    vendor_names = ("NotEqual",)
    api_names = ("aclnnNeTensor", "torch.ne")
    case_type = NotEqualCase
    families = ("Ascend910B",)
    default_chip = "Ascend910B2"
    provenance = Provenance(
        "hicann/ops-math@c419332 experimental/math/not_equal",
        "9.1.0 or later, built with --experimental",
        "this is the vendor's experimental NotEqual, which ignores broadcasting, and not the "
        "built-in kernel that a profile times",
    )
    timed_templates = (STREAM.name,)  # published elementwise kernels stream their tiles alike
    structs = MappingProxyType({0: NotEqualFields})
    templates = (STREAM,)

    def heuristic(self, case: NotEqualCase, chip: Chip) -> Tiling[NotEqualFields]:
        return heuristic(case, chip)

    def baseline(self, case: NotEqualCase, chip: Chip) -> Tiling[NotEqualFields] | None:
        return baseline(case, chip)

    def arguments(self, case: NotEqualCase) -> tuple[Argument, ...]:
        *inputs, y = super().arguments(case)
        return *(x._replace(below=2) for x in inputs), y  # so that half of the pairs are equal

    def keywords(self, call: Call) -> dict[str, Any]:
        shapes = {tuple(dropwhile(lambda length: length == 1, shape)) for shape in call.shapes[:2]}
        if len(shapes) > 1:
            raise CaseError(
                f"the kernel cannot broadcast with {list(call.shapes[1])}: "
                "expand both inputs to the output's shape"
            )
        return super().keywords(call)

    def kernel_edits(self, chip: Chip) -> Iterable[KernelEdit]:
        return kernel_edits(chip)

    def example(self, rng: np.random.Generator) -> NotEqualCase:
        shape = (int(rng.integers(1, 9)), int(2 ** rng.uniform(0, 16)))
        return NotEqualCase(shape=shape, dtype=str(rng.choice(NotEqualCase.DTYPES)))

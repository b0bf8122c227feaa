"""Jacobi SVD as the registry sees it."""

from types import MappingProxyType

import numpy as np

from cost_models.chip import Chip
from operators.base import Operator, Provenance, Rounding
from operators.case import Argument
from operators.jacobi_svd.case import JacobiCase
from operators.jacobi_svd.fields import JacobiFields
from operators.jacobi_svd.heuristic import baseline, heuristic
from operators.jacobi_svd.rounding import Convergence
from operators.jacobi_svd.templates.tournament.layout import SYSTEM_WORKSPACE_BYTES
from operators.jacobi_svd.templates.tournament.template import TOURNAMENT
from operators.tiling import Tiling


class JacobiSvd(Operator[JacobiCase, JacobiFields]):
    name = "jacobi_svd"
    vendor_names = ("Jacobi",)
    api_names = ("BatchedSvd", "svd")
    vendor_type = "Jacobi"
    case_type = JacobiCase
    families = ("Ascend910B", "Ascend950")
    default_chip = "Ascend910B2"
    structs = MappingProxyType({0: JacobiFields})
    templates = (TOURNAMENT,)
    cores_per_block = 2
    provenance = Provenance(
        "hicann/ops-transformer@8910364 experimental/svd/ascendc/jacobi",
        "releases that can build its source. It is experimental, so none ships it",
    )
    timed_templates = (TOURNAMENT.name,)

    def heuristic(self, case: JacobiCase, chip: Chip) -> Tiling[JacobiFields]:
        return heuristic(case, chip)

    def baseline(self, case: JacobiCase, chip: Chip) -> Tiling[JacobiFields] | None:
        return baseline(case, chip)

    def system_workspace_bytes(self, chip: Chip) -> int:
        return SYSTEM_WORKSPACE_BYTES

    def struct_name(self, key: int) -> str:
        return "JMTilingData"

    def arguments(self, case: JacobiCase) -> tuple[Argument, ...]:
        a, *outputs = super().arguments(case)
        # Another order of pairs gives other signs, another order of rows and other convergence.
        u, s, v = (each._replace(agrees_in="norm") for each in outputs)
        return a, s, u, v  # inferred from the order in which the kernel's Init takes them

    def rounding(self, case: JacobiCase) -> Rounding[JacobiCase]:
        return Convergence()

    def example(self, rng: np.random.Generator) -> JacobiCase:
        rows = int(2 ** rng.uniform(1, 4.7))
        columns = rows + int(2 ** rng.uniform(0, 8)) - 1
        # Pairs grow with the square of the rows, so only small matrices get long loops.
        batch, sweeps = map(int, rng.integers(1, 6 if rows < 10 else 3, size=2))
        return JacobiCase(shape=(batch, rows, columns), iterations=sweeps)

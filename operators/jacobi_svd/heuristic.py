"""The vendor's choice: a core for every two rows, up to 32, and the largest bucket that fits."""

from dataclasses import replace

from cost_models.chip import Chip
from cost_models.errors import CaseError
from operators.jacobi_svd.case import JacobiCase
from operators.jacobi_svd.fields import JacobiFields
from operators.jacobi_svd.templates.tournament.schedule import MAX_SWEEPS, floor_power_of_two
from operators.jacobi_svd.templates.tournament.template import (
    EVEN_SETS,
    NO_PADS,
    TOURNAMENT,
    most_bucket_rows,
    workspace_bytes,
)
from operators.knobs import first_broken
from operators.tiling import Tiling

_MOST_CORES = 32
_WRAP = 2**32


def heuristic(case: JacobiCase, chip: Chip) -> Tiling[JacobiFields]:
    knobs = _choice(case, chip)
    if knobs["cores"] == 0:
        raise CaseError("the vendor's host divides by zero on a matrix of one row")
    if knobs["bucket_rows"] == 0:
        raise CaseError(
            f"the vendor's host refuses {case.rows} x {case.columns}: "
            f"buckets of even one row do not fit the {chip.ub_bytes} bytes of UB"
        )
    tiling = TOURNAMENT.tiling(case, chip, knobs)
    return replace(
        tiling, workspace_bytes=tiling.workspace_bytes % _WRAP, fault=_fault(case, tiling)
    )


def baseline(case: JacobiCase, chip: Chip) -> Tiling[JacobiFields] | None:
    knobs = _choice(case, chip)
    if 0 in (knobs["cores"], knobs["bucket_rows"]):
        return None
    knobs["cores"] = floor_power_of_two(knobs["cores"])
    if workspace_bytes(case, knobs) >= _WRAP:
        knobs["spare_workspace"] = 0
    if first_broken(TOURNAMENT.rules(case, chip, knobs)):
        return None
    return TOURNAMENT.tiling(case, chip, knobs)


def _choice(case: JacobiCase, chip: Chip) -> dict[str, int]:
    return {
        "cores": min(case.rows // 2, _MOST_CORES, chip.cores),
        "bucket_rows": most_bucket_rows(case, chip),
        "spare_workspace": 1,
        **EVEN_SETS,
        **NO_PADS,
    }


def _fault(case: JacobiCase, unwrapped: Tiling[JacobiFields]) -> str | None:
    size_bytes, cores = unwrapped.workspace_bytes, unwrapped.struct.cores
    if size_bytes >= _WRAP:
        return (
            f"workspace_wraps: the host's 32-bit size turns {size_bytes} bytes of workspace "
            f"into {size_bytes % _WRAP}"
        )
    if cores != floor_power_of_two(cores):
        return (
            f"cores_not_power_of_two: on {cores} cores the last phase skips some sets, "
            "so their rows of U and V are never written"
        )
    if case.iterations > MAX_SWEEPS:
        return (
            f"sweep_counter_wraps: the kernel's 16-bit counter never reaches {case.iterations}, "
            "so it never ends"
        )
    return None

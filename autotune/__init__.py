"""Search, price and export tilings for Ascend operators."""

import importlib
from typing import TYPE_CHECKING, Any

from cost_models.errors import AutotuneError, CaseError, KernelFault, TilingError

if TYPE_CHECKING:
    from autotune.folder import load
    from autotune.problem import Problem
    from autotune.result import Result, Results
    from autotune.tuning import tune
    from cost_models.chip import Chip
    from cost_models.cost import Cost
    from operators.tiling import Tiling

__version__ = "0.1.0"
__all__ = [
    "AutotuneError",
    "CaseError",
    "Chip",
    "Cost",
    "KernelFault",
    "Problem",
    "Result",
    "Results",
    "Tiling",
    "TilingError",
    "load",
    "tune",
]

# Imported on first use, so that the command line starts without NumPy or Optuna.
_HOMES = {
    "Chip": "cost_models.chip",
    "Cost": "cost_models.cost",
    "Problem": "autotune.problem",
    "Result": "autotune.result",
    "Results": "autotune.result",
    "load": "autotune.folder",
    "Tiling": "operators.tiling",
    "tune": "autotune.tuning",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'autotune' has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name]), name)

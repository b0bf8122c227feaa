"""Search, price and export tilings for Ascend operators."""

import importlib
from typing import TYPE_CHECKING, Any

from autotune.core.moved import keep_importable
from autotune.core.version import VERSION
from cost_models.errors import AutotuneError, CaseError, KernelFault, TilingError

if TYPE_CHECKING:
    from autotune.api import Results, Selector, learn, load, triage, tune
    from autotune.core.problem import Problem
    from autotune.core.result import Result
    from autotune.selection.family import Family
    from cost_models.chip import Chip
    from cost_models.cost import Cost
    from operators.source.kernel import Kernel
    from operators.tiling import Tiling

__version__ = VERSION
__all__ = [
    "AutotuneError",
    "CaseError",
    "Chip",
    "Cost",
    "Family",
    "Kernel",
    "KernelFault",
    "Problem",
    "Result",
    "Results",
    "Selector",
    "Tiling",
    "TilingError",
    "learn",
    "load",
    "triage",
    "tune",
]

# Imported on first use, so that the command line starts without NumPy or Optuna.
_HOMES = {
    "Chip": "cost_models.chip",
    "Cost": "cost_models.cost",
    "Family": "autotune.selection.family",
    "Selector": "autotune.api",
    "learn": "autotune.api",
    "Kernel": "operators.source.kernel",
    "Problem": "autotune.core.problem",
    "Result": "autotune.core.result",
    "Results": "autotune.api",
    "load": "autotune.api",
    "Tiling": "operators.tiling",
    "triage": "autotune.api",
    "tune": "autotune.api",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'autotune' has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name]), name)


# Where those names, and the types of their fields, were first released.
keep_importable(
    {
        "autotune.folder": ("autotune.api", "autotune.store.folder"),
        "autotune.problem": ("autotune.core.problem",),
        "autotune.result": ("autotune.api", "autotune.core.result", "autotune.core.trial"),
        "autotune.settings": ("autotune.core.settings",),
        "autotune.tuning": ("autotune.api", "autotune.search.tuning"),
    }
)

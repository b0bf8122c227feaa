"""The design space around a result. Each function takes a `Result` and returns a DataFrame.

All times are predicted, also where the result's own were measured.
"""

from autotune.explore.front import pareto
from autotune.explore.knobs import importance, landscape
from autotune.explore.what_ifs import hardware, kernel_edits

__all__ = ["hardware", "importance", "kernel_edits", "landscape", "pareto"]

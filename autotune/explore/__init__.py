"""The design space around a result. Each function returns a DataFrame.

Outside `compare`, all times are predicted, also where a result's own were measured.
"""

from autotune.explore.chips import hardware
from autotune.explore.front import pareto
from autotune.explore.knobs import importance, landscape
from autotune.explore.studies import compare
from autotune.explore.what_ifs import kernel_edits

__all__ = ["compare", "hardware", "importance", "kernel_edits", "landscape", "pareto"]

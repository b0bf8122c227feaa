"""Why a tiling takes the time that it does, beside the vendor's."""

from autotune.explain.explanation import Explanation, explain, explain_result

__all__ = ["Explanation", "explain", "explain_result"]

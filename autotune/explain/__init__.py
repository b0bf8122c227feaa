"""Why a tiling takes the time that it does, beside the vendor's."""

from autotune.explain.explanation import Explanation, explain

__all__ = ["Explanation", "explain"]

"""Times that no card could have given, as when they are typed in milliseconds."""

from autotune.core.spelling import microseconds

_LEAST_US = 0.1
"""A launch alone takes several times this."""
_UNDER_BOUND = 8
"""Of the cold bound. Tensors that lie in L2 are read up to 6 times as fast."""
_UNDER_PREDICTION = 300
"""Milliseconds are off by 1000, and the model has never been off by 10."""


def implausible(time_us: float, bound_us: float, predicted_us: float) -> str | None:
    if time_us < bound_us / _UNDER_BOUND:
        why = f"far under the bandwidth bound of {bound_us:.3g} us"
    elif time_us < _LEAST_US:
        why = "less than a launch takes"
    elif time_us < predicted_us / _UNDER_PREDICTION:
        why = f"far under the predicted {microseconds(predicted_us)} us"
    else:
        return None
    return f"{time_us:g} us is {why}: times must be in microseconds"

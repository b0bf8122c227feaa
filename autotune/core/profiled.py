"""What a model's profile measured of a case, which is a free check of the prediction."""

from typing import NamedTuple

from autotune.core.spelling import microseconds

MOST_APART = 1.5
"""Beyond this factor, the model's error on silicon no longer explains the difference."""


class Profiled(NamedTuple):
    launch_us: float
    """The median launch."""
    block_dim: int | None
    time_us: float
    """Of all its launches. It is 0 for each candidate of a row but the first."""
    whole_us: float = 0
    """Of the profile, without the communication that overlaps compute."""

    def merged(self, other: "Profiled") -> "Profiled":
        """The longer of the two speaks for both."""
        longer = max(self, other, key=lambda each: each.time_us)
        return longer._replace(time_us=self.time_us + other.time_us)

    def disagreement(self, predicted_us: float, block_dim: int) -> str | None:
        if self.block_dim not in (None, block_dim):
            return f"it ran on {self.block_dim} blocks, where today's tiling has {block_dim}"
        if not 1 / MOST_APART <= self.launch_us / predicted_us <= MOST_APART:
            measured, predicted = map(microseconds, (self.launch_us, predicted_us))
            return f"it measured {measured} us, where {predicted} us is predicted"
        return None


class ProfileGain(NamedTuple):
    """Each row's measured time, cut by its speed-up."""

    whole_us: float
    covered_us: float
    """The measured time of the rows that were tuned."""
    saved_us: float
    doubted_us: float
    """What the rows that disagree with the model would save besides."""
    each_best_us: float
    """What `saved_us` would be with each shape's own best tiling, in place of one patch."""

"""Why a setting of a kernel's knobs cannot be used."""

from collections import Counter
from enum import StrEnum

from cost_models.errors import KernelFault, TilingError


class Flaw(StrEnum):
    """As it reads after a count of settings. The first ten are those of `emu/program.h`."""

    REFUSED = "refused by the host or an assertion"
    UB_FULL = "too large for UB"
    OVERRUN = "out of bounds"
    MISALIGNED = "misaligned in UB"
    BROKEN_RULE = "against a call's rules"
    DEADLOCK = "deadlocked"
    CRASH = "crashed"
    ENDLESS = "never ended"
    TOO_LONG = "with too long a trace"
    UNSUPPORTED = "not supported"
    COMPILE_ERROR = "did not compile"
    UNWRITTEN = "left output unwritten"
    HAZARD = "with a new hazard"
    WRONG_VALUES = "gave wrong values"
    OUTSIDE_LIMITS = "outside your limits"

    @property
    def is_fatal(self) -> bool:
        """Whether a case fails at once if the author's own tiling has it."""
        fatal = Flaw.REFUSED, Flaw.DEADLOCK, Flaw.CRASH, Flaw.ENDLESS, Flaw.TOO_LONG
        return self in (*fatal, Flaw.UNSUPPORTED, Flaw.COMPILE_ERROR)


MAX_REJECTED = 300
_MOST_COSTLY = {Flaw.ENDLESS: 3, Flaw.COMPILE_ERROR: 8, Flaw.WRONG_VALUES: 24, Flaw.TOO_LONG: 24}
"""Each of these takes a time limit, a build or a value run to find."""


_FEWEST_REJECTED, _EVENTS_REJECTED = 16, 40_000_000
"""Where each run is long, fewer are spent on settings that fail: a few seconds' worth."""


def is_hopeless(flaws: Counter[Flaw], events_each: int = 0) -> bool:
    """Whether so many settings were rejected that a search should stop."""
    most = min(max(_EVENTS_REJECTED // (events_each + 1), _FEWEST_REJECTED), MAX_REJECTED)
    # Buffers that do not fit, and hosts that refuse, end a run before it starts.
    if flaws.total() - flaws[Flaw.UB_FULL] - flaws[Flaw.REFUSED] >= most:
        return True
    is_costly = any(flaws[flaw] >= cap for flaw, cap in _MOST_COSTLY.items())
    return is_costly or flaws.total() >= MAX_REJECTED


class Rejected(TilingError, KernelFault):
    """Only a run shows that a tiling from source is illegal, so it is both errors."""

    def __init__(self, message: str, flaw: Flaw) -> None:
        super().__init__(message, flaw)
        self.flaw = flaw

    def __str__(self) -> str:
        return str(self.args[0])

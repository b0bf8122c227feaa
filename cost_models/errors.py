"""The errors that users see. Each message is one line that names the cause."""

import difflib
from collections.abc import Iterable

_MOST_LISTED = 60


class AutotuneError(Exception):
    """Base of every error that bad input can cause."""


class CaseError(AutotuneError):
    """The case or the chip is invalid, or the kernel is not built for the chip."""


class TilingError(AutotuneError):
    """The knobs or bytes describe no tiling that the vendor's kernel runs correctly."""


class KernelFault(AutotuneError):
    """An emulated kernel left a buffer, broke an instruction limit or missed a barrier."""


class AutotuneWarning(UserWarning):
    """Something was left out, and the rest goes on."""


def nearest(word: str, known: Iterable[str], lead: str = "it takes") -> str:
    """A hint for a misspelt word, to follow an error message."""
    known = list(known)
    if close := difflib.get_close_matches(word, known, n=1):
        return f"did you mean {close[0]}?"
    return f"{lead} {', '.join(known[:_MOST_LISTED])}" + (", ..." if known[_MOST_LISTED:] else "")

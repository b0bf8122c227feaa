"""Values as people type and read them: whole numbers, shapes, flags and times."""

import math
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import groupby
from numbers import Integral
from typing import Any

from cost_models.errors import CaseError

BLANK = {"", "-", "n/a", "na", "nan", "null", "none"}
TRUE, FALSE = ("true", "yes", "y", "1", "1.0"), ("false", "no", "n", "0", "0.0")
_SEPARATORS = (r"[x*\N{MULTIPLICATION SIGN}]", ",", ";")
# 1.0 and 1E+06 are how programs save whole numbers. 1.000 may be 1000, and 1.05E+06 is rounded.
_WHOLE = re.compile(r"([+-]?\d{1,30})(?:\.00?)?(?:e\+(\d\d))?")


def plain(value: object) -> str:
    """Lower case, without outer spaces, and with full-width characters as their ASCII twins."""
    return unicodedata.normalize("NFKC", str(value)).replace("\N{MINUS SIGN}", "-").strip().lower()


def whole_number(name: str, value: object) -> int:
    if isinstance(value, Integral) and not isinstance(value, bool):
        return int(value)
    if match := _WHOLE.fullmatch(plain(value)):
        return int(match[1] + "0" * int(match[2] or 0))
    raise CaseError(f"{name} must be a whole number, not {value!r}")


def whole_numbers(name: str, value: object) -> tuple[int, ...]:
    """From a sequence, or from text such as `8x64`, `[8, 64]` or `8 64`."""
    if isinstance(value, Iterable) and not isinstance(value, str):
        parts = list(value)
    else:
        text = plain(value).removeprefix("torch.size").strip("[]() ").removesuffix(",")
        if re.search(r"\d,0\d", text):
            raise CaseError(f"{name} {value!r} seems to have a thousands separator: remove it")
        # One kind of separator only, so that 8x1,280 is not taken for three axes.
        separator = next((s for s in _SEPARATORS if re.search(s, text)), r"\s+")
        parts = re.split(separator, text) if text else []
    try:
        return tuple(whole_number(name, part) for part in parts)
    except CaseError:
        raise CaseError(f"{name} must be whole numbers, as in 8x64, not {value!r}") from None


def real_number(name: str, value: object) -> float:
    with suppress(ValueError):
        if math.isfinite(number := float(plain(value))):
            return number
    raise CaseError(f"{name} must be a finite number, not {value!r}")


def real_numbers(name: str, value: object) -> tuple[float, ...]:
    """From a sequence, or from text such as `[0.5, 2]` or `0.5 2`."""
    is_listed = isinstance(value, Iterable) and not isinstance(value, str)
    parts = value if is_listed else plain(value).strip("[]() ").replace(",", " ").split()
    return tuple(real_number(name, part) for part in parts)  # type: ignore[attr-defined]


def flag(name: str, value: object) -> bool:
    if plain(value) not in TRUE + FALSE:
        raise CaseError(f"{name} must be true or false, not {value!r}")
    return plain(value) in TRUE


def spelled(name: str, value: object) -> str:
    """A value as our own files write it, which reads back as the same value."""
    if isinstance(value, tuple | list):
        return ("x" if "shape" in name else " ").join(map(str, value)) or "[]"
    return value if isinstance(value, str) else str(value).lower()


def spelled_knobs(knobs: Mapping[str, Any]) -> str:
    return " ".join(f"{name}={value}" for name, value in knobs.items())


def microseconds(time_us: float | None) -> str:
    return "-" if time_us is None else f"{time_us:,.{2 if time_us < 100 else 1}f}"


def spans(numbers: Sequence[int], most: int = 4) -> str:
    """Ascending numbers in short, as in `0-15, 32`."""

    def runs() -> Iterator[str]:
        for _, run in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0]):
            first, *rest = (number for _, number in run)
            yield f"{first}-{rest[-1]}" if rest else str(first)

    parts = list(runs())
    return ", ".join(parts[:most]) + (f", ... ({len(numbers)} in all)" if parts[most:] else "")

"""Values as people type and read them: whole numbers, shapes, flags and times."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from fractions import Fraction
from itertools import groupby
from numbers import Integral
from typing import Any

from cost_models.errors import CaseError

BLANK = {"", "-", "n/a", "na", "nan", "null", "none"}
TRUE, FALSE = ("true", "yes", "y", "1", "1.0"), ("false", "no", "n", "0", "0.0")
_SEPARATORS = (r"[x*\N{MULTIPLICATION SIGN}]", ",", ";")
GROUPING_SPACE = "\N{NARROW NO-BREAK SPACE}"
_GROUPING = re.compile(
    rf"(?<=\d)[{GROUPING_SPACE}\N{{NO-BREAK SPACE}}\N{{THIN SPACE}}](?=\d{{3}}\b)"
)
_GROUPED = re.compile(r"\d{1,3}([,. ']\d{3})+")
_NUMBER = re.compile(r"[+-]?\d{1,30}(?:\.(?P<decimals>\d{0,30}))?(?:e\+?(?P<power>\d\d?))?")
# NFKC would also turn a raised 20 or a half into plain digits.
_TWINS = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | {
    ord("\N{MINUS SIGN}"): ord("-"),
    ord("\N{MICRO SIGN}"): ord("\N{GREEK SMALL LETTER MU}"),
    **dict.fromkeys((0xA0, 0x2009, 0x202F, 0x3000), ord(" ")),
}


def plain(value: object) -> str:
    """Lower case, without outer spaces, and with full-width characters as their ASCII twins."""
    return str(value).translate(_TWINS).strip().lower()


def whole_number(name: str, value: object, *, may_be_rounded: bool = False) -> int:
    """Programs save 12 as 12.0 or 1.2E+01 too. But 1.000 may be 1000, and 1.05E+06 is rounded."""
    if isinstance(value, Integral) and not isinstance(value, bool):
        return int(value)
    match = _NUMBER.fullmatch(plain(_GROUPING.sub("", str(value))))
    if match and (number := Fraction(match[0])).denominator == 1:
        decimals, power = match["decimals"] or "", match["power"]
        if power and decimals.strip("0") and len(decimals) < int(power) and not may_be_rounded:
            raise CaseError(f"{name} {value!r} may have been rounded: write all its digits")
        if power or len(decimals) != 3:
            return int(number)
    hint = ": write it without a thousands separator" if _GROUPED.fullmatch(plain(value)) else ""
    raise CaseError(f"{name} must be a whole number, not {value!r}{hint}")


def whole_numbers(name: str, value: object) -> tuple[int, ...]:
    """From a sequence, or from text such as `8x64`, `[8, 64]` or `8 64`."""
    if isinstance(value, Iterable) and not isinstance(value, str | Mapping):
        parts = list(value)
    else:
        text = plain(value).removeprefix("torch.size").strip("[]() ").removesuffix(",")
        if re.search(r"\d[,\s]0\d", text) or _GROUPING.search(str(value)):
            raise CaseError(
                f"{name} {value!r} seems to have a thousands separator: write it as 4096, or 4x96"
            )
        # One kind of separator only, so that 8x1,280 is not taken for three axes.
        separator = next((s for s in _SEPARATORS if re.search(s, text)), r"\s+")
        parts = re.split(separator, text) if text else []
    try:
        return tuple(whole_number(name, part) for part in parts)
    except CaseError as error:
        if "rounded" in str(error):
            raise
        raise CaseError(f"{name} must be whole numbers, as in 8x64, not {value!r}") from None


def real_number(name: str, value: object) -> float:
    with suppress(ValueError):
        if math.isfinite(number := float(plain(value))):
            return number
    raise CaseError(f"{name} must be a finite number, not {value!r}")


def saved_number(text: str, *, comma_is_decimal: bool = False) -> float:
    """A cell as a spreadsheet of any country saves it, or NaN if it holds no number."""
    text = plain(_GROUPING.sub("", text))
    if not comma_is_decimal and re.fullmatch(r"[1-9]\d{0,2},\d{3}", text):
        raise CaseError(f"the comma in {text!r} could mark thousands or decimals: use a point")
    if re.fullmatch(r"\d{1,3}(,\d{3})+\.\d+|\d{1,3}(,\d{3}){2,}", text):
        text = text.replace(",", "")
    elif re.fullmatch(r"\d{1,3}([. ]\d{3})+,\d+", text):
        text = re.sub("[. ]", "", text)
    try:
        return float(text.replace(",", "."))
    except ValueError:
        return math.nan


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


def spelled_change(name: str, old: object, new: object) -> str:
    return f"{name} {new}" if old is None else f"{name} {old}->{new}"


def spelled_range(ends: tuple[float, float]) -> str:
    return "{:.2f}-{:.2f}".format(*ends)


def microseconds(time_us: float | None) -> str:
    return "-" if time_us is None else f"{time_us:,.{2 if time_us < 100 else 1}f}"


def percent(share: float) -> str:
    """To two or three digits, however small."""
    if 0 < share < 1e-4:
        return "<0.01%"
    return f"{share:.2%}" if 0 < abs(share) < 0.01 else f"{share:.1%}"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" + ("" if number == 1 else "es" if noun.endswith("ch") else "s")


def listed(words: Sequence[str], joint: str = "and") -> str:
    return f" {joint} ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def first_few(words: Sequence[str], most: int) -> str:
    more = len(words) - most
    return ", ".join(words[:most]) + f" and {more} more" * (more > 0)


def spans(numbers: Sequence[int], most: int = 4) -> str:
    """Ascending numbers in short, as in `0-15, 32`."""

    def runs() -> Iterator[str]:
        for _, run in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0]):
            first, *rest = (number for _, number in run)
            yield f"{first}-{rest[-1]}" if rest else str(first)

    parts = list(runs())
    return ", ".join(parts[:most]) + (f", ... ({len(numbers)} in all)" if parts[most:] else "")

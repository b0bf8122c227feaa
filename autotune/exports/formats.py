"""The formats of an export, and which results each ships."""

from collections.abc import Iterable
from enum import StrEnum, auto
from typing import TYPE_CHECKING

from cost_models.errors import AutotuneError

if TYPE_CHECKING:
    from autotune.core.result import Result


class Format(StrEnum):
    JSON = auto()
    CSV = auto()
    CPP = auto()
    BIN = auto()
    PATCH = auto()

    @staticmethod
    def named(name: object) -> "Format":
        try:
            return Format(str(name).lower())
        except ValueError:
            raise AutotuneError(f"unknown format {name!r}; use {', '.join(Format)}") from None

    def held(self, results: Iterable["Result"], *, uncertain: bool = False) -> list["Result"]:
        """JSON and CSV hold every result; the others, those that replace today's tiling.

        The bytes of a kernel from source may need other constants too, so only a patch ships it.
        """
        if self in (Format.JSON, Format.CSV):
            return list(results)
        own = (r for r in results if r.problem.is_from_source == (self is Format.PATCH))
        return [result for result in own if result.replaces_vendor(uncertain=uncertain)]

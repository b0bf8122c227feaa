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

    @staticmethod
    def named(name: object) -> "Format":
        try:
            return Format(str(name).lower())
        except ValueError:
            raise AutotuneError(f"unknown format {name!r}; use {', '.join(Format)}") from None

    def held(self, results: Iterable["Result"], *, uncertain: bool = False) -> list["Result"]:
        """JSON and CSV hold every result; the others, those that replace the vendor's tiling."""
        is_whole = self in (Format.JSON, Format.CSV)
        return [r for r in results if is_whole or r.replaces_vendor(uncertain=uncertain)]

"""Tiling structs: Python names inside, the vendor's names and bytes outside."""

import dataclasses
import struct
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, ClassVar, NamedTuple, Self

from cost_models.errors import TilingError

I8, I32, U32, I64, U64 = "b", "i", "I", "q", "Q"


class _Member(NamedTuple):
    vendor_name: str
    kind: "str | type[Struct]"
    length: int | None


def member(vendor_name: str, kind: "str | type[Struct]", length: int | None = None) -> Any:
    """A scalar, an array of `length` scalars or a nested struct. It defaults to zeros."""
    zero = kind() if isinstance(kind, type) else 0 if length is None else (0,) * length
    return dataclasses.field(default=zero, metadata={"member": _Member(vendor_name, kind, length)})


def filled(values: Iterable[int], length: int, filler: int = 0) -> tuple[int, ...]:
    """The value of an array member that holds fewer entries than its length."""
    given = tuple(values)
    return given + (filler,) * (length - len(given))


@dataclass(frozen=True)
class Struct:
    """Little-endian members in declaration order, each aligned to its own size.

    As with the vendor's tiling macros, a nested struct starts, and every struct ends, on a multiple
    of `ALIGNMENT` bytes.
    """

    ALIGNMENT: ClassVar[int] = 8

    @classmethod
    def size_bytes(cls) -> int:
        return struct.calcsize("<" + cls._format())

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        return cls._gather(iter(struct.unpack("<" + cls._format(), data)))

    def to_bytes(self) -> bytes:
        return self._packed

    @cached_property
    def _packed(self) -> bytes:
        try:
            return struct.pack("<" + self._format(), *self._leaves())
        except struct.error as error:
            raise TilingError(f"a value does not fit its field in the tiling: {error}") from error

    def vendor_fields(self) -> dict[str, Any]:
        """The members by their vendor names, as plain lists and integers."""
        fields: dict[str, Any] = {}
        for name, (vendor_name, kind, length) in self._members():
            value = getattr(self, name)
            if isinstance(kind, type):
                fields[vendor_name] = value.vendor_fields()
            else:
                fields[vendor_name] = int(value) if length is None else [int(v) for v in value]
        return fields

    @classmethod
    def declaration(cls) -> tuple[_Member, ...]:
        """Each member's vendor name, kind and length."""
        return tuple(member for _, member in cls._members())

    def _leaves(self) -> Iterator[int]:
        for name, (_, kind, length) in self._members():
            value = getattr(self, name)
            if isinstance(kind, type):
                yield from value._leaves()
            elif length is None:
                yield int(value)
            else:
                yield from map(int, value)

    @classmethod
    def _gather(cls, leaves: Iterator[int]) -> Self:
        values: dict[str, Any] = {}
        for name, (_, kind, length) in cls._members():
            if isinstance(kind, type):
                values[name] = kind._gather(leaves)
            elif length is None:
                values[name] = next(leaves)
            else:
                values[name] = tuple(next(leaves) for _ in range(length))
        return cls(**values)

    @classmethod
    @cache
    def _members(cls) -> tuple[tuple[str, _Member], ...]:
        return tuple((field.name, field.metadata["member"]) for field in dataclasses.fields(cls))

    @classmethod
    @cache
    def _format(cls) -> str:
        def padded(text: str, alignment: int) -> str:
            return text + "x" * (-struct.calcsize("<" + text) % alignment)

        text = ""
        for _, (_, kind, length) in cls._members():
            if isinstance(kind, type):
                text = padded(text, kind.ALIGNMENT) + kind._format()
            else:
                text = padded(text, struct.calcsize("<" + kind)) + kind * (length or 1)
        return padded(text, cls.ALIGNMENT)

"""Chips: the facts that a heuristic is told, and the timing parameters that the models use."""

import configparser
import copy
import json
import math
import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from importlib import resources
from numbers import Integral, Real
from pathlib import Path
from typing import Any, TypeAlias

from cost_models.arith import BLOCK_BYTES, Amount, align_down
from cost_models.errors import CaseError, nearest
from cost_models.prices import PriceRow, extra_cycles, extra_rows

Rates: TypeAlias = Mapping[str, Amount]
"""Timing parameters in cycles and bytes. Arrays price many variants of a chip at once."""

FORMAT_VERSION = 1
CALIBRATED = "calibrated"
"""The evidence of a parameter that the user's own measurements pin."""
SET = "set by the user"
"""That of one which an override moved."""

# Each overridable fact with its limits, which lie well beyond any real part.
_FACTS = {
    "cores": (1, 1024),
    "mhz": (1, 100_000),
    "ub_bytes": (4096, 1 << 24),
    "l2_bytes": (1, 1 << 40),
    "sys_workspace": (0, 1 << 40),
    "cacheline": (32, 4096),
    "hardware_cacheline": (32, 4096),
}
_SHORT_NAMES = {"ub": "ub_bytes", "bandwidth": "hbm_rate"}
_NUMBER = re.compile(
    r"(\d{1,20}\.?\d*|\.\d+)(e[+-]?\d\d?)? ?(?P<times>[x\N{MULTIPLICATION SIGN}])?"
)


@dataclass(frozen=True)
class Parameter:
    """One timing parameter, with how far it can be trusted."""

    name: str
    value: float
    low: float
    high: float
    unit: str
    meaning: str
    evidence: str
    source: str


@dataclass(frozen=True)
class Chip:
    name: str
    family: str
    """The unit that kernels are built for, such as Ascend910B."""
    arch: int
    cores: int
    """Vector cores."""
    mhz: int
    ub_bytes: int
    """What a tiling may allocate."""
    l2_bytes: int
    sys_workspace: int
    cacheline: int
    """What the vendor's heuristics are told. It never enters a price."""
    hardware_cacheline: int
    bank_groups: int
    bank_span_bytes: int
    """A group's bank changes at each multiple of this address."""
    scalar_cache_bytes: int
    parameters: tuple[Parameter, ...] = field(repr=False, hash=False)

    @staticmethod
    def load(name_or_ini: "str | Path | Chip", **overrides: float | str) -> "Chip":
        """A built-in chip, a CANN platform `.ini` or a calibrated `.json`, with overrides.

        An override sets a fact, such as `cores`, or a timing parameter, such as `hbm_rate`.
        A value such as "2x" is relative to the chip's own.
        """
        if isinstance(name_or_ini, Chip):
            chip = name_or_ini
        elif Path(name_or_ini).suffix.lower() == ".ini":
            chip = _read_platform(Path(name_or_ini))
        elif Path(name_or_ini).suffix.lower() == ".json":
            chip = _read_chip_file(Path(name_or_ini))
        else:
            chip = _built_in(str(name_or_ini))
        return chip.with_overrides(overrides)

    def with_overrides(self, overrides: Mapping[str, Any]) -> "Chip":
        chip = self
        for typed, value in overrides.items():
            name = self.full_name(typed)
            chip = _override(chip, name, _typed_value(chip, name, value))
        return chip

    @property
    def facts(self) -> dict[str, float]:
        return {name: getattr(self, name) for name in _FACTS}

    @cached_property
    def values(self) -> Mapping[str, float]:
        """All that can be overridden, by name."""
        return self.facts | {parameter.name: parameter.value for parameter in self.parameters}

    def full_name(self, typed: str) -> str:
        if (name := _SHORT_NAMES.get(typed, typed)) not in self.values:
            hint = nearest(name, self.values, "it has")
            raise CaseError(f"a chip has no {name!r} to override; {hint}")
        return name

    def to_record(self) -> dict[str, Any]:
        """The chip as JSON data, which is also the format of a chip file."""
        parameters = {
            p.name: {"value": p.value, "range": [p.low, p.high], "evidence": p.evidence}
            for p in self.parameters
        }
        facts = {name: getattr(self, name) for name in ("name", "family", "arch", *_FACTS)}
        return {"format_version": FORMAT_VERSION, **facts, "parameters": parameters}

    @staticmethod
    def from_record(record: Mapping[str, Any]) -> "Chip":
        """A parameter that the record lacks keeps its shipped value."""
        if (version := record["format_version"]) > FORMAT_VERSION:
            raise CaseError(f"chip format {version} is newer than this version of autotune reads")

        def stored(shipped: Parameter) -> Parameter:
            entry = record["parameters"].get(shipped.name)
            if entry is None:
                return shipped
            value, (low, high) = float(entry["value"]), map(float, entry["range"])
            if not 0 <= low <= value <= high < math.inf or (low == 0 < shipped.low):
                raise CaseError(f"{shipped.name} needs a positive value inside its range")
            same = (value, low, high) == (shipped.value, shipped.low, shipped.high)
            source = shipped.source if same else "a stored chip"
            evidence = str(entry["evidence"])
            return replace(
                shipped, value=value, low=low, high=high, evidence=evidence, source=source
            )

        chip = _blank(str(record["name"]), str(record["family"]), record["arch"])
        for name in _FACTS:
            chip = _override(chip, name, record[name])
        return replace(chip, parameters=tuple(map(stored, chip.parameters)))

    @cached_property
    def label(self) -> str:
        """The name, marked if it would load a chip with other facts or without the calibration."""
        return self.name if self.title == self.name else f"{self.name} (custom)"

    @cached_property
    def title(self) -> str:
        """The name, with whatever sets it apart from the part of that name."""
        marks = [f"{name}={value:.12g}" for name, value in self.changes.items()]
        marks += [CALIBRATED] * any(p.evidence == CALIBRATED for p in self.parameters)
        return f"{self.name} ({', '.join(marks)})" if marks else self.name

    @cached_property
    def changes(self) -> Mapping[str, float]:
        """The overrides that make it from the part of its name."""
        stock = _built_in(self.name) if self.name in chip_names() else self
        names = [fact for fact in _FACTS if self.values[fact] != stock.values[fact]]
        names += [parameter.name for parameter in self.parameters if parameter.evidence == SET]
        return {name: self.values[name] for name in names}

    @property
    def clocks_mhz(self) -> tuple[int, int]:
        """The rated one, and the one that its profiles show."""
        return self.mhz, _data("chips")["profiled_mhz"].get(str(self.mhz), self.mhz)

    def at_rates(self, rates: Rates) -> "Chip":
        """For timing a run again. Its parameters still say what they did."""
        other = copy.copy(self)
        vars(other)["rates"] = rates
        return other

    @cached_property
    def rates(self) -> Rates:
        return {p.name: self.in_cycles(p, p.value) for p in self.parameters}

    def in_cycles(self, parameter: Parameter, value: Amount) -> Amount:
        """A parameter's value with time counted in cycles and size in bytes."""
        scales = {"us": self.mhz, "TB/s": 1e6 / self.mhz, "cachelines": self.hardware_cacheline}
        return value * scales.get(parameter.unit, 1)


def chip_names() -> tuple[str, ...]:
    return tuple(_data("chips")["chips"])


@cache
def _data(name: str) -> dict[str, Any]:
    return tomllib.loads((resources.files(__package__) / f"data/{name}.toml").read_text("utf-8"))


@cache
def _built_in(name: str) -> Chip:
    for known, facts in _data("chips")["chips"].items():
        if name.strip().lower() in (known.lower(), known.lower().removeprefix("ascend")):
            return _from_platform(known, **facts)
    known = ", ".join(chip_names())
    raise CaseError(f"unknown chip {name!r}: give a CANN platform .ini file or one of {known}")


def _read_platform(path: Path) -> Chip:
    ini = configparser.ConfigParser(
        strict=False, interpolation=None, allow_no_value=True, inline_comment_prefixes=("#", ";")
    )
    try:
        ini.read_string(path.read_text("utf-8-sig"), path.name)
        return _from_platform(
            ini.get("version", "SoC_version"),
            family=ini.get("version", "Short_SoC_version"),
            arch=ini.getint("version", "NpuArch"),
            cores=ini.getint("SoCInfo", "vector_core_cnt"),
            mhz=ini.getint("AICoreSpec", "cube_freq"),
            ub_size=ini.getint("AICoreSpec", "ub_size"),
            l2_mib=ini.getint("SoCInfo", "l2_size") / 2**20,
        )
    except (OSError, ValueError, TypeError, configparser.Error, CaseError) as error:
        cause = " ".join(str(error).split())
        raise CaseError(f"cannot use the platform file {path}: {cause}") from error


def _read_chip_file(path: Path) -> Chip:
    try:
        return Chip.from_record(json.loads(path.read_bytes()))
    except KeyError as error:
        raise CaseError(f"cannot use the chip file {path}: it has no {error}") from error
    except (OSError, ValueError, TypeError, AttributeError, CaseError) as error:
        raise CaseError(f"cannot use the chip file {path}: {error}") from error


def _from_platform(
    name: str, *, family: str, arch: int, cores: int, mhz: int, ub_size: int, l2_mib: float
) -> Chip:
    blank = _blank(name, family, arch)
    ub_bytes = ub_size - _data("chips")["arch"][str(arch)]["ub_reserved_bytes"]
    return Chip.load(blank, cores=cores, mhz=mhz, ub_bytes=ub_bytes, l2_bytes=round(l2_mib * 2**20))


@cache
def _blank(name: str, family: str, arch: int) -> Chip:
    """What follows from a chip's name and architecture alone."""
    if str(arch) not in _data("chips")["arch"]:
        raise CaseError(f"architecture {arch} has no timing model; 2201 and 3510 do")
    shared = dict(_data("chips")["arch"][str(arch)])
    del shared["ub_reserved_bytes"]
    parameters = tuple(_parameter(*entry, name, arch) for entry in _data("timing").items())
    parameters += tuple(_extra_parameter(row, arch) for row in extra_rows(arch))
    return Chip(name, family, arch, 0, 0, 0, 0, parameters=parameters, **shared)


def _parameter(name: str, table: dict[str, Any], chip_name: str, arch: int) -> Parameter:
    prefixes = sorted(filter(chip_name.startswith, table), key=len, reverse=True)
    key = next(key for key in (*prefixes, str(arch), "all") if key in table)
    entry = table[key]
    if key != chip_name and key in chip_names():
        entry = entry | {"evidence": "assumed", "source": f"assumed equal to {key}"}
    low, high = entry["range"]
    about = table["unit"], table["meaning"], entry["evidence"], entry["source"]
    return Parameter(name, entry["value"], low, high, *about)


def _extra_parameter(row: PriceRow, arch: int) -> Parameter:
    part = "the start" if row.is_by_start else "a 16-bit repeat"
    meaning = f"What {part} of {' or '.join(row.names)} takes beyond a simple instruction's"
    about = "cycles", meaning, row.evidence, row.source
    return Parameter(row.parameter, *extra_cycles(row, arch), *about)


def _typed_value(chip: Chip, name: str, value: object) -> object:
    """A number as it is, and text such as `24`, `1.6` or `2x` as the number that it means."""
    if not isinstance(value, str):
        return value
    if not (match := _NUMBER.fullmatch(value.strip().lower())):
        raise CaseError(f"{name} takes numbers, such as 24, or factors, such as 2x, not {value!r}")
    number = float(match[1] + (match[2] or ""))
    if not match["times"]:
        return int(number) if name in _FACTS and number.is_integer() else number
    scaled = chip.values[name] * number
    if name not in _FACTS or math.isinf(scaled):
        return float(f"{scaled:.6g}")
    return align_down(round(scaled), BLOCK_BYTES if name.endswith("_bytes") else 1)


def _override(chip: Chip, name: str, value: Any) -> Chip:
    if name in _FACTS:
        low, high = _FACTS[name]
        if not isinstance(value, Integral) or not low <= int(value) <= high:
            raise CaseError(f"{name} must be a whole number from {low} to {high}, not {value!r}")
        change: dict[str, Any] = {name: int(value)}
        return replace(chip, **change)
    if value == chip.values[name]:
        return chip
    if not isinstance(value, Real) or not 0 < float(value) < math.inf:
        raise CaseError(f"{name} must be a positive number, not {value!r}")

    def moved(old: Parameter) -> Parameter:
        new = float(value)
        scale = new / old.value if old.value else 0
        low, high = min(new, old.low * scale), max(new, old.high * scale)
        return replace(old, value=new, low=low, high=high, evidence=SET, source="the user")

    return replace(
        chip, parameters=tuple(moved(p) if p.name == name else p for p in chip.parameters)
    )


class WatchedRates(dict[str, float]):
    """Rates that note which of them are read."""

    def __init__(self, rates: Mapping[str, float]) -> None:
        super().__init__(rates)
        self.read: set[str] = set()

    def __getitem__(self, name: str) -> float:
        self.read.add(name)
        return super().__getitem__(name)

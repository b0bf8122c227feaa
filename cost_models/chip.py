"""Chips: the facts that a heuristic is told, and the timing parameters that the models use."""

import configparser
import math
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from importlib import resources
from numbers import Integral, Real
from pathlib import Path
from typing import Any, TypeAlias

from cost_models.arith import Amount
from cost_models.errors import CaseError

Rates: TypeAlias = Mapping[str, Amount]
"""Timing parameters in cycles and bytes. Arrays price many variants of a chip at once."""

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
    def load(name_or_ini: "str | Path | Chip", **overrides: float) -> "Chip":
        """A built-in chip or a CANN platform file, with facts or timing parameters overridden."""
        if isinstance(name_or_ini, Chip):
            chip = name_or_ini
        elif Path(name_or_ini).suffix.lower() == ".ini":
            chip = _read_platform(Path(name_or_ini))
        else:
            chip = _built_in(str(name_or_ini))
        for name, value in overrides.items():
            chip = _override(chip, name, value)
        return chip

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
            return _assemble(known, **facts)
    known = ", ".join(chip_names())
    raise CaseError(f"unknown chip {name!r}: give a CANN platform .ini file or one of {known}")


def _read_platform(path: Path) -> Chip:
    ini = configparser.ConfigParser(strict=False, interpolation=None, allow_no_value=True)
    try:
        ini.read_string(path.read_text("utf-8-sig"), path.name)
        arch = ini.getint("version", "NpuArch")
        if str(arch) not in _data("chips")["arch"]:
            raise CaseError(f"{path}: architecture {arch} has no timing model; 2201 and 3510 do")
        chip = _assemble(
            ini.get("version", "SoC_version"),
            family=ini.get("version", "Short_SoC_version"),
            arch=arch,
            cores=ini.getint("SoCInfo", "vector_core_cnt"),
            mhz=ini.getint("AICoreSpec", "cube_freq"),
            ub_size=ini.getint("AICoreSpec", "ub_size"),
            l2_mib=ini.getint("SoCInfo", "l2_size") / 2**20,
        )
    except (OSError, ValueError, TypeError, configparser.Error) as error:
        cause = " ".join(str(error).split())
        raise CaseError(f"cannot read the platform file {path}: {cause}") from error
    return Chip.load(chip, **{name: getattr(chip, name) for name in _FACTS})  # checks the limits


def _assemble(
    name: str, *, family: str, arch: int, cores: int, mhz: int, ub_size: int, l2_mib: float
) -> Chip:
    shared = dict(_data("chips")["arch"][str(arch)])
    ub_bytes = ub_size - shared.pop("ub_reserved_bytes")
    parameters = tuple(
        _parameter(*entry, name, arch) for entry in (_data("timing") | _data("engines")).items()
    )
    l2_bytes = round(l2_mib * 2**20)
    return Chip(name, family, arch, cores, mhz, ub_bytes, l2_bytes, parameters=parameters, **shared)


def _parameter(name: str, table: dict[str, Any], chip_name: str, arch: int) -> Parameter:
    keys = [*(key for key in table if chip_name.startswith(key)), str(arch), "all"]
    entry = next(table[key] for key in keys if key in table)
    low, high = entry["range"]
    about = table["unit"], table["meaning"], entry["evidence"], entry["source"]
    return Parameter(name, entry["value"], low, high, *about)


def _override(chip: Chip, name: str, value: Any) -> Chip:
    if name in _FACTS:
        low, high = _FACTS[name]
        if not isinstance(value, Integral) or not low <= int(value) <= high:
            raise CaseError(f"{name} must be a whole number from {low} to {high}, not {value!r}")
        change: dict[str, Any] = {name: int(value)}
        return replace(chip, **change)
    if name not in chip.rates:
        known = ", ".join([*_FACTS, *chip.rates])
        raise CaseError(f"a chip has no {name!r} to override; it has {known}")
    if not isinstance(value, Real) or not 0 < float(value) < math.inf:
        raise CaseError(f"{name} must be a positive number, not {value!r}")

    def moved(old: Parameter) -> Parameter:
        new = float(value)
        scale = new / old.value if old.value else 0
        low, high = min(new, old.low * scale), max(new, old.high * scale)
        return replace(old, value=new, low=low, high=high, evidence="assumed", source="the user")

    return replace(
        chip, parameters=tuple(moved(p) if p.name == name else p for p in chip.parameters)
    )

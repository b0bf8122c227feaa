"""How a case is searched and checked.

A setting is declared here alone. `tune`'s keywords, the flags and a study file's keys follow.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Any, NamedTuple

from autotune.core.spelling import flag, plain, whole_number
from cost_models.errors import AutotuneError

if TYPE_CHECKING:
    from optuna.samplers import BaseSampler

SAMPLERS = ("guided", "tpe", "cmaes", "random", "nsga2")
MAX_TRIALS = 10_000
USUAL_TRIALS = 24
"""Of a search that is given no count, and cannot tell when it has converged."""
LEAST_UB_BYTES = 4096
_MAX_KNOB = 2**40

_Reader = Callable[[str, Any], Any]
"""From a setting's name and its value, typed or not, to the value that is kept."""


class OwnSampler(NamedTuple):
    """What is stored of an Optuna sampler that the user made. A new search is `guided`."""

    name: str


class About(NamedTuple):
    read: _Reader
    metavar: str | None
    """None for a switch."""
    help: str


def _setting(default: object, read: _Reader, metavar: str | None, text: str) -> Any:
    return field(default=default, metadata={"about": About(read, metavar, text)})


def _between(least: int, most: int) -> _Reader:
    def read(name: str, value: object) -> int:
        if not least <= (number := whole_number(name, value)) <= most:
            raise AutotuneError(f"{name} must be from {least} to {most}, not {number}")
        return number

    return read


def _sampler(name: str, value: object) -> object:
    if isinstance(value, OwnSampler) or (
        hasattr(value, "sample_relative") and not isinstance(value, type)
    ):
        return value
    if plain(value) not in SAMPLERS:
        raise AutotuneError(f"unknown {name} {value!r}; the samplers are {', '.join(SAMPLERS)}")
    return plain(value)


def _knobs(name: str, given: object) -> dict[str, list[Any]]:
    if not isinstance(given := given or {}, Mapping):
        raise AutotuneError(f"{name} must be a table of names and values, not {given!r}")
    return {knob: _knob_limit(knob, given[knob]) for knob in sorted(given)}


def _knob_limit(name: str, given: object) -> list[Any]:
    """The templates that are allowed, or a knob's least and greatest value."""
    if isinstance(given, str):
        given = given.split("," if name == "template" else "..")
        given = given[0] if len(given) == 1 else given
    if name == "template":
        return list(map(str, given if isinstance(given, list | tuple) else [given]))
    pair = given if isinstance(given, list | tuple) else [given, given]
    ends = [whole_number(name, end) for end in pair]
    if len(ends) != 2 or not 0 <= ends[0] <= ends[1] <= _MAX_KNOB:
        raise AutotuneError(f"the knob {name} takes a whole number or [least, most], not {given!r}")
    return ends


@dataclass(frozen=True)
class Settings:
    sampler: "str | BaseSampler | OwnSampler" = _setting(
        "guided", _sampler, "NAME", f"{', '.join(SAMPLERS)}. [default: guided]"
    )
    trials: int | None = _setting(
        None,
        _between(1, MAX_TRIALS),
        "N",
        "Trials for each case, the baseline first. "
        f"[default: until guided has converged; otherwise {USUAL_TRIALS}]",
    )
    seed: int = _setting(
        0, _between(0, 2**32 - 1), "N", "Seeds the search and the checks. [default: 0]"
    )
    full_check: bool = _setting(False, flag, None, "Check values on the whole case, however slow.")
    knobs: Mapping[str, Any] = _setting(
        None, _knobs, "NAME=VALUE", "Pin a knob, or bound it as 8..32. template takes names."
    )
    max_cores: int | None = _setting(None, _between(1, 1024), "N", "Use at most this many cores.")
    max_ub_bytes: int | None = _setting(
        None, _between(LEAST_UB_BYTES, 2**24), "BYTES", "Use at most this much UB."
    )
    max_workspace_bytes: int | None = _setting(
        None, _between(0, 2**62), "BYTES", "Use at most this much workspace beyond the system's."
    )
    allow_races: bool = _setting(
        False, flag, None, "Let a tiling with a race between pipes win over a baseline without."
    )

    def __post_init__(self) -> None:
        for setting in fields(self):
            value = getattr(self, setting.name)
            if not (value is None is setting.default) or setting.name == "knobs":
                object.__setattr__(
                    self, setting.name, ABOUT[setting.name].read(setting.name, value)
                )

    @property
    def sampler_name(self) -> str:
        if isinstance(self.sampler, OwnSampler):
            return self.sampler.name
        return self.sampler if isinstance(self.sampler, str) else type(self.sampler).__name__


ABOUT: Mapping[str, About] = {each.name: each.metadata["about"] for each in fields(Settings)}
CAPS = tuple(name for name in ABOUT if name.startswith("max_"))

"""A family: a case whose lengths are named axes, each with its range."""

import dataclasses
import itertools
import math
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from autotune.core.keywords import describe, read_case
from autotune.core.problem import Problem
from autotune.core.spelling import whole_number
from autotune.selection.formula import Axes, names_in, value_of
from cost_models.arith import Amount
from cost_models.chip import Chip
from cost_models.errors import CaseError
from operators.base import Operator
from operators.case import MAX_ELEMENTS, Case
from operators.registry import AnyOperator, find_operator, operator_named
from operators.source.kernel import Kernel
from operators.source.texts import split

Place: TypeAlias = tuple[int, ...]
"""One shape of a family: a value for each of its axes."""

MAX_AXES = 4
_PROBES = 200


class Reading(NamedTuple):
    """Where a call gives an axis away: that length is `scale` times the axis, plus `offset`."""

    keyword: str
    position: int
    scale: int
    offset: int

    def axis(self, length: Amount) -> Amount:
        return (length - self.offset) // self.scale


@dataclass(frozen=True, init=False, repr=False, eq=False)
class Family:
    """As in `Family(op, dims={"B": (1, 256)}, shape=("B", 4096), dtype="float32")`."""

    dims: Mapping[str, tuple[int, int]]
    """The least and the most of each axis."""
    lengths: Mapping[str, tuple[str, ...]]
    """The keywords that use an axis, with a formula for each length."""
    example: Problem
    """Any of its cases. It has the operator, the chip and the keywords that do not vary."""

    def __init__(
        self,
        /,
        op: str | AnyOperator,
        dims: Mapping[str, Any],
        *,
        chip: str | Path | Chip | None = None,
        l2: str = "cold",
        **case: Any,
    ) -> None:
        operator = op if isinstance(op, Operator) else find_operator(op)
        ranges = {name: _range(name, ends) for name, ends in dims.items()}
        shapes = {
            k: _formulas(v, ranges) for k, v in case.items() if "shape" in k and v is not None
        }
        lengths = {k: v for k, v in shapes.items() if any(map(names_in, v))}
        vars(self).update(dims=ranges, lengths=lengths)
        _check_names(ranges, lengths)
        self.readings  # noqa: B018  # it refuses an axis that no call gives away
        refusal = None
        for place in self._probes():
            keywords = {**case, **self._lengths_at(self.axes(place))}
            try:
                read_case(operator.name, operator.case_type, keywords)
            except CaseError as error:
                refusal = refusal or f"at {self.label(place)}, {error}"
            else:
                vars(self)["example"] = Problem(operator, chip=chip, l2=l2, **keywords)
                return
        raise CaseError(f"the family has no valid case: {refusal}")

    def __reduce__(self) -> tuple[Any, ...]:
        op = self.op if operator_named(self.op) is self.operator else self.operator
        return partial(Family, chip=self.chip, l2=self.l2, **self.keywords), (op, self.dims)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Family) and self._identity == other._identity

    def __hash__(self) -> int:
        return hash(self._identity)

    @cached_property
    def _identity(self) -> tuple[object, ...]:
        return self.op, *self.dims.items(), *self.keywords.items(), self.chip, self.l2

    def __repr__(self) -> str:
        keywords = {"dims": self.dims, **self.keywords, "chip": self.chip.label, "l2": self.l2}
        return f"Family({self.op!r}, {', '.join(f'{n}={v!r}' for n, v in keywords.items())})"

    def __str__(self) -> str:
        _, *words = describe(self.example.case).split()
        shown = {k: f"[{','.join(v)}]" for k, v in self.lengths.items()}
        words = [w for w in words if w.partition("=")[0] not in shown]
        words += [f"{k}={v}" for k, v in shown.items() if k != "shape"]
        shape = shown.get("shape") or describe(self.example.case).split()[0]
        ranges = ", ".join(f"{name} {least}..{most}" for name, (least, most) in self.dims.items())
        return f"{self.op} {shape} {' '.join(words)} for {ranges} on {self.chip.title}"

    @property
    def op(self) -> str:
        return self.example.op

    @property
    def operator(self) -> AnyOperator:
        return self.example.operator

    @property
    def chip(self) -> Chip:
        return self.example.chip

    @property
    def l2(self) -> str:
        return self.example.l2

    @cached_property
    def keywords(self) -> dict[str, Any]:
        """The case, as `Family` takes it."""
        return {**self.example.keywords, **self.lengths}

    @property
    def size(self) -> int:
        return math.prod(most - least + 1 for least, most in self.dims.values())

    def hasty(self) -> "Family":
        """With a kernel from source that runs for values only where its trace needs them."""
        assert isinstance(self.operator, Kernel)
        return Family(self.operator.hasty(), self.dims, chip=self.chip, l2=self.l2, **self.keywords)

    # From axes to a case

    def axes(self, place: Iterable[Amount]) -> dict[str, Amount]:
        return dict(zip(self.dims, place, strict=True))

    def label(self, place: Place) -> str:
        return " ".join(f"{name}={value}" for name, value in self.axes(place).items())

    def case_at(self, axes: Axes) -> Case:
        """Raises `CaseError` where the operator takes no such case."""
        return dataclasses.replace(self.example.case, **self._lengths_at(axes))

    def problem(self, **axes: int) -> Problem:
        if axes.keys() != self.dims.keys():
            raise CaseError(f"the family's axes are {', '.join(self.dims)}, not {', '.join(axes)}")
        return self.example.with_case(
            self.case_at({n: whole_number(n, v) for n, v in axes.items()})
        )

    def problem_at(self, place: Place) -> Problem:
        return self.example.with_case(self.case_at(self.axes(place)))

    def _lengths_at(self, axes: Axes) -> dict[str, Any]:
        return {
            k: tuple(value_of(f, axes) for f in formulas) for k, formulas in self.lengths.items()
        }

    # From a case to its axes

    @cached_property
    def readings(self) -> dict[str, Reading]:
        return {name: _reading(name, self.lengths) for name in self.dims}

    def place_of(self, problem: Problem) -> Place | None:
        """None for a problem outside the family. As in a header, a chip is its cores and its UB."""
        ours, chip = self.example, problem.chip
        if problem.op != ours.op or (chip.family, chip.cores, chip.ub_bytes) != (
            ours.chip.family,
            ours.chip.cores,
            ours.chip.ub_bytes,
        ):
            return None
        given = problem.host_keywords
        if any(len(given[keyword]) != len(formulas) for keyword, formulas in self.lengths.items()):
            return None
        place = tuple(int(r.axis(given[r.keyword][r.position])) for r in self.readings.values())
        if all(
            least <= n <= most for n, (least, most) in zip(place, self.dims.values(), strict=True)
        ):
            with suppress(CaseError):
                return place if self.problem_at(place).host_keywords == given else None
        return None

    def drawn(self, count: int, rng: np.random.Generator) -> list[Place]:
        """Log-uniformly, so that each octave of an axis counts alike."""
        least, most = np.array(list(self.dims.values()), float).T
        values = np.exp(rng.uniform(np.log(least), np.log(most + 1), (count, len(least))))
        return list(map(tuple, np.clip(values, least, most).astype(np.int64).tolist()))

    def chance(self, place: Place) -> float:
        """That one draw gives this shape."""
        ends = self.dims.values()
        octaves = (math.log((most + 1) / least) for least, most in ends)
        return math.prod(math.log(1 + 1 / n) / all_ for n, all_ in zip(place, octaves, strict=True))

    def _probes(self) -> list[Place]:
        corners = itertools.product(*(reversed(ends) for ends in self.dims.values()))
        return [*corners, *self.drawn(_PROBES, np.random.default_rng(0))]


def _range(name: str, given: Any) -> tuple[int, int]:
    if not re.fullmatch(r"[A-Za-z_]\w*", name, re.A) or names_in(name) != [name]:
        raise CaseError(f"{name!r} cannot name an axis: use letters, digits and _")
    if isinstance(given, range):
        given = (given.start, given.stop - 1)
    ends = given.split("..") if isinstance(given, str) else given
    if not isinstance(ends, list | tuple) or len(ends) != 2 or "" in ends:
        raise CaseError(f"{name} needs a range such as 1..32, not {given!r}")
    least, most = (whole_number(f"each end of {name}", end) for end in ends)
    if least > most:
        raise CaseError(f"the range of {name} is reversed or empty: it runs from {least} to {most}")
    if least < 1 or most > MAX_ELEMENTS:
        raise CaseError(f"{name} must lie from 1 to 2^40, not {least}..{most}")
    return least, most


def _formulas(given: Any, dims: Mapping[str, object]) -> tuple[str, ...]:
    """From a sequence, or text such as `B,S//4,768` or `BxSx768`."""
    if isinstance(given, str):
        text = given.strip()
        text = text[1:-1] if re.fullmatch(r"\[.*\]|\([^()]*,.*\)", text) else text
        if "," not in text:
            words = "|".join([*map(re.escape, sorted(dims, key=len, reverse=True)), r"\d+"])
            before, after = rf"(?:{words})[)}}]*", rf"[({{]*(?:{words}|[A-Z])"
            text = re.sub(rf"({before})\s*[x\N{{MULTIPLICATION SIGN}}](?=\s*{after})", r"\1,", text)
        given = split(text)
    if not isinstance(given, Iterable):
        raise CaseError(f"a shape must be lengths such as B,S,128, not {given!r}")
    return tuple(re.sub(r"[{}\s]", "", str(length)) for length in given)


def _check_names(dims: Mapping[str, object], lengths: Mapping[str, tuple[str, ...]]) -> None:
    used = [name for formulas in lengths.values() for each in formulas for name in names_in(each)]
    for name in (name for name in used if name not in dims):
        raise CaseError(f"the axis {name} has no range: give one, as in --dim {name}=1..1024")
    for name in (name for name in dims if name not in used):
        raise CaseError(f"no shape uses the axis {name}")
    if not 1 <= len(dims) <= MAX_AXES:
        raise CaseError(f"a family has 1 to {MAX_AXES} named axes, as in B,S,128, not {len(dims)}")


def _reading(name: str, lengths: Mapping[str, tuple[str, ...]]) -> Reading:
    found = []
    for keyword, formulas in lengths.items():
        for position, formula in enumerate(formulas):
            if (
                names_in(formula) == [name]
                and re.fullmatch(r"[\w+*()-]*", formula)
                and formula.count(name) == 1
            ):
                offset = int(value_of(formula, {name: 0}))
                found.append(
                    Reading(keyword, position, int(value_of(formula, {name: 1})) - offset, offset)
                )
    if not (rising := [each for each in found if each.scale > 0]):
        raise CaseError(f"no call tells {name}: a length must be {name} alone, or like 2*{name}")
    return min(rising, key=lambda each: (each.scale, abs(each.offset)))

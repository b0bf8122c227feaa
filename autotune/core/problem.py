"""A problem: one case of an operator on one chip, and everything that can be asked of it."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from autotune.core.keywords import describe, host_fields, is_assumption, read_case
from autotune.core.settings import LEAST_UB_BYTES, Settings
from autotune.core.spelling import spelled, whole_number
from cost_models import analytic, emulator
from cost_models.arith import Amount
from cost_models.chip import Chip, Rates
from cost_models.copies import Footprint, bandwidth_bound_us
from cost_models.cost import Cost
from cost_models.emulator.timing import time_run
from cost_models.errors import CaseError, TilingError
from cost_models.tensors import Array
from operators.base import Operator
from operators.case import MAX_ELEMENTS, Case
from operators.knobs import Knobs, first_broken
from operators.registry import AnyOperator, find_operator, operator_named
from operators.source.bench import Bench, bench_of
from operators.source.case import SourceCase
from operators.source.citing import Citations, citations
from operators.source.fields import HandedOver
from operators.source.traces import Traced, as_run, as_work
from operators.space import AnyTemplate, as_rows, knobs_in, legal_rows
from operators.tiling import Tiling

AnyTiling: TypeAlias = Tiling[Any]


UB_KNOB = "ub_bytes"
"""Any template takes it: the UB to build for, where buffers grow to fill what there is."""


@dataclass(frozen=True, init=False, repr=False)
class Problem:
    op: str
    case: Case
    chip: Chip
    l2: str
    """L2 starts "cold", flushed as msprof leaves it, or "warm", holding the tensors."""

    def __init__(
        self,
        /,
        op: str | AnyOperator,
        *,
        chip: str | Path | Chip | None = None,
        l2: str = "cold",
        **case: Any,
    ) -> None:
        operator = op if isinstance(op, Operator) else find_operator(op)
        chip = Chip.load(operator.default_chip if chip is None else chip)
        if chip.family not in operator.families:
            raise CaseError(
                f"the {operator.name} kernel is not built for {chip.name}; "
                f"use a chip of the {' or '.join(operator.families)} family"
            )
        check_l2(l2)
        parsed = read_case(operator.name, operator.case_type, case)
        vars(self).update(op=operator.name, operator=operator, case=parsed, chip=chip, l2=l2)

    def __reduce__(self) -> tuple[Any, ...]:
        op = self.op if operator_named(self.op) is self.operator else self.operator
        return partial(Problem, chip=self.chip, l2=self.l2, **self.keywords), (op,)

    def __repr__(self) -> str:
        keywords = {**self.keywords, "chip": self.chip.label, "l2": self.l2}
        return f"Problem({self.op!r}, {', '.join(f'{n}={v!r}' for n, v in keywords.items())})"

    def __str__(self) -> str:
        return f"{self.op} {describe(self.case)} on {self.chip.title}"

    @property
    def name(self) -> str:
        """What a case is called when the user gave it no name."""
        return f"{self.op}_{spelled('shape', self.case.shape)}_{self.case.dtype}"

    @cached_property
    def operator(self) -> AnyOperator:
        return find_operator(self.op)

    @property
    def keywords(self) -> dict[str, Any]:
        """The case, as `Problem` takes it. An assumption is left out while it has its default."""
        unsaid = {f.name: f.default for f in dataclasses.fields(self.case) if is_assumption(f)}
        given = dataclasses.asdict(self.case).items()
        return {name: value for name, value in given if unsaid.get(name, ...) != value}

    @property
    def host_keywords(self) -> dict[str, Any]:
        """What of the case a host function sees."""
        return {each.name: getattr(self.case, each.name) for each in host_fields(self.case)}

    @property
    def is_from_source(self) -> bool:
        return self.operator.source_digest is not None

    @property
    def author(self) -> str:
        """What a column or a legend calls today's tiling."""
        return "yours" if self.is_from_source else "vendor"

    @property
    def whose(self) -> str:
        """Today's tiling is "your" or "the vendor's" tiling."""
        return "your" if self.is_from_source else "the vendor's"

    @property
    def bench(self) -> Bench | None:
        """What runs a kernel from source, if its source is at hand."""
        return bench_of(self.case, self.chip) if isinstance(self.case, SourceCase) else None

    def with_case(self, case: Case) -> "Problem":
        return Problem(self.operator, chip=self.chip, l2=self.l2, **dataclasses.asdict(case))

    def with_chip(self, chip: Chip) -> "Problem":
        return Problem(self.operator, chip=chip, l2=self.l2, **self.keywords)

    # Tilings

    def heuristic(self) -> AnyTiling:
        """The vendor's tiling, faults included."""
        return self.operator.heuristic(self.case, self.chip)

    def baseline(self) -> AnyTiling | None:
        """The vendor's tiling or its smallest repair; None if no tiling computes the case."""
        return self._baseline

    @cached_property
    def _baseline(self) -> AnyTiling | None:
        return self.operator.baseline(self.case, self.chip)

    def tiling(self, /, **knobs: Any) -> AnyTiling:
        """The tiling with these knob values. Those left out are the baseline's."""
        baseline = self.baseline()
        given = (baseline.knobs if baseline else None) or {}
        first = self.operator.templates[0].name
        template = self.template(knobs.pop("template", given.get("template", first)))
        names = [knob.name for knob in template.knobs]
        if UB_KNOB in knobs and UB_KNOB not in self._declared:
            return self._tiling_in_less_ub({**knobs, "template": template.name})
        if unknown := [name for name in knobs if name not in names]:
            raise TilingError(
                f"{template.name} has no knob {unknown[0]}; it has {', '.join(names)}"
            )
        values = {name: given[name] for name in names if name in given} | _whole_numbers(knobs)
        if missing := [name for name in names if name not in values]:
            raise TilingError(f"{template.name} also needs {', '.join(missing)}")
        if baseline and given == {"template": template.name, **values}:
            return baseline  # with the vendor's own buffer sizes and unused fields
        if broken := self.broken_rule(template, values):
            raise TilingError(f"illegal {template.name} tiling: {broken}")
        return template.tiling(self.case, self.chip, values)

    def _tiling_in_less_ub(self, knobs: dict[str, Any]) -> AnyTiling:
        """It keeps the knob only if that makes a difference."""
        ub_bytes = _whole_numbers({UB_KNOB: knobs.pop(UB_KNOB)})[UB_KNOB]
        if not LEAST_UB_BYTES <= ub_bytes <= self.chip.ub_bytes:
            ends = f"{LEAST_UB_BYTES} to {self.chip.ub_bytes}"
            raise TilingError(f"{UB_KNOB} is {ub_bytes}, outside {ends}")
        usual = self.tiling(**knobs)
        template, chosen = (
            self.template(knobs["template"]),
            {**self.knobs_of(usual), UB_KNOB: ub_bytes},
        )
        if broken := self.broken_rule(template, chosen):
            raise TilingError(f"illegal {template.name} tiling: {broken}")
        built = template.tiling(self.case, self.chip_for(chosen), chosen)
        return usual if built == usual else dataclasses.replace(built, choice=tuple(chosen.items()))

    def chip_for(self, knobs: Knobs) -> Chip:
        """The chip that a template is shown for these knobs."""
        if UB_KNOB not in knobs or UB_KNOB in self._declared:
            return self.chip
        return _with_ub(self.chip, int(knobs[UB_KNOB]))

    def amounts(self, tiling: AnyTiling) -> set[str]:
        """Those of a tiling's knobs whose values are more or less, not just different."""
        if self.is_from_source:
            return set(tiling.knobs or ()) - {"template"}
        name = (tiling.knobs or {}).get("template")
        knobs = (k for t in self.operator.templates if t.name == name for k in t.knobs)
        return {UB_KNOB, *(knob.name for knob in knobs if knob.kind.is_amount)}

    @cached_property
    def _declared(self) -> set[str]:
        return {knob.name for template in self.operator.templates for knob in template.knobs}

    def template(self, name: str) -> AnyTemplate:
        templates = {template.name: template for template in self.operator.templates}
        if name not in templates:
            raise TilingError(f"{self.op} has no template {name!r}; it has {', '.join(templates)}")
        return templates[name]

    def broken_rule(self, template: AnyTemplate, knobs: Knobs) -> str | None:
        for knob in template.knobs:
            if not knob.least <= knobs[knob.name] <= MAX_ELEMENTS:
                return f"{knob.name} is {knobs[knob.name]}, outside {knob.least} to 2^40"
        return first_broken(template.rules(self.case, self.chip_for(knobs), knobs))

    def decode(
        self, data: bytes, *, tiling_key: int, block_dim: int, workspace_bytes: int
    ) -> AnyTiling:
        """A tiling from raw bytes. Only the key and the length are checked: emulate it."""
        if bench := self.bench:
            return bench.decoded(data, int(tiling_key), int(block_dim), int(workspace_bytes))
        if len(data) != (size := self.tiling_bytes(tiling_key)):
            raise TilingError(
                f"key {tiling_key} takes {size} bytes of tiling data, not {len(data)}"
            )
        struct = self.operator.structs[tiling_key].from_bytes(data)
        mode = self.operator.schedule_mode(tiling_key)
        return Tiling(int(tiling_key), int(block_dim), int(workspace_bytes), struct, mode)

    def tiling_bytes(self, tiling_key: int) -> int:
        """The size of this key's struct. A kernel from source is taken to have only one."""
        if self.is_from_source:
            return len(self.heuristic().to_bytes())
        structs = self.operator.structs
        if tiling_key not in structs:
            keys = ", ".join(map(str, structs))
            raise TilingError(f"{self.op} has no tiling key {tiling_key}; it has {keys}")
        return int(structs[tiling_key].size_bytes())

    def knobs_of(self, tiling: AnyTiling) -> dict[str, Any]:
        """A tiling's knobs or, if it was decoded, the legal ones nearest to its fields."""
        if knobs := tiling.knobs:
            return knobs
        self.emulate(tiling)  # fields that make no sense fault here, with a reason
        template = self.operator.template_of(tiling)
        found = _whole_numbers(template.recover(self.case, self.chip, tiling))
        if broken := self.broken_rule(template, found):
            raise TilingError(f"no legal {template.name} knobs describe these bytes: {broken}")
        return {"template": template.name, **found}

    def sample(self, n: int, seed: int = 0) -> list[AnyTiling]:
        """Up to n distinct legal tilings, spread evenly over the templates."""
        rng, queues = np.random.default_rng(Settings(seed=seed).seed), []
        if bench := self.bench:
            return bench.sample(n, rng)
        for template in self.operator.templates:
            tables = template.space(self.case, self.chip)
            chunks = legal_rows(self.case, self.chip, template, tables)
            if rows := [as_rows(template, chunk) for chunk in chunks]:
                queues.append(map(partial(knobs_in, template), rng.permutation(np.vstack(rows))))
        found: dict[AnyTiling, None] = {}
        while queues and len(found) < n:
            queue = queues.pop(0)
            if knobs := next(queue, None):
                found[self.tiling(**knobs)] = None
                queues.append(queue)
        return list(found)

    # Costs

    def estimate(self, tiling: AnyTiling) -> Cost:
        """The analytic model's prediction."""
        footprint = self.record(tiling).footprint if self.is_from_source else self.footprint
        return analytic.estimate(self.work(tiling), footprint, self.chip)

    def work(self, tiling: AnyTiling) -> analytic.Work:
        if self.is_from_source:
            return as_work(self.record(tiling), self.trace(tiling))
        knobs = self.knobs_of(tiling)
        return self.template(knobs["template"]).work(self.case, self.chip_for(knobs), knobs)

    def price_us(self, template: AnyTemplate, knobs: Knobs, rates: Rates | None = None) -> Amount:
        """The analytic time of a table of tilings, or of one tiling at arrays of rates.

        One setting of a kernel from source has to be run anyway, so it gets the emulator's time.
        """
        if self.is_from_source and rates is None:
            return self.emulate(template.tiling(self.case, self.chip, knobs)).time_us
        return self.price_work_us(template.work(self.case, self.chip_for(knobs), knobs), rates)

    def price_work_us(self, work: analytic.Work, rates: Rates | None = None) -> Amount:
        return analytic.breakdown(work, self.footprint, self.chip, rates).total / self.chip.mhz

    def emulate(
        self, tiling: AnyTiling, inputs: Sequence[Array] | None = None, *, every_core: bool = False
    ) -> Cost:
        """The emulator's prediction. With inputs it takes every step, and adds the outputs.

        Without, it checks the bounds of one core of each kind, or of all if `every_core` is set.
        """
        if inputs is not None and (bench := self.bench):
            trace, outputs = bench.outputs(tiling, inputs)
            cost = time_run(as_run(trace, self.chip, self.l2 == "warm"), self.chip)
            return dataclasses.replace(cost, outputs=outputs)
        if self.is_from_source and inputs is None:
            return time_run(self.record(tiling), self.chip)
        launch, warm = self.launch(tiling), self.footprint.warm
        return emulator.emulate(launch, self.chip, inputs, warm=warm, every_core=every_core)

    def record(self, tiling: AnyTiling) -> emulator.Run:
        """What the kernel issues, which can be timed again at other rates or laid out in time."""
        if self.is_from_source:
            return as_run(self.trace(tiling), self.chip, self.l2 == "warm")
        return emulator.record(self.launch(tiling), self.chip, warm=self.footprint.warm)

    def trace(self, tiling: AnyTiling) -> Traced:
        """What a kernel from source does, line by line."""
        if not isinstance(tiling.struct, HandedOver):
            raise TilingError(f"this is not a tiling of {self.op}")
        if bench := self.bench:
            return bench.trace(tiling)
        if not tiling.struct.trace:
            raise CaseError(f"this needs the source of {self.op}: name it with --kernel")
        return tiling.struct.trace

    def citations(self, *tilings: AnyTiling) -> Citations:
        if not (bench := self.bench):
            return Citations()
        return citations(bench.case.SOURCES, map(self.trace, tilings))

    def user_workspace_bytes(self, tiling: AnyTiling) -> int:
        """Negative if it has less than the framework's own part."""
        return tiling.workspace_bytes - self.operator.system_workspace_bytes(self.chip)

    def launch(self, tiling: AnyTiling) -> emulator.Launch:
        if type(tiling.struct) is not self.operator.structs.get(tiling.tiling_key):
            raise TilingError(f"this is not a tiling of {self.op} with key {tiling.tiling_key}")
        kernel = self.operator.template_of(tiling).kernel
        return emulator.Launch(
            partial(kernel, key=tiling.tiling_key, fields=tiling.struct, dtype=self.case.dtype),
            self.case.inputs,
            self.case.outputs,
            tiling.block_dim,
            self.user_workspace_bytes(tiling),
            self.operator.cores_per_block,
        )

    @property
    def bound_us(self) -> float:
        """The bandwidth bound, which no tiling can beat."""
        written = sum(tensor.size_bytes for tensor in self.case.outputs)
        read = self.case.least_read_bytes
        if self.is_from_source and (baseline := self.baseline()):  # it may not touch all of them
            touched = self.trace(baseline).tensors
            read = sum(touched[tensor.name].loaded_bytes for tensor in self.case.inputs)
            written = sum(touched[tensor.name].stored_bytes for tensor in self.case.outputs)
        return bandwidth_bound_us(read, written, self.chip, warm=self.footprint.warm)

    @cached_property
    def footprint(self) -> Footprint:
        sizes = {t.name: t.size_bytes for t in self.case.inputs + self.case.outputs}
        return Footprint(sizes, warm=self.l2 == "warm")


@lru_cache(maxsize=64)
def _with_ub(chip: Chip, ub_bytes: int) -> Chip:
    return Chip.load(chip, ub_bytes=ub_bytes)


def check_l2(l2: str) -> None:
    if l2 not in ("cold", "warm"):
        raise CaseError(f"l2 must be cold or warm, not {l2!r}")


def _whole_numbers(knobs: Mapping[str, Any]) -> dict[str, int]:
    try:
        return {name: whole_number(name, value) for name, value in knobs.items()}
    except CaseError as error:
        raise TilingError(str(error)) from None

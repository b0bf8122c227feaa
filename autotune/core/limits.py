"""The user's limits on a search: pinned or bounded knobs, and caps on cores, UB and workspace."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from autotune.core.problem import AnyTiling, Problem
from autotune.core.settings import Settings
from cost_models.arith import Amount
from cost_models.chip import Chip
from cost_models.cost import Cost
from cost_models.errors import AutotuneError, CaseError, nearest
from operators.case import MAX_ELEMENTS
from operators.knobs import Knobs, Rule, at_most, first_broken, select, size_of
from operators.registry import AnyOperator
from operators.source.lattice import Dial, Lattice
from operators.space import AnyTemplate, as_rows, is_race_free, knobs_in, legal_rows
from operators.template import Template

_MOST_BITS = 32


@dataclass(frozen=True)
class Limits:
    """What the settings leave of one problem. Nothing else reads their limits."""

    problem: Problem
    settings: Settings

    @cached_property
    def templates(self) -> list[AnyTemplate]:
        """Those named, or all if the names are other operators' templates."""
        every, named = self.problem.operator.templates, self.settings.knobs.get("template", ())
        return [template for template in every if template.name in named] or list(every)

    @cached_property
    def chip(self) -> Chip:
        """A space built for this chip stays under the caps, and is pruned with them in mind."""
        chip, settings = self.problem.chip, self.settings
        counting = {k.name for template in self.templates for k in template.knobs if k.counts_cores}
        bounds = (max(ends[1], 1) for name, ends in settings.knobs.items() if name in counting)
        cores = min(chip.cores, settings.max_cores or chip.cores, *bounds)
        ub_bytes = min(chip.ub_bytes, settings.max_ub_bytes or chip.ub_bytes)
        return Chip.load(chip, cores=cores, ub_bytes=ub_bytes)

    @property
    def workspace_bytes(self) -> int | None:
        return self.settings.max_workspace_bytes

    @cached_property
    def allows_races(self) -> bool:
        """Tuning brings in no race unasked, but it need not take out the baseline's."""
        baseline = self.problem.baseline()
        return self.settings.allow_races or bool(baseline and baseline.race)

    def tables(self, template: AnyTemplate) -> Iterator[Knobs]:
        """The template's legal tilings within the limits that may win, a chunk at a time."""
        return self._within(template) if self.allows_races else self._by_race(template, free=True)

    def racy_tables(self, template: AnyTemplate) -> Iterator[Knobs]:
        """Those that have a race, whether they may win or not."""
        can_race = type(template).races is not Template.races
        return self._by_race(template, free=False) if can_race else iter(())

    def race_in(self, tiling: AnyTiling) -> str | None:
        """The race that keeps a tiling from winning. A decoded one is judged by its knobs."""
        if self.allows_races:
            return None
        problem, knobs = self.problem, self.problem.knobs_of(tiling)
        template = problem.template(knobs["template"])
        return first_broken(template.races(problem.case, problem.chip_for(knobs), knobs))

    def _by_race(self, template: AnyTemplate, *, free: bool) -> Iterator[Knobs]:
        for chunk in self._within(template):
            if (
                wanted := is_race_free(self.problem.case, self.chip, template, chunk) == free
            ).any():
                yield chunk if wanted.all() else select(chunk, wanted)

    def _within(self, template: AnyTemplate) -> Iterator[Knobs]:
        if template not in self.templates:
            return
        case, chip = self.problem.case, self.chip
        for chunk in legal_rows(
            case, chip, template, map(self._clamped, template.space(case, chip))
        ):
            used: tuple[Amount, Amount] = 0, 0
            if self.settings.max_cores or self.workspace_bytes is not None:
                work = template.work(case, chip, chunk)
                used = work.block_dim, work.workspace_bytes
            within = np.ones(size_of(chunk), bool)
            for rule in self._rules(template, chunk, *used):
                within &= rule.holds
            if within.any():
                yield chunk if within.all() else select(chunk, within)

    def broken_by(self, tiling: AnyTiling, cost: Cost) -> str | None:
        """The limit that an emulated tiling breaks. This has the last word on every trial."""
        knobs = self.problem.knobs_of(tiling)
        used = tiling.block_dim, self.problem.user_workspace_bytes(tiling), cost.ub_bytes
        return first_broken(self._rules(self.problem.template(knobs["template"]), knobs, *used))

    def why_none(self) -> str | None:
        """A knob whose limit lies outside all its legal values, with the range of those."""
        for name, (least, most) in self._bounds.items():
            ends = [end for template in self.templates for end in self._legal_ends(template, name)]
            if ends and (least > max(ends) or most < min(ends)):
                legal = f"{min(ends)} to {max(ends)}"
                asked = least if least == most else f"{least}..{most}"
                return f"{name} cannot be {asked}: for this case it goes from {legal}"
        return None

    @property
    def _bounds(self) -> dict[str, list[int]]:
        return {name: ends for name, ends in self.settings.knobs.items() if name != "template"}

    def _legal_ends(self, template: AnyTemplate, name: str) -> Iterator[int]:
        """From the space's own ends outwards, since it leaves out values that cannot win."""
        problem = self.problem
        if all(knob.name != name for knob in template.knobs):
            return
        for chunk in legal_rows(
            problem.case, problem.chip, template, template.space(problem.case, problem.chip)
        ):
            rows, values = as_rows(template, chunk), np.broadcast_to(chunk[name], size_of(chunk))
            for row, sign in ((values.argmin(), -1), (values.argmax(), 1)):
                knobs = dict(knobs_in(template, rows[row]))
                for step in (sign << bit for bit in reversed(range(_MOST_BITS))):
                    if not problem.broken_rule(
                        template, further := knobs | {name: knobs[name] + step}
                    ):
                        knobs = further
                yield int(knobs[name])

    @cached_property
    def lattice(self) -> Lattice:
        """What they leave of the settings of a kernel from source."""
        bench = self.problem.bench
        assert bench
        caps = {"cores": self.settings.max_cores, "ub_bytes": self.settings.max_ub_bytes}

        def within(dial: Dial) -> Dial:
            least, most = self.settings.knobs.get(dial.name, (0, MAX_ELEMENTS))
            if dial.name not in caps:
                return dial.within(least, most)
            if len(dial.values) > 1:
                return dial.within(least, min(most, caps[dial.name] or most, dial.own))
            if not least <= dial.own <= most:
                raise CaseError(
                    f"a limit on {dial.name} can do nothing: the host never asks for it"
                )
            return dial

        return Lattice(tuple(map(within, bench.lattice.dials)))

    def _rules(
        self,
        template: AnyTemplate,
        knobs: Knobs,
        block_dim: Amount,
        workspace_bytes: Amount,
        ub_bytes: int = 0,
    ) -> Iterator[Rule]:
        """For one tiling or a table. A table's use of UB is held by its own rules, on `chip`."""
        settings = self.settings
        yield Rule(template in self.templates, "its template is {}", (template.name,))
        cores = block_dim * self.problem.operator.cores_per_block
        for knob in template.knobs:
            value = knobs[knob.name]
            cores = value if knob.counts_cores else cores  # a launched core may be left idle
            if ends := settings.knobs.get(knob.name):
                holds = (ends[0] <= value) & (value <= ends[1])
                yield Rule(holds, "{} is {}, outside {} to {}", (knob.name, value, *ends))
        for what, amount, cap in (
            ("the core count", cores, settings.max_cores),
            ("its use of UB", ub_bytes, settings.max_ub_bytes),
            ("its workspace", workspace_bytes, settings.max_workspace_bytes),
        ):
            if cap is not None:
                yield at_most(what, amount, cap)

    def _clamped(self, table: Knobs) -> Knobs:
        """Knobs moved to their bounds, since a pruned space may lack the very value pinned."""
        bounds = self.settings.knobs
        return {n: np.clip(v, *bounds[n]) if n in bounds else v for n, v in table.items()}


def check_knob_names(settings: Settings, operators: Iterable[AnyOperator]) -> None:
    """A limit that no operator has would silently do nothing."""
    templates = [template for operator in operators for template in operator.templates]
    knobs = dict.fromkeys(["template", *(knob.name for t in templates for knob in t.knobs)])
    for name in settings.knobs:
        if name not in knobs:
            raise AutotuneError(f"no template has the knob {name}; {nearest(name, knobs)}")
    names = [template.name for template in templates]
    for name in settings.knobs.get("template", ()):
        if name not in names:
            raise AutotuneError(f"there is no template {name}; {nearest(name, names)}")

"""Each template's `work` against what its kernel issues, more strictly than the contract asks."""

from dataclasses import replace

from cost_models.crosscheck import COUNT_TOLERANCE, disagreement
from tests.operators.built_in import every_template, examples

# The slowest core changes between these templates' barriers.
INEXACT = {"tournament", "split_r"}


def recorded(op, template, count):
    for problem, knobs in examples(op)[template.name][:count]:
        tiling = problem.tiling(**knobs)
        yield problem.work(tiling), problem.record(tiling), problem.chip


def has(work, part):
    return any(amount for phase in work.phases for _, amount in getattr(phase, part).amounts)


def scaled(work, part, factor):
    phases = (replace(phase, **{part: getattr(phase, part) * factor}) for phase in work.phases)
    return replace(work, phases=tuple(phases))


@every_template
def test_instructions_are_counted_exactly(op, template):
    tolerance = COUNT_TOLERANCE if template.name in INEXACT else 1e-9
    for work, run, chip in recorded(op, template, 25):
        assert disagreement(work, run, chip, count_tolerance=tolerance, needs_names=True) is None


@every_template
def test_twice_or_half_of_any_work_shows(op, template):
    runs = list(recorded(op, template, 6))
    for part in ("vector", "scalar", "setup"):
        priced = [each for each in runs if has(each[0], part)]
        for factor in (2, 0.5) if priced else ():
            assert any(disagreement(scaled(w, part, factor), *run) for w, *run in priced), part

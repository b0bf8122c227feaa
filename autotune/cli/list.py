"""The `list` command."""

import dataclasses
from collections import Counter
from collections.abc import Iterator
from enum import StrEnum
from typing import Annotated

from typer import Argument

from autotune.cli import options as o
from autotune.views.terminal import Shown, TextTable, spaced


class Topic(StrEnum):
    OPERATORS = "operators"
    CHIPS = "chips"
    STUDIES = "studies"
    PARAMETERS = "parameters"


def list_(topic: Annotated[Topic | None, Argument(help="Only this part.")] = None) -> None:
    """List the operators with their knobs, the chips and the ready-made studies.

    `parameters` lists what --chip-set and explore hardware can alter.
    """
    parts = {Topic.OPERATORS: _operators, Topic.CHIPS: _chips, Topic.STUDIES: _studies}
    shown = [(parts | {Topic.PARAMETERS: _parameters})[topic]] if topic else parts.values()
    o.show(*spaced(*(part() for part in shown)))


def _operators() -> Iterator[Shown]:
    from operators.registry import all_operators

    yield "Operators"
    for operator in all_operators().values():
        keywords = ", ".join(field.name for field in dataclasses.fields(operator.case_type))
        yield f"\n  {operator.name} ({keywords})"
        yield f"    dtypes: {', '.join(operator.case_type.DTYPES)}"
        yield f"    chips: {', '.join(operator.families)}; by default {operator.default_chip}"
        if provenance := operator.provenance:
            yield f"    source: {provenance.source}"
            yield f"    CANN: {provenance.cann}"
            yield from [f"    note: {provenance.caveat}"] * bool(provenance.caveat)
        for template in operator.templates:
            yield f"    template {template.name}: {', '.join(knob.name for knob in template.knobs)}"
        knobs = dict.fromkeys(
            knob[:2] for template in operator.templates for knob in template.knobs
        )
        yield TextTable(["knob", "meaning"], list(knobs), "<<", indent="    ")


def _chips() -> Iterator[Shown]:
    from cost_models.chip import Chip, chip_names

    header = ["name", "arch", "cores", "MHz", "UB bytes", "L2 MiB", "HBM TB/s", "HBM figure"]
    rows = []
    for chip in map(Chip.load, chip_names()):
        hbm = next(parameter for parameter in chip.parameters if parameter.name == "hbm_rate")
        sizes = chip.ub_bytes, chip.l2_bytes // 2**20
        rows.append(
            [chip.name, chip.arch, chip.cores, chip.mhz, *sizes, f"{hbm.value:.2f}", hbm.evidence]
        )
    yield "Chips (--chip also takes a CANN platform .ini, or a calibrated .json)\n"
    yield TextTable(header, rows, "<>>>>>><", indent="  ")


def _parameters() -> Iterator[Shown]:
    from cost_models.chip import Chip

    chips = Chip.load("Ascend910B2"), Chip.load("Ascend950PR_9589")
    meanings = {p.name: f"{p.meaning} ({p.unit})" for p in chips[0].parameters}
    rows = [
        [name, *(f"{c.values[name]:.12g}" for c in chips), meaning]
        for name, meaning in (o.CHIP_FACTS | meanings).items()
    ]
    yield TextTable(["name", *(c.name.removeprefix("Ascend") for c in chips), ""], rows, "<>><")


def _studies() -> Iterator[Shown]:
    from autotune.workloads import read_plan, ready_made

    yield "Ready-made studies\n"
    for name, path in ready_made().items():
        ops = Counter(row.op for row in read_plan(str(path)).rows)
        yield f"  {name}: {ops.total()} cases ({', '.join(f'{n} {op}' for op, n in ops.items())})"

"""The legal rows of a template's tables of knob values."""

from collections.abc import Iterable, Iterator
from typing import Any, TypeAlias

import numpy as np

from cost_models.chip import Chip
from cost_models.tensors import Array
from operators.case import Case
from operators.knobs import Knobs, select, size_of
from operators.template import Template

AnyTemplate: TypeAlias = Template[Any, Any]

CHUNK = 8192  # the model's temporaries then stay in the CPU's cache


def legal_rows(
    case: Case, chip: Chip, template: AnyTemplate, tables: Iterable[Knobs]
) -> Iterator[Knobs]:
    """The rows of these tables that keep the template's rules, a chunk at a time."""
    for table in tables:
        for start in range(0, size_of(table), CHUNK):
            chunk = select(table, slice(start, start + CHUNK))
            if (legal := is_legal(case, chip, template, chunk)).any():
                yield select(chunk, legal)


def is_legal(case: Case, chip: Chip, template: AnyTemplate, table: Knobs) -> Array:
    legal = np.ones(size_of(table), bool)
    for knob in template.knobs:
        legal &= table[knob.name] >= knob.least
    with np.errstate(all="ignore"):  # rows that broke one rule may divide by 0 in the next
        for rule in template.rules(case, chip, table):
            legal &= rule.holds
            if not legal.any():
                break
    return legal


def is_race_free(case: Case, chip: Chip, template: AnyTemplate, table: Knobs) -> Array:
    """For a table of legal rows."""
    free = np.ones(size_of(table), bool)
    for rule in template.races(case, chip, table):
        free &= rule.holds
    return free


def as_rows(template: AnyTemplate, table: Knobs) -> Array:
    rows = np.empty((size_of(table), len(template.knobs)), np.int64)
    for column, knob in enumerate(template.knobs):
        rows[:, column] = table[knob.name]
    return rows


def knobs_in(template: AnyTemplate, row: Array) -> dict[str, Any]:
    """One of `as_rows`, as a tiling's knobs."""
    names = (knob.name for knob in template.knobs)
    return {"template": template.name, **dict(zip(names, row.tolist(), strict=True))}

import numpy as np
import pytest

from operators.knobs import CORES, Kind, Knob, select, size_of
from tests.operators.built_in import every_template, examples


def test_a_knob_is_still_its_three_positional_members():
    knob = Knob("rows", "Rows in a tile", 2, field="rowNum")
    name, meaning, least = knob
    assert (name, meaning, least) == ("rows", "Rows in a tile", 2)
    assert (knob[:2], knob[2]) == (("rows", "Rows in a tile"), 2)
    with pytest.raises(TypeError):
        Knob("rows", "Rows in a tile", 2, Kind.TILE)


def test_cores_are_known_by_their_field_and_not_their_name():
    assert (CORES.counts_cores, CORES.kind) == (True, Kind.SPLIT)
    assert not Knob("cores", "Says nothing of itself").counts_cores


@every_template
def test_amounts_have_an_extent_and_an_axis_may(op, template):
    assert [
        k.name for k in template.knobs if k.kind != "axis" and k.kind.is_amount != bool(k.extent)
    ] == []
    assert [k.name for k in template.knobs if k.counts_cores] == ["cores"] * (op != "cumsum")


@every_template
def test_an_extent_of_a_table_is_that_of_each_row_and_needs_no_later_knob(op, template):
    for problem, _ in examples(op)[template.name][:6]:
        case, chip = problem.case, problem.chip
        for table in filter(size_of, template.space(case, chip)):
            rows = size_of(table)
            for place, knob in enumerate(template.knobs):
                if knob.extent:
                    lengths = np.broadcast_to(knob.extent.length(case, chip, table), rows)
                    row = select(table, rows // 2)
                    earlier = {k.name: int(row[k.name]) for k in template.knobs[:place]}
                    assert knob.extent.length(case, chip, earlier) == lengths[rows // 2]


@every_template
def test_capping_tiles_at_their_extents_changes_no_copy(op, template):
    for problem, knobs in examples(op)[template.name]:
        capped = dict(knobs)
        for knob in (knob for knob in template.knobs if knob.kind is Kind.TILE):
            length = knob.extent.length(problem.case, problem.chip, capped)
            capped[knob.name] = max(min(knobs[knob.name], length), knob.least)
        before, after = (problem.estimate(problem.tiling(**k)) for k in (knobs, capped))
        assert after.counts == before.counts, (problem, knobs)


@every_template
def test_a_tile_past_its_extent_is_illegal_or_saves_no_copy(op, template):
    for problem, knobs in examples(op)[template.name]:
        for knob in (knob for knob in template.knobs if knob.kind is Kind.TILE):
            length = max(int(knob.extent.length(problem.case, problem.chip, knobs)), knob.least)
            pair = [knobs | {knob.name: size} for size in (length, 2 * length)]
            if not any(problem.broken_rule(template, each) for each in pair):
                at, past = (problem.estimate(problem.tiling(**each)) for each in pair)
                assert past.counts == at.counts, (problem, knobs, knob.name)

"""Cliffs, and what an ordinary sweep leaves behind."""

import csv
import json
from pathlib import Path

import pytest

import autotune
from autotune.sweeps.cliffs import Terrain, _changes, find_cliffs, spaced
from autotune.sweeps.survey import Transect
from autotune.views.sweeps import surveys_of
from autotune.workloads import collect, read_plan
from cost_models.errors import CaseError

STUDY = """
trials = 2
[sweep]
B = [1, 20, 100]
[[cases]]
name = "<b>$top_p$"
op = "cumsum"
shape = "{B}x151936"
axis = 1
dtype = "float32"
"""
TWO_AXES = """
trials = 2
[sweep]
count = [1, 4]
shap = [64, 128]
[[cases]]
op = "not_equal"
shape = ["{count}", "{shap}"]
dtype = "int32"
[[cases]]
op = "not_equal"
shape = "7"
dtype = "int32"
"""


def scan(place):
    return autotune.Problem("cumsum", shape=(place[0], 151936), axis=1, dtype="float32")


def cliffs(problem_at, least, most):
    return find_cliffs(Terrain(problem_at), [Transect(0, (least,))], [(least, most)], 100)


def test_the_edge_is_found_and_what_changes_is_named():
    largest, *_ = cliffs(scan, 3, 250)
    assert (largest.before.place, largest.after.place) == ((63,), (64,))
    assert largest.is_rise and largest.factor > 2
    assert largest.changes[:2] == ("template two_way -> one_way", "block dim 63 -> 32")


def test_a_larger_shape_that_is_faster_is_a_cliff():
    def problem_at(place):
        shape = (6, place[0], 32, 128)
        return autotune.Problem("transpose", shape=shape, perm=(0, 2, 1, 3), dtype="float16")

    (cliff,) = cliffs(problem_at, 8, 1000)
    assert (cliff.before.place, cliff.is_rise) == ((81,), False)


def test_the_edge_lies_between_valid_shapes():
    def only_fifths(place):
        if place[0] % 5:
            raise CaseError("no such case")
        return scan(place)

    largest, *_ = cliffs(only_fifths, 5, 250)
    assert (largest.before.place, largest.after.place) == ((60,), (65,))


def test_fields_are_named_where_no_knob_changes():
    def problem_at(place):
        shapes = {"shape": (99, 9, 9000), "index_shape": (99, 9, place[0])}
        return autotune.Problem("gather_elements", **shapes, axis=2, dtype="float32")

    ends = map(Terrain(problem_at).at, [(1,), (2,)])
    assert "lastDimTiling.indexAxisSizeEqualOne 1 -> 0" in _changes(*ends)


def test_time_that_grows_with_the_bytes_is_no_cliff():
    def problem_at(place):
        return autotune.Problem("not_equal", shape=(place[0], 2**24), dtype="float32")

    assert cliffs(problem_at, 1, 64) == ()


@pytest.mark.parametrize("ends", [(1, 15), (1, 2**40), (1000, 1020), (5, 5)])
def test_spaced_values_rise_from_end_to_end(ends):
    values = spaced(*ends, 14)
    assert values == sorted(set(values))
    assert (values[0], values[-1], len(values)) == (*ends, min(14, ends[1] - ends[0] + 1))


def test_a_sweep_is_drawn_searched_and_exported(cli, monkeypatch):
    Path("study.toml").write_text(STUDY)
    run = cli("tune", "study.toml", "-o", "s")
    assert "predicted cliffs in the vendor's" in run.out and "B 63 -> 64: " in run.out
    assert "s/sweep.png" in run.err and Path("s/sweep.png").exists()
    rows = csv.DictReader(Path("s/results.csv").read_text().splitlines())
    assert [row["B"] for row in rows] == ["1", "20", "100"]
    told = cli("export", "s", "--format", "cpp").err
    assert " of 100 lengths in B 1..100" in told and "autotune learn" in told

    monkeypatch.delattr("autotune.sweeps.cliffs.Terrain.at")  # the rest is from what is stored
    assert cli("report", "s").status == 0
    page = Path("s/report.html").read_text()
    assert "B 63 → 64" in page and "&lt;b&gt;$top_p$" in page and "<b>" not in page
    cli("export", "s", "-o", "s.json")
    assert cli("plot", "s.json", "-o", "p.svg").err == "Wrote p.svg, p_sweep.svg\n"

    cli("tune", "--op", "not_equal", "--shape", "8", "--dtype", "int32", "-o", "s", "--trials", 2)
    assert not Path("s/sweep.png").exists()


def test_axes_named_like_our_columns_still_read_back(tmp_path):
    (study := tmp_path / "study.toml").write_text(TWO_AXES)
    results = autotune.tune(study)
    results.export("csv", tmp_path / "results.csv")
    again = collect(read_plan(str(tmp_path / "results.csv")).rows).entries
    assert [(e.problem, e.launches) for e in again] == [(r.problem, 1) for r in results]
    assert list(results.frame["shap_in_the_sweep"][:4]) == [64, 128, 64, 128]
    assert "sweep" not in json.loads(results.export())["results"][-1]

    (survey,) = surveys_of(results, None)
    assert survey.plane.rows == [[(1, 64), (4, 64)], [(1, 128), (4, 128)]]
    (figure,) = results.plot_sweeps()
    assert "Predicted speed-up from tuning" in [axes.get_title() for axes in figure.axes]

"""What a result says of the evidence behind it, and of where its tiling can ship."""

import json
import math
from pathlib import Path

import numpy as np
import pytest

import autotune
from autotune import Problem, tune
from autotune.search.ranges import relative_times
from autotune.store.records import tiling_id
from cost_models.reach import LEFT_OUT_ERROR
from operators.registry import all_operators
from studies.silicon.bounds import replayed_bounds

pytestmark = pytest.mark.usefixtures("no_overview")

TABLE = {"shape": (500000, 64), "index_shape": (4096, 64), "axis": 0, "dtype": "float32"}
GATHERS = """name,op,shape,dtype,axis,index_shape
direct,gather_elements,64x100,float32,1,32x10
reached,gather_elements,1000003,float32,0,1000
"""


def test_the_published_gathers_are_predicted_within_their_bounds():
    bounds = replayed_bounds()
    assert [bound.at_most_us for bound in bounds] == [24, 110, 204]
    assert all(most / 3 <= predicted <= most for _, most, predicted in bounds)


def test_rows_of_equal_indices_miss_once_a_line_and_results_name_the_assumption():
    scattered, rows = (Problem("gather_elements", **TABLE, indices=i) for i in ("random", "rows"))
    vendor = rows.heuristic()
    assert rows.emulate(vendor).time_us < scattered.emulate(vendor).time_us / 4
    assert rows.estimate(vendor).time_us == pytest.approx(rows.emulate(vendor).time_us, rel=0.02)
    assert "give indices=rows" in tune(scattered, trials=2).notes["indices"]
    assert "equal along each row" in tune(rows, trials=2).notes["indices"]
    assert (scattered.keywords, rows.keywords) == (TABLE, TABLE | {"indices": "rows"})
    assert tiling_id(rows, vendor) != tiling_id(scattered, vendor)
    with pytest.raises(autotune.CaseError, match="random or rows"):
        Problem("gather_elements", **TABLE, indices="sorted")


def test_rows_are_kept_by_value_runs_files_and_headers(cli):
    case = TABLE | {"shape": (70000, 6), "index_shape": (9, 6), "indices": "rows"}
    problem = Problem("gather_elements", **case)
    _, index = problem.case.random_inputs(np.random.default_rng(0))
    assert (index == index[:, :1]).all()
    results = tune([problem], "s", trials=3)
    assert autotune.load("s")[0].problem == problem
    assert "rows" in cli("cases", results.export("csv", "r.csv") and "r.csv").out
    assert " indices;" not in results.export("cpp", uncertain=True)


def test_a_result_says_which_data_flows_silicon_covers(cli):
    problem = Problem("transpose", shape=(4096, 4096), perm=(1, 0), dtype="float16")
    result, same = tune(problem), tune(problem, knobs={"template": "cut_twice"})
    scan = tune(Problem("cumsum", shape=(64, 512), axis=1, dtype="int32"), trials=2)
    assert [each.silicon for each in (result, same, scan)] == ["baseline", "both", "neither"]
    assert not result.depends_on.pinned
    assert "1.23" in result.notes["extrapolation"]
    assert json.loads(tune([problem]).export())["results"][0]["silicon"] == "baseline"


def test_only_a_change_of_data_flow_adds_the_left_out_error_to_a_range():
    def ranges(result):
        before, after = (relative_times(result.problem, t) for t in (result.baseline, result.tuned))
        return result.speedup_range[0], result.speedup * (before / after).min()

    same = tune(Problem("not_equal", shape=(64, 128), dtype="int32"))
    other = tune(Problem("transpose", shape=(4096, 4096), perm=(1, 0), dtype="float16"))
    assert ranges(same)[0] == pytest.approx(ranges(same)[1])
    assert ranges(other)[0] < min(ranges(other)[1], other.speedup / LEFT_OUT_ERROR ** math.sqrt(2))


def test_what_aclnn_never_launches_is_counted_apart(cli):
    Path("c.csv").write_text(GATHERS)
    run = cli("tune", "c.csv", "-o", "s")
    direct, reached = autotune.load("s")
    assert ("older GatherElements" in direct.unreached, reached.unreached) == (True, None)
    assert f"{reached.speedup:.2f}x" in run.out
    assert "direct launch" in run.out
    exported = json.loads(cli("export", "s").out)
    assert exported["total_reached"]["tuned_us"] == reached.tuned_us
    assert exported["total_unreached"]["tuned_us"] == direct.tuned_us
    run = cli("export", "s", "--format", "cpp")
    assert run.out.count("Only a direct launch reaches it") == 1
    assert "1 of them serve only a direct launch" in run.err


def test_the_docs_the_header_and_launch_json_name_each_operators_cann(cli):
    results = tune([Problem("cumsum", shape=(8, 50257), axis=1, dtype="float16", reverse=True)])
    results.export("bin", "bin")
    launch = json.loads(next(Path("bin").glob("*/launch.json")).read_text())
    assert launch["vendor"]["cann"].startswith("9.1.0 or later")
    header = " ".join(results.export("cpp").replace("//", "").split())
    page = (Path(__file__).parents[2] / "docs/host_code.md").read_text()
    for operator in all_operators().values():
        assert operator.provenance.cann in header
        assert operator.provenance.source.split()[0] in page


def test_not_equal_says_that_it_is_the_experimental_kernel(cli):
    run = cli("tune", "--op", "not_equal", "--shape", "64x128", "--dtype", "int32", "-o", "s")
    exported = cli("export", "s", "--format", "cpp")
    for text in (run.out, exported.out, exported.err, cli("list", "operators").out):
        assert "experimental NotEqual" in text


def test_an_unfinished_study_exports_with_status_1(cli):
    Path("c.csv").write_text(GATHERS)
    cli("tune", "c.csv", "-o", "s", "--trials", 2)
    assert cli("export", "s").status == 0
    for record in Path("s/cases").iterdir():
        record.unlink()
        assert [cli("export", "s", "--format", f).status for f in ("json", "cpp")] == [1, 1]

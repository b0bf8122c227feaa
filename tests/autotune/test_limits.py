import json

import numpy as np
import pytest

import autotune
from autotune import AutotuneError, Problem, TilingError, explore, tune
from autotune.core.limits import Limits
from autotune.core.settings import Settings
from autotune.explain import explain
from autotune.search.space import Point, Space
from autotune.testing import example_problem
from operators.registry import all_operators

GATHER = Problem(
    "gather_elements", shape=(6, 300, 200), index_shape=(6, 150, 200), axis=1, dtype="float16"
)
SCAN = Problem("cumsum", shape=(64, 900, 8), axis=1, dtype="float16")
TRANSPOSE = ["--op", "transpose", "--shape", "2048x2048", "--perm", "1,0", "--dtype", "float16"]


@pytest.mark.parametrize(
    "problem",
    [
        Problem("jacobi_svd", shape=(16, 200), iterations=2),
        SCAN,
        Problem("cumsum", shape=(64, 900, 8), axis=1, dtype="int32"),
        Problem("transpose", shape=(300, 40, 512), perm=(1, 0, 2), dtype="float16"),
    ],
    ids=str,
)
def test_a_cap_on_ub_binds_templates_that_take_all_there_is(problem):
    _, *others = tune(problem, sampler="random", trials=8, max_ub_bytes=65536).trials
    for trial in others:
        rebuilt = problem.tiling(**trial.tiling.knobs)
        assert rebuilt == trial.tiling
        assert problem.emulate(rebuilt).ub_bytes <= 65536


@pytest.mark.parametrize("op", all_operators())
@pytest.mark.parametrize("seed", range(6))
def test_a_space_keeps_its_limits_and_its_knobs_rebuild_its_tilings(op, seed):
    problem, rng = example_problem(op, seed), np.random.default_rng(seed)
    caps = {"max_cores": 3, "max_ub_bytes": 2 ** (14 + seed % 4), "max_workspace_bytes": 4096}
    limits = Limits(problem, Settings(**{n: cap for n, cap in caps.items() if rng.random() < 0.6}))
    space = Space(limits, problem.baseline())
    for number, table in enumerate(space.tables):
        for row in rng.permutation(len(table.values))[:3].tolist():
            tiling = space.tiling(Point(number, row))
            assert problem.tiling(**tiling.knobs) == tiling
            assert problem.tiling(**tiling.knobs).knobs == tiling.knobs
            if tiling != problem.baseline():
                assert limits.broken_by(tiling, problem.emulate(tiling)) is None
                assert problem.estimate(tiling).time_us == space.time_us(Point(number, row))


def test_a_winner_under_a_cap_on_ub_is_explained_and_explored():
    result = tune(SCAN, max_ub_bytes=65536)
    assert result.tuned.knobs["ub_bytes"] == 65536
    explanation = explain(SCAN, result.tuned)
    assert sum(gain.saved_us for gain in explanation.gains) == pytest.approx(explanation.saved_us)
    assert explore.landscape(result, points=4)["predicted_us"].count()
    with pytest.raises(TilingError, match="ub_bytes is 999999, outside 4096 to 253952"):
        SCAN.tiling(ub_bytes=999_999)


def test_limits_bind_the_winner():
    pinned = tune(GATHER, knobs={"template": "transposed", "carry_width": 23, "cores": [4, 12]})
    assert pinned.tuned.knobs["carry_width"] == 23
    assert 4 <= pinned.tuned.block_dim <= 12
    assert tune(GATHER, max_cores=5).tuned.block_dim <= 5
    assert tune(GATHER, max_workspace_bytes=0).tuned.tiling_key == 0
    assert GATHER.emulate(tune(GATHER, max_ub_bytes=16384).tuned).ub_bytes <= 16384
    assert tune(SCAN, max_cores=5).tuned.block_dim <= 5  # no knob of its own counts cores
    with pytest.raises(AutotuneError, match="did you mean carry_width"):
        tune(GATHER, knobs={"cary_width": 8})
    with pytest.raises(TilingError, match="limits: its template is transposed"):
        tune(GATHER, knobs={"template": "batch"})


@pytest.mark.parametrize(
    ("limit", "broken"),
    [
        (["--max-cores", 2], ", over the limit of 2 by"),
        (["--knob", "cores=1..3"], ", outside 1 to 3"),
        (["--knob", "template=small_shape"], "its template is"),
        (["--max-ub-bytes", 4096, "--max-cores", 64], "its use of UB is"),
    ],
)
def test_a_slower_tiling_within_the_limits_is_limited_and_ships(cli, no_overview, limit, broken):
    run = cli("tune", *TRANSPOSE, *limit, "--out", "study")
    (result,) = autotune.load("study")
    assert (result.verdict, result.speedup < 1.03) == ("limited", True)
    assert broken in run.out
    assert "Exported 1 of 1" in cli("export", "study", "--format", "cpp").err


def test_a_gain_within_the_limits_keeps_its_verdict():
    result = tune(Problem("not_equal", shape=(64, 128), dtype="int32"), knobs={"cores": [4, 16]})
    assert (result.verdict, result.vendor_breaks_limits) == ("faster", True)


def test_no_note_decides_what_ships(cli, no_overview, tmp_path):
    cli("tune", "--op", "not_equal", "--shape", 512, "--dtype", "int8", "--out", "study")
    export = json.loads(cli("export", "study").out)
    export["results"][0]["notes"] = {"limits": "a plug-in's own remark"}
    (tmp_path / "noted.json").write_text(json.dumps(export))
    assert "Exported 0 of 1" in cli("export", "noted.json", "--format", "cpp").err

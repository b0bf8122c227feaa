import pickle
from dataclasses import replace

import numpy as np
import pytest

from autotune import AutotuneError, CaseError, Chip, KernelFault, Problem, TilingError, tune
from autotune.core.settings import SAMPLERS, Settings
from autotune.search.checking import check
from autotune.search.space import Point, Space

GATHER = {"shape": (6, 300, 200), "index_shape": (6, 150, 200), "axis": 1, "dtype": "float16"}
PROBLEM = Problem("gather_elements", **GATHER)


@pytest.mark.parametrize("sampler", SAMPLERS)
def test_every_sampler_repeats_and_emulates_no_tiling_twice(sampler, monkeypatch):
    emulated, emulate = [], Problem.emulate

    def spy(self, tiling, *args, **options):
        emulated.extend([tiling] if tiling.knobs else [])  # the winner's check runs decoded bytes
        return emulate(self, tiling, *args, **options)

    monkeypatch.setattr(Problem, "emulate", spy)
    result = tune(PROBLEM, sampler=sampler, trials=16, seed=3)
    assert len(result.study.trials) == 16
    assert len(emulated) == len(set(emulated)) >= 14
    assert emulated[0] == result.baseline
    assert all(PROBLEM.tiling(**tiling.knobs) == tiling for tiling in emulated)
    assert tune(PROBLEM, sampler=sampler, trials=16, seed=3) == result
    assert result.candidates.emulated_us.is_monotonic_increasing
    assert result.study.best_value == result.candidates.emulated_us[0]


def test_a_result_crosses_processes():
    result = tune(PROBLEM, trials=3)
    assert pickle.loads(pickle.dumps(result)) == result


def test_another_operators_tiling_is_refused():
    with pytest.raises(TilingError, match="not a tiling of not_equal"):
        Problem("not_equal", shape=(64,), dtype="int32").emulate(PROBLEM.heuristic())


def test_seeds_differ():
    first, second = (tune(PROBLEM, sampler="random", trials=5, seed=seed) for seed in (0, 1))
    assert first.trials != second.trials


def test_guided_finds_the_emulators_best_on_a_space_small_enough_to_try():
    problem = Problem("not_equal", shape=(2811810,), dtype="int8")
    best_us = min(problem.emulate(tiling).time_us for tiling in problem.sample(48))
    assert tune(problem).tuned_us <= best_us * 1.005


def test_a_small_space_ends_the_search_early():
    result = tune(Problem("not_equal", shape=(1280,), dtype="int32"), sampler="tpe")
    assert (len(result.trials), result.verdict, result.speedup) == (3, "tie", 1)
    assert result.tuned == result.heuristic


def test_every_point_of_the_space_has_a_place_in_the_cube():
    space, rng = Space(PROBLEM, PROBLEM.heuristic().knobs, Settings()), np.random.default_rng(0)
    for number, table in enumerate(space.tables):
        for row in rng.integers(len(table.values), size=20).tolist():
            assert space.decode(space.encode(Point(number, row))) == (number, row)


def test_the_check_rejects_wrong_values():
    tiling = PROBLEM.heuristic()
    assert check(PROBLEM, tiling) == "passed on the whole case"
    with pytest.raises(KernelFault, match="elements of y differ"):
        check(PROBLEM, replace(tiling, block_dim=tiling.block_dim - 1))


def test_a_large_case_is_checked_on_a_smaller_one_unless_asked():
    problem = Problem("not_equal", shape=(20_000_000,), dtype="float16")
    assert "smaller case" in tune(problem, trials=1).value_check
    assert "whole case" in tune(problem, trials=1, full_check=True).value_check


def test_a_gain_turns_uncertain_when_the_range_behind_it_widens():
    case = {"shape": (8192, 512), "index_shape": (2, 512), "axis": 0, "dtype": "float32"}
    clear = tune(Problem("gather_elements", **case))
    assert clear.verdict == "faster"
    assert clear.speedup_range[0] < clear.speedup < clear.speedup_range[1]
    assert clear.depends_on == ("scalar_gm_miss", False)

    chip = clear.problem.chip
    widened = (
        replace(p, high=p.high * 20) if p.name == "scalar_gm_miss" else p for p in chip.parameters
    )
    shaky = tune(Problem("gather_elements", chip=replace(chip, parameters=tuple(widened)), **case))
    assert (shaky.verdict, shaky.speedup) == ("uncertain", pytest.approx(clear.speedup, rel=0.01))


@pytest.mark.parametrize(
    "problem",
    [
        Problem("jacobi_svd", shape=(16, 200), iterations=2),
        Problem("cumsum", shape=(64, 900, 8), axis=1, dtype="float16"),
        Problem("cumsum", shape=(64, 900, 8), axis=1, dtype="int32"),
        Problem("transpose", shape=(300, 40, 512), perm=(1, 0, 2), dtype="float16"),
    ],
    ids=str,
)
def test_a_cap_on_ub_binds_templates_that_take_all_there_is(problem):
    _, *others = tune(problem, sampler="random", trials=8, max_ub_bytes=65536).trials
    assert max(problem.emulate(trial.tiling).ub_bytes for trial in others) <= 65536


def test_limits_bind_the_winner():
    pinned = tune(PROBLEM, knobs={"template": "transposed", "carry_width": 23, "cores": [4, 12]})
    assert pinned.tuned.knobs["carry_width"] == 23
    assert 4 <= pinned.tuned.block_dim <= 12
    assert tune(PROBLEM, max_cores=5).tuned.block_dim <= 5
    assert tune(PROBLEM, max_workspace_bytes=0).tuned.tiling_key == 0
    assert PROBLEM.emulate(tune(PROBLEM, max_ub_bytes=16384).tuned).ub_bytes <= 16384
    with pytest.raises(AutotuneError, match="did you mean carry_width"):
        tune(PROBLEM, knobs={"cary_width": 8})
    with pytest.raises(TilingError, match="limits"):
        tune(PROBLEM, knobs={"template": "batch"})


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"dtype": "int8"}, "not built for dtype int8"),
        ({"dtype": "real"}, "unknown dtype"),
        ({"shape": (6, 0, 200)}, "empty"),
        ({"shape": (6, -1, 200)}, "negative"),
        ({"shape": (6, 300)}, "rank 2 but the index has rank 3"),
        ({"shape": (2**20,) * 3}, "limit"),
        ({"shape": (1,) * 9}, "rank 9"),
        ({"shape": "6xbig"}, "whole numbers"),
        ({"index_shape": (7, 150, 200)}, "longer than x on axis 0"),
        ({"axis": 3}, "out of range"),
        ({"perm": (1, 0)}, "takes no perm"),
        ({"chip": "Ascend950PR_9589"}, "not built for Ascend950PR_9589"),
        ({"chip": "H100"}, "unknown chip"),
        ({"l2": "hot"}, "cold or warm"),
    ],
)
def test_bad_cases(change, message):
    with pytest.raises(CaseError, match=message):
        Problem("gather_elements", **GATHER | change)


def test_decode_checks_only_the_key_and_the_length():
    launch = {"block_dim": 1, "workspace_bytes": Chip.load("910B2").sys_workspace}
    with pytest.raises(TilingError, match="664 bytes"):
        PROBLEM.decode(b"\0" * 8, tiling_key=1, **launch)
    with pytest.raises(TilingError, match="no tiling key 7"):
        PROBLEM.decode(b"\0" * 664, tiling_key=7, **launch)
    for key in (0, 1, 2):
        for byte in (b"\0", b"\xff"):
            with pytest.raises(KernelFault):
                PROBLEM.emulate(PROBLEM.decode(byte * 664, tiling_key=key, **launch))

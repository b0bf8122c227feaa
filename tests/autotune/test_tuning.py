import pickle
from dataclasses import replace

import numpy as np
import optuna
import pytest

from autotune import CaseError, Chip, KernelFault, Problem, TilingError, tune
from autotune.core.limits import Limits
from autotune.core.result import Depth
from autotune.core.settings import SAMPLERS, Settings
from autotune.search.checking import check
from autotune.search.space import Point, Space, Table
from autotune.search.trials import Asking
from operators.transpose.case import TransposeCase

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
    assert len(emulated) == len(set(emulated)) == 16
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


@pytest.mark.parametrize(
    "problem",
    [
        Problem("transpose", shape=(32, 1024, 3), perm=(0, 2, 1), dtype="float32"),
        Problem(
            "gather_elements", shape=(2, 500, 200), index_shape=(2, 150, 200), axis=1, dtype="fp32"
        ),
    ],
    ids=str,
)
def test_guided_is_within_a_percent_of_the_best_of_thousands(problem):
    every = problem.sample(10**6)
    best_us = min(problem.emulate(tiling).time_us for tiling in every)
    result = tune(problem)
    assert len(every) >= 2000 > 50 * len(result.trials)
    assert result.tuned_us <= best_us * 1.01


def test_guided_stops_early_only_where_the_model_has_been_right():
    exact = tune(Problem("cumsum", shape=(64, 900, 8), axis=1, dtype="float16"))
    rough = tune(Problem("transpose", shape=(32, 1024, 3), perm=(0, 2, 1), dtype="float32"))
    assert len(exact.trials) < 10 < 20 <= len(rough.trials)
    assert len(tune(exact.problem, trials=30).trials) == 30
    assert len(tune(exact.problem, "random").trials) == 24


@pytest.mark.parametrize("sampler", SAMPLERS)
def test_the_study_records_the_knobs_that_ran(sampler):
    problem = Problem("cumsum", shape=(8, 40, 4), axis=1, dtype="int32")  # samplers repeat here
    result = tune(problem, sampler, trials=24)
    for trial in result.study.trials:
        template = trial.params["template"]
        knobs = {name.removeprefix(f"{template}."): value for name, value in trial.params.items()}
        assert all(
            type(trial.params[f"{template}.{k.name}"]) is int
            for k in problem.template(template).knobs
        )
        assert problem.emulate(problem.tiling(**knobs)).time_us == trial.value
    assert len(result.study.trials) == len(result.trials) == 24


def test_a_sampler_is_told_only_the_time_of_the_point_that_it_asked_for():
    space = Space(Limits(PROBLEM, Settings(max_cores=2)), PROBLEM.heuristic())
    asking = Asking(space, optuna.samplers.NSGAIISampler(population_size=4, seed=0))
    for _ in range(24):
        asking.step(space.time_us)
    told = [(space.decode(trial.params), trial.value) for trial in asking.study.trials]
    assert len({point for point, _ in told}) == 24 < len(told)
    assert all(space.time_us(point) == value for point, value in told)


def test_the_best_of_a_study_is_never_a_barred_trial():
    result = tune(Problem("not_equal", shape=(2**22,), dtype="float16"), max_cores=2)
    assert result.study.best_params == {"template": "stream", "stream.cores": 2}


def test_two_orders_are_as_far_apart_as_any_others():
    problem = Problem("transpose", shape=(6, 50, 70, 90), perm=(3, 2, 1, 0), dtype="float16")
    template = problem.template("gather")
    names = [knob.name for knob in template.knobs]
    values = np.ones((4, len(names)), int)
    values[:, names.index("grid_order")] = 123, 132, 321, 123
    values[3, names.index("in_factor")] = 2
    same, near, far, doubled = Table(template, values, np.empty(0)).distances(0)
    assert (same, near, far) == (0, 1, 1)
    assert 0.5 < doubled < 1


def test_a_check_past_the_limit_is_refused_before_anything_is_made(cli, monkeypatch):
    case = "--op", "transpose", "--shape", "65536x65537", "--perm", "1,0", "--dtype", "float16"
    monkeypatch.setattr(TransposeCase, "random_inputs", lambda *_: pytest.fail("inputs were made"))
    run = cli("tune", *case, "--full-check", "--trials", 2)
    assert (run.status, "(16 GiB)" in run.err, "internal" in run.err) == (1, True, False)


def test_a_winner_is_not_failed_for_a_smaller_case_that_is_illegal(monkeypatch):
    case = {"shape": (17, 32448), "index_shape": (13, 32448), "axis": 0, "dtype": "int32"}
    assert tune(Problem("gather_elements", **case), "tpe", 10, 42, max_cores=7).value_check
    problem = Problem("not_equal", shape=(2**21,), dtype="float32")
    too_many = [(replace(problem.case, shape=(512,)), {"cores": 49})]
    monkeypatch.setattr(type(problem.template("stream")), "smaller", lambda *_: too_many)
    assert check(problem, problem.heuristic(), Depth.BRIEF).summary == "passed on the whole case"


def test_a_small_space_ends_the_search_early():
    result = tune(Problem("not_equal", shape=(1280,), dtype="int32"), sampler="tpe")
    assert (len(result.trials), result.verdict, result.speedup) == (3, "tie", 1)
    assert result.tuned == result.heuristic


def test_every_point_of_the_space_has_a_place_in_the_cube():
    space, rng = Space(Limits(PROBLEM, Settings()), PROBLEM.heuristic()), np.random.default_rng(0)
    for number, table in enumerate(space.tables):
        for row in rng.integers(len(table.values), size=20).tolist():
            assert space.decode(space.encode(Point(number, row))) == (number, row)


def test_the_check_rejects_wrong_values():
    tiling = PROBLEM.heuristic()
    assert check(PROBLEM, tiling).summary == "passed on the whole case"
    with pytest.raises(KernelFault, match="elements of y differ"):
        check(PROBLEM, replace(tiling, block_dim=tiling.block_dim - 1))


def test_a_large_case_is_checked_on_a_smaller_one_unless_asked():
    problem = Problem("not_equal", shape=(20_000_000,), dtype="float16")
    assert "vendor's own tiling is kept" in tune(problem, trials=1).value_check
    assert "smaller case" in tune(problem, max_cores=8).value_check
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

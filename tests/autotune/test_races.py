"""A race between pipes: tuning brings in none unasked, and says what it passed over."""

import pytest

import autotune
from autotune import Problem, explore, tune
from autotune.core.limits import Limits
from autotune.core.settings import Settings
from autotune.search.trials import timed
from autotune.store.records import from_record, to_record
from cost_models.errors import TilingError

RETURNS = Problem("cumsum", shape=(256, 1024), axis=1, dtype="float32")


@pytest.fixture(scope="module")
def careful():
    return tune(RETURNS)


@pytest.fixture(scope="module")
def daring():
    return tune(RETURNS, allow_races=True)


def test_the_racy_keys_are_those_with_a_second_tile_on_a_core():
    seen = set()
    for shape in ((4, 3000), (50, 600), (70, 3000)):
        for tiling in Problem("cumsum", shape=shape, axis=1, dtype="float32").sample(600):
            key, has_rows = tiling.tiling_key, tiling.knobs["block_m"] > 1
            is_racy = key in (1012, 1112) or (key == 1002 and has_rows)
            assert (tiling.hazard or "").startswith("pipe_race: ") == is_racy
            seen.add((key, is_racy))
    assert {(1002, False), (1002, True), (1012, True), (1102, False), (1112, True)} <= seen


def test_no_trial_goes_to_a_race_that_cannot_win(careful, daring):
    assert not any(trial.tiling.hazard for trial in careful.trials)
    assert "one-line wait" in careful.notes["kernel fix"]
    assert "race" not in careful.notes
    edit = explore.kernel_edits(careful).iloc[-1]
    assert edit.what_if == "a wait for each store in two_way"
    assert edit.predicted_us == pytest.approx(daring.tuned_us, rel=0.25)


def test_the_flag_lets_a_race_win_and_the_result_says_so(careful, daring):
    assert daring.tuned_us < careful.tuned_us
    assert daring.notes.keys() == {"race"}
    assert daring.notes["race"].startswith("in the tuned tiling, nothing waits")
    stored = from_record(to_record(daring))
    assert stored.settings.allow_races
    assert stored.tuned.race == stored.trial_of(stored.tuned).tiling.race == daring.tuned.race


def test_a_racy_tiling_from_elsewhere_is_barred(daring):
    launch = {n: getattr(daring.tuned, n) for n in ("tiling_key", "block_dim", "workspace_bytes")}
    decoded = RETURNS.decode(daring.tuned.to_bytes(), **launch)
    assert timed(Limits(RETURNS, Settings()), decoded, 1).bar.ground == "race"


def test_limits_that_leave_only_races_name_the_flag():
    with pytest.raises(TilingError, match="--allow-races"):
        tune(RETURNS, knobs={"template": "two_way"})


def test_the_vendors_race_gets_a_note_and_no_repair():
    result = tune(Problem("cumsum", shape=(40, 50000), axis=1, dtype="float32"), trials=4)
    assert result.heuristic.hazard.startswith("pipe_race")
    assert (result.vendor_problem, result.baseline) == (None, result.heuristic)
    assert result.verdict != "repaired"
    assert result.notes["race"].startswith("in the vendor's")


def test_the_flag_and_a_study_file_set_it(cli, tmp_path):
    study = tmp_path / "study.toml"
    case = 'op = "cumsum"\nshape = [256, 1024]\naxis = 1\ndtype = "float32"\n'
    for head, flags in (("allow_races = true\n", ()), ("", ("--allow-races",))):
        study.write_text(f"{head}trials = 4\n[[cases]]\n{case}")
        cli("tune", study, *flags, "--out", out := tmp_path / f"out{len(flags)}")
        assert autotune.load(out)[0].tuned.race


def test_an_exclusive_float32_tile_of_one_row_is_not_in_the_space():
    knobs = {"template": "one_way", "tile_r": 1, "tile_m": 1, "m_fold": 1}
    case = {"shape": (128, 8, 64), "axis": 1, "exclusive": True}
    assert Problem("cumsum", dtype="float16", **case).tiling(**knobs).hazard is None
    problem = Problem("cumsum", dtype="float32", **case)
    assert "while the last is being stored" in problem.tiling(**knobs).race
    assert not list(Limits(problem, Settings()).racy_tables(problem.template("one_way")))

"""Importing times, and hardware in the loop."""

import csv
import io
import json
import shutil
import sys
from pathlib import Path

import pytest

import autotune
from autotune.store.folder import Folder
from autotune.store.measurements import stored
from autotune.store.records import tiling_id

pytestmark = pytest.mark.usefixtures("no_overview")

ONE_CASE = ["--op", "not_equal", "--shape", "64x128", "--dtype", "int32", "--out", "study"]
HEADER = "Op Name,Op Type,Task Duration(us),Block Dim,Mix Block Dim,Pid,Current Freq,Rated Freq,\n"
CARD = """
import json, os, sys, time
launch = json.load(open(os.environ["AUTOTUNE_LAUNCH"]))
blocks = int(os.environ["AUTOTUNE_BLOCK_DIM"])
assert blocks == launch["block_dim"] and launch["case"]["shape"] == [64, 128]
assert os.path.getsize(os.environ["AUTOTUNE_TILING"]) == launch["struct_bytes"]
print(blocks, file=open("calls", "a"), flush=True)
action = json.load(open("plan")).get(str(len(open("calls").readlines())))
if action == "fail": sys.exit("device busy")
if action == "hang": time.sleep(60)
print("warming up")
print("12 us" if action == "babble" else f"{100 / blocks} {101 / blocks}")
"""


@pytest.fixture
def ids(cli):
    """The study's tilings by their block dim, the vendor's (1) first."""
    cli("tune", *ONE_CASE, "--trials", 48)
    (result,) = autotune.load("study")
    return {t.tiling.block_dim: tiling_id(result.problem, t.tiling) for t in result.trials}


def imported(cli, text):
    Path("times.csv").write_text(text)
    return cli("measure", "study", "--import", "times.csv"), autotune.load("study")[0]


def profile(path, blocks, time_us, name="NotEqual_abc_0", mhz=1800):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(f"{HEADER}{name},vector,{time_us},{blocks},NA,7,{mhz},1800,\n")


def times(result):
    return {t.tiling.block_dim: t.measured_us for t in result.trials if t.measured_us}


@pytest.mark.parametrize(
    ("rival", "verdict", "blocks"),
    [
        ("5,5.2", "faster", 2),
        ("9.4,9.5", "uncertain", 2),
        ("7,10.5", "tie", 1),
        ("20,21", "tie", 1),
    ],
)
def test_measured_times_decide(cli, ids, rival, verdict, blocks):
    run, result = imported(cli, f"tiling,time_us_1,time_us_2\n{ids[1]},10,10.2\n{ids[2]},{rival}")
    assert (run.status, result.basis, result.baseline_us) == (0, "measured", 10.1)
    assert (result.verdict, result.tuned.block_dim) == (verdict, blocks)
    assert "median error" in run.out


def test_every_output_says_measured(cli, ids):
    run, _ = imported(cli, f"tiling,time_us\n{ids[1]},10\n{ids[2]},5\n")
    assert "2.00x measured" in run.out
    assert "redicted" not in run.out
    assert "a single run has no spread" in run.out
    (record,) = json.loads(cli("export", "study").out)["results"]
    assert (record["basis"], record["tuned"]["time_us"]) == ("measured", 5)
    (row,) = csv.DictReader(io.StringIO(cli("export", "study", "--format", "csv").out))
    assert row["basis"] == "measured"
    assert float(row["predicted_tuned_us"]) == record["tuned"]["predicted_us"]
    assert "measured 10.00 -> 5.00 us" in cli("export", "study", "--format", "cpp").out
    cli("export", "study", "--format", "bin", "-o", "bin")
    assert json.loads(next(Path("bin").rglob("launch.json")).read_text())["basis"] == "measured"
    cli("plot", "study", "-o", "plot.svg")
    assert "measured time" in Path("plot.svg").read_text()


@pytest.mark.parametrize("blocks", [1, 2])
def test_one_side_alone_decides_nothing(cli, ids, blocks):
    (before,) = autotune.load("study")
    run, result = imported(cli, f"tiling,time_us\n{ids[blocks]},10\n")
    assert (result.basis, result.tuned) == ("predicted", before.tuned)
    assert "they decide nothing until" in run.out


def test_the_kits_template_imports_once_and_outlives_another_search(cli, ids):
    cli("measure", "study", "--kit", "kit", "--finalists", 2)
    template = Path("kit/times.csv")
    template.write_text(template.read_text().replace(",,,", ",8,8,", 2))
    assert "Imported 4 new" in cli("measure", "study", "--import", "kit").err
    assert "Imported 0 new" in cli("measure", "study", "--import", template).err
    assert "is not as autotune left it" in cli("measure", "study", "--kit", "kit").err
    cli("tune", *ONE_CASE, "--trials", 47)
    assert list(times(autotune.load("study")[0]).values()) == [(8, 8)] * 2


@pytest.mark.parametrize(("limit", "blocks"), [([], 8), (["--max-cores", 6], 4)])
def test_a_measured_winner_joins_a_later_search_within_its_limits(cli, ids, limit, blocks):
    imported(cli, f"tiling,time_us\n{ids[1]},10\n{ids[4]},7\n{ids[8]},5\n")
    cli("tune", *ONE_CASE, "--trials", 1, *limit)
    (result,) = autotune.load("study")
    assert (result.basis, result.tuned.block_dim) == ("measured", blocks)


@pytest.mark.parametrize(
    ("cell", "time_us"), [("12,5", 12.5), ("1,234.5", 1234.5), ("7 µs", 7), ("1e2", 100)]
)
def test_times_as_people_write_them(cli, ids, cell, time_us):
    _, result = imported(cli, f"Card 0\nTiling;Time (µs)\n{ids[1].upper()};{cell}\n")
    assert times(result) == {1: (time_us,)}


def test_bad_rows_are_named_and_cost_no_others(cli, ids):
    bad = ["t0123,5", *(f"{ids[2]},{cell}" for cell in ("-1", "soon", "inf", '"1,234"', "12,5"))]
    run, result = imported(cli, "\n".join(["tiling,time_us", *bad, f"{ids[1]},10"]))
    assert (run.status, times(result)) == (1, {1: (10,)})
    assert all(f"times.csv, line {line}: " in run.err for line in range(2, 8))


def test_profiles_flat_nested_and_moved(cli, ids):
    profile(f"out/{ids[1]}/OPPROF_1_a/OpBasicInfo.csv", 1, 10)
    profile(f"out/{ids[1]}/OPPROF_2_b/OpBasicInfo.csv", 1, 10)
    profile(f"out/{ids[2]}/OPPROF_3_c/NotEqual/0/OpBasicInfo_2026.csv", 2, 5)
    profile(f"out/{ids[2]}/OPPROF_3_c/Cast/0/OpBasicInfo_2026.csv", 2, 1, name="Cast_abc_0")
    profile(f"out/{ids[4]}/OPPROF_4_d/OpBasicInfo.csv", 1, 1)
    profile("out/OPPROF_5_e/OpBasicInfo.csv", 8, 6)
    profile("out/OPPROF_6_f/OpBasicInfo.csv", 8, "NA")
    Path("out/OpBasicInfo.csv").touch()
    run = cli("measure", "study", "--import", "out")
    assert run.err.count("not imported") == 4
    assert "another kernel" in run.err
    assert "should have run on 4 blocks" in run.err
    shutil.move("out", "moved")
    cli("measure", "study", "--import", "moved")
    assert times(autotune.load("study")[0]) == {1: (10, 10), 2: (5,), 8: (6,)}


def test_a_profile_that_fits_two_cases_is_not_guessed(cli):
    Path("two.csv").write_text("op,shape,dtype\nnot_equal,64,int32\nnot_equal,96,int32\n")
    cli("tune", "two.csv", "--out", "study")
    profile("OPPROF_1_a/OpBasicInfo.csv", 1, 10)
    run = cli("measure", "study", "--import", "OPPROF_1_a")
    assert run.status == 2
    assert "could be any of 2 tilings" in run.err


def test_a_slow_clock_is_flagged_until_a_good_run_replaces_it(cli, ids):
    profile("out/OPPROF_1_a/OpBasicInfo.csv", 1, 20, mhz=800)
    assert "below the card's rated frequency" in cli("measure", "study", "--import", "out").err
    assert "clock" in autotune.load("study")[0].notes
    profile("out/OPPROF_2_b/OpBasicInfo.csv", 1, 10)
    cli("measure", "study", "--import", "out")
    (result,) = autotune.load("study")
    assert (times(result), "clock" in result.notes) == ({1: (10,)}, False)


def tune_on_card(cli, plan, *flags):
    Path("card.py").write_text(CARD)
    Path("plan").write_text(json.dumps(plan))
    return cli("tune", *ONE_CASE, "--measure", f"{sys.executable} -S card.py", *flags)


def test_failed_trials_are_recorded_and_the_study_goes_on(cli):
    plan = {1: "fail", 3: "hang", 4: "babble"}
    run = tune_on_card(cli, plan, "--trials", 6, "--measure-timeout", 1.5)
    (result,) = autotune.load("study")
    assert (run.status, result.basis, result.verdict) == (0, "measured", "faster")
    assert result.tuned.block_dim == max(times(result))
    assert "2 more failed to be measured" in run.out
    failures = [each.failure for each in stored(Folder(Path("study"))) if each.failure]
    for failure, words in zip(failures, ("device busy", "over 1.5 s", "'12 us'"), strict=True):
        assert words in failure


def test_a_killed_study_measures_only_what_it_lacks(cli):
    tune_on_card(cli, {}, "--trials", 5)
    whole, store = autotune.load("study"), Path("study/measurements.jsonl")
    # What a kill during the fourth trial leaves.
    shutil.rmtree("study/cases")
    lines = store.read_text().splitlines(keepends=True)
    store.write_text("".join(lines[:3]) + lines[3][:30])
    tune_on_card(cli, {}, "--trials", 5)
    assert len(Path("calls").read_text().split()) == 5 + 2
    assert autotune.load("study") == whole
    cli("tune", *ONE_CASE)
    assert autotune.load("study").basis == "predicted"


def test_a_command_that_never_works_fails_the_case(cli):
    run = cli("tune", *ONE_CASE, "--measure", "false", "--trials", 2)
    assert run.status == 1
    assert "the command ended with status 1" in run.err


def test_a_callable_is_the_objective():
    problem = autotune.Problem("not_equal", shape=(64, 128), dtype="int32")
    result = autotune.tune(problem, trials=48, measure=lambda _, t: 1 + 9 / (t.block_dim % 8))
    assert result.study.best_value == result.tuned_us == 1 + 9 / 7
    assert "division by zero" in result.trial_of(problem.tiling(cores=8)).barred


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["measure", "study"], "either --kit"),
        (["measure", "nowhere", "--kit", "kit"], "does not exist"),
        (["measure", "study", "--kit", "study/study.json"], "needs a folder"),
        (["measure", "study", "--import", "nowhere"], "does not exist"),
        (["measure", "study", "--import", "study"], "no OpBasicInfo.csv"),
        (["measure", "study", "--import", "study/study.json"], "neither the columns"),
        (["calibrate", "study"], "3 measured cases or more"),
        (["calibrate", "study", "-o", "chip.toml"], "must end in .json"),
        (["tune", *ONE_CASE, "--measure", "./absent"], "a program that can be run"),
        (["tune", *ONE_CASE, "--measure", "echo 'a"], "cannot read"),
        (["tune", *ONE_CASE, "--measure", "true", "--measure-timeout", "nan"], "above 0"),
        (["tune", *ONE_CASE, "--measure", "true", "--jobs", "2"], "one trial at a time"),
    ],
)
def test_bad_input_gets_one_line_and_writes_nothing(cli, ids, arguments, message):
    before = set(Path().rglob("*"))
    run = cli(*arguments)
    assert (run.status, run.out, run.err.count("\n")) == (2, "", 1)
    assert message in run.err
    assert set(Path().rglob("*")) == before

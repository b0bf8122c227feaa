"""The whole loop, from kit to calibration, against a stand-in for msprof."""

import itertools
import json
import runpy
import shlex
import statistics
import subprocess
import sys
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import autotune
from autotune.measure import kit_script
from autotune.measure.calibration import calibrate
from autotune.measure.kit import KitCase, kit_case, write_kit
from autotune.testing import example_problem
from cost_models.tensors import numpy_dtype
from operators.registry import all_operators

pytestmark = pytest.mark.usefixtures("no_overview")

STAND_IN = Path(__file__).with_name("stand_in_msprof.py")
launch_key = runpy.run_path(str(STAND_IN))["launch_key"]

ONE_CASE = ["--op", "not_equal", "--shape", "64x128", "--dtype", "int32", "--trials", 2]
HIDDEN = {"hbm_rate": 1.05, "launch": 2.1, "copy_latency": 0.42, "core_rate": 55}
WORKLOAD = """name,op,shape,dtype,axis,index_shape
$(touch owned); a,not_equal,4096,float32,,
b,not_equal,60000,float16,,
c,not_equal,700000,float32,,
d,not_equal,3000000,float32,,
e,gather_elements,64x256,float32,1,64x8
f,gather_elements,512x2048,float16,1,512x1024
g,gather_elements,2048x1024,float32,1,2048x512
"""
UNSEEN = [
    ("not_equal", {"shape": (20000,), "dtype": "int32"}),
    ("not_equal", {"shape": (9000000,), "dtype": "float16"}),
    ("gather_elements", {"shape": (96, 900), "index_shape": (96, 64), "axis": 1, "dtype": "int32"}),
]


def on(chip, problem):
    return autotune.Problem(problem.op, chip=chip, l2=problem.l2, **problem.keywords)


def build_card(folder, timed):
    """The stand-in and a binary for each dtype. Returns run.py's arguments."""
    card, kernels = {}, folder / "kernels/bin"
    kernels.mkdir(parents=True)
    for problem, tiling, time_us in timed:
        inputs = [a.tensor for a in problem.operator.arguments(problem.case) if not a.is_output]
        first = inputs[0].shape or [1], inputs[0].size_bytes
        card[launch_key(first, tiling.tiling_key, tiling.block_dim, tiling.to_bytes())] = time_us
        binary = kernels / f"{problem.operator.vendor_type}_{problem.case.dtype}.o"
        binary.touch()
        takes = {"supportInfo": {"inputs": [{"dtype": tensor.dtype} for tensor in inputs]}}
        binary.with_suffix(".json").write_text(json.dumps(takes))
    (folder / "card.json").write_text(json.dumps(card))
    (folder / "msprof").write_text(f"#!{sys.executable} -SE\n{STAND_IN.read_text()}")
    (folder / "msprof").chmod(0o755)
    return [str(folder / "kernels"), "--msprof", str(folder / "msprof")]


def run_kit(kit, *arguments):
    command = [sys.executable, "-I", kit / "run.py", *arguments]
    return subprocess.run(command, capture_output=True, text=True, umask=0, check=False)


def test_every_operators_kit_meets_the_parsers_rules(tmp_path):
    problems = [example_problem(op, seed) for op in all_operators() for seed in range(2)]
    problems.append(autotune.Problem("not_equal", shape=(), dtype="bool", chip="910B4"))
    cases = [KitCase(p.name, p, {"vendor": p.baseline()}) for p in problems]
    write_kit(cases, tmp_path / "kit")
    arguments = build_card(tmp_path, [(p, p.baseline(), 5.0) for p in problems])
    assert "name this machine's chip" in run_kit(tmp_path / "kit", *arguments).stderr
    for chip in {problem.chip.name for problem in problems}:
        run = run_kit(tmp_path / "kit", *arguments, "--repeats=1", f"--chip={chip}")
        assert run.returncode == 0, [log.read_text() for log in tmp_path.rglob("*.log")]
    assert len(list(tmp_path.rglob("OpBasicInfo.csv"))) == len(cases)


@pytest.mark.parametrize("op", all_operators())
def test_the_scripts_inputs_are_ones_the_kernel_computes(op, tmp_path):
    problem = example_problem(op, 1)
    write_kit([KitCase("a", problem, {})], tmp_path)
    (case,) = json.loads((tmp_path / "manifest.json").read_text())["cases"]
    made = {}
    for seed, recipe in enumerate(case["inputs"]):
        kit_script.write_input(recipe, tmp_path / recipe["name"], seed)
        made[recipe["name"]] = np.fromfile(tmp_path / recipe["name"], numpy_dtype(recipe["dtype"]))
    inputs = tuple(made.pop(tensor.name).reshape(tensor.shape) for tensor in problem.case.inputs)
    assert (
        problem.case.mismatch(inputs, problem.emulate(problem.baseline(), inputs).outputs) is None
    )
    for name, values in made.items():  # what is left are attributes
        assert values.tolist() == np.ravel(problem.keywords[name]).tolist()


def test_finalists_are_the_winner_and_then_unlike_tilings():
    result = autotune.tune(
        autotune.Problem("not_equal", shape=(2**20,), dtype="float32"), trials=48
    )
    vendor, winner, *others = kit_case(result, 3).tilings.values()
    assert (vendor, winner, len(others)) == (result.baseline, result.tuned, 2)
    next_best = [trial.tiling for trial in result.ranked if trial.tiling != winner][:2]
    assert min(t.block_dim for t in others) < min(t.block_dim for t in next_best)


def test_the_script_never_guesses_a_kernel_and_goes_on_after_a_failure(tmp_path):
    problems = [autotune.Problem("not_equal", shape=(99,), dtype=d) for d in ("int8", "int32")]
    tilings = {"vendor": problems[1].baseline(), "fails": problems[1].tiling(cores=2)}
    kit = tmp_path / "kit"
    cases = KitCase("a", problems[0], {"vendor": problems[0].baseline()})
    write_kit([cases, KitCase("b", problems[1], tilings)], kit)
    arguments = build_card(tmp_path, [(problems[1], tilings["vendor"], 5.0)])
    run = run_kit(kit, *arguments, "--repeats=2")
    assert run.returncode == 1
    assert "name one with --kernel NotEqual:int8=FILE" in run.stderr
    assert "fails ended with status 1" in run.stderr
    profiles = set(kit.rglob("OpBasicInfo.csv"))
    run_kit(kit, *arguments, "--repeats=3")
    assert (len(profiles), len(set(kit.rglob("OpBasicInfo.csv")) - profiles)) == (2, 1)


def test_the_script_serves_as_the_measuring_command(cli, tmp_path):
    problem = autotune.Problem("not_equal", shape=(64, 128), dtype="int32")
    timed = [(problem, problem.tiling(cores=n), 3.0 if n > 1 else 30.0) for n in range(1, 49)]
    script = shlex.join([*build_card(tmp_path, timed), "--repeats=2"])
    command = shlex.join(["sh", "-c", f'{sys.executable} "$AUTOTUNE_KIT/run.py" {script}'])
    assert cli("tune", *ONE_CASE, "--measure", command, "--out", "study").status == 0
    assert autotune.load("study")[0].speedup == pytest.approx(10, rel=0.05)


def test_a_tiling_with_other_outputs_on_the_card_cannot_win(cli, tmp_path):
    cli("tune", *ONE_CASE[:-1], 8, "--out", "study")
    cli("measure", "study", "--kit", "kit", "--finalists", 2)
    before = autotune.load("study")[0]
    times_us = {before.baseline: 9.0, before.tuned: -1.0}
    timed = [(before.problem, t.tiling, times_us.get(t.tiling, 6.0)) for t in before.trials]
    arguments = build_card(tmp_path, timed)
    for repeats in (1, 2):
        run = run_kit(tmp_path / "kit", *arguments, f"--repeats={repeats}")
        assert run.returncode == 1
    assert not [*tmp_path.rglob("msopt_test_result"), *tmp_path.rglob("work_*")]
    run = cli("measure", "study", "--import", "kit")
    assert (run.status, "1 elements of y differ" in run.err) == (1, True)
    after = autotune.load("study")[0]
    assert after.tuned not in times_us
    assert after.speedup == pytest.approx(1.5, rel=0.05)
    assert "1 of 2 tilings gave today's outputs" in after.notes["card"]

    script = shlex.join([*arguments, "--repeats=1"])
    command = shlex.join(["sh", "-c", f'{sys.executable} "$AUTOTUNE_KIT/run.py" {script}'])
    cli("tune", *ONE_CASE[:-1], 3, "--measure", command, "--out", "looped")
    assert autotune.load("looped")[0].tuned_us > 5


@pytest.mark.parametrize(
    "problem",
    [
        autotune.Problem("cumsum", shape=(2, 3000, 3), axis=1, dtype="bfloat16", reverse=True),
        autotune.Problem("jacobi_svd", shape=(12, 20), iterations=2),
    ],
    ids=lambda problem: problem.op,
)
def test_tilings_that_round_otherwise_pass_the_check_and_a_spoilt_output_fails(problem, tmp_path):
    write_kit([KitCase("a", problem, {})], tmp_path)
    (case,) = json.loads((tmp_path / "manifest.json").read_text())["cases"]
    (tensor,) = problem.case.inputs
    kit_script.write_input(case["inputs"][0], tmp_path / "x", 0)
    x = np.fromfile(tmp_path / "x", numpy_dtype(tensor.dtype)).reshape(tensor.shape)
    names = [output.name for output in problem.case.outputs]
    first, *others = (
        dict(zip(names, problem.emulate(tiling, (x,)).outputs, strict=True))
        for tiling in (problem.baseline(), *problem.sample(4))
    )

    def difference(check, got):
        for name, values in (("got", got), ("want", first[check["name"]])):
            values.tofile(tmp_path / name)
        return kit_script.difference(check, tmp_path / "got", tmp_path / "want")

    for check in case["outputs"]:
        assert [difference(check, each[check["name"]]) for each in others] == [None] * 4
        spoilt = first[check["name"]].copy()
        spoilt.reshape(-1)[: spoilt.size // 4] = 0
        assert difference(check, spoilt)


def test_the_script_makes_rows_of_equal_indices(tmp_path):
    shapes = {"shape": (900, 6), "index_shape": (50, 6), "axis": 0}
    problem = autotune.Problem("gather_elements", **shapes, dtype="int32", indices="rows")
    write_kit([KitCase("a", problem, {})], tmp_path)
    (case,) = json.loads((tmp_path / "manifest.json").read_text())["cases"]
    kit_script.write_input(case["inputs"][1], tmp_path / "index", 1)
    index = np.fromfile(tmp_path / "index", "int32").reshape(50, 6)
    assert (index == index[:, :1]).all()
    assert len(np.unique(index)) > 40 and index.max() < 900


def test_binaries_are_found_by_their_flags_and_by_the_width_of_a_dtype(tmp_path):
    def entry(name, dtype, mode=None, **flags):
        inputs = [{"dtype": dtype, "dtype_match_mode": mode}, {"dtype": "int32"}]
        attrs = [{"name": flag, "value": value} for flag, value in flags.items()]
        (tmp_path / f"{name}.o").touch()
        return {"bin_filename": name, "inputs": inputs, "attrs": attrs}

    entries = [entry(f"Transpose_{d}", d, "DtypeByte") for d in ("int8", "float16", "float32")]
    for e, r in itertools.product((False, True), repeat=2):
        entries.append(entry(f"Cumsum_{e:d}{r:d}", "float32", exclusive=e, reverse=r))
    (tmp_path / "all_binary.json").write_text(json.dumps({"op_list": entries}))
    move = partial(autotune.Problem, "transpose", shape=(8, 9), perm=(1, 0))
    scan = partial(autotune.Problem, "cumsum", shape=(8, 9), axis=1, dtype="float32")
    wanted = {
        move(dtype="bfloat16"): "Transpose_float16",
        move(dtype="bool"): "Transpose_int8",
        move(dtype="float8_e4m3fn"): "Transpose_int8",
        scan(): "Cumsum_00",
        scan(reverse=True): "Cumsum_01",
    }
    write_kit([KitCase("a", problem, {}) for problem in wanted], tmp_path / "kit")
    cases = json.loads((tmp_path / "kit/manifest.json").read_text())["cases"]
    options = SimpleNamespace(kernel=[], kernels=tmp_path)
    assert [kit_script.find_kernel(c, cases, options).stem for c in cases] == [*wanted.values()]


def test_the_launcher_adds_the_system_workspace_itself(tmp_path):
    problem = autotune.Problem("jacobi_svd", shape=(64, 64))
    write_kit([KitCase("a", problem, {"vendor": problem.baseline()})], tmp_path)
    config = json.loads((tmp_path / "cases/a/vendor/config.json").read_text())
    workspace = config["test_cases"][0]["param_desc"][-2]
    assert workspace["user_workspace_size"] == problem.baseline().workspace_bytes - 2**24


def test_calibration_halves_the_error_on_a_hidden_chip(cli, tmp_path):
    Path("cases.csv").write_text(WORKLOAD)
    cli("tune", "cases.csv", "--out", "study", "--trials", 8, "--jobs", 1)
    assert cli("measure", "study", "--kit", "kit", "--finalists", 3).status == 0
    hidden, shipped = autotune.Chip.load("910B2", **HIDDEN), autotune.Chip.load("910B2")
    timed = [
        (r.problem, trial.tiling, on(hidden, r.problem).emulate(trial.tiling).time_us)
        for r in autotune.load("study")
        for trial in r.trials
    ]
    assert run_kit(tmp_path / "kit", *build_card(tmp_path, timed), "--repeats=2").returncode == 0
    assert cli("measure", "study", "--import", "kit").status == 0
    assert {result.basis for result in autotune.load("study")} == {"measured"}
    assert not list(tmp_path.rglob("owned"))

    run = cli("calibrate", "study", "-o", "chip.json")
    before, after = (float(part.split("%")[0]) for part in run.out.split("median error ")[1:])
    assert after <= before / 2
    fitted = autotune.Chip.load("chip.json")

    def unseen_error(chip):
        problems = [autotune.Problem(op, chip=chip, **case) for op, case in UNSEEN]
        return statistics.median(
            abs(p.emulate(tiling).time_us / on(hidden, p).emulate(tiling).time_us - 1)
            for p in problems
            for tiling in p.sample(4)
        )

    assert unseen_error(fitted) <= unseen_error(shipped) / 2
    narrowed = []
    for old, new, true in zip(*(c.parameters for c in (shipped, fitted, hidden)), strict=True):
        if new.high * old.low < old.high * new.low:
            narrowed.append(new.name)
            assert new.low <= true.value <= new.high, new.name
        assert new == old or new.name != "barrier"  # none of these kernels has one
    assert narrowed
    assert cli("tune", *ONE_CASE, "--chip", "chip.json").status == 0


def test_times_that_no_parameters_explain_narrow_nothing():
    def tuned(size, factor):
        problem = autotune.Problem("not_equal", shape=(size,), dtype="int32")
        return autotune.tune(problem, trials=4, measure=lambda p, t: p.emulate(t).time_us * factor)

    factors = (1.5, 0.6, 1.5, 0.6)
    found = calibrate(tuned(50_000 + n, factor) for n, factor in enumerate(factors))
    assert found.after.median_error > found.before.median_error
    assert found.chip == found.shipped

import dataclasses
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from autotune import Chip, Problem, TilingError, explore, tune
from autotune.testing import example_problem
from autotune.views.figures import landscapes, trade_offs, what_ifs
from autotune.views.figures.style import drawing, rendered
from cost_models import emulator
from operators.not_equal.templates.stream import Stream
from operators.registry import all_operators

MASK = ["--op", "not_equal", "--shape", "64x128", "--dtype", "int32"]
OBJECTIVES = ["predicted_us", "cores", "ub_bytes", "workspace_bytes"]


@cache
def example(op):
    return dataclasses.replace(tune(example_problem(op, 1), trials=4), name="路由 $x^$")


@pytest.fixture(scope="module")
def queries():
    case = {"shape": (8, 8400, 256), "index_shape": (8, 300, 256), "axis": 1, "dtype": "float16"}
    return tune(Problem("gather_elements", **case), trials=8)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("op", all_operators())
@pytest.mark.parametrize(
    ("tabulate", "draw"),
    [
        (partial(explore.landscape, points=5), landscapes.landscape),
        (explore.importance, trade_offs.importance),
        (partial(explore.pareto, trials=3), trade_offs.pareto),
        (partial(explore.hardware, values=[4]), what_ifs.hardware),
        (explore.kernel_edits, what_ifs.kernel),
    ],
    ids=lambda each: getattr(each, "__name__", ""),
)
def test_every_operator_is_explored_and_drawn(op, tabulate, draw):
    table = tabulate(example(op))
    assert (table.filter(like="predicted").max() > 0).all()
    with drawing():
        figure = draw(table, example(op))
        assert rendered(figure, "svg")
    assert "predicted" in figure.get_suptitle().lower()


def test_a_landscape_prices_legal_points_and_names_the_rule_at_the_others(queries):
    table = explore.landscape(queries, "cores", "transpose_slice", points=8)
    problem, tuned = queries.problem, queries.tuned.knobs
    assert len(table) == 64
    assert 0 < table["broken_rule"].count() < 64
    for row in table.itertuples():
        knobs = tuned | {"cores": row.cores, "transpose_slice": row.transpose_slice}
        if pd.isna(row.broken_rule):
            assert row.predicted_us == problem.estimate(problem.tiling(**knobs)).time_us
        else:
            with pytest.raises(TilingError, match=row.broken_rule):
                problem.tiling(**knobs)
    marks = table.set_index("mark")[["cores", "transpose_slice"]]
    assert marks.loc["vendor"].tolist() == [48, 128]
    assert marks.loc["tuned"].tolist() == [tuned["cores"], tuned["transpose_slice"]]


def test_the_split_over_cores_matters_more_than_the_index_slice(queries):
    table = explore.importance(queries).set_index("knob")
    assert table["importance"].sum() == pytest.approx(1)
    assert table.loc["cores", "importance"] > 5 * table.loc["index_slice", "importance"]
    assert table.loc["template", "predicted_slowdown"] > 10  # the other one reads by scalar


def test_the_front_is_what_nothing_beats(queries):
    table = explore.pareto(queries, trials=10)
    usage = table[OBJECTIVES].to_numpy()
    beaten = [((usage <= row).all(axis=1) & (usage < row).any(axis=1)).any() for row in usage]
    assert (table["on_front"] != beaten).all()
    front = table[table["on_front"]]
    assert (front["cores"].min(), front["workspace_bytes"].min()) == (1, 0)
    assert front["ub_bytes"].min() <= queries.problem.chip.ub_bytes / 8
    knobs = dict(pair.split("=") for pair in front["knobs"].iloc[-1].split())
    assert (
        queries.problem.emulate(queries.problem.tiling(**knobs)).time_us
        == front["predicted_us"].iloc[-1]
    )


def test_the_front_keeps_to_the_limits():
    result = tune(Problem("not_equal", shape=(2**22,), dtype="float16"), max_cores=6)
    table = explore.pareto(result, trials=6)
    assert table[table["on_front"]]["cores"].max() == 6 < table["cores"].max()


def test_hardware_is_tuned_again_and_a_chip_that_cannot_run_it_says_why():
    case = {"shape": (2**24,), "dtype": "float16"}
    result = tune(Problem("not_equal", **case), trials=4)
    slow, fast = explore.hardware(result, "hbm_rate", [0.5, 1.0]).itertuples()
    again = tune(Problem("not_equal", chip=Chip.load("910B2", hbm_rate=0.5), **case), trials=4)
    assert (slow.vendor_predicted_us, slow.tuned_predicted_us) == (
        again.baseline_us,
        again.tuned_us,
    )
    assert slow.tuned_predicted_us > 1.7 * fast.tuned_predicted_us
    (other,) = explore.hardware(result, "chip", ["950PR_9589"]).itertuples()
    assert "not built for" in other.reason


def test_double_buffering_helps_a_kernel_that_waits(queries):
    table = explore.kernel_edits(queries).set_index("what_if")
    assert table["needs_kernel_edit"].tolist() == [False, False, True]
    assert 1.1 < table.loc["double buffering in transposed", "speedup_over_tuned"] < 2


@pytest.mark.parametrize("dtype", ["int8", "float16", "bfloat16"])
@pytest.mark.parametrize("edited", [Stream(8192, 1), Stream(20480, 3), Stream(padding_bytes=256)])
def test_an_edited_stream_computes_right_in_the_time_that_its_what_if_says(edited, dtype):
    problem = Problem("not_equal", shape=(400_001,), dtype=dtype)
    tiling, inputs = problem.tiling(cores=2), problem.case.random_inputs(np.random.default_rng(0))
    kernel = partial(edited.kernel, key=0, fields=tiling.struct, dtype=dtype)
    launch = dataclasses.replace(problem.launch(tiling), kernel=kernel)
    cost = emulator.emulate(launch, problem.chip, inputs)
    assert problem.case.mismatch(inputs, cost.outputs) is None
    assert cost.ub_bytes == 3 * edited.queue_bytes
    assert problem.price_us(edited, {"cores": 2}) == pytest.approx(cost.time_us, rel=0.1)


def test_padding_frees_a_compare_from_bank_conflicts():
    result = tune(Problem("not_equal", shape=(2**20,), dtype="float16"), max_cores=1)
    padding = explore.kernel_edits(result).set_index("what_if").loc["padding between the queues"]
    assert padding["variant"].endswith("256 of padding")
    assert padding["speedup_over_tuned"] > 1.1


def test_the_commands_print_draw_and_save(cli):
    cli("tune", *MASK, "--out", "study")
    exported = cli("export", "study").out
    for command, *options in (
        ["landscape", "--over", "cores=1..50"],
        ["importance"],
        ["pareto", "--trials", 3, "--max-cores", 4],
        ["hardware", "--vary", "bandwidth", "--values", "1,1.5"],
        ["kernel"],
    ):
        run = cli("explore", command, "study", *options, "--csv", "table.csv")
        assert run.status == 0
        assert pd.read_csv("table.csv").columns[0] in run.out
        assert Path(f"out/{command}.png").read_bytes().startswith(b"\x89PNG")
    assert "needs a kernel edit" in run.out
    assert cli("export", "study").out == exported


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["landscape", "--over", "core"], "did you mean cores"),
        (["landscape", "--over", "cores", "--over", "cores"], "two different ones"),
        (["landscape", "--over", "cores=9..1"], "least first"),
        (["landscape", "--over", "cores=9"], "such as cores=8..64"),
        (["landscape", "--points", 129], "4 to 128 points"),
        (["landscape", "--around", "best"], "vendor or tuned"),
        (["importance", "-o", "plot.doc"], ".png, .svg or .pdf"),
        (["pareto", "--trials", 0], "1 to 500 trials"),
        (["pareto", "--max-cores", 0], "max_cores must be"),
        (["hardware", "--vary", "colour"], "no 'colour' to override"),
        (["hardware", "--values", "8,many"], "takes numbers"),
        (["hardware", "--values", "0"], "from 1 to 1024"),
        (["hardware", "--values", ",".join(map(str, range(1, 40)))], "limit of 32"),
        (["hardware", "--vary", "chip", "--values", "H100"], "unknown chip"),
    ],
)
def test_bad_input_gets_one_line_and_writes_nothing(cli, arguments, message):
    run = cli("explore", *arguments, *MASK)
    assert (run.status, run.out, run.err.count("\n")) == (2, "", 1)
    assert message in run.err
    assert not list(Path().iterdir())

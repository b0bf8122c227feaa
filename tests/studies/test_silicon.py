import json
import subprocess
import sys
from pathlib import Path

import pytest

from autotune import Chip
from cost_models.chip import chip_names
from studies.silicon.fit import PRIORS, fit, folds
from studies.silicon.runs import read_runs
from studies.silicon.scores import scores

# The shipped replay's median error, worst factor and pairs ranked right.
STANDING = {
    "copy, add and nd2nz": (0.031, 1.4, 22),
    "gelu and Hadamard": (0.021, 1.32, 38),
    "elementwise, in a model": (0.14, 3.8, 0),
    "elementwise, graph-compiled": (0.54, 3.1, 0),
    "elementwise, benchmark": (0.063, 2.8, 0),
    "950 transposes": (0.127, 2.0, 0),
}
EXPERIMENT = (
    "group,variant,chip,model,dtype,shape,block_dim,tiles_per_core,buffers,inputs,in_bursts,"
    "in_burst_bytes,out_bursts,out_burst_bytes,compute,sync,time_us\n"
    "{group},plain,910B1,simd,float16,4096x4096,32,64,2,2,1,16384,1,16384,Add,split,70\n"
    "{group},threads,910B1,simt,float16,4096x4096,32,,,,,,,,,none,70\n"
)


@pytest.fixture(scope="module")
def runs():
    runs, skipped = read_runs()
    assert skipped == []
    return runs


@pytest.mark.parametrize("model", ["analytic", "emulated"])
def test_the_replay_is_no_worse_than_it_was(runs, model):
    times = [
        run.analytic_us() if model == "analytic" else run.emulate(run.chip).time_us for run in runs
    ]
    for kind, score in scores(runs, times).items():
        median_error, worst_factor, pairs_right = STANDING[kind]
        assert score.median_error <= median_error, kind
        assert score.worst_factor <= worst_factor, kind
        assert score.pairs_right >= pairs_right, kind


def test_the_shipped_parameters_are_the_fits(runs):
    for prior, value, spread in zip(PRIORS, *fit(runs), strict=True):
        chip = Chip.load(next(name for name in chip_names() if name.startswith(prior.chips)))
        shipped = next(p.value for p in chip.parameters if p.name == prior.name)
        # Where the runs hardly pin a value, the optimiser stops anywhere on a flat floor.
        assert shipped == pytest.approx(value, rel=max(0.03, 0.6 * spread)), prior


def test_ranges_hold_most_measured_times(runs):
    """With the shipped fit. `python -m studies.silicon.fit` leaves each run out of its own."""
    held = [
        low <= r.measured_us <= high for r in runs for low, high in [r.range_us(r.analytic_us())]
    ]
    assert 0.85 < sum(held) / len(held) < 1


def test_groups_that_share_a_run_leave_together(runs):
    joined = folds(runs)
    assert joined["add_1core_2201"] == joined["add_tiling_2201"] == joined["add_layout_2201"]
    assert joined["add_1core_2201"] != joined["copy_tile_2201"]


def test_a_users_file_is_replayed_from_its_columns_and_not_its_names(tmp_path):
    files = [tmp_path / f"{group}.csv" for group in ("copy_tile_2201", "mine")]
    for path in files:
        path.write_text(EXPERIMENT.format(group=path.stem))
    command = [sys.executable, "-m", "studies.silicon", *files, "--json"]
    replay = json.loads(subprocess.check_output(command, cwd=Path(__file__).parents[2]))
    first, second = replay["rows"]
    assert second == first | {"group": "mine"}
    assert set(first) == {"group", "name", "measured_us", "analytic_us", "emulated_us"}
    assert first["emulated_us"] > 2 * 2**25 / 1.8e6  # the reads alone, at HBM's nominal rate
    assert [row["name"] for row in replay["skipped"]] == ["copy_tile_2201/threads", "mine/threads"]

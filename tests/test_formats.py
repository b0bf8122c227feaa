"""What format 1 stored opens whole. Never rewrite these samples: add a folder for a new format."""

import json
import shutil
from pathlib import Path

import pytest

import autotune
from operators.registry import all_operators

STORED = Path(__file__).parent / "data/format_1"


@pytest.mark.parametrize("name", ["study", "export.json"])
def test_results(name):
    results, export = (
        autotune.load(STORED / name),
        json.loads((STORED / "export.json").read_bytes()),
    )
    assert {result.problem.op for result in results} == set(all_operators())
    assert [failure.name for failure in results.failed] == ["empty"]
    for result, record in zip(results, export["results"], strict=True):
        assert (result.name, result.verdict, result.basis) == (
            record["name"],
            record["verdict"],
            record["basis"],
        )
        assert (result.tuned.to_bytes().hex(), result.tuned.fields) == (
            record["tuned"]["data"],
            record["tuned"]["fields"],
        )
        assert (result.tuned_us, len(result.trials)) == (
            record["tuned"]["time_us"],
            len(record["trials"]),
        )


def test_measurements_still_find_their_tilings(cli):
    shutil.copytree(STORED / "study", "study")
    run = cli("measure", "study", "--import", STORED / "times.csv")
    assert (run.status, autotune.load("study")[0].basis) == (0, "measured")


def test_a_chip_file():
    chip = autotune.Chip.load(STORED / "chip.json")
    assert (chip.name, chip.cores, chip.rates["hbm_rate"]) == (
        "Ascend910B2",
        40,
        pytest.approx(1.5e6 / 1800),
    )

"""What format 1 stored opens whole. Never rewrite these samples: add a folder for a new format."""

import json
import shutil
from pathlib import Path

import pytest

import autotune
from autotune.core.settings import ABOUT, Settings
from autotune.store.folder import Folder
from autotune.store.measurements import append, stored
from autotune.store.records import settings_record

STORED = Path(__file__).parent / "data/format_1"


def contents(root):
    return {p.relative_to(root): p.read_bytes() for p in Path(root).rglob("*") if p.is_file()}


def without_later_keys(now, then):
    if isinstance(now, dict) and isinstance(then, dict):
        return {key: without_later_keys(now[key], then[key]) for key in now if key in then}
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return list(map(without_later_keys, now, then))
    return now


@pytest.fixture
def here(cli):
    """A copy of the samples in the current folder, since commands may write to them."""
    shutil.copytree(STORED, ".", dirs_exist_ok=True)


@pytest.mark.parametrize(
    ("source", "export"),
    [
        ("study", "export.json"),
        ("export.json", "export.json"),
        ("measured", "measured.json"),
        ("measured.json", "measured.json"),
    ],
)
def test_results_export_as_they_were_stored(cli, here, source, export):
    stored = json.loads(Path(export).read_text())
    assert without_later_keys(json.loads(cli("export", source).out), stored) == stored
    assert contents(".") == contents(STORED)


def test_results_open():
    results = autotune.load(STORED / "study")
    assert [failure.name for failure in results.failed] == ["empty"]
    assert [(r.name, r.basis, len(r.trials)) for r in results[:2]] == [
        ("mask", "measured", 2),
        ("router", "predicted", 2),
    ]


def test_the_reasons_of_barred_trials_become_their_grounds():
    trials = autotune.load(STORED / "measured")["capped"].trials
    assert [t.bar and t.bar.ground for t in trials] == ["outside_limits", None, "unmeasured", None]


def test_a_study_of_the_first_release_has_the_knobs_that_ran():
    result = autotune.load(STORED / "study")["mask"]
    assert result.study.best_params == {
        "template": "stream",
        "stream.cores": result.tuned.block_dim,
    }


def test_every_setting_is_stored():
    assert list(settings_record(Settings(allow_races=True))) == list(ABOUT)
    assert "allow_races" not in settings_record(Settings())


def test_a_tiling_that_shipped_for_a_limit_still_ships(cli, here):
    assert '"capped"' in cli("export", "measured", "--format", "cpp").out


def test_a_bin_export_is_written_as_it_was_and_can_be_replaced(cli, here):
    assert cli("export", "study", "--format", "bin", "--uncertain", "-o", "bin").status == 0
    assert contents("bin").keys() == contents(STORED / "bin").keys()
    for name, data in contents(STORED / "bin").items():
        if name.name == "launch.json":
            now, then = json.loads(contents("bin")[name]), json.loads(data)
            assert without_later_keys(now, then) == then
        elif name.name == "tiling.bin":
            assert contents("bin")[name] == data
    assert cli("export", "measured", "--format", "bin", "-o", "bin").status == 0
    assert [path.name for path in Path("bin").iterdir() if path.is_dir()] == ["capped"]


def test_a_kits_times_import_and_the_kit_can_be_replaced(cli, here):
    Path("filled.csv").write_text(Path("kit/times.csv").read_text().replace(",,,", ",7,8,"))
    assert cli("measure", "study", "--kit", "kit", "--finalists", 1).status == 0
    assert Path("kit/times.csv").read_bytes() == (STORED / "kit/times.csv").read_bytes()
    assert cli("measure", "study", "--import", "filled.csv").status == 0
    assert autotune.load("study").basis == "measured"


def test_measurements_still_find_their_tilings(cli, here):
    run = cli("measure", "study", "--import", "times.csv")
    assert (run.status, autotune.load("study")[0].basis) == (0, "measured")
    assert "Imported 0 new runs; 4 were already there" in run.err


@pytest.mark.parametrize("study", ["study", "measured"])
def test_measurements_are_written_as_they_were(study, tmp_path):
    append(Folder(tmp_path), stored(Folder(STORED / study)))
    written, sample = (root / "measurements.jsonl" for root in (tmp_path, STORED / study))
    assert written.read_bytes() == sample.read_bytes()


def test_a_chip_file():
    chip = autotune.Chip.load(STORED / "chip.json")
    assert (chip.name, chip.cores, chip.rates["hbm_rate"]) == (
        "Ascend910B2",
        40,
        pytest.approx(1.5e6 / 1800),
    )


def test_the_first_stored_study_of_a_kernel_from_source_still_opens(cli):
    stored = Path(__file__).parent / "data/source_study_1.json"
    assert "MOST_ROWS 1 -> " in cli("explain", stored).out
    assert "+constexpr uint32_t MOST_ROWS" in cli("export", stored, "--format", "patch").out
    assert cli("report", stored, "-o", "report.html").status == 0

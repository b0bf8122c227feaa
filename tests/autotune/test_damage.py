"""No damaged record is trusted, and no command destroys what it was given."""

import errno
import json
import os
import random
import shutil
from pathlib import Path

import pytest

import autotune
from autotune.store.records import first_tiling_id, tiling_id

pytestmark = pytest.mark.usefixtures("no_overview")

CASES = "name,op,shape,dtype\n掩码,not_equal,64x128,int32\n路由,not_equal,60x128,int32\n"
TUNE = "tune", "cases.csv", "--trials", 4, "-o", "s"


@pytest.fixture
def study(cli):
    Path("cases.csv").write_text(CASES)
    cli(*TUNE)
    return autotune.load("s")


def imported(cli, result, times=(9, 3), identify=tiling_id):
    tilings = result.baseline, result.tuned
    rows = (f"{identify(result.problem, t)},{us}" for t, us in zip(tilings, times, strict=True))
    Path("times.csv").write_text("\n".join(["tiling,time_us", *rows]))
    return cli("measure", "s", "--import", "times.csv")


@pytest.mark.parametrize(
    "damage",
    [
        lambda own, _: own | {"case": own["case"] | {"shape": [8, 8]}},
        lambda own, _: own | {"tuned": own["tuned"] | {"data": "00100000"}},
        lambda own, _: {key: own[key] for key in own if key != "trials"},
        lambda own, _: {key: own[key] for key in own if key not in ("trials", "checksum")},
        lambda _, other: other,
    ],
)
def test_an_edited_record_is_missing_and_is_tuned_again(cli, study, damage):
    first, second = Path("s/cases").iterdir()
    first.write_text(json.dumps(damage(*(json.loads(p.read_text()) for p in (first, second)))))
    run = cli("export", "s")
    assert (run.status, len(json.loads(run.out)["results"])) == (1, 1)
    assert "missing or damaged" in run.err
    cli(*TUNE)
    assert autotune.load("s") == study


@pytest.mark.parametrize("checksum", ["checksum", "none"])
def test_a_quoted_count_gets_one_line(cli, study, checksum):
    text = Path("s/study.json").read_text().replace('"count": 1', '"count": "1"')
    Path("s/study.json").write_text(text.replace("checksum", checksum))
    run = cli("export", "s")
    assert (run.status, run.err.count("\n"), "study.json is damaged" in run.err) == (2, 1, True)
    assert (cli(*TUNE).status, autotune.load("s")) == (0, study)


def test_records_that_an_editor_has_only_laid_out_again_still_count(study):
    for path in Path("s").rglob("*.json"):
        text = json.dumps(
            json.loads(path.read_text()), indent=4, ensure_ascii=False, sort_keys=True
        )
        path.write_text(text, "utf-8-sig", newline="\r\n")
    assert autotune.load("s").total_us == study.total_us


def sweep_with_times(cli):
    swept = '[sweep]\nn = [60, 64]\n[[cases]]\nop = "not_equal"\nshape = "{n}x128"\ndtype = "int32"'
    Path("s.toml").write_text(swept)
    cli("tune", "s.toml", "--trials", 3, "-o", "s")
    imported(cli, autotune.load("s")[0])
    return "json"


def selector(cli):
    family = ["--op", "not_equal", "--shape", "B,128", "--dtype", "int32", "--dim", "B=58..63"]
    assert cli("learn", *family, "-o", "s").status == 0
    return "cpp"


def patch(cli):
    if not shutil.which("g++"):
        pytest.skip("needs g++")
    kernel = Path(__file__).parents[2] / "examples/row_norm"
    cli(
        "tune",
        "--kernel",
        kernel,
        "--shape",
        "480x128",
        "--dtype",
        "fp16",
        "--trials",
        5,
        "-o",
        "s",
    )
    return "json"


@pytest.mark.parametrize("write", [sweep_with_times, selector, patch])
def test_no_damage_to_one_character_changes_an_export_without_a_word(cli, write):
    form, rng = write(cli), random.Random(0)
    cli("export", "s", "--format", form)  # which stores its checks
    whole = cli("export", "s", "--format", form)
    listed = sorted(Path("s").rglob("[!.]*.*"))
    folders = {path.parent: path for path in listed}
    for path in sorted({*folders.values(), *Path("s").glob("[!.]*.*")}):
        data = path.read_bytes()
        for at in rng.choices(range(len(data)), k=25):
            typed = rng.choice([b"", b"7", b"0", b'"', b"x", b"\n", b"\xff", b"-", b" "])
            path.write_bytes(data[:at] + typed + data[at + rng.choice([0, 1, 1]) :])
            run = cli("export", "s", "--format", form)
            assert run.out == whole.out or run.err != whole.err, (path, at, typed)
        path.write_bytes(data)


def test_without_its_measurements_a_study_is_predicted(cli, study):
    imported(cli, study[0])
    path = Path("s/measurements.jsonl")
    assert autotune.load("s")[0].basis == "measured"
    path.write_text(path.read_text(), "utf-16")
    run = cli("export", "s")
    assert json.loads(run.out)["total"]["basis"] == "predicted"
    assert "measurements.jsonl has unreadable lines, whose times do not count: 1-" in run.err
    path.unlink()
    assert autotune.load("s")[0].basis == "predicted"
    assert "measured" not in cli(*TUNE).out


def test_a_command_measures_again_what_was_deleted(cli):
    Path("cases.csv").write_text(CASES)
    for _ in range(2):
        cli(*TUNE, "--measure", "echo 5")
        assert autotune.load("s").basis == "measured"
        Path("s/measurements.jsonl").unlink()
        assert autotune.load("s").basis == "predicted"


def test_times_in_milliseconds_are_refused(cli):
    Path("cases.csv").write_text("op,shape,dtype\nnot_equal,65536x4096,float16")
    cli(*TUNE, "--max-cores", 8)
    run = imported(cli, autotune.load("s")[0], times := (0.9, 0.3))
    assert (run.status, "must be in microseconds" in run.err) == (2, True)
    assert autotune.load("s").basis == "predicted"
    run = cli(*TUNE, "--measure", f"echo {times[0]}")
    assert (run.status, "must be in microseconds" in run.err) == (1, True)


def test_a_time_with_a_decimal_comma_is_not_two_runs(cli, study):
    header, own = (
        "tiling,time_us_1,time_us_2,time_us_3",
        tiling_id(study[0].problem, study[0].tuned),
    )
    Path("times.csv").write_text(f"{header}\n{own},3,10,,\n")
    assert "more cells than the header" in cli("measure", "s", "--import", "times.csv").err


def test_two_chips_of_one_name_have_their_own_times_and_old_ids_import(cli, study):
    imported(cli, study[0])
    cli(*TUNE, "--chip-set", "mhz=1500")
    slow = autotune.load("s")[0]
    assert slow.basis == "predicted"
    assert imported(cli, slow, (12, 6), first_tiling_id).status == 0
    assert autotune.load("s")[0].baseline_us == 12
    cli(*TUNE)
    assert autotune.load("s")[0].baseline_us == 9


def test_an_earlier_releases_times_for_an_altered_chip_still_count(cli, study):
    cli(*TUNE, "--chip-set", "mhz=1500")
    slow = autotune.load("s")[0]
    lines = (
        json.dumps(
            {"format_version": 1, "tiling": first_tiling_id(slow.problem, t), "times_us": [us]}
        )
        for t, us in ((slow.baseline, 8), (slow.tuned, 4))
    )
    Path("s/measurements.jsonl").write_text("\n".join(lines))
    assert autotune.load("s")[0].speedup == 2


@pytest.mark.parametrize(
    "arguments",
    [
        ["export", "s", "-o", "s/measurements.jsonl"],
        ["report", "s", "-o", "s/study.json"],
        ["export", "e.json", "--format", "csv", "-o", "e.json"],
        ["calibrate", "e.json", "-o", "e.json"],
        ["explain", "e.json", "--trace", "e.json"],
        ["explore", "importance", "s", "--csv", "s/cliffs.json"],
        ["tune", "s/results.csv", "-o", "s"],
        ["tune", "s.toml", "-o", "s"],
    ],
)
def test_no_input_is_destroyed(cli, study, arguments):
    imported(cli, study[0])
    study.export("json", "e.json")
    study.export("csv", "s/results.csv")
    Path("s.toml").write_text('workload = "s/results.csv"')
    before = {path: path.read_bytes() for path in Path().rglob("*.*")}
    run = cli(*arguments)
    assert (run.status, "name another output" in run.err) == (2, True)
    assert {path: path.read_bytes() for path in Path().rglob("*.*")} == before


def test_a_second_workload_in_one_folder_says_what_leaves_unless_it_is_kept(cli, study):
    other = "tune", "--op", "not_equal", "--shape", 999, "--dtype", "int8", "-o", "s"
    assert "no longer lists" not in cli(*TUNE, "--seed", 1).err
    said = cli(*other).err
    assert all(word in said for word in ("no longer lists 2 earlier cases", "掩码", "--keep"))
    assert "no longer lists" not in cli(*TUNE, "--keep").err
    assert [r.name for r in autotune.load("s")] == ["not_equal_999_int8", "掩码", "路由"]
    problem = autotune.Problem("not_equal", shape=(999,), dtype="int8", l2="warm")
    assert autotune.tune(problem, out="s", keep=True).name == "not_equal_999_int8_2"
    assert len(autotune.load("s")) == 4


@pytest.mark.parametrize("written", range(3))
def test_a_full_disk_leaves_the_old_bin_export_whole(cli, study, monkeypatch, written):
    study.export("bin", "bin")
    assert sorted(path.name for path in Path("bin").iterdir()) == ["manifest.json", "掩码", "路由"]
    before = {path: path.is_file() and path.read_bytes() for path in Path("bin").rglob("*")}
    other = autotune.tune([autotune.Problem("not_equal", shape=(8000,), dtype="int32")])
    room = iter(range(written))

    def fsync(_):
        if next(room, None) is None:
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", fsync)
    with pytest.raises(OSError, match="No space"):
        other.export("bin", "bin")
    assert {path: path.is_file() and path.read_bytes() for path in Path("bin").rglob("*")} == before

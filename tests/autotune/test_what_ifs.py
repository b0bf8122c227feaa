from pathlib import Path

import pandas as pd
import pytest

import autotune
from autotune import Chip, explore

pytestmark = pytest.mark.usefixtures("no_overview")

CASES = "name,op,shape,dtype,count\nbig,not_equal,8192x4096,fp16,3\n=small,not_equal,4096,fp16,9\n"
BIG = "--op", "not_equal", "--shape", "8192x4096", "--dtype", "fp16"


@pytest.fixture
def study(cli):
    Path("cases.csv").write_text(CASES)

    def tuned(name, *options):
        assert cli("tune", "cases.csv", "-o", name, "--trials", 4, *options).status == 0
        return autotune.load(name)

    return tuned


def test_overrides_may_be_relative_and_show_in_the_chips_name():
    chip = Chip.load("910B2", cores="0.5x", ub="0.3x", bandwidth="2x", mhz="2000")
    assert chip.title == "Ascend910B2 (cores=24, mhz=2000, ub_bytes=58880, hbm_rate=2.84)"
    assert Chip.from_record(chip.to_record()).title == chip.title
    assert Chip.load("910B2", hbm_rate=3).label == "Ascend910B2 (custom)"
    assert Chip.load("910B2", hbm_rate="1x") == Chip.load("910B2")


@pytest.mark.parametrize(
    ("name", "cores", "mhz", "l2_mib"),
    [
        ("910B2C", 48, 1800, 192),
        ("910B4-1", 40, 1500, 168),
        ("910_9362", 40, 1500, 168),
        ("910_9363", 40, 1500, 168),
        ("910_9372", 40, 1800, 192),
        ("910_9382", 48, 1800, 192),
        ("910_9392", 48, 1850, 192),
    ],
)
def test_a_part_that_no_run_is_from_says_so(cli, name, cores, mhz, l2_mib):
    chip = Chip.load(name)
    assert (chip.cores, chip.mhz, chip.l2_bytes >> 20) == (cores, mhz, l2_mib)
    assert next(p.evidence for p in chip.parameters if p.name == "hbm_rate") == "assumed"
    Path("c.csv").write_text(
        f"op,shape,dtype,axis,index_shape,chip\ngather,8,fp16,0,2,Ascend{name}"
    )
    assert cli("cases", "c.csv").status == 0


def test_chip_set_from_flags_and_from_a_study_file(cli, study):
    flagged = study("a", "--chip-set", "hbm_rate=2x", "--chip-set", "cores=24")
    Path("s.toml").write_text('workload = "cases.csv"\n[chip_set]\nhbm_rate = "2x"\ncores = 8\n')
    run = cli("tune", "s.toml", "--chip-set", "cores=24", "--trials", 4, "-o", "b")
    assert autotune.load("b").total_us == flagged.total_us
    assert "910B2 (cores=24, hbm_rate=2.84)" in run.out
    assert "no measurement reaches hbm_rate=2.84" in run.err
    assert flagged.chips in flagged.plot().get_suptitle()
    assert "(cores=24)" in cli("explain", *BIG, "--chip-set", "cores=24").out


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("core=8", "did you mean cores"),
        ("cores=many", "such as 2x"),
        ("cores=1.5", "whole number"),
        pytest.param(f"cores={'9' * 400}x", "whole number", id="overflow"),
    ],
)
def test_a_bad_chip_set(cli, given, message):
    run = cli("tune", "demo", "--chip-set", given)
    assert (run.status, message in run.err, Path("out").exists()) == (2, True, False)


def test_a_workload_takes_l2_in_python_too(cli):
    Path("c.csv").write_text(CASES)
    assert {r.problem.l2 for r in autotune.tune("c.csv", l2="warm", trials=2, jobs=1)} == {"warm"}


def test_compare(cli, study):
    stock, slow = study("stock"), study("slow", "--chip-set", "hbm_rate=0.5x")
    Path("cases.csv").write_text(CASES + "more,not_equal,77,fp16,1\n")
    study("more")
    run = cli("compare", "stock", "slow", "more", "--csv", "t.csv", "-o", "t.svg")
    assert f"{slow.total_us[1] / stock.total_us[1]:.2f}" in run.out
    assert "hbm_rate=0.71" in run.out
    assert "hbm_rate=0.71" in Path("t.svg").read_text()
    assert "left out: 1 of the cases of more" in run.err
    assert list(pd.read_csv("t.csv")["name"]) == ["big", "'=small"] * 3
    assert "2 to 12 studies" in cli("compare", "stock").err


def test_a_whole_study_on_other_hardware(cli, study):
    stock, slow = study("stock"), study("slow", "--chip-set", "hbm_rate=0.5x")
    half, same, fast = explore.hardware(stock, "hbm_rate", ["0.5x", "1x", "3x"]).itertuples()
    assert half.tuned_predicted_us == pytest.approx(slow.total_us[1])
    assert half.time_against_stock == pytest.approx(slow.total_us[1] / stock.total_us[1])
    assert half.low < half.time_against_stock < half.high
    assert (same.low, same.high, same.cases, pd.isna(same.warning)) == (1, 1, 2, True)
    assert "no measurement reaches" in fast.warning
    run = cli("explore", "hardware", "stock", "--values", "24,96")
    assert "2 cases, weighted by count, on Ascend910B2" in run.out
    assert "warning: no measurement reaches cores=96" in run.err


def test_the_two_cachelines_are_told_apart(cli):
    run = cli("explore", "hardware", *BIG, "--vary", "cacheline", "--values", "128,256")
    assert "only what the vendor's heuristics are told" in run.err
    assert "hardware_cacheline" in cli("explore", "hardware", "--help").out
    assert "eviction" in cli("list", "parameters").out
    ragged = autotune.Problem("transpose", shape=(999, 40, 100), perm=(1, 0, 2), dtype="float16")
    table = explore.hardware(autotune.tune(ragged, trials=2), "hardware_cacheline", [128, 512])
    assert table["vendor_predicted_us"].is_unique

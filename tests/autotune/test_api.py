"""The Python API, as a notebook uses it."""

import inspect
import json
import pickle
from pathlib import Path

import optuna
import pytest

import autotune
from autotune import AutotuneError, Problem, tune
from autotune.core.settings import ABOUT

pytestmark = pytest.mark.usefixtures("no_overview")

MASKS = [Problem("not_equal", shape=(n,), dtype="int32") for n in (8192, 512, 8192)]
ROUTER = Problem("gather_elements", shape=(64, 256), index_shape=(64, 8), axis=1, dtype="float32")
STUDY = """
trials = 3
[[cases]]
name = "mask"
op = "not_equal"
shape = "8192"
dtype = "int32"
count = 7
[[cases]]
name = "empty"
op = "not_equal"
shape = "0"
dtype = "int32"
"""


@pytest.fixture(scope="module")
def results():
    return tune({"router": ROUTER, "mask": MASKS[0], "tiny": MASKS[1]})


def test_each_problem_of_a_list_gets_the_result_that_it_gets_alone():
    results = tune(iter(MASKS), trials=5)
    assert [result.problem for result in results] == MASKS
    assert [result.tuned for result in results] == [tune(p, trials=5).tuned for p in MASKS]
    assert results["not_equal_8192_int32_2"] is results[2]


def test_a_workload_with_its_settings_and_failures(tmp_path):
    (tmp_path / "study.toml").write_text(STUDY)
    results = tune(tmp_path / "study.toml", seed=4)
    assert (results["mask"].count, len(results[0].trials), results[0].settings.seed) == (7, 3, 4)
    assert ("mask" in results, "empty" in results) == (True, False)
    with pytest.raises(KeyError, match=r"it failed: .* empty tensor"):
        results["empty"]
    with pytest.raises(KeyError, match="did you mean mask"):
        results["maks"]
    assert tune(str(tmp_path / "study.toml"), tmp_path / "out", seed=4) == results
    assert autotune.load(tmp_path / "out") == results


def test_a_folder_resumes_and_takes_a_single_problem(tmp_path, monkeypatch):
    first = tune(ROUTER, out=tmp_path)
    monkeypatch.setattr("autotune.batch.search", lambda *_: pytest.fail("it was tuned again"))
    assert tune([ROUTER], out=tmp_path)[0] == first


def test_the_frame(results):
    frame = results.frame.set_index("name")
    assert frame["speedup"].to_dict() == {result.name: result.speedup for result in results}
    assert frame.loc["tiny", "verdict"] == "tie"
    unsupported = tune([Problem("not_equal", shape=(2**32,), dtype="int8"), ROUTER]).frame
    assert unsupported["workspace_bytes"].dtype.kind == "u"
    assert unsupported["speedup"].isna().tolist() == [True, False]
    assert autotune.Results(()).frame["speedup"].empty


def test_the_plot_shows_in_a_notebook_and_saves(results, tmp_path):
    assert results.plot(tmp_path / "plot.svg")._repr_png_().startswith(b"\x89PNG")
    assert "router" in (tmp_path / "plot.svg").read_text()


def test_exports(results, tmp_path):
    assert json.loads(results.export())["results"][0]["name"] == "router"
    assert results.export("cpp", tmp_path / "tuned.h") == (tmp_path / "tuned.h").read_text()
    results.export("bin", tmp_path / "bin")
    assert (tmp_path / "bin/mask/tiling.bin").read_bytes() == results["mask"].tuned.to_bytes()
    for arguments, message in ((["xml"], "json, csv, cpp"), (["bin"], "writes a folder")):
        with pytest.raises(AutotuneError, match=message):
            results.export(*arguments)


def test_reprs_are_short(results):
    many = autotune.Results(results.results * 100)
    assert len(repr(many)) < 100
    assert "predicted" in repr(many)
    assert repr(results["tiny"]).startswith("<Result tiny: tie, predicted ")
    assert eval(repr(ROUTER)) == ROUTER
    assert many._repr_html_().count("<tr") < 25


def test_a_loaded_result_has_its_study(tmp_path):
    def seen(study):
        return [(trial.params, trial.value) for trial in study.trials]

    live = tune(ROUTER, "cmaes", 12)
    tune([ROUTER], tmp_path / "out", sampler="cmaes", trials=12).export("json", tmp_path / "a.json")
    (log,) = (tmp_path / "out/optuna").iterdir()
    backend = optuna.storages.journal.JournalFileBackend(str(log))
    journal = optuna.load_study(study_name=None, storage=optuna.storages.JournalStorage(backend))
    loaded = [autotune.load(tmp_path / name)[0].study for name in ("out", "a.json")]
    assert [seen(study) for study in (*loaded, journal)] == [seen(live.study)] * 3


def test_an_optuna_sampler_of_ones_own(tmp_path):
    sampler = optuna.samplers.TPESampler(seed=3)
    result = tune(ROUTER, sampler, trials=14)
    assert result.study.sampler is sampler
    assert result.trials == tune(ROUTER, "tpe", 14, 3).trials
    assert pickle.loads(pickle.dumps(result)).trials == result.trials

    def trials(seed):
        own = optuna.samplers.RandomSampler(seed=seed)
        return tune([MASKS[0], ROUTER], tmp_path, sampler=own, trials=4)[1].trials

    assert trials(1) == tune(ROUTER, "random", 4, 1).trials != trials(2)
    assert autotune.load(tmp_path)[0].settings.sampler_name == "RandomSampler"


@pytest.mark.parametrize(
    ("subject", "options", "message"),
    [
        ([], {}, "no case"),
        (["transpose"], {}, "problems or a workload's path"),
        ("missing.csv", {}, "no file missing.csv"),
        (MASKS, {"knobs": {"core": 1}}, "did you mean cores"),
        (MASKS, {"jobs": 0}, "must not be 0"),
        (ROUTER, {"sampler": optuna.samplers.TPESampler}, "unknown sampler"),
        (ROUTER, {"sampler": optuna.samplers.GridSampler({"a": [1]})}, "floats from 0 to 1"),
    ],
)
def test_bad_input(subject, options, message, tmp_path):
    with pytest.raises(AutotuneError, match=message):
        tune(subject, **options)


def test_each_setting_is_a_keyword_a_flag_and_a_key(cli):
    Path("study.toml").write_text("zzz = 1")
    keys, flags = cli("cases", "study.toml").err, cli("tune", "--help").out
    for name in ABOUT:
        assert name in inspect.signature(tune).parameters
        assert name in keys
        assert f"--{name.replace('_', '-').replace('knobs', 'knob')} " in flags

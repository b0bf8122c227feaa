"""The picture, the report and the kit of a learned study."""

import csv
import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

import autotune
from autotune.api import Selector, learn
from autotune.core.settings import Settings
from autotune.learning.learner import Effort
from autotune.measure.selectors import duels, sampled
from autotune.selection.family import Family
from autotune.selection.score import Scorecard, Scored
from autotune.selection.selector import Selection
from autotune.store import selectors
from autotune.sweeps import of_selectors
from autotune.views.sweeps import cliffs_in_words

FAMILY = Family(
    "transpose", {"B": (1, 8), "S": (1, 512)}, shape="B,S,32,128", perm=(0, 2, 1, 3), dtype="fp16"
)
SMALL = of_selectors.Detail(cliffs=60, lines=8, side=4, tuned=4)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    path = tmp_path_factory.mktemp("learned")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("autotune.learning.study.USUAL", Effort(6, 20, 60, 20, 0, 0, 10, trials=4))
        patch.setattr(of_selectors, "_USUAL", SMALL)
        learn(FAMILY, path, jobs=1)
    return path


@pytest.fixture
def study(folder, cli):
    return shutil.copytree(folder, Path("s"))


def test_the_survey_has_the_selectors_own_times(folder):
    selector = Selector.load(folder)
    survey = selector.survey
    assert (folder / "selector.png").exists()
    assert all(any(spot.best_us for spot in survey.along(line)) for line in survey.lines)
    for spot in survey.along(survey.lines[1]):
        problem = FAMILY.problem_at(spot.place)
        tiling = selector.tiling(problem)
        assert (spot.recipe is None) == (tiling is None)
        assert spot.chosen_us == problem.emulate(tiling or problem.baseline()).time_us


def test_its_table_has_the_axes(folder):
    for row in csv.DictReader((folder / "results.csv").read_text().splitlines()):
        assert row["shape"] == f"{row['B']}x{row['S']}x32x128"


def test_it_is_redrawn_without_running_a_kernel(study, cli, monkeypatch):
    monkeypatch.delattr(autotune.Problem, "emulate")
    assert cli("plot", study, "-o", "p.svg").err == "Wrote p.svg\n"
    shutil.copy(study / "selector.json", "copy.json")
    labels = Selector.load("copy.json").plot().axes[0].get_legend_handles_labels()[1]
    assert labels[:3] == ["vendor", "selector", "each shape tuned alone"]


def test_a_selector_without_a_survey_still_opens(study):
    record = json.loads((study / "selector.json").read_text())
    del record["survey"], record["checksum"]
    (study / "selector.json").write_text(json.dumps(record))
    with pytest.raises(autotune.AutotuneError, match="no picture yet"):
        Selector.load(study).plot()


def test_a_family_with_nothing_to_gain_has_its_cliffs(monkeypatch):
    monkeypatch.setattr(of_selectors, "_USUAL", SMALL._replace(tuned=0))
    family = Family("cumsum", {"B": (1, 256)}, shape="B,151936", axis=1, dtype="float32")
    score = Scorecard((Scored((9,), 200, 200, False),))
    survey = of_selectors.survey_of(Selection(family), score, Settings(trials=2))
    assert list(cliffs_in_words(survey))[1].startswith("  B 63 -> 64: ")
    assert all(spot.chosen_us == spot.baseline_us for spot in survey.spots)


def test_a_sample_covers_every_recipe_even_one_that_no_scored_shape_uses(folder):
    learned = selectors.read(folder)
    used = {spot.recipe for spot in learned.survey.spots} - {None}
    every = duels(learned._replace(score=replace(learned.score, shapes=())))
    assert used and {duel.recipe for duel in sampled(every, 1)} == used
    assert len({duel.case.name for duel in sampled(every, 9)}) == min(9, len(every))


@pytest.mark.usefixtures("no_overview")
def test_a_kits_times_give_the_selectors_measured_result(study, cli):
    assert cli("measure", study, "--kit", "kit", "--shapes", 4).status == 0
    header, *rows = csv.reader(Path("kit/times.csv").read_text().splitlines())
    assert [row[1] for row in rows] == ["vendor", "selector"] * 4
    times = [30, 10, 30, 10, 8, 12, 5, ""]  # the last shape lacks one side
    filled = [header, *([*row[:3], time] for row, time in zip(rows, times, strict=True))]
    Path("kit/times.csv").write_text("\n".join(",".join(map(str, row)) for row in filled))
    run = cli("measure", study, "--import", "kit")
    (total,) = (line.split() for line in run.out.splitlines() if line.startswith("  all"))
    assert (run.status, total[1], total[2], total[4]) == (0, "3", "1.82x", "0.67x")
    assert "slower on 1 of the 3" in run.out
    assert cli("report", study).status == 0
    page = (study / "report.html").read_text()
    assert "1.82x" in page and "Largest predicted cliffs" in page and "unseen shapes" in page

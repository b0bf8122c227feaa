"""The table and the pictures that lie beside a study's stored results."""

from collections.abc import Sequence
from pathlib import Path

from autotune.core.result import Findings
from autotune.exports.text import csv_export
from autotune.store.files import write_whole
from autotune.store.folder import TABLE, Folder
from autotune.sweeps.series import MOST_SURVEYED
from autotune.sweeps.survey import Survey
from autotune.views.figures.comparison import comparison
from autotune.views.figures.style import drawing, save
from autotune.views.figures.sweeps import survey_figure
from autotune.views.sweeps import surveys_of

COMPARISON, SWEEP, SELECTOR = "comparison.png", "sweep.png", "selector.png"


def write_overview(results: Findings, folder: Path) -> list[Path]:
    """Returns the paths of the pictures. There are none if no case has a time."""
    write_whole(folder / TABLE, csv_export(results))
    drawn = draw_into(folder, results) if results.timed else []
    possible = [folder / COMPARISON, folder / SELECTOR, *_numbered(folder / SWEEP, MOST_SURVEYED)]
    for stale in set(possible) - set(drawn):
        stale.unlink(missing_ok=True)
    return drawn


def draw_into(folder: Path, results: Findings) -> list[Path]:
    """Every picture of a study, under its usual name."""
    surveys = surveys_of(results, Folder(folder))
    is_learned = any(survey.is_learned for survey in surveys)
    with drawing():
        save(comparison(results), folder / COMPARISON)
    return [
        folder / COMPARISON,
        *draw_surveys(surveys, folder / (SELECTOR if is_learned else SWEEP)),
    ]


def draw_surveys(surveys: Sequence[Survey], first: Path) -> list[Path]:
    paths = _numbered(first, len(surveys))
    with drawing():
        for survey, path in zip(surveys, paths, strict=True):
            save(survey_figure(survey), path)
    return paths


def _numbered(first: Path, count: int) -> list[Path]:
    return [first.with_stem(f"{first.stem}_{n + 1}") if n else first for n in range(count)]

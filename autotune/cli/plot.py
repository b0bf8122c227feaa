"""The `plot` command."""

from pathlib import Path
from typing import Annotated

from typer import Option

from autotune.cli import options as o


def plot(
    study: o.Study,
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="FILE", help="A .png, .svg or .pdf. [default: in DIR]"),
    ] = None,
) -> None:
    """Plot the vendor's cost against the tuned one, and each sweep or selector along its axes.

    With -o, a sweep is drawn beside FILE, and a selector is drawn as FILE.
    """
    from autotune.api import load
    from autotune.views.figures.style import format_of
    from autotune.views.overview import draw_into, draw_surveys
    from autotune.views.sweeps import surveys_of

    if output is None and study.is_dir():
        drawn = draw_into(study, load(study))
    else:
        format_of(output := output or study.with_suffix(".png"))
        results = load(study)
        surveys = surveys_of(results, results.folder)
        if any(survey.is_learned for survey in surveys):
            drawn = draw_surveys(surveys, output)
        else:
            results.plot(output)
            drawn = [output, *draw_surveys(surveys, output.with_stem(f"{output.stem}_sweep"))]
    o.tell(f"Wrote {', '.join(map(str, drawn))}")

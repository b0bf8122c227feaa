"""The table and the plot that lie beside a study's stored results."""

from pathlib import Path

from autotune.core.result import Findings
from autotune.exports.text import csv_export
from autotune.store.files import write_whole
from autotune.views.figures.comparison import comparison
from autotune.views.figures.style import drawing, save


def write_overview(results: Findings, folder: Path) -> Path | None:
    """Returns the plot's path, unless no case has a time to draw."""
    write_whole(folder / "results.csv", csv_export(results))
    plot = folder / "comparison.png"
    if not results.timed:
        plot.unlink(missing_ok=True)
        return None
    with drawing():
        save(comparison(results), plot)
    return plot

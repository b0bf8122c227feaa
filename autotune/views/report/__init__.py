"""A study as one HTML page that needs nothing else."""

from autotune.views.report.rendering import page

__all__ = ["page"]

import pytest

from autotune.cli import measuring, tuning


@pytest.fixture
def no_overview(monkeypatch):
    """Commands leave no plot, whose drawing would take most of a test's time."""
    for module in (measuring, tuning):
        monkeypatch.setattr(module, "write_overview", lambda results, folder: None)

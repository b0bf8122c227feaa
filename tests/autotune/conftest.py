import pytest


@pytest.fixture
def no_overview(monkeypatch):
    """Commands leave no plot, whose drawing would take most of a test's time."""
    monkeypatch.setattr("autotune.views.overview.write_overview", lambda results, folder: None)

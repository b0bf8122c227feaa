import os
import sys
from typing import NamedTuple

import pytest

from autotune.cli import main


class Run(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture(scope="session", autouse=True)
def builds(tmp_path_factory, worker_id):
    """All workers share the builds of one run, and the user's own cache is left alone."""
    root = tmp_path_factory.getbasetemp()
    os.environ.setdefault(
        "AUTOTUNE_CACHE", str((root if worker_id == "master" else root.parent) / "builds")
    )


@pytest.fixture
def cli(monkeypatch, capsys, tmp_path):
    """Runs the command in this process, from an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["autotune", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        return Run(ended.value.code or 0, *capsys.readouterr())

    return run

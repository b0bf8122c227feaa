import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[3]


@pytest.fixture(autouse=True)
def compiler():
    if not shutil.which("g++"):
        pytest.skip("needs g++")


@pytest.fixture
def copied(tmp_path):
    """A kernel's folder to work in, with each `old` in the named file replaced by its `new`."""

    def copy(kernel, file="kernel.toml", *changes, to="k"):
        folder = tmp_path / to
        if not folder.exists():
            known = ROOT / "examples" / kernel, ROOT / "tests/data/kernels" / kernel
            shutil.copytree(next(path for path in known if (path / "kernel.toml").exists()), folder)
        text = (folder / file).read_text()
        for old, new in zip(changes[::2], changes[1::2], strict=True):
            assert old in text
            text = text.replace(old, new)
        (folder / file).write_text(text)
        return folder

    return copy

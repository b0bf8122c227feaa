"""The project and the guide's operator, installed from wheels and used outside the checkout."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    source, site = folder / "source", folder / "site"
    shutil.copytree(
        ROOT, source, ignore=shutil.ignore_patterns(".*", "tests", "out", "build", "*.egg-info")
    )
    install = [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--no-build-isolation"]
    subprocess.run(
        [*install, "--no-index", "--target", site, source, source / "examples/add"], check=True
    )
    shutil.copy(source / "examples/add/test_add.py", folder)
    shutil.rmtree(source)

    def python(*arguments):
        environment = os.environ | {"PYTHONPATH": str(site)}
        return subprocess.check_output(
            [sys.executable, *arguments], cwd=folder, env=environment, text=True
        )

    assert python("-c", "import autotune; print(autotune.__file__)").startswith(str(site))
    return python


def test_an_operator_from_another_package(run):
    assert "demo: " in run("-m", "autotune", "list", "studies")
    case = "--op", "add", "--shape", "8x65536", "--dtype", "fp16"
    assert "cores 8->" in run("-m", "autotune", "tune", *case, "--out", "study")
    assert "rounds" in run("-m", "autotune", "explain", "study")
    (result,) = json.loads(run("-m", "autotune", "export", "study"))["results"]
    assert (result["verdict"], result["tuned"]["fields"]["totalLength"]) == ("faster", 8 * 65536)
    assert "namespace add {" in run("-m", "autotune", "export", "study", "--format", "cpp")
    assert " passed" in run("-m", "pytest", "-q", "test_add.py")  # a failure would raise


@pytest.mark.skipif(not shutil.which("g++"), reason="needs g++")
def test_a_kernel_from_source(run):
    case = "--kernel", ROOT / "examples/center", "--shape", "512x512", "--dtype", "fp32"
    assert "against the reference" in run(
        "-m", "autotune", "tune", *case, "--trials", "6", "-o", "c"
    )
    assert "+++ b/op_" in run("-m", "autotune", "export", "c", "--format", "patch")

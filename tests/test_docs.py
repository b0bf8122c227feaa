"""Every command and example in the README and the docs runs, and every link leads somewhere."""

import re
import shlex
import shutil
from pathlib import Path
from string import Template

import pytest

from autotune import Chip, tune

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# A comment above a block saves it as a file, or says why it cannot run here.
BLOCK = re.compile(r"^(?:<!-- (file|not run): (.*) -->\n)?```(\w*)\n((?s:.*?))^```$", re.M)


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    tune("demo", folder, jobs=1).export()
    return folder


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_page(page, cli, demo):
    text, names, variables = page.read_text("utf-8"), {}, {}
    for target in re.findall(r"\]\((?!http)([^)#]+)", text):
        assert (page.parent / target).exists(), target
    if "--kernel" in text and not shutil.which("g++"):
        pytest.skip("needs g++")
    shutil.copytree(demo, "out/demo")
    shutil.copytree(ROOT / "examples", "examples")
    for mark, name, language, block in BLOCK.findall(text):
        if mark == "file":
            Path(name).write_text(block)
        elif not mark and language == "python":
            exec(block, names)
        elif not mark and language == "sh":
            for line in block.replace("\\\n", " ").splitlines():
                program, *arguments = shlex.split(
                    Template(line).substitute(variables), comments=True
                )
                if "=" in program:
                    variables.update([program.split("=", 1)])
                else:
                    run = cli(*arguments)
                    assert (program, run.status) == ("autotune", 0), (line, run.err)


def test_the_model_page_gives_every_parameter_as_shipped():
    lines = (ROOT / "docs/model.md").read_text("utf-8").splitlines()
    for chip in ("Ascend910B2", "Ascend950PR_9589"):
        for p in Chip.load(chip).parameters:
            (row,) = (line for line in lines if line.startswith(f"| `{p.name}` |"))
            assert f"{p.value:g} ({p.low:g} to {p.high:g})" in row
            assert p.evidence in row

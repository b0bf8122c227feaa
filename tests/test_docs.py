"""The README and the docs: every example runs and prints what they show, and every link holds."""

import doctest
import io
import re
import shlex
import shutil
from contextlib import redirect_stdout
from pathlib import Path
from string import Template

import pytest

import autotune
from autotune import Chip, explore, tune
from autotune.explain.anatomy import PENALTIES
from autotune.learning.learner import Effort
from cost_models.reach import LEFT_OUT_ERROR, MEDIAN_ERRORS
from operators import plugin
from operators.registry import all_operators

ROOT = Path(__file__).parent.parent
PAGES = {page.stem: page for page in (ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md")))}
TEXTS = {name: page.read_text("utf-8") for name, page in PAGES.items()}
# A comment above a block saves it as a file, or says why it cannot run here.
BLOCK = re.compile(r"^(?:<!-- (file|not run): (.*) -->\n)?```(\w*)\n((?s:.*?))^```$", re.M)
TASKS = "kernels profiles workloads dynamic_shapes sweeps results explaining shipping measuring"
BUILT_IN = "gather_elements transpose cumsum not_equal jacobi_svd"


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    tune("demo", folder, jobs=1).export()
    return folder


def printed_by_shell(block, variables, cli):
    printed = ""
    for line in block.replace("\\\n", " ").splitlines():
        program, *arguments = shlex.split(Template(line).substitute(variables), comments=True)
        if "=" in program:
            variables.update([program.split("=", 1)])
        else:
            run = cli(*arguments)
            assert (program, run.status) == ("autotune", 0), (line, run.err)
            printed += run.out + run.err
    return printed


def assert_shown(shown, printed):
    """A `text` block is from the output of the block before it, less what `...` stands for."""
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    assert doctest.OutputChecker().check_output(f"...{shown.strip()}...", printed, flags), printed


@pytest.mark.parametrize("name", PAGES)
def test_the_examples(name, cli, demo, monkeypatch):
    text, names, variables, printed = TEXTS[name], {}, {}, ""
    if re.search(r"--kernel \S+\.toml|Kernel\.load", text) and not shutil.which("g++"):
        pytest.skip("needs g++")
    monkeypatch.setattr("autotune.views.terminal.width_of", lambda _: 80)
    monkeypatch.setattr("autotune.learning.study.FROM_SOURCE", Effort(3, 8, 24, 16, 0, 1, 3, 16))
    shutil.copytree(demo, "out/demo")
    shutil.copytree(ROOT / "examples", "examples")
    for mark, path, language, block in BLOCK.findall(text):
        if mark == "file":
            Path(path).write_text(block)
        elif language == "text":
            assert_shown(block, printed)
        elif not mark and language == "python":
            with redirect_stdout(io.StringIO()) as output:
                exec(block, names)
            printed = output.getvalue()
        elif not mark and language == "sh":
            printed = printed_by_shell(block, variables, cli)


@pytest.mark.parametrize("name", f"{TASKS} exploring {BUILT_IN}".split())
def test_a_page_opens_with_a_command_and_its_output(name):
    opening = TEXTS[name].partition("\n## ")[0]
    languages = [language for mark, _, language, _ in BLOCK.findall(opening) if not mark]
    assert languages[:2] == ["sh", "text"]


@pytest.mark.parametrize("name", PAGES)
def test_the_links(name):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", TEXTS[name]):
        target = PAGES[name].parent / path if path else PAGES[name]
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            slugs = [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]
            assert anchor in slugs, (path, anchor)
    assert name == "README" or f"docs/{name}.md" in TEXTS["README"]


@pytest.mark.parametrize(
    ("name", "module"), [("python_api", autotune), ("python_api", explore), ("plugin_api", plugin)]
)
def test_a_reference_has_every_public_name(name, module):
    code = " ".join(re.findall(r"`([^`\n]+)`", TEXTS[name]))
    assert set(module.__all__) - set(re.findall(r"\w+", code)) == set()


@pytest.mark.parametrize("name", BUILT_IN.split())
def test_an_operators_page_gives_each_knobs_kind_and_field(name):
    rows = [line.split(" | ") for line in TEXTS[name].splitlines() if line.startswith("| `")]
    for template in all_operators()[name].templates:
        for knob in template.knobs:
            field = "The block dim" if knob.counts_cores else knob.field or ""
            own = (row for row in rows if f"`{knob.name}`" in row[0])
            assert any(row[1] == knob.kind and field in row[2] for row in own), knob.name


def test_every_loss_is_explained():
    assert [cause for cause in PENALTIES if cause not in TEXTS["explaining"]] == []


def test_the_errors_that_results_quote_are_the_manuals():
    for error in MEDIAN_ERRORS.values():
        assert error in TEXTS["README"]
        assert re.search(rf"\| {error[:-1]}(\.[0-4])?% \|", TEXTS["accuracy"])
    assert f"within a factor of {LEFT_OUT_ERROR}" in TEXTS["model"]


def test_the_model_page_gives_every_parameter_as_shipped():
    lines = TEXTS["model"].splitlines()
    for chip in ("Ascend910B2", "Ascend950PR_9589"):
        for p in Chip.load(chip).parameters:
            (row,) = (line for line in lines if line.startswith(f"| `{p.name}` |"))
            assert f"{p.value:g} ({p.low:g} to {p.high:g})" in row
            assert p.evidence in row

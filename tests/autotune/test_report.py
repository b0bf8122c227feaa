from dataclasses import replace
from pathlib import Path

import pytest

from autotune import Problem, Results, tune
from autotune.core.result import Failure
from autotune.testing import example_problem
from autotune.views.report import page
from operators.registry import all_operators

MARKUP = "<b id=injected>路由</b> & <script>document.title='run'</script>"


def mask(elements, dtype="int32"):
    return Problem("not_equal", shape=(elements,), dtype=dtype)


@pytest.fixture(scope="module")
def results():
    gated = Problem("transpose", shape=(64, 3136, 3), perm=(0, 2, 1), dtype="float32")
    measured = tune(mask(4096), measure=lambda _, tiling: [3 + 8 / tiling.block_dim] * 2)
    named = {
        MARKUP: replace(tune(mask(8192)), count=100),
        "gated": tune(gated, trials=6),
        "too large": tune(mask(2**32, "int8")),
        "on a card": measured,
        **{op: tune(example_problem(op, 1), trials=4) for op in all_operators()},
    }
    renamed = tuple(replace(result, name=name) for name, result in named.items())
    return Results(renamed, (Failure("<i>broken</i>", "line 3: no such dtype"),))


@pytest.fixture(scope="module")
def html(results):
    return page(results, "a <u>study</u>")


def test_the_page_has_the_total_the_causes_and_the_faults(results, html):
    before, after = results.total_us
    gated = results[1]
    for shown in (
        f"{before / after:.2f}x",
        "measured and predicted",
        f"gather template {gated.notes['gather template']}</strong>",
        "cores too low",
        "<h3>not_equal: size_wraps</h3>",
        "best so far (measured µs)",
        "line 3: no such dtype",
    ):
        assert shown in html
    group = html.partition(f"gather template {gated.notes['gather template']}</strong>")[2]
    assert f"1 case, {gated.saved_us / (before - after):.0%} of" in group.partition("</summary>")[0]
    assert html.count("UB map") == html.count("Convergence") == len(results.timed)
    assert not any(tag in html for tag in ("<b id", "<i>", "<u>", "no breakdown"))


def test_a_study_without_a_time_still_has_a_page(results):
    assert "size_wraps" in page(Results((results[2],)), "study")
    assert "0 cases" in page(Results((), results.failed), "study")


def test_the_command(cli):
    Path("cases.csv").write_text(
        "name,op,shape,dtype\nfirst,not_equal,4096,int8\nsecond,not_equal,64,int8\n"
    )
    cli("tune", "cases.csv", "--out", "study")
    assert cli("report", "study").status == 0
    assert "second" in Path("study/report.html").read_text("utf-8")
    for arguments, message in (
        (["report", "."], "not a study folder"),
        (["report", "study", "-o", "study"], "Is a directory"),
        (["explain", "study"], "has 2 cases: give --case, such as first, second"),
        (["explain", "study", "--case", "secnd"], "no case secnd: give --case, such as second"),
    ):
        run = cli(*arguments)
        assert (run.status, run.err.count("\n")) == (2, 1)
        assert message in run.err

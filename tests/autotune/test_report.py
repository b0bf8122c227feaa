import json
import os
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from autotune import Problem, Results, tune
from autotune.core.result import Failure
from autotune.testing import example_problem
from autotune.views.report import page
from operators.registry import all_operators

MARKUP = "<b id=injected>路由</b> & <script>document.title='run'</script>"
QUIET = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
    --disable-component-update --disable-sync --disable-dev-shm-usage --window-size=1300,900"""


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


@pytest.fixture
def browser(tmp_path):
    chromium, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not chromium or not driver:
        pytest.skip("chromium and chromedriver are not both on PATH")
    webdriver = pytest.importorskip("selenium.webdriver")
    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    as_root = hasattr(os, "geteuid") and os.geteuid() == 0  # where Chromium refuses its sandbox
    for flag in (
        *QUIET.split(),
        f"--user-data-dir={tmp_path / 'profile'}",
        *["--no-sandbox"] * as_root,
    ):
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as opened:
        yield opened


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


def test_in_a_browser(results, html, browser, tmp_path):
    path = tmp_path / "report.html"
    path.write_text(html, "utf-8")
    browser.get("about:blank")
    browser.get_log("performance")  # what the browser's own start page did
    browser.get(path.as_uri())

    def sorted_by(heading):
        browser.find_element("xpath", f"//button[text()='{heading}']").click()
        return [
            cell.text for cell in browser.find_elements("css selector", ".sortable td:first-child")
        ]

    time_us = {result.name: result.baseline_us for result in results.timed}
    for descending in (True, False):
        *timed, last = sorted_by("vendor µs")
        assert [time_us[name] for name in timed] == sorted(time_us.values(), reverse=descending)
        assert last == "too large"
    assert sorted_by("case")[1:] == sorted(result.name for result in results[1:])

    link = browser.find_element("link text", MARKUP)
    case = browser.find_element("css selector", link.get_dom_attribute("href"))
    assert "aiv_mte2_time" not in case.text
    link.click()
    assert MARKUP in case.text
    assert "aiv_mte2_time" in case.text
    assert browser.find_elements("id", "injected") == []
    assert browser.title == "Tiling report: a <u>study</u>"
    assert browser.find_element("tag name", "img").get_property("naturalWidth") > 0

    assert browser.get_log("browser") == []
    events = (json.loads(entry["message"])["message"] for entry in browser.get_log("performance"))
    asked = [
        e["params"]["request"]["url"] for e in events if e["method"] == "Network.requestWillBeSent"
    ]
    assert [url for url in asked if not url.startswith("data:")] == [path.as_uri()]

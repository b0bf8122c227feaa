"""The report as a reader meets it, in Chromium."""

import base64
import io
import json
import os
import shutil
from dataclasses import replace
from pathlib import Path

import pypdf
import pytest

import autotune
from autotune import Problem, Results, tune
from autotune.core.result import Failure
from autotune.core.spelling import microseconds
from autotune.store.records import tiling_id
from autotune.views import report
from autotune.views.report import page

MARKUP = "<b id=injected>路由</b> & <script>document.title='run'</script>"
QUIET = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
    --disable-component-update --disable-sync --disable-dev-shm-usage --window-size=1300,900"""


PROBLEMS = {
    MARKUP: Problem("not_equal", shape=(8192,), dtype="int32"),
    "gated": Problem("transpose", shape=(64, 3136, 3), perm=(0, 2, 1), dtype="float32"),
    "a_plain_copy_with_a_rather_long_name_of_its_own": Problem(
        "transpose", shape=(2**28,), perm=(0,), dtype="float16"
    ),
    "too large": Problem("not_equal", shape=(2**32,), dtype="int8"),
    "eeg": Problem("jacobi_svd", shape=(2, 22, 22)),
    "short index": Problem(
        "gather_elements", shape=(64, 100), index_shape=(32, 10), axis=1, dtype="float32"
    ),
}
COPY = [*PROBLEMS][2]
BROKEN = Failure("<i>broken</i>", "line 3: no such dtype", 40)


@pytest.fixture(scope="module")
def chromium(tmp_path_factory):
    binary, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not binary or not driver:
        pytest.skip("chromium and chromedriver are not both on PATH")
    webdriver = pytest.importorskip("selenium.webdriver")
    options = webdriver.ChromeOptions()
    options.binary_location = binary
    as_root = hasattr(os, "geteuid") and os.geteuid() == 0  # where Chromium refuses its sandbox
    for flag in (
        *QUIET.split(),
        f"--user-data-dir={tmp_path_factory.mktemp('profile')}",
        *["--no-sandbox"] * as_root,
    ):
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as opened:
        yield opened


@pytest.fixture(scope="module")
def results():
    found = [replace(tune(problem, trials=6), name=name) for name, problem in PROBLEMS.items()]
    return Results(tuple(replace(each, count=100 - n) for n, each in enumerate(found)), (BROKEN,))


@pytest.fixture(scope="module")
def html(results):
    return page(results, "a <u>study</u>", study="out/my study")


class Tab:
    def __init__(self, driver, path):
        self.driver, self.path, self.run = driver, path, driver.execute_script

    def open(self, html, fragment="", width=1300):
        self.path.write_text(html, "utf-8")
        size = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": False}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
        self.driver.get("about:blank")
        self.driver.get_log("performance")
        self.driver.get(self.path.as_uri() + fragment)
        return self

    def __call__(self, selector):
        return self.driver.find_element("css selector", selector)

    def texts(self, selector):
        """Of those that are shown."""
        return self.run(
            "return [...document.querySelectorAll(arguments[0])]"
            ".filter(each => each.checkVisibility()).map(each => each.textContent.trim())",
            selector,
        )

    def link(self, name):
        return self.driver.find_element("link text", name)

    def choose(self, name, value):
        self(f"[name={name}]").find_element("xpath", f"option[.='{value}']").click()

    def box(self, element):
        return self.run("return arguments[0].getBoundingClientRect().toJSON()", element)

    @property
    def names(self):
        return self.texts(".sortable td:first-child a")

    @property
    def opened(self):
        return self.texts(".case[open] > summary strong")


@pytest.fixture
def tab(chromium, tmp_path):
    yield Tab(chromium, tmp_path / "report.html")
    assert chromium.get_log("browser") == []


@pytest.fixture
def many(results, monkeypatch):
    """A page of any length, whose copies of a case share one breakdown."""
    made, make = {}, report.rendering._case

    def case(result):
        key = id(result.problem)
        made[key] = made.get(key) or make(result)
        return made[key]._replace(result=result)

    def of(count):
        copies = [replace(results[n % len(results)], name=f"c{n}x") for n in range(count)]
        return copies, page(Results(tuple(copies)), "many")

    monkeypatch.setattr(report.rendering, "_case", case)
    return of


def test_it_needs_no_other_file_and_names_stay_text(tab, html):
    tab.open(html).link(MARKUP).click()
    assert tab.opened == [MARKUP]
    assert "aiv_mte2_time" in tab(".case[open]").text
    assert tab.texts("#injected") == []
    assert tab.driver.title == "Tiling report: a <u>study</u>"
    assert tab("img").get_property("naturalWidth") > 0
    logged = tab.driver.get_log("performance")
    events = (json.loads(entry["message"])["message"] for entry in logged)
    asked = [
        e["params"]["request"]["url"] for e in events if e["method"] == "Network.requestWillBeSent"
    ]
    assert [url for url in asked if not url.startswith("data:")] == [tab.path.as_uri()]


def test_the_table_shows_its_order_and_sorts(tab, html, results):
    assert tab.open(html).texts("[aria-sort=descending]") == ["saved µs"]
    arrow = "return getComputedStyle(arguments[0], '::after').content"
    assert "▼" in tab.run(arrow, tab("[aria-sort] button"))
    assert tab.names[0] == results.by_time_saved[0].name

    def sorted_by(heading):
        tab.driver.find_element("xpath", f"//button[text()='{heading}']").click()
        return tab.names

    time_us = {result.name: result.baseline_us for result in results.timed}
    for descending in (True, False):
        *timed, last = sorted_by("vendor µs")
        assert [time_us[name] for name in timed] == sorted(time_us.values(), reverse=descending)
        assert last == "too large"
    assert sorted_by("case")[1:] == sorted(result.name for result in results[1:])


def test_filters_and_search_at_2000_cases(tab, many):
    copies, html = many(2000)
    tab.open(html).choose("operator", "transpose")
    tab.choose("verdict", "faster")
    wanted = {r.name for r in copies if (r.problem.op, r.verdict) == ("transpose", "faster")}
    assert set(tab.names) == set(tab.texts(".case > summary strong")) == wanted
    assert tab("output").text == f"{len(wanted)} of 2000 shown" != "0 of 2000 shown"
    tab("[type=search]").send_keys("FLOAT32 64x3136 c1999\n")
    assert tab.names == ["c1999x"]
    row = dict(zip(tab.texts(".sortable th"), tab.texts(".sortable td"), strict=True))
    assert (row["shape"], row["dtype"]) == ("64x3136x3", "float32")


def test_it_says_how_to_ship_and_what_its_words_mean(tab, html):
    commands = tab.open(html).texts("#commands code")
    assert "autotune export 'out/my study' --format cpp -o tuned_tilings.h" in commands
    assert {*autotune.core.result.VERDICTS, "range"} <= {*tab.texts("#meanings dt")}
    assert "17% for transposes" in tab("#meanings").text


def test_a4_holds_the_whole_table(tab, many):
    copies, html = many(197)
    a4 = {"paperWidth": 8.27, "paperHeight": 11.69}
    pdf = tab.open(html).driver.execute_cdp_cmd("Page.printToPDF", a4)["data"]
    pages = pypdf.PdfReader(io.BytesIO(base64.b64decode(pdf))).pages
    text = "".join("".join(each.extract_text().split()) for each in pages)
    for result in copies:
        row = text.partition(f"{result.name}{result.speedup or 0:.2f}x")[2].partition("predicted")
        if result.speedup and not result.unreached:
            assert row[0].endswith(microseconds(result.tuned_us) + result.problem.chip.title[6:])
        assert result.name in text
    assert text.count("shapedtype") > 2  # the headings, on each page
    tab.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"media": "print"})
    try:
        tab.open(html, width=round((210 - 24) / 25.4 * 96))
        assert tab.box(tab(".sortable"))["right"] <= tab.run("return innerWidth")
    finally:
        tab.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"media": ""})


def test_a_link_outlives_a_rebuild_and_works_in_an_open_tab(tab, html, results):
    tab.open(html)
    fragments = {}
    for summary in tab.driver.find_elements("css selector", ".case > summary"):
        summary.click()
        fragments[summary.find_element("tag name", "strong").text] = tab.run("return location.hash")
    assert len(set(fragments.values())) == len(results)

    more = Results((replace(results["gated"], name="new", count=10**6), *results))
    assert tab.open(page(more, "study"), fragments[MARKUP]).opened == [MARKUP]
    tab("[type=search]").send_keys("eeg")
    tab.driver.get(tab.path.as_uri() + fragments["too large"])
    assert "too large" in tab.opened
    assert tab.texts("#no-such-case") == []
    tab.driver.get(tab.path.as_uri() + "#case-gone")
    assert "no case of the name" in tab("#no-such-case").text


@pytest.mark.parametrize(("name", "changed"), [("eeg", "cores"), ("short index", "cores")])
def test_the_vendors_tiling_its_repair_and_the_winner_are_told_apart(tab, html, name, changed):
    tab.open(html).link(name).click()
    assert tab.texts("[open] .repair th.number") == ["vendor (faulty)", "repair", "tuned"]
    assert "vendor" not in tab.texts("[open] th")
    rows = (row.text.split() for row in tab(".case[open] .repair").find_elements("tag name", "tr"))
    _, faulty, repair, _ = next(row for row in rows if row[0].startswith(changed))
    assert faulty != repair


def test_at_400_px_names_speed_ups_and_the_plot_can_be_read(tab, html):
    tab.open(html, width=400)
    assert tab.run("return document.documentElement.scrollWidth") <= 400
    for row in tab.driver.find_elements("css selector", ".sortable tbody tr"):
        name, speedup = map(tab.box, row.find_elements("tag name", "td")[:2])
        assert 0 <= name["left"] < speedup["right"] <= tab.box(tab(".scroll"))["right"]
    plot = tab("picture img")
    assert plot.size["width"] >= 0.95 * plot.get_property("naturalWidth") > 0


def test_the_headline_says_what_is_saved_of_what_and_what_is_left_out(tab, html, results):
    before_us, after_us = results.by_reach[0].total_us
    gain = tab.open(html)("#gain").text
    assert f"saves {microseconds(before_us - after_us)} µs" in gain
    assert f"of the {microseconds(before_us)} µs" in gain
    same_us = results[COPY].count * results[COPY].baseline_us
    assert f"{same_us / before_us:.1%} of that total does not change ({COPY})" in gain
    assert "1 case (40 launches) that could not be tuned" in tab("#not-counted").text
    assert "1 case (97 launches) that no tiling computes" in tab("#not-counted").text


def test_a_study_whose_rows_all_failed_claims_nothing(tab):
    text = tab.open(page(Results((), (BROKEN,)), "study"))("body").text
    assert "no case was tuned" in text
    assert "<i>broken</i> (40 launches): line 3: no such dtype" in text
    assert not any(word in text.lower() for word in ("fault", "heuristic", "predicted"))


def test_focus_does_not_hide_under_the_sticky_header(tab, many):
    tab.open(many(100)[1])
    tab.run("document.querySelector('.sortable tbody tr:last-child a').focus()")
    for _ in range(40):
        tab.driver.switch_to.active_element.send_keys("\ue008\ue004")  # Shift and Tab
        focused = tab.box(tab.driver.switch_to.active_element)
        assert focused["top"] >= tab.box(tab(".sortable th"))["bottom"] - 1


def test_a_study_measured_by_msprof_op(tab, cli, no_overview):
    """Its folders and columns are those of a real run."""
    cli("tune", "--op", "not_equal", "--shape", 8192, "--dtype", "int32", "-o", "qwen2.5-7b")
    (result,) = autotune.load("qwen2.5-7b")
    for number, (tiling, time_us) in enumerate([(result.baseline, 9.5), (result.tuned, 4.75)] * 2):
        run = Path("runs", tiling_id(result.problem, tiling), f"OPPROF_2026010203040{number}_ABCD")
        (run / "dump").mkdir(parents=True)
        (run / "OpBasicInfo.csv").write_text(
            "Op Name,Op Type,Task Duration(us),Block Dim,Mix Block Dim,Device Id,Pid,Current Freq,"
            f"Rated Freq,\nNotEqual_1f_0,vector,{time_us:f},{tiling.block_dim},NA,0,7,1800,1800,\n"
        )
        (run / "PipeUtilization.csv").write_text(
            "block_id,sub_block_id,aiv_time(us),\n0,vector0,1,\n"
        )
        (run / "visualize_data.bin").write_bytes(bytes(64))
    assert cli("measure", "qwen2.5-7b", "--import", "runs").status == 0
    assert cli("report", "qwen2.5-7b").status == 0

    tab.open(Path("qwen2.5-7b/report.html").read_text("utf-8"))
    assert tab("h1").text == "Tiling report: qwen2.5-7b"
    assert tab("#gain").text == "2.00x measured: vendor 9.50 µs, tuned 4.75 µs."
    assert not any("redicted" in tab(part).text for part in ("#answer", ".sortable", "#meanings"))
    assert tab.opened == [result.name]

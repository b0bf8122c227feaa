import json

import pytest

import autotune
from tests.autotune.profiles import Task, written

NORM = Task("RowNorm", "96,2,128;128", "FLOAT16;FLOAT", "96,2,128", 5)


def cases(cli, kernel, *tasks):
    run = cli("cases", written(tasks), "--kernel", kernel)
    return [line.split(",")[2:4] for line in run.out.splitlines()[1:]], run.err


def test_rows_become_cases_with_their_leading_axes_merged(cli, copied):
    absent = NORM._replace(inputs="64;64;", dtypes="FLOAT;FLOAT;DT_UNDEFINED", outputs="64")
    found, _ = cases(cli, copied("row_norm"), NORM, NORM, absent, Task("Add"))
    assert found == [["192x128", "float16"], ["1x64", "float32"]]


def test_axes_are_found_in_whichever_tensor_names_them(cli, copied):
    kernel = copied("row_norm", "kernel.toml", "x = {}", 'x = { shape = ["rows", "2 * cols"] }')
    assert cases(cli, kernel, NORM._replace(inputs="96,2,256;128"))[0] == [["192x128", "float16"]]


@pytest.mark.parametrize("change", [{"inputs": "96,2,128;64"}, {"dtypes": "FLOAT16;FLOAT16"}])
def test_a_row_that_the_kernel_file_does_not_describe_is_refused(cli, copied, change):
    found, said = cases(cli, copied("row_norm"), NORM._replace(**change))
    assert (found, "but the kernel file gives x" in said) == ([], True)


def test_from_triage_to_a_share_of_the_profile(cli, copied, no_overview):
    kernel, profile = copied("row_norm"), written([NORM, Task("MatMul", engine="AI_CORE")])
    for options, step in (([], "kernel"), (["--kernel", kernel], "tune")):
        rows = json.loads(cli("triage", profile, "--json", *options).out)["operators"]
        assert rows[0]["next"] == step
    assert cli("tune", profile, "--kernel", kernel, "--trials", 6, "-o", "s").status == 0
    results = autotune.load("s")
    before_us, after_us = results.patches[0].total_us
    assert results.profile_gain.saved_us == pytest.approx(5 * (1 - after_us / before_us))

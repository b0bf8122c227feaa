"""Advice names a line, and its cost is near what following it gains."""

import pytest

from autotune import Kernel, Problem
from autotune.explain import explain


def advised(folder, words, shape, dtype="float16", **knobs):
    """The one piece of advice with these words, the line that it names, and the time."""
    problem = Problem(Kernel.load(folder), shape=shape, dtype=dtype)
    explanation = explain(problem, problem.tiling(**knobs))
    found = [each for each in explanation.advice(explanation.other) if words in each.finding]
    if not found:
        return None, None, explanation.other.cost.time_us
    name, line = found[0].place.split(":")
    text = (folder / name).read_text().splitlines()[int(line) - 1]
    return found[0], text, explanation.other.cost.time_us


@pytest.mark.parametrize(
    ("words", "line", "before", "after"),
    [
        (
            "the one buffer of",
            "InitBuffer(",
            {"TILE_LENGTH": 4096},
            {"TILE_LENGTH": 4096, "BUFFER_NUM": 2},
        ),
        ("40 of 48 cores are idle", "<<<", {}, {"USE_CORE_NUM": 48}),
        ("of UB is unused", "InitBuffer(", {}, {"TILE_LENGTH": 32768}),
        ("moves only 256 bytes", "DataCopy(", {"TILE_LENGTH": 128}, None),
    ],
)
def test_following_advice_gains_about_what_it_says(copied, words, line, before, after):
    folder, shape = copied("scaled_add"), (48, 65536)
    advice, text, time_us = advised(folder, words, shape, **before)
    assert line in text
    if after:
        again, _, better_us = advised(folder, words, shape, **after)
        assert again is None
        assert 0.5 < (time_us - better_us) / advice.cost_us < 1.2


def test_misaligned_rows_and_a_scalar_read(copied):
    folder, knobs = copied("row_norm"), {"MOST_ROWS": 8, "BUFFER_NUM": 2}
    assert "GetValue(0)" in advised(folder, "scalar unit waits", (4800, 256), **knobs)[1]
    assert advised(folder, "align it", (4800, 256), "float32", MOST_ROWS=64)[0] is None
    assert (
        "DataCopyPad"
        in advised(folder, "bursts of 132 bytes", (48000, 33), "float32", MOST_ROWS=64)[1]
    )


def test_a_bank_conflict_names_its_operands(copied):
    repeated = "for (int n = 0; n < 16; ++n) Add(z, x, y, TILE_LENGTH);"
    folder = copied("scaled_add", "scaled_add.cpp", "Add(z, z, y, TILE_LENGTH);", repeated)
    advice, text, time_us = advised(folder, "in Add, x and y meet", (8, 65536), TILE_LENGTH=8192)
    assert repeated in text
    copied(
        "scaled_add",
        "scaled_add.cpp",
        "xQueue_, BUFFER_NUM, TILE",
        "xQueue_, BUFFER_NUM, 256 + TILE",
    )
    again, _, better_us = advised(folder, "meet", (8, 65536), TILE_LENGTH=8192)
    assert (again, time_us - better_us) == (None, pytest.approx(advice.cost_us, rel=0.1))

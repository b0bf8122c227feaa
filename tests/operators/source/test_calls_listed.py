"""docs/calls.md lists nothing that is not tested, and the stand-in builds without a warning."""

import re
import shutil
import subprocess
from pathlib import Path

from operators.source.texts import HEADERS
from tests.operators.source import (
    test_calls_arithmetic,
    test_calls_composites,
    test_calls_faults,
    test_calls_machine,
    test_calls_movement,
    test_calls_reductions,
)
from tests.operators.source.bench import needs_compiler

PAGE = Path(__file__).parents[3] / "docs/calls.md"
PROPERTIES = [
    module.bench
    for module in (
        test_calls_arithmetic,
        test_calls_composites,
        test_calls_movement,
        test_calls_reductions,
    )
]


def untested(heading, programs):
    section = PAGE.read_text("utf-8").split(f"## {heading}\n")[1].split("\n## ")[0]
    listed = set(re.findall(r"`(\w+)`", "".join(re.findall(r"^\|.*", section, re.M))))
    assert len(listed) > 20
    return listed - {
        name for each in programs for name in re.findall(r"\w+", " ".join(each.bodies))
    }


def test_every_call_that_computes_is_compared_with_numpy():
    assert untested("Calls that move or compute data", PROPERTIES) == set()


def test_every_other_call_is_run():
    programs = *PROPERTIES, test_calls_machine.kernels, test_calls_faults.kernels
    assert untested("Buffers, order and surroundings", programs) == set()


@needs_compiler
def test_the_headers_and_the_runtime_give_no_warning():
    units = [p for p in (HEADERS.parent / "runtime").glob("*.cpp") if not p.name.startswith("host")]
    text = "".join(f'#include "{path}"\n' for path in [*sorted(units), "kernel_operator.h"])
    flags = "-std=c++20", "-Wall", "-Wextra", "-Werror", "-fsyntax-only", f"-I{HEADERS}"
    command = shutil.which("g++"), *flags, "-xc++", "-"
    assert subprocess.run(command, input=text, capture_output=True, text=True).stderr == ""

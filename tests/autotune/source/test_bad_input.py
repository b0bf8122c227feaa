"""What goes wrong in a user's source ends in one message, and fails that case or setting alone."""

import re

import pytest

from autotune import Kernel, Problem, tune


def failure(cli, folder, *flags, shape="48x1024", dtype="float32"):
    run = cli("tune", "--kernel", folder, "--shape", shape, "--dtype", dtype, *flags)
    assert run.status in (1, 2)
    (message,) = (line for line in run.err.splitlines() if line.startswith(("error", "not tuned")))
    assert "Traceback" not in run.err
    assert "internal error" not in message
    assert len(message) < 400
    return message


def line_of(folder, name, words):
    text = (folder / name).read_text()
    return f"{name}:{text[: text.index(words)].count(chr(10)) + 1}"


@pytest.mark.parametrize(
    ("new", "said"),
    [
        ("in.FreeTensor(tile)", "compile error: expected ';'"),
        ("Frobnicate(tile);", "Frobnicate is not declared"),
        ("Mmad(tile, tile, tile, MmadParams{});", "for the Cube unit"),
    ],
)
def test_source_that_does_not_build(cli, copied, new, said):
    folder = copied("faults", "faults.cpp", "in.FreeTensor(tile);", new)
    assert re.search(f"{line_of(folder, 'faults.cpp', new)}: .*{said}", failure(cli, folder))


def test_an_error_in_an_included_header_is_named(cli, copied):
    include = '#include "kernel_operator.h"'
    folder = copied("faults", "faults.cpp", include, f'{include}\n#include "mine.h"')
    (folder / "mine.h").write_text("\nFrob frob;\n")
    assert "mine.h:2: Frob is not declared" in failure(cli, folder)


@pytest.mark.parametrize(
    ("fault", "words", "said"),
    [
        (2, "nullptr) = 1", "core 0: .*(null|crash)"),
        (3, "spinning = fault", "core 0: .*2 s"),
        (4, "SyncAll", "core 1: deadlock: SyncAll waits for 48 cores, and 47 reach it"),
        (8, "1 + (n >> 16)", "core 0: .*(limit|2 s)"),
    ],
)
def test_a_baseline_that_crashes_or_hangs_fails_the_case(cli, copied, fault, words, said):
    message = failure(cli, folder := copied("faults"), "--set", f"fault={fault}")
    assert re.search(f"{line_of(folder, 'faults.cpp', words)}: {said}", message), message


@pytest.mark.parametrize(
    ("fault", "reason"),
    [(1, "out of bounds"), (2, "crashed"), (3, "never ended"), (4, "deadlocked")],
)
def test_a_setting_that_goes_wrong_is_only_rejected(copied, fault, reason):
    kernel = Kernel.load(copied("faults"))
    result = tune(
        Problem(kernel, shape=(48, 2048), dtype="float32", fault=fault, past=512), trials=8
    )
    assert result.verdict == "faster"
    assert result.tuned.knobs["TILE"] <= 512
    assert [
        (each.reason, "TILE 1024, faults.cpp:" in each.example) for each in result.rejected
    ] == [(reason, True)]


def test_an_overrun_that_no_setting_mends_is_told_with_its_amounts(cli, copied):
    run = cli(
        "tune", "--kernel", copied("faults"), "--shape=48x1024", "--dtype=fp32", "--set=fault=1"
    )
    assert re.search(r"Your tiling: faults.cpp:\d+: core 0: DataCopy reads .*196608", run.out)
    assert "unsupported" in run.out


def test_a_host_that_refuses_fails_only_that_case(cli, copied, tmp_path):
    (tmp_path / "c.csv").write_text("op,shape,dtype\nRowNorm,8x65536,fp16\nrow_norm,96x64,fp16\n")
    run = cli("tune", "c.csv", "--kernel", copied("row_norm"), "--trials", 3)
    assert (run.status, "row_norm 96x64 float16" in run.out) == (1, True)
    assert "not tuned: row_norm_8x65536_float16: the host: the tiling function failed" in run.err


def test_a_key_that_the_kernel_lacks(cli, copied):
    folder = copied("row_norm", "op_host/row_norm.cpp", "isHalf ? 1 : 2", "7")
    assert "does nothing for tiling key 7" in failure(cli, folder)


def test_without_a_compiler(cli, copied, monkeypatch):
    monkeypatch.setenv("AUTOTUNE_CXX", "no-such-compiler")
    folder = copied("faults", "faults.cpp", "y = 2 x", "never built")
    assert "apt install g++" in failure(cli, folder)

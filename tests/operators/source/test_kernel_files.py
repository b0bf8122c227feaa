"""Kernel files, and the constants and calls that a patch changes. None of it needs a compiler."""

import subprocess

import numpy as np
import pytest

from autotune import CaseError, Kernel, Problem
from cost_models.tensors import Tensor
from operators.source import patches
from operators.source.lattice import Dial, Lattice
from operators.source.launches import Question

HEAD = 'source = "k.cpp"\nlaunch = "Go(x, y)"\n'
TENSORS = "[inputs]\nx = {}\n[outputs]\ny = {}\n"


@pytest.fixture
def loaded(tmp_path):
    def load(toml=HEAD + TENSORS, source="constexpr int N = 8;\n", **others):
        for name, text in {"kernel.toml": toml, "k.cpp": source, **others}.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_text(text)
        return Kernel.load(tmp_path)

    return load


@pytest.mark.parametrize(
    ("toml", "said"),
    [
        (HEAD + 'hots = "h.cpp"\n' + TENSORS, "unknown key hots; did you mean host"),
        (HEAD + TENSORS + "[constants]\nM = [1, 2]", "no const, constexpr or #define called M"),
        (HEAD + TENSORS + "[constants]\nN = { from = 4, to = 1 }", "a rising range"),
        (HEAD + TENSORS + "[constants]\nN = [1]\nTWICE = [2]", "TWICE is worked out from N"),
        (HEAD + '[inputs]\nx = { shape = ["rows"] }', "x uses rows, no axis"),
        (HEAD.replace("k.cpp", "gone.cpp") + TENSORS, "there is no file gone.cpp"),
        (HEAD.replace("k.cpp", "op\\tiling.cpp") + TENSORS, "write a path with /"),
        ('source = "k.cpp"\n' + TENSORS, "either host"),
        ("format_version = 2\n" + HEAD + TENSORS, "newer"),
        (HEAD + "[inputs", "not valid TOML"),
    ],
)
def test_a_bad_kernel_file_names_its_cause(loaded, toml, said):
    with pytest.raises(CaseError, match=rf"kernel\.toml: .*{said}"):
        loaded(toml, "constexpr int N = 8, TWICE = 2 * N;\n")


def test_tensors_follow_from_axes_attributes_and_dtype(loaded):
    kernel = loaded(
        HEAD
        + """axes = ["rows", "cols"]
        [inputs]
        x = {}
        index = { shape = ["rows", "k"], dtype = "int32", fill = { from = 0, to = "cols - 1" } }
        starts = { shape = ["rows + 1"], dtype = "int64", fill = { start = 0, step = "cols" } }
        own = { shape = [3], fill = "f.py:own" }
        [outputs]
        y = { shape = ["(rows + 1) / 2"], dtype = { float16 = "float32" } }
        [attrs]
        k = 2
        scale = 0.5
        mode = "Sum"
        """,
        **{"f.py": "def own(shape, scale):\n    return [scale] * shape[0]\n"},
    )
    case = Problem(kernel, shape="5x40", dtype="fp16", k="30", scale="1e-1", mode="Mean").case
    assert (case.outputs, case.mode) == ((Tensor("y", (3,), "float32"),), "Mean")
    _, index, starts, own = case.random_inputs(np.random.default_rng(0))
    assert (index.shape, index.min(), index.max()) == ((5, 30), 0, 39)
    assert (starts.tolist(), own.tolist()) == ([0, 40, 80, 120, 160, 200], [np.float16(0.1)] * 3)
    with pytest.raises(CaseError, match="takes a shape of rows x cols"):
        Problem(kernel, shape="5", dtype="fp16")


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("#define N (2 * 4)  // why", "#define N 5  // why"),
        ("static const uint32_t M = 1, N = 8U;", "static const uint32_t M = 1, N = 5U;"),
        ("struct S { static constexpr int N{8}; };", "struct S { static constexpr int N{5}; };"),
        (
            "// const int N = 1;\nconst size_t N = 2 * sizeof(float);",
            "// const int N = 1;\nconst size_t N = 5;",
        ),
    ],
)
def test_a_constant_is_set_however_it_is_written(loaded, before, after):
    sources = loaded(HEAD + TENSORS + "[constants]\nN = [5]", before).sources
    assert sources.own_values == {"N": 8}
    assert patches.patched(sources, {"N": 5}, [])["k.cpp"].text == after


@pytest.mark.parametrize(
    ("about", "call", "before", "after"),
    [
        (
            "cores",
            "Aiv",
            "n = M::Get()->Aiv() / 2;",
            "n = std::min<uint32_t>(M::Get()->Aiv(), 5) / 2;",
        ),
        (
            "cores",
            "Aiv",
            "return P(c->Info()).Aiv();",
            "return std::min<uint32_t>(P(c->Info()).Aiv(), 5);",
        ),
        ("cube_cores", "Aic", "n = p.Aic();", "n = std::min<uint32_t>(p.Aic(), 3);"),
        (
            "ub_bytes",
            "Size",
            "  p.Size(Mem::UB, ub);\n  p.Size(Mem::L2, l2);",
            "  p.Size(Mem::UB, ub);\n  ub = std::min<uint64_t>(ub, 5);\n  p.Size(Mem::L2, l2);",
        ),
    ],
)
def test_a_cap_holds_where_the_host_asks(loaded, about, call, before, after):
    sources, asked = loaded(source=before).sources, [Question(about, call, "k.cpp")]
    changed = patches.patched(sources, {"cores": 5, "ub_bytes": 5}, asked)
    assert changed["k.cpp"].text == "#include <algorithm>\n" + after


def test_a_file_outside_the_folder_is_patched_from_above(tmp_path):
    (tmp_path / "op").mkdir()
    (tmp_path / "op/kernel.toml").write_text(HEAD + TENSORS + "[constants]\nN = [5]\nM = [5]")
    (tmp_path / "op/k.cpp").write_text('#include "../my sizes.h"\nconst int M = 1;\n')
    (tmp_path / "my sizes.h").write_text("#define N 8")
    sources = Kernel.load(tmp_path / "op").sources
    diff, folder = patches.diff(sources, patches.patched(sources, {"N": 5, "M": 5}, []))
    subprocess.run(["patch", "-p1"], input=diff.encode(), cwd=tmp_path / "op" / folder, check=True)
    assert Kernel.load(tmp_path / "op").sources.own_values == {"N": 5, "M": 5}


def test_settings_come_once_each_and_the_nearest_first():
    lattice = Lattice((Dial("a", range(1, 9), 4), Dial("b", (1, 2), 1), Dial("c", (0, 32), 16)))
    settings = list(lattice.around(lattice.own))
    assert len(set(settings)) == len(settings) == lattice.size == 48
    changes = [sum(a != b for a, b in zip(s, lattice.own, strict=True)) for s in settings]
    assert (changes[:3], changes[-1]) == ([0, 1, 1], 3)

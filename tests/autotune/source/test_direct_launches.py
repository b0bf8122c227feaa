"""The ways in which a kernel that is launched directly is told its work."""

import subprocess
import tomllib

import pytest

from autotune import Kernel, Problem, load, tune
from cost_models.errors import AutotuneError

SOURCE = """#include "kernel_operator.h"
#include "acl/acl.h"
using namespace AscendC;
constexpr uint32_t TILE_LENGTH = 256;
namespace app {
struct RoundTiling { uint32_t blockNum; uint64_t totalElements, numPerCore; };
}
template <typename T>
__aicore__ void Run(GM_ADDR x, GM_ADDR y, const app::RoundTiling& t) {
    GlobalTensor<T> in; in.SetGlobalBuffer((__gm__ T*)x);
    GlobalTensor<int32_t> out; out.SetGlobalBuffer((__gm__ int32_t*)y);
    TPipe pipe; TBuf<> a, b;
    uint32_t bytes = TILE_LENGTH ASSERT(t.blockNum != 0);
    pipe.InitBuffer(a, bytes *= 4); pipe.InitBuffer(b, bytes);
    const uint64_t first = GetBlockIdx() * t.numPerCore;
    for (auto at = first; at < std::min(first + t.numPerCore, t.totalElements); at += TILE_LENGTH) {
        DataCopy(a.Get<T>(), in[at], TILE_LENGTH); PipeBarrier<PIPE_ALL>();
        Cast(b.Get<int32_t>(), a.Get<T>(), RoundMode::CAST_RINT, TILE_LENGTH);
        PipeBarrier<PIPE_ALL>();
        DataCopy(out[at], b.Get<int32_t>(), TILE_LENGTH); PipeBarrier<PIPE_ALL>();
    }
}
#define DECLARE(TYPE) \\
    extern "C" __global__ __aicore__ void round_##TYPE(GM_ADDR x, GM_ADDR y, \\
                                                       GM_ADDR tiling) { \\
        Run<TYPE>(x, y, *(__gm__ app::RoundTiling*)tiling); \\
    }
DECLARE(half)
"""
BY_VALUE = """
__global__ __aicore__ void by_value(GM_ADDR x, GM_ADDR y, app::RoundTiling t) {
    Run<half>(x, y, t);
}
"""
OWN_TILING = """
void Split(uint32_t totalLength, app::RoundTiling& tiling, uint32_t& blockDim) {
    tiling = {blockDim = 4, totalLength, totalLength / 4};
}
"""
FILE = '''source = "k.cpp"
reference = "unrounded.py:same"
launch = """
app::RoundTiling t{{2, 1024, 512}};
{}
"""
[inputs]
x = {{ fill = [0.5, 1.5, 2.25, -7.75] }}
[outputs]
y = {{ dtype = "int32" }}
'''
GO = "round_half<<<2, nullptr, nullptr>>>"


@pytest.fixture
def problem(tmp_path):
    def make(launch, reference="x"):
        (tmp_path / "k.cpp").write_text(SOURCE + BY_VALUE)
        (tmp_path / "unrounded.py").write_text(f"def same(x):\n    return {reference}\n")
        (tmp_path / "kernel.toml").write_text(FILE.format(launch))
        return Problem(Kernel.load(tmp_path), shape=(1024,), dtype="float16")

    return make


@pytest.mark.parametrize(
    "launch",
    [
        f"{GO}(x, y, on_device(t))",
        f"{GO}(x, y, on_device<int64_t>({{2, shape[0], elements / 2}}))",
        "ACLRT_LAUNCH_KERNEL(by_value)(2, nullptr, x, y, &t)",
    ],
)
def test_a_tiling_reaches_the_kernel(problem, launch):
    assert tune([problem(launch)], trials=1)[0].verdict == "tie"


def test_a_tiling_in_the_hosts_memory_is_refused(problem):
    with pytest.raises(AutotuneError, match=r"kernel.toml:5: .*argument 3 .* on_device"):
        problem(f"{GO}(x, y, (GM_ADDR)&t)").tiling()


@pytest.mark.parametrize(("shift", "verdict"), [(0.0005, "tie"), (0.1, "unsupported")])
def test_only_next_to_a_tie_may_a_whole_number_round_either_way(problem, shift, verdict):
    case = problem(f"{GO}(x, y, on_device(t))", f"x.astype(float) + {shift}")
    assert tune([case], trials=1)[0].verdict == verdict


@pytest.mark.parametrize(
    ("more", "line"),
    [("", "tiling.numPerCore = per_core;"), (OWN_TILING, "Split(elements, tiling, blocks);")],
)
def test_init_fills_a_tiling_in_global_memory(cli, tmp_path, more, line):
    (tmp_path / "k.cpp").write_text(SOURCE + more)
    assert "it runs" in cli("init", tmp_path).out
    written = tomllib.loads((tmp_path / "kernel.toml").read_text())
    assert line in written["launch"].splitlines()
    assert (written["dtypes"], written["outputs"]) == (["float16"], {"y": {"dtype": "int32"}})

    case = "--shape=96x2048", "--dtype=float16"
    assert cli("tune", "--kernel", tmp_path, *case, "--trials=6", "-o", "s").status == 0
    patch = load("s").export("patch")
    subprocess.run(["patch", "-p1"], input=patch, text=True, cwd=tmp_path, check=True)
    patched = Problem(Kernel.load(tmp_path), shape=(96, 2048), dtype="float16")
    assert patched.emulate(patched.tiling()).time_us == pytest.approx(load("s")[0].tuned_us)


def test_a_macro_that_only_the_build_sets_is_named_and_guessed(cli, tmp_path):
    switched = "#if ARCH == 3510\n#elif ARCH == 2201\nconstexpr int TILE_LENGTH = 256;\n#endif"
    source = SOURCE.replace("constexpr uint32_t TILE_LENGTH = 256;", switched)
    (tmp_path / "k.cpp").write_text(source)
    assert "it runs" in cli("init", tmp_path).out
    file = tmp_path / "kernel.toml"
    file.write_text(file.read_text().replace("defines = { ARCH = 2201 }", ""))
    run = cli("tune", "--kernel", tmp_path, "--shape=96x2048", "--dtype=float16")
    assert "under an #if on ARCH, which defines can set" in run.err

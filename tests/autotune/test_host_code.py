"""The docs' snippets, in stand-ins for the vendor's host functions."""

import itertools
import random
import re
from dataclasses import replace
from pathlib import Path

import pytest

import autotune
from autotune.exports.cpp import cpp_export, distinct
from operators.transpose.case import Axes
from tests.autotune.test_shipping import examples, hit, lookup, needs_compiler, run_host

pytestmark = needs_compiler

PAGE = (Path(__file__).parents[2] / "docs/host_code.md").read_text("utf-8")
SNIPPETS = dict(re.findall(r"<!-- snippet: (\w+) -->\n```cpp\n(.*?)```", PAGE, re.S))
# Members have the vendor's types, so that a narrowing in a snippet fails here as it would there.
VENDOR = r"""
namespace ge { enum graphStatus { GRAPH_SUCCESS, MISSED }; }
struct Input {
    Shape shape;
    DataType dtype;
    const Shape& GetStorageShape() const { return shape; }
    DataType GetDataType() const { return dtype; }
};
struct Facts { uint32_t cores; uint64_t ub_bytes; };
struct GatherElementsV2CompileInfo { uint64_t totalCoreNum, ubSizePlatForm, sysWorkspaceSize; };
struct CumsumCompileInfo { int64_t core_num, ub_size; uint32_t clSize; };
struct Call : Context {
    std::vector<Input> inputs;
    Facts facts;
    int64_t number;
    bool flags[2];
    GatherElementsV2CompileInfo info{facts.cores, facts.ub_bytes, 1 << 24};
    const Input* GetInputShape(size_t n) const { return &inputs.at(n); }
    const Input* GetInputDesc(size_t n) const { return &inputs.at(n); }
    const void* GetCompileInfo() const { return &info; }
    const Facts* GetPlatformInfo() const { return &facts; }
    const Call* GetAttrs() const { return this; }
    template <class T> const T* GetAttrPointer(size_t n) const { return &flags[n]; }
    void SetBlockDim(uint32_t) = delete;
    void SetSimdNumBlocks(uint32_t value) { blocks = value; }
};
namespace Ops::Base {
bool GetConstInt(Call* call, size_t, int64_t& value) { return value = call->number, true; }
}
namespace platform_ascendc {
enum class CoreMemType { UB };
enum class NpuArch : uint32_t { DAV_3510 = 3510 };
struct PlatformAscendC {
    const Facts* facts;
    explicit PlatformAscendC(const Facts* given) : facts(given) {}
    uint32_t GetCoreNumAiv() const { return facts->cores; }
    void GetCoreMemSize(CoreMemType, uint64_t& size) const { size = facts->ub_bytes; }
    uint32_t GetLibApiWorkSpaceSize() const { return 1 << 24; }
    NpuArch GetCurNpuArch() const { return NpuArch::DAV_3510; }
};
}
template <size_t N> struct Sized { char bytes[N]; size_t GetDataSize() const { return N; } };
"""
SCOPES = {
    "gather_elements": "const auto dim = static_cast<uint64_t>(context->number);",
    "transpose": """Call* tilingContext_ = context;
        const bool isReleatedTranspsoe_ = context->flags[0];
        int64_t coreNum_ = context->facts.cores, cacheLineSize_ = 256;
        int64_t ubSize_ = static_cast<int64_t>(context->facts.ub_bytes);
        const auto& perm = context->inputs[1].shape.dims;
        struct { std::vector<int64_t> perm; int64_t permSize; }
            shapeInfo_{perm, int64_t(perm.size())};
        """,
    "cumsum": """CumsumCompileInfo own{context->facts.cores, int64_t(context->facts.ub_bytes), 256};
        const auto* compile_info = &own;""",
    "not_equal": "",
    "jacobi_svd": """Call* context_ = context;
        struct {
            struct { uint32_t nIterations; } iterInfo;
            struct { uint32_t numVectorCores; } globSetsInfo;
            struct { uint32_t ubSize; } memInfo;
        } jmData_{{uint32_t(context->number)}, {context->facts.cores},
                  {uint32_t(context->facts.ub_bytes)}};""",
}


def call(problem, is_related=False):
    case, chip = problem.keywords, problem.chip
    dtype = {"float32": "FLOAT", "bfloat16": "BF16"}.get(case["dtype"], case["dtype"].upper())
    shapes = case["shape"], case.get("index_shape", case.get("perm", ()))
    inputs = ", ".join(f"{{{{{{{str(list(shape))[1:-1]}}}}}, DT_{dtype}}}" for shape in shapes)
    number = case["axis"] - len(case["shape"]) if "axis" in case else case.get("iterations", 0)
    flags = int(case.get("exclusive", is_related)), int(case.get("reverse", 0))
    return (
        f"{{ Call c{{{{}}, {{{inputs}}}, {{{chip.cores}, {chip.ub_bytes}}}, {number}, "
        f"{{{flags[0]}, {flags[1]}}}}}; if ({problem.op}(&c) == ge::GRAPH_SUCCESS) "
        'std::printf("%zu %zu ", c.key, c.blocks), Hex(c.data, c.size); std::puts(""); }'
    )


def test_each_snippet_serves_its_entries_and_transposes_leaves_related_operators_alone(tmp_path):
    results = [result for op in SCOPES for result in examples(op)[:3]]
    operators = {result.problem.operator for result in results}
    sizes = {o.struct_name(k): s.size_bytes() for o in operators for k, s in o.structs.items()}
    declarations = VENDOR + "".join(f"using {name} = Sized<{n}>;\n" for name, n in sizes.items())
    for op, scope in SCOPES.items():
        body = f"{scope}\n{SNIPPETS[op]}return ge::MISSED;"
        declarations += f"ge::graphStatus {op}(Call* context) {{\n{body}\n}}\n"
    calls = [call(r.problem) for r in results] + [call(examples("transpose")[0].problem, True)]
    tuned = [result.tuned for result in results]
    wanted = [f"{t.tiling_key} {t.block_dim} {t.to_bytes().hex()}" for t in tuned]
    assert run_host(tmp_path, cpp_export(results), calls, declarations) == [*wanted, ""]


@pytest.fixture(scope="module")
def image():
    case = {"shape": (1, 96, 40, 30), "perm": (0, 2, 3, 1), "dtype": "float16"}
    return autotune.tune(autotune.Problem("transpose", **case), trials=4)


def test_a_transpose_is_found_by_its_reduced_axes_and_its_width(tmp_path, image):
    launched = {"shape": (96, 40, 30), "perm": (1, 2, 0)}
    hits = [launched, launched | {"dtype": "bfloat16"}, {"shape": (96, 1200), "perm": (-1, 0)}]
    misses = [
        {"dtype": "float32"},
        {"perm": (0, 3, 2, 1)},
        {"perm": (0, 2, 2, 1)},
        {"perm": (1, 0)},
    ]
    misses.append({"shape": (1, 96, 2**40, 2**40)})
    calls = [f"Show({lookup(image.problem, **change)})" for change in hits + misses]
    assert run_host(tmp_path, cpp_export([image]), calls) == [hit(image)] * 3 + ["miss"] * 5


def test_the_header_reduces_axes_as_the_tuner_does(tmp_path):
    rng, calls, wanted = random.Random(0), [], []
    for rank in itertools.islice(itertools.cycle(range(1, 9)), 160):
        shape, perm = rng.choices([1, 1, 2, 3, 5], k=rank), list(range(rank))
        for cut in rng.choices(range(rank), k=2):
            perm = perm[cut:][:: rng.choice([1, 1, -1])] + perm[:cut]
        calls.append(f"Reduced({{{str(shape)[1:-1]}}}, {{{str(perm)[1:-1]}}})")
        axes = Axes(tuple(shape), tuple(perm)).reduced()
        wanted.append("".join(f"{n}:{a} " for n, a in zip(axes.shape, axes.perm, strict=True)))
    printing = r"""void Reduced(autotune::Dims shape, autotune::Dims perm) {
        autotune::detail::Reduce(shape, perm);
        for (size_t n = 0; n < shape.rank; ++n)
            std::printf("%ld:%ld ", shape.values[n], perm.values[n]);
        std::puts(""); }"""
    assert run_host(tmp_path, cpp_export([]), calls, printing) == wanted


def test_what_else_the_heuristic_reads_tells_entries_apart_if_the_caller_gives_it(tmp_path, image):
    chip = autotune.Chip.load(image.problem.chip, cacheline=512)
    other = replace(autotune.tune(image.problem.with_chip(chip), trials=1), name="other")
    assert distinct([image, other])[1] == []
    told = "", ", 256", ", 512", ", 128", ", 256, 0, 5102"
    calls = [f"Show({lookup(image.problem)[:-2]}{more}}}))" for more in told]
    found = run_host(tmp_path, cpp_export([image, other]), calls)
    assert found == [hit(image), hit(image), hit(other), "miss", "miss"]


def test_a_program_for_the_first_header_needs_no_further_dtype_and_no_new_call(tmp_path, image):
    """`run_host`'s context has only SetBlockDim."""
    old = """enum class Few { DT_FLOAT16, DT_COMPLEX64 };
        constexpr autotune::Platform kPlatform = {64, 253952};
        static_assert(autotune::DtypeOf(Few::DT_COMPLEX64) == autotune::Dtype::kOther);
        const autotune::transpose::Case kCall{{1, 96, 40, 30}, autotune::DtypeOf(Few::DT_FLOAT16),
                                              {0, 2, 3, 1}};
        const autotune::Tiling* (*look_up)(autotune::transpose::Case, const autotune::Platform&) =
            autotune::transpose::Lookup;"""
    assert run_host(tmp_path, cpp_export([image]), ["Show(look_up(kCall, kPlatform))"], old) == [
        hit(image)
    ]

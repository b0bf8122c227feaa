"""What hosts take from the vendor's operator libraries: logging, templates, shapes and scratch."""

import shutil
import struct
import subprocess

import pytest

from operators.source.flaws import Flaw
from operators.source.texts import HEADERS
from tests.operators.source.test_host import (
    FLOAT16,
    INT32,
    INT64,
    NOTE,
    built,
    given,
    noted,
    place,
    rejection,
)

pytestmark = pytest.mark.skipif(not shutil.which("g++"), reason="needs g++")

NCHW, NHWC, ND, NCDHW = 0, 1, 2, 30

LIBRARY = {
    "note.h": NOTE,
    # The driver leaves an empty file for an include that nobody has.
    "missing/tiling/math/tanh_tiling.h": "",
    "own_log.h": """
#include "toolchain/slog.h"
#define OP_LOGE(who, format, ...) \\
    if (CheckLogLevel(OP, DLOG_ERROR)) DlogRecord(OP, DLOG_ERROR, format, ##__VA_ARGS__)
""",
    "own_log.cpp": """
#include "note.h"
#include "own_log.h"
#include "tiling/math/tanh_tiling.h"

// A host that does not ask for the tilings of composite calls may use their names.
struct RmsNormTiling { int rows = 3; };
TILING(OwnLog) {
    OP_LOGE(context, "%d rows are too few", RmsNormTiling().rows);
    return ge::GRAPH_FAILED;
}
TILING(TanhScratch) {
    uint32_t most = 0, least = 0;
    AscendC::GetTanhMaxMinTmpSize(ge::Shape({1000}), 2, false, most, least);
    return note(context, most, least);
}
""",
    "templates.cpp": """
#include "atvoss/elewise/elewise_tiling.h"
#include "note.h"
#include "op_host/tiling_util.h"
#include "tiling_base/tiling_templates_registry.h"

using namespace Ops::NN::Optiling;

template <int64_t kLongest>
struct UpTo : TilingBaseClass {
    using TilingBaseClass::TilingBaseClass;
    ge::graphStatus GetShapeAttrsInfo() override {
        length = context_->GetInputShape(0)->GetStorageShape()[0];
        OP_TILING_CHECK(length == 0, OPS_LOG_E(context_, "x is empty"), return ge::GRAPH_FAILED);
        return ge::GRAPH_SUCCESS;
    }
    ge::graphStatus GetPlatformInfo() override { return ge::GRAPH_SUCCESS; }
    bool IsCapable() override { return length <= kLongest; }
    ge::graphStatus DoOpTiling() override { return ge::GRAPH_SUCCESS; }
    ge::graphStatus DoLibApiTiling() override { return ge::GRAPH_SUCCESS; }
    ge::graphStatus GetWorkspaceSize() override { return ge::GRAPH_SUCCESS; }
    ge::graphStatus PostTiling() override { return context_->SetBlockDim(1); }
    uint64_t GetTilingKey() const override { return kLongest; }
    int64_t length;
};
REGISTER_TILING_TEMPLATE("Rows", UpTo<100>, 2);
REGISTER_TILING_TEMPLATE("Rows", UpTo<10>, 1);
TILING(Rows) { return TilingRegistry::GetInstance().DoTilingImpl(context); }

REGISTER_TILING_TEMPLATE_WITH_ARCH(ByChip, UpTo<950>, 3510, 1);
REGISTER_TILING_TEMPLATE_WITH_ARCH(ByChip, UpTo<910>, 2201, 2);
TILING(ByChip) { return TilingRegistryArch::GetInstance().DoTilingImpl(context); }

using namespace Ops::Base;
template <typename T>
struct Flow {
    using Loaded = Bind<Vec::CopyIn<T>, Placeholder::In0<T>>;
    using Graph = DAGSch<Elems<Bind<Vec::CopyOut<T>, Placeholder::Out0<T>, Loaded>>>;
};
TILING(For950) {
    ElewiseBaseTiling tiler(context);
    auto& tiling = *context->GetTilingData<EleBaseTilingData>();
    if (tiler.DoTiling<Flow<half>::Graph>(tiling)) tiler.DoTiling<Flow<bfloat16_t>::Graph>(tiling);
    return context->SetBlockDim(tiling.blockNum);
}
TILING(BothChips) {
    if (Ops::NN::OpTiling::IsRegbaseSocVersion(context)) return TileFor950(context);
    return note(context, 910);
}
""",
    "helpers.cpp": """
#include "graph/operator_reg.h"
#include "infershape_reduce_util.h"
#include "note.h"
#include "op_host/infershape_broadcast_util.h"
#include "platform/platform_info.h"
#include "tiling/tiling_api.h"
#include "tiling_base/error_log.h"
#include "util/bfloat16.h"
#include "util/const_util.h"
#include "util/fp16.h"
#include "util/platform_util.h"

TILING(Logging) {
    OP_LOGD(context, "%d", never_declared);
    OPS_LOG_I(context, "%d", never_declared);
    const std::string found = Ops::Base::ToString(context->GetInputShape(0)->GetStorageShape());
    switch (*context->GetAttrs()->GetInt(0)) {
        case 0: OP_LOGE(context, "%s and %-5lu%% of %s", 7, found); break;
        case 1: OPS_ERR_IF(true, OPS_REPORT_VECTOR_INNER_ERR("Op", "no %s", "rows"), break)
        case 2: OP_CHECK_NULL_WITH_CONTEXT(context, context->GetInputShape(1)); break;
        case 3: OP_LOGE_FOR_INVALID_SHAPE("Op", "x", found.c_str(), "a matrix"); break;
        case 4: OP_LOGE_FOR_INVALID_CONFIG_WITH_REASON("Op", "tiling", "UB", "0", "none"); break;
    }
    OP_LOGE(context, "a later error");
    return ge::GRAPH_FAILED;
}

TILING(Rounding) {
    using namespace Ops::Base;
    return note(context, CeilDiv(7, 2), CeilDiv(-7, 2), CeilDiv(7, 0), CeilAlign(33, 32),
                FloorAlign(33, 32), fp16_t(1.5f).val, bfloat16(1.5f).value);
}
TILING(OlderPlatform) {
    std::string family;
    context->GetPlatformInfo()->GetPlatformRes("version", "Short_SoC_version", family);
    return note(context, family == "Ascend910B", Ops::Base::GetAivCoreNum(context),
                context->GetPlatformInfo()->GetCoreNumByType("VectorCore"));
}
TILING(Target) {
    gert::Shape shape;
    if (!Ops::Base::GetConstIntToShape(context, 0, shape)) return ge::GRAPH_FAILED;
    return note(context, shape.GetDimNum(), shape.GetShapeSize());
}
TILING(View) {
    const gert::Stride* stride = context->GetInputStride(0);
    return note(context, context->InputIsView(0), stride ? stride->GetStride(0) : -1);
}

TILING(Softmax) {
    const ge::Shape shape({20, 64});
    const uint32_t least = AscendC::GetSoftMaxMinTmpSize(shape, 4, false);
    if (context->GetInputDesc(0)->GetDataType() == ge::DT_FLOAT16) {
        return note(context, AscendC::GetSoftMaxGradMaxTmpSize(shape, 2, false, false));
    }
    SoftMaxTiling tiling;
    AscendC::SoftMaxTilingFunc(shape, 4, 9 * least, tiling);
    return note(context, tiling.get_splitM(), tiling.get_rangeM(), tiling.get_tailM());
}
TILING(ReduceScratch) {
    using AscendC::ReducePattern;
    uint32_t most[2] = {7, 7}, least;
    const ge::Shape shape({5, 16});
    GetReduceSumMaxMinTmpSize(shape, ge::DT_FLOAT, ReducePattern::RA, true, false, most[0], least);
    GetReduceSumMaxMinTmpSize(shape, ge::DT_FLOAT, ReducePattern::R, true, false, most[1], least);
    return note(context, most[0], most[1]);
}

IMPL_OP_INFERSHAPE(Broadcast).InferShape(Ops::Base::InferShape4Broadcast);
IMPL_OP_INFERSHAPE(Reduce).InferShape(Ops::Base::InferShape4Reduce);

namespace ge {
REG_OP(Pool).INPUT(x, TensorType({DT_FLOAT})).ATTR(size, Int, 2).OP_END_FACTORY_REG(Pool)
}
static ge::graphStatus Supports(const ge::Operator& op, ge::AscendString&) {
    return op.GetInputDesc("x").GetShape().GetDimNum() ? ge::GRAPH_SUCCESS : ge::GRAPH_NULL_PTR;
}
TILING(Pool) { return note(context, context->GetInputDesc(0)->GetStorageFormat()); }
namespace ops {
struct Pool : OpDef {
    explicit Pool(const char* name) : OpDef(name) {
        using namespace ge;
        Input("x").DataType({DT_FLOAT, DT_FLOAT, DT_FLOAT, DT_FLOAT16, DT_INT32, DT_INT32})
            .Format({FORMAT_NCDHW, FORMAT_NHWC, FORMAT_NCHW, FORMAT_NHWC, FORMAT_NCHW, FORMAT_ND});
        AICore().SetCheckSupport(Supports);
    }
};
OP_ADD(Pool);
static optiling::OpCheckFuncHelper checked(FUNC_CHECK_SUPPORTED, "Pool",
                                           Pool("Pool").AICore().GetCheckSupport());
}
""",
}


@pytest.fixture(scope="module")
def host():
    return built(LIBRARY)


def integers(folder, name, *values):
    (path := folder / name).write_bytes(struct.pack(f"<{len(values)}q", *values))
    return given(name, len(values), dtype=INT64, values=path)


@pytest.mark.parametrize(
    ("spelling", "message"),
    [
        (0, "7 and [2, 3]% of ?"),
        (1, "no rows"),
        (2, "context->GetInputShape(1) is null"),
        (3, "x has the shape [2, 3]; expected a matrix"),
        (4, "the value of UB cannot be 0: none"),
    ],
)
def test_the_first_error_explains_a_refusal_however_it_is_logged(host, spelling, message):
    refusal = rejection(host, "Logging", given("x", 2, 3), ("attr", "spelling", "int", spelling))
    line = place(LIBRARY, "helpers.cpp", f"case {spelling}:")
    assert str(refusal) == f"{line}: the host: the tiling function failed: {message}"


def test_a_repository_may_define_the_logging_macros_itself(host):
    assert str(rejection(host, "OwnLog")).endswith("failed: 3 rows are too few")


@pytest.mark.parametrize(("length", "key"), [(10, 10), (11, 100)])
def test_the_first_capable_template_tiles(host, length, key):
    assert host("Rows", given("x", length))["tiling_key"] == key


@pytest.mark.parametrize(("length", "words"), [(0, "x is empty"), (101, "none of the 2 tiling")])
def test_a_case_that_no_template_tiles_is_refused(host, length, words):
    assert words in str(rejection(host, "Rows", given("x", length)))


def test_another_chips_tiling_builds_and_is_passed_over(host):
    assert host("ByChip", given("x", 1))["tiling_key"] == 910
    assert noted(host("BothChips")) == [910]


def test_a_tiling_for_the_950_alone_says_so(host):
    refusal = rejection(host, "For950")
    assert refusal.flaw is Flaw.UNSUPPORTED
    assert str(refusal).startswith(place(LIBRARY, "templates.cpp", "ElewiseBaseTiling tiler"))
    assert "is for a 950" in str(refusal)


def test_rounding_and_16_bit_floats(host):
    assert noted(host("Rounding")) == [4, -3, 7, 64, 32, 0x3E00, 0x3FC0]


def test_the_older_questions_about_the_chip_heed_the_knobs(host):
    assert noted(host("OlderPlatform", ("knob", "cores", 6))) == [1, 6, 6]


def test_an_inputs_values_are_read_as_a_shape(host, tmp_path):
    assert noted(host("Target", integers(tmp_path, "shape", 3, 5, 7))) == [3, 105]


def test_no_input_is_a_view(host):
    assert noted(host("View", given("x", 4, 4))) == [0, -1]


def test_scratch_is_known_whichever_header_is_named_for_it(host):
    assert noted(host("TanhScratch")) == [4 * 2000, 4 * 256]


def test_a_softmax_is_tiled_in_passes_that_fit_its_scratch(host):
    assert noted(host("Softmax", given("x"))) == [8, 2, 4]


def test_a_reduction_of_another_pattern_leaves_the_answer_alone(host):
    assert noted(host("ReduceScratch")) == [4 * 16 * 4, 7]


def test_a_call_that_we_lack_is_named_when_it_is_reached(host):
    refusal = rejection(host, "Softmax", given("x", dtype=FLOAT16))
    assert refusal.flaw is Flaw.UNSUPPORTED
    assert "GetSoftMaxGradMaxTmpSize is not supported" in str(refusal)


def test_broadcast_inference(host):
    def request(*shape):
        return "Broadcast", given("a", 5, 1, 3), given("b", *shape), ("output", "y", 1, 0, "")

    assert host(*request(4, 1), task="infer")["shapes"] == [[5, 4, 3]]
    assert "[[5, 1, 3], [4]] do not broadcast" in str(rejection(host, *request(4), task="infer"))


@pytest.mark.parametrize(("keep", "shape"), [(True, [1, 4, 1]), (False, [4])])
def test_reduction_inference(host, tmp_path, keep, shape):
    tensors = given("x", 5, 4, 3), integers(tmp_path, "axes", 0, -1), ("output", "y", 1, 0, "")
    reply = host("Reduce", *tensors, ("attr", "keep_dims", "bool", keep), task="infer")
    assert reply["shapes"] == [shape]


@pytest.mark.parametrize(
    ("tensor", "expected"),
    [
        (given("x", 2, 3, 4, 5), NCHW),
        (given("x", 2, 3, 4, 5, 6), NCDHW),
        (given("x", 2, 3, 4, 5, dtype=FLOAT16), NHWC),
        (given("x", 2, 3, 4, 5, dtype=INT32), ND),
    ],
)
def test_a_tensor_has_the_plainest_format_for_its_dtype_and_rank(host, tensor, expected):
    assert noted(host("Pool", tensor)) == [expected]


def test_the_host_headers_and_runtime_have_no_warnings():
    for_kernels = HEADERS / "emu" / "device", HEADERS / "kernel_operator.h"
    paths = [
        *(p for p in sorted(HEADERS.rglob("*.h")) if not any(map(p.is_relative_to, for_kernels))),
        *sorted(HEADERS.parent.glob("runtime/host*.cpp")),
    ]
    flags = "-std=c++20", "-Wall", "-Wextra", "-Werror", "-fsyntax-only"
    done = subprocess.run(
        ["g++", *flags, f"-I{HEADERS}", "-xc++", "-"],
        input="".join(f'#include "{path}"\n' for path in paths),
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stderr) == (0, "")

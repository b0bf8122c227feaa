"""Host files run unchanged against our headers: their definitions, inference and tilings."""

import shutil
import struct

import pytest

from operators.source import child, compiler
from operators.source.flaws import Flaw, Rejected

pytestmark = pytest.mark.skipif(not shutil.which("g++"), reason="needs g++")

FLOAT, FLOAT16, INT32, INT64, BF16 = 0, 1, 3, 9, 27
UB_BYTES, SYSTEM_BYTES = 196352, 16 * 2**20
CHIP = "chip", "Ascend910B2", "Ascend910B", 48, UB_BYTES, 192 * 2**20, SYSTEM_BYTES, 16384


def built(files):
    """One program holds many operators, since a build costs far more than a request."""
    units = [name for name in files if name.endswith(".cpp")]
    path = compiler.program(files, units, "host", "-O0", "-include", "emu/host/prelude.h")
    program = child.Executable(path, tuple(files), "the host")

    def ask(op, *lines, task="tile"):
        request = CHIP, ("task", task), ("op", op), *lines
        return child.ask(program, request, child.Allowance(cpu_s=5, idle_s=5))

    return ask


def given(name, *shape, dtype=FLOAT, copies=1, values=""):
    return "input", name, copies, dtype, values, *shape


def data(reply, layout):
    return struct.unpack(f"<{layout}", bytes.fromhex(reply["data"]))


def noted(reply):
    """What a host of ours has given to `note`."""
    return list(data(reply, f"{len(reply['data']) // 16}d"))


def rejection(ask, *request, **options):
    with pytest.raises(Rejected) as caught:
        ask(*request, **options)
    return caught.value


def place(files, name, words):
    return f"{name}:{files[name][: files[name].index(words)].count(chr(10)) + 1}"


NOTE = """
#pragma once
#include "register/op_impl_registry.h"

template <typename... Numbers>
ge::graphStatus note(gert::TilingContext* context, Numbers... numbers) {
    (context->GetRawTilingData()->Append(static_cast<double>(numbers)), ...);
    return context->SetBlockDim(1);
}
#define TILING(Op)                                          \\
    static ge::graphStatus Tile##Op(gert::TilingContext*);  \\
    IMPL_OP_OPTILING(Op).Tiling(Tile##Op);                  \\
    static ge::graphStatus Tile##Op(gert::TilingContext* context)
"""

FRAMEWORK = {
    "note.h": NOTE,
    "scale_tiling.h": """
#include "register/tilingdata_base.h"
namespace optiling {
BEGIN_TILING_DATA_DEF(Split)
TILING_DATA_FIELD_DEF(uint32_t, cores);
END_TILING_DATA_DEF;
BEGIN_TILING_DATA_DEF(ScaleTiling)
TILING_DATA_FIELD_DEF(uint8_t, rank);
TILING_DATA_FIELD_DEF(int64_t, elements);
TILING_DATA_FIELD_DEF_ARR(uint16_t, 3, shape);
TILING_DATA_FIELD_DEF(float, factor);
TILING_DATA_FIELD_DEF_STRUCT(Split, split);
TILING_DATA_FIELD_DEF(bool, is_half);
END_TILING_DATA_DEF;
REGISTER_TILING_DATA_CLASS(ScaleCustom, ScaleTiling)
REGISTER_TILING_DATA_CLASS(ScaleCustom_7, Split)
}
""",
    "scale.cpp": """
#include "scale_tiling.h"
#include "register/op_def_registry.h"
#include "tiling/platform/platform_ascendc.h"
namespace optiling {
static ge::graphStatus Tile(gert::TilingContext* context) {
    const gert::Shape& shape = context->GetInputShape(0)->GetStorageShape();
    OP_CHECK_IF(shape.GetDimNum() > 3, OP_LOGE(context, "rank %zu is over %s", shape.GetDimNum(),
                "three"), return ge::GRAPH_FAILED);
    uint16_t lengths[3] = {};
    for (size_t axis = 0; axis < shape.GetDimNum(); ++axis) lengths[axis] = shape[axis];
    ScaleTiling tiling;
    tiling.set_rank(shape.GetDimNum());
    tiling.set_elements(shape.GetShapeSize());
    tiling.set_shape(lengths);
    tiling.set_factor(*context->GetAttrs()->GetFloat(0));
    tiling.set_is_half(context->GetInputDesc(0)->GetDataType() == ge::DT_FLOAT16);
    const platform_ascendc::PlatformAscendC platform(context->GetPlatformInfo());
    tiling.split.set_cores(platform.GetCoreNumAiv());
    gert::TilingData* raw = context->GetRawTilingData();
    tiling.SaveToBuffer(raw->GetData(), raw->GetCapacity());
    raw->SetDataSize(tiling.GetDataSize());
    context->GetWorkspaceSizes(1)[0] = platform.GetLibApiWorkSpaceSize() + 6400 / shape[0];
    context->SetTilingKey(10 + tiling.get_is_half());
    return context->SetBlockDim(tiling.split.get_cores());
}
}
namespace ops {
struct ScaleCustom : OpDef {
    explicit ScaleCustom(const char* name) : OpDef(name) {
        Input("x").ParamType(REQUIRED).DataType({ge::DT_FLOAT16, ge::DT_FLOAT})
            .Format({ge::FORMAT_ND, ge::FORMAT_ND}).AutoContiguous();
        Output("y").DataType({ge::DT_FLOAT16, ge::DT_FLOAT}).InitValue(0);
        Output("count").DataType({ge::DT_INT32, ge::DT_INT32});
        Attr("factor").AttrType(OPTIONAL).Float(1e-6);
        SetInferShape([](gert::InferShapeContext* context) {
            *context->GetOutputShape(0) = *context->GetInputShape(0);
            return context->GetInputShape(0)->IsScalar() ? ge::GRAPH_FAILED : ge::GRAPH_SUCCESS;
        });
        SetInferDataType([](gert::InferDataTypeContext* context) {
            return context->SetOutputDataType(0, context->GetInputDataType(0));
        });
        AICore().SetTiling(optiling::Tile).AddConfig("ascend910b");
    }
};
OP_ADD(ScaleCustom);
}
""",
    "others.cpp": """
#include "ascendc/host_api/tiling/template_argument.h"
#include "note.h"
#include "scale_tiling.h"

namespace mine { struct Plain { uint8_t rank; uint64_t ub_bytes; uint32_t cores; }; }
struct Chip { uint64_t ub_bytes; uint32_t cores; };
static ge::graphStatus Parse(gert::TilingParseContext* context) {
    const platform_ascendc::PlatformAscendC platform(context->GetPlatformInfo());
    Chip* chip = context->GetCompiledInfo<Chip>();
    platform.GetCoreMemSize(platform_ascendc::CoreMemType::UB, chip->ub_bytes);
    chip->cores = platform.GetCoreNum();
    return ge::GRAPH_SUCCESS;
}
IMPL_OP_OPTILING(Parsed).TilingParse<Chip>(Parse).Tiling([](gert::TilingContext* context) {
    auto* tiling = context->GetTilingData<mine::Plain>();
    tiling->rank = 2;
    tiling->ub_bytes = context->GetCompileInfo<Chip>()->ub_bytes;
    tiling->cores = context->GetCompileInfo<Chip>()->cores;
    return context->SetBlockDim(tiling->cores);
});

TILING(InPlace) {
    optiling::Split split(context->GetRawTilingData()->GetData());
    split.set_cores(5);
    context->GetRawTilingData()->SetDataSize(split.GetDataSize());
    return context->SetBlockDim(1);
}

TILING(Attributes) {
    const gert::RuntimeAttrs* all = context->GetAttrs();
    const auto* axes = all->GetAttrPointer<gert::ContinuousVector>(4);
    return note(context, *all->GetInt(0), *all->GetAttrPointer<int32_t>(0), *all->GetFloat(1),
                *all->GetBool(2), strlen(all->GetStr(3)), axes->GetSize(),
                static_cast<const int64_t*>(axes->GetData())[1], all->GetListFloat(5)->GetData()[0],
                all->GetInt(6) == nullptr);
}
TILING(Operands) {
    const gert::StorageShape* bias = context->GetOptionalInputShape(1);
    const gert::Tensor* axis = context->GetRequiredInputTensor(2);
    return note(context, context->GetIrInputInstanceInfo(0)->GetInstanceNum(),
                context->GetDynamicInputShape(0, 1)->GetStorageShape()[0],
                bias ? bias->GetStorageShape()[0] : -1, context->GetComputeNodeInputNum(),
                *axis->GetData<int32_t>());
}
TILING(Diagonal) { return note(context, *context->GetAttrs()->GetInt(0)); }
TILING(Idle) { return ge::GRAPH_SUCCESS; }
TILING(Printing) { return printf("no tiling for this\\n"), ge::GRAPH_FAILED; }

ASCENDC_TPL_ARGS_DECL(Templated,
    ASCENDC_TPL_DTYPE_DECL(T, C_DT_FLOAT, C_DT_BF16),
    ASCENDC_TPL_UINT_DECL(TILE, ASCENDC_TPL_4_BW, ASCENDC_TPL_UI_MIX, 1, 1, 3, 64, 128),
    ASCENDC_TPL_BOOL_DECL(SPLIT, 0, 1));
ASCENDC_TPL_SEL(ASCENDC_TPL_ARGS_SEL(ASCENDC_TPL_BOOL_SEL(SPLIT, 0, 1)));
TILING(Templated) {
    ASCENDC_TPL_SEL_PARAM(context, ge::DT_BF16, *context->GetAttrs()->GetInt(0), true);
    return context->SetBlockDim(1);
}
TILING(KeyedByHand) { return context->SetTilingKey(2 << 8), context->SetBlockDim(1); }

namespace ops {
struct Attributes : OpDef {
    explicit Attributes(const char* name) : OpDef(name) {
        Attr("axis").Int();
        Attr("scale").AttrType(OPTIONAL).Float(0.5);
        Attr("keep").AttrType(OPTIONAL).Bool(true);
        Attr("mode").AttrType(OPTIONAL).String("mean");
        Attr("axes").AttrType(OPTIONAL).ListInt({0, -1});
        Attr("weights").AttrType(OPTIONAL).ListFloat({0.25});
    }
};
OP_ADD(Attributes);
struct Diagonal : OpDef {
    explicit Diagonal(const char* name) : OpDef(name) { Attr("offset").AttrType(OPTIONAL).Int(); }
};
OP_ADD(Diagonal);
struct Operands : OpDef {
    explicit Operands(const char* name) : OpDef(name) {
        Input("parts").ParamType(DYNAMIC).DataTypeList({ge::DT_FLOAT, ge::DT_FLOAT16});
        Input("bias").ParamType(OPTIONAL).Follow("parts");
        Input("axis").DataType({ge::DT_INT32}).ValueDepend(REQUIRED);
        OpAICoreConfig ours, other;
        ours.Input("axis").DataTypeList({ge::DT_INT32, ge::DT_INT64});
        other.Input("axis").DataType({ge::DT_INT8});
        AICore().AddConfig("ascend310p", other).AddConfig("ascend910b", ours);
    }
};
OP_ADD(Operands);
}
""",
}


@pytest.fixture(scope="module")
def host():
    return built(FRAMEWORK)


def test_a_macro_struct_has_natural_alignment_and_nests_at_8_bytes(host):
    reply = host("ScaleCustom", given("x", 4, 5, dtype=FLOAT16), ("attr", "factor", "float", 1.5))
    assert data(reply, "B7xq3H2xf4xI4x?7x") == (2, 20, 4, 5, 0, 1.5, 48, True)
    assert reply["struct"] == "ScaleTiling"
    inner, outer = reply["macro_structs"]
    assert (inner["name"], inner["size"], outer["size"]) == ("Split", 8, 48)
    assert [tuple(member.values()) for member in outer["members"]] == [
        ("rank", "uint8_t", 0, None),
        ("elements", "int64_t", 8, None),
        ("shape", "uint16_t", 16, 3),
        ("factor", "float", 24, None),
        ("split", "Split", 32, None),
        ("is_half", "bool", 40, None),
    ]
    assert reply["registered"] == [["ScaleCustom", "ScaleTiling"], ["ScaleCustom_7", "Split"]]


def test_a_macro_struct_may_be_built_in_the_buffer(host):
    reply = host("InPlace")
    assert (reply["struct"], data(reply, "I4x")) == ("Split", (5,))


@pytest.mark.parametrize(("dtype", "key"), [(FLOAT, 10), (FLOAT16, 11)])
def test_the_key_the_block_dim_and_the_workspace_come_back(host, dtype, key):
    reply = host("scale_custom", given("x", 64, dtype=dtype))
    assert (reply["tiling_key"], reply["block_dim"]) == (key, 48)
    assert reply["workspace_bytes"] == SYSTEM_BYTES + 100


def test_a_plain_struct_is_named_and_its_padding_is_zero(host):
    reply = host("Parsed")
    assert reply["struct"] == "mine::Plain"
    assert reply["data"] == struct.pack("<B7xQI4x", 2, UB_BYTES, 48).hex()


def test_knobs_reach_the_tiling_through_the_compile_info(host):
    reply = host("Parsed", ("knob", "cores", 7), ("knob", "ub_bytes", 4096))
    assert data(reply, "B7xQI4x") == (2, 4096, 7)
    assert reply["asked"] == [
        ["ub_bytes", "GetCoreMemSize", "others.cpp"],
        ["cores", "GetCoreNum", "others.cpp"],
    ]
    assert host("InPlace")["asked"] == []


def test_attributes_take_the_definitions_defaults(host):
    reply = host("Attributes", ("attr", "axis", "int", -2))
    assert noted(reply) == [-2, -2, 0.5, 1, 4, 2, -1, 0.25, 1]


def test_attributes_of_every_kind_are_read(host):
    values = [
        ("axis", "int", 2**32 + 3),
        ("scale", "int", 2),
        ("keep", "bool", False),
        ("mode", "text", "sum of all"),
        ("axes", "ints", 4, 5, 6),
        ("weights", "floats", -1.5),
    ]
    reply = host("Attributes", *(("attr", *value) for value in values))
    assert noted(reply) == [2**32 + 3, 3, 2, 0, 10, 3, 5, -1.5, 1]


def test_attributes_go_by_name_and_else_by_position(host):
    values = ("mode", "text", "no"), ("dim", "int", 6), ("scale", "float", 4), ("kept", "bool", 0)
    reply = host("Attributes", *(("attr", *value) for value in values))
    assert noted(reply) == [6, 6, 4, 0, 2, 2, -1, 0.25, 1]


def test_an_optional_attribute_without_a_value_is_named_when_it_is_missed(host):
    assert "reads attribute 'offset', which has no default" in str(rejection(host, "Diagonal"))


def test_a_missing_or_mistyped_attribute_is_named(host):
    assert "'axis' has no default" in str(rejection(host, "Attributes"))
    mistyped = rejection(host, "Attributes", ("attr", "axis", "text", "last"))
    assert "reads attribute 'axis' as one number" in str(mistyped)


@pytest.mark.parametrize(("biases", "expected"), [(0, [3, 8, -1, 4, -5]), (1, [3, 8, 6, 5, -5])])
def test_dynamic_optional_and_value_dependent_inputs(host, tmp_path, biases, expected):
    (path := tmp_path / "the axis").write_bytes(struct.pack("<i", -5))
    inputs = given("parts", 8, copies=3), given("bias", 6, copies=biases)
    assert noted(host("Operands", *inputs, given("axis", dtype=INT32, values=path))) == expected


def test_reading_values_that_were_not_given_names_the_input(host):
    inputs = given("parts", 8, copies=2), given("bias", copies=0), given("axis", dtype=INT32)
    assert "reads the values of 'axis'" in str(rejection(host, "Operands", *inputs))


def test_a_template_key_is_packed_and_its_arguments_come_back(host):
    reply = host("Templated", ("attr", "tile", "int", 128))
    assert reply["template_arguments"] == [BF16, 128, 1]
    assert reply["tiling_key"] == BF16 | 4 << 8 | 1 << 12  # 128 is the fifth of 1, 2, 3, 64, 128


def test_a_template_key_that_is_set_by_hand_is_unpacked(host):
    assert host("KeyedByHand")["template_arguments"] == [FLOAT, 3, 0]


def test_an_undeclared_template_argument_is_refused(host):
    refusal = rejection(host, "Templated", ("attr", "tile", "int", 5))
    assert "5 is not among the declared values of TILE" in str(refusal)


def test_describe_gives_the_definition(host):
    tensor = {"kind": "required", "dtypes": [FLOAT16, FLOAT], "value_depend": False}
    assert host("ScaleCustom", task="describe")["definition"] == {
        "type": "ScaleCustom",
        "inputs": [tensor | {"name": "x"}],
        "outputs": [
            tensor | {"name": "y", "init_value": 0},
            tensor | {"name": "count", "dtypes": [INT32, INT32], "init_value": None},
        ],
        "attrs": [{"name": "factor", "kind": "float", "required": False, "default": 1e-6}],
    }
    assert host("Idle", task="describe")["definition"] is None


def test_describe_gives_the_kind_and_default_of_each_attribute(host):
    attributes = host("Attributes", task="describe")["definition"]["attrs"]
    assert [(each["kind"], each["required"], each["default"]) for each in attributes] == [
        ("int", True, None),
        ("float", False, 0.5),
        ("bool", False, True),
        ("text", False, "mean"),
        ("ints", False, [0, -1]),
        ("floats", False, [0.25]),
    ]


def test_describe_multiplies_out_this_chips_lists_of_dtypes(host):
    inputs = host("Operands", task="describe")["definition"]["inputs"]
    assert [(each["kind"], each["dtypes"], each["value_depend"]) for each in inputs] == [
        ("dynamic", [FLOAT, FLOAT16, FLOAT, FLOAT16], False),
        ("optional", [FLOAT, FLOAT16, FLOAT, FLOAT16], False),
        ("required", [INT32, INT32, INT64, INT64], True),
    ]


def test_infer_gives_only_what_the_host_sets(host):
    reply = host("ScaleCustom", given("x", 3, 9, dtype=FLOAT16), task="infer")
    assert (reply["shapes"], reply["dtypes"]) == ([[3, 9], None], [FLOAT16, None])
    assert "InferShape failed" in str(rejection(host, "ScaleCustom", given("x"), task="infer"))


def test_a_refusal_has_the_logged_message_and_its_line(host):
    refusal = rejection(host, "ScaleCustom", given("x", 1, 2, 3, 4))
    assert refusal.flaw is Flaw.REFUSED
    assert str(refusal) == (
        f"{place(FRAMEWORK, 'scale.cpp', 'OP_CHECK_IF')}: "
        "the host: the tiling function failed: rank 4 is over three"
    )


@pytest.mark.parametrize(
    ("op", "words"),
    [
        ("Printing", "the tiling function failed: no tiling for this"),
        ("Idle", "leaves the block dim at 0"),
        ("Absent", "register no operator 'Absent', only ScaleCustom, Parsed"),
    ],
)
def test_a_host_that_gives_no_tiling_says_why(host, op, words):
    assert words in str(rejection(host, op))


def test_a_crash_names_the_hosts_line(host):
    crash = rejection(host, "ScaleCustom", given("x", 0))
    assert crash.flaw is Flaw.CRASH
    assert str(crash).startswith(place(FRAMEWORK, "scale.cpp", "6400 / shape[0]"))

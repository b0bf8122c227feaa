// An operator's definition: its inputs, outputs and attributes, and the dtypes that it takes.
#pragma once

#include <string>
#include <vector>

#include "emu/host/attribute.h"
#include "graph/operator.h"
#include "register/op_impl_registry.h"

namespace emu::host {
struct Definition;
struct Parameter;
struct Signature;
}  // namespace emu::host

namespace ops {

enum Option { IGNORE, OPTIONAL, REQUIRED, DYNAMIC, VIRTUAL };
enum class DependScope { ALL, TILING };
enum class FollowType { ALL, DTYPE, FORMAT, SHAPE };
enum class FormatCheckOption { DEFAULT, STRICT };
enum class CommentSection { CATEGORY, BRIEF, CONSTRAINTS, RESTRICTIONS, SEE, THIRDPARTYFWKCOMPAT };
enum class ScalarType {
    UINT64,
    INT64,
    UINT32,
    INT32,
    UINT16,
    INT16,
    UINT8,
    INT8,
    FLOAT32,
    FLOAT16
};

struct ScalarVar {
    ScalarType type;
    double value;
};

// These classes are handles on records that the runtime keeps, so a host compiles little of them.

class OpParamDef {
public:
    explicit OpParamDef(emu::host::Parameter& parameter) : parameter_(&parameter) {}

    OpParamDef& ParamType(Option);
    // Position k of every tensor's list is one combination.
    OpParamDef& DataType(const std::vector<ge::DataType>&);
    OpParamDef& Format(const std::vector<ge::Format>&);
    // Each of these goes with every combination of the other tensors.
    OpParamDef& DataTypeList(const std::vector<ge::DataType>&);
    OpParamDef& FormatList(const std::vector<ge::Format>& formats) { return Format(formats); }
    OpParamDef& Follow(const char* input, FollowType = FollowType::ALL);
    OpParamDef& To(const char* input) { return Follow(input); }
    OpParamDef& To(ge::DataType);
    OpParamDef& ValueDepend(Option, DependScope = DependScope::ALL);
    // What an output is filled with before the kernel starts.
    OpParamDef& InitValue(uint64_t value);
    OpParamDef& InitValue(const ScalarVar&);
    OpParamDef& InitValue(const std::vector<ScalarVar>& for_each_dtype, EMU_HERE);

    OpParamDef& UnknownShapeFormat(const std::vector<ge::Format>&) { return *this; }
    OpParamDef& DataTypeForBinQuery(const std::vector<ge::DataType>&) { return *this; }
    OpParamDef& FormatForBinQuery(const std::vector<ge::Format>&) { return *this; }
    EMU_IGNORED(AutoContiguous)
    EMU_IGNORED(IgnoreContiguous)
    EMU_IGNORED(Scalar)
    EMU_IGNORED(ScalarList)
    EMU_IGNORED(OutputShapeDependOnCompute)
    EMU_IGNORED(Version)
    EMU_IGNORED(Comment)

private:
    emu::host::Parameter* parameter_;
};

class OpAttrDef {
public:
    explicit OpAttrDef(emu::host::Attribute& attribute) : attribute_(&attribute) {}

    OpAttrDef& AttrType(Option);
    OpAttrDef& Int() { return declare(Kind::integer); }
    OpAttrDef& Float() { return declare(Kind::real); }
    OpAttrDef& Bool() { return declare(Kind::truth); }
    OpAttrDef& String() { return declare(Kind::text); }
    OpAttrDef& ListInt() { return declare(Kind::integers); }
    OpAttrDef& ListFloat() { return declare(Kind::reals); }
    OpAttrDef& ListBool() { return declare(Kind::truths); }
    OpAttrDef& ListListInt() { return declare(Kind::lists); }

    // The same, with a default.
    OpAttrDef& Int(int64_t);
    OpAttrDef& Float(float);
    OpAttrDef& Bool(bool);
    OpAttrDef& String(const char*);
    OpAttrDef& ListInt(const std::vector<int64_t>&);
    OpAttrDef& ListFloat(const std::vector<float>&);
    OpAttrDef& ListBool(const std::vector<bool>&);
    OpAttrDef& ListListInt(const std::vector<std::vector<int64_t>>&);

    EMU_IGNORED(Version)
    EMU_IGNORED(Comment)

private:
    using Kind = emu::host::Attribute::Kind;

    OpAttrDef& declare(Kind);
    OpAttrDef& declare(Kind, std::vector<long double> numbers);

    emu::host::Attribute* attribute_;
};

// What differs on one chip.
class OpAICoreConfig {
public:
    OpAICoreConfig(const char* chip = nullptr);
    OpAICoreConfig(const OpAICoreConfig&);
    OpAICoreConfig& operator=(const OpAICoreConfig&);

    OpParamDef& Input(const char* name);
    OpParamDef& Output(const char* name);

    EMU_IGNORED(DynamicCompileStaticFlag)
    EMU_IGNORED(DynamicFormatFlag)
    EMU_IGNORED(DynamicRankSupportFlag)
    EMU_IGNORED(DynamicShapeSupportFlag)
    EMU_IGNORED(NeedCheckSupportFlag)
    EMU_IGNORED(PrecisionReduceFlag)
    OpAICoreConfig& ExtendCfgInfo(const char*, const char*) { return *this; }

private:
    friend class OpAICoreDef;

    emu::host::Signature* signature_;
};

class OpAICoreDef {
public:
    explicit OpAICoreDef(emu::host::Definition& definition) : definition_(&definition) {}

    OpAICoreDef& SetTiling(gert::OpImplRegisterV2::TilingKernelFunc, EMU_HERE);
    OpAICoreDef& AddConfig(const char* chip, const OpAICoreConfig& = {});

    optiling::OP_CHECK_FUNC GetCheckSupport() const { return nullptr; }
    optiling::OP_CHECK_FUNC GetOpSelectFormat() const { return nullptr; }
    EMU_IGNORED(SetCheckSupport)
    EMU_IGNORED(SetOpSelectFormat)
    EMU_IGNORED(SetOpSupportInfo)
    EMU_IGNORED(SetOpSpecInfo)
    EMU_IGNORED(SetParamGeneralize)
    EMU_IGNORED(LaunchWithZeroEleOutputTensors)

private:
    emu::host::Definition* definition_;
};

class OpDef {
public:
    explicit OpDef(const char* type);

    OpParamDef& Input(const char* name);
    OpParamDef& Output(const char* name);
    OpAttrDef& Attr(const char* name);
    OpAICoreDef& AICore() { return ai_core_; }
    OpDef& SetInferShape(gert::OpImplRegisterV2::InferShapeKernelFunc);
    OpDef& SetInferDataType(gert::OpImplRegisterV2::InferDataTypeKernelFunc);

    EMU_IGNORED(SetInferShapeRange)
    EMU_IGNORED(FormatMatchMode)
    EMU_IGNORED(EnableFallBack)
    EMU_IGNORED(Comment)

private:
    emu::host::Definition* definition_;
    OpAICoreDef ai_core_;
};

}  // namespace ops

namespace emu::host {

// `define` runs after main has started, when every constant that it reads is ready.
bool add_definition(const char* type, void (*define)());

}  // namespace emu::host

#define OP_ADD(Type, ...) EMU_REGISTER ::emu::host::add_definition(#Type, [] { Type{#Type}; })

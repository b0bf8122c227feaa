// How a host registers an operator's functions.
#pragma once

#include <initializer_list>

#include "emu/host/listed.h"
#include "exe_graph/runtime/infer_shape_context.h"
#include "exe_graph/runtime/tiling_context.h"

namespace emu::host {
struct Operator;
}

// A setting that matters only to CANN's graph compiler or to its generated API.
#define EMU_IGNORED(Setting)          \
    template <typename... Values>     \
    auto& Setting(const Values&...) { \
        return *this;                 \
    }

namespace gert {

enum TilingPlacement { TILING_ON_HOST, TILING_ON_AICPU };

class OpImplRegisterV2 {
public:
    using TilingKernelFunc = ge::graphStatus (*)(TilingContext*);
    using TilingParseFunc = ge::graphStatus (*)(TilingParseContext*);
    using InferShapeKernelFunc = ge::graphStatus (*)(InferShapeContext*);
    using InferDataTypeKernelFunc = ge::graphStatus (*)(InferDataTypeContext*);
    using Indices = std::initializer_list<int32_t>;

    explicit OpImplRegisterV2(const char* type);

    OpImplRegisterV2& Tiling(TilingKernelFunc, size_t most_bytes = 0, EMU_HERE);
    template <typename CompileInfo>
    OpImplRegisterV2& TilingParse(TilingParseFunc parse) {
        return set_parse(parse, []() -> void* { return new CompileInfo(); });
    }
    OpImplRegisterV2& InferShape(InferShapeKernelFunc);
    OpImplRegisterV2& InferDataType(InferDataTypeKernelFunc);
    OpImplRegisterV2& InferOutDataTypeSameWithFirstInput();

    // The inputs whose values the host reads.
    OpImplRegisterV2& InputsDataDependency(Indices inputs);
    OpImplRegisterV2& TilingInputsDataDependency(Indices inputs,
                                                 std::initializer_list<TilingPlacement> = {}) {
        return InputsDataDependency(inputs);
    }

    // An attribute that follows those of the definition.
    OpImplRegisterV2& PrivateAttr(const char* name);
    OpImplRegisterV2& PrivateAttr(const char* name, long double value);
    OpImplRegisterV2& PrivateAttr(const char* name, const char* value);
    OpImplRegisterV2& PrivateAttr(const char* name, const std::vector<int64_t>& values);

    OpImplRegisterV2& HostInputs(Indices) { return *this; }
    OpImplRegisterV2& NullableOutputs(Indices) { return *this; }
    OpImplRegisterV2& OutputShapeDependOnCompute(Indices) { return *this; }
    EMU_IGNORED(InferShapeRange)
    EMU_IGNORED(GenSimplifiedKey)

private:
    OpImplRegisterV2& set_parse(TilingParseFunc, void* (*new_compile_info)());

    emu::host::Operator* operator_;
};

}  // namespace gert

#define IMPL_OP(type) EMU_REGISTER ::gert::OpImplRegisterV2(#type)
#define IMPL_OP_OPTILING(type) EMU_REGISTER ::gert::OpImplRegisterV2(#type)
#define IMPL_OP_INFERSHAPE(type) EMU_REGISTER ::gert::OpImplRegisterV2(#type)

// A node as the graph compiler shows it to an OpDef's checks of support and choices of format.
// No graph compiler runs here, so these functions are built and never called.
#pragma once

#include <string>

#include "graph/ascend_string.h"
#include "graph/tensor.h"
#include "graph/types.h"

namespace ge {

class TensorDesc {
public:
    Shape GetShape() const { return {}; }
    Shape GetOriginShape() const { return {}; }
    DataType GetDataType() const { return DT_UNDEFINED; }
    Format GetFormat() const { return FORMAT_ND; }
    Format GetOriginFormat() const { return FORMAT_ND; }
};

class Operator {
public:
    Operator() = delete;

    std::string GetName() const { return {}; }
    graphStatus GetName(AscendString&) const { return GRAPH_FAILED; }
    graphStatus GetAttr(const auto&, auto&) const { return GRAPH_FAILED; }
    TensorDesc GetInputDesc(const auto&) const { return {}; }
    TensorDesc GetOutputDesc(const auto&) const { return {}; }
    TensorDesc GetInputDescByName(const char*) const { return {}; }
    TensorDesc GetOutputDescByName(const char*) const { return {}; }
};

}  // namespace ge

#define FUNC_CHECK_SUPPORTED "check_supported"
#define FUNC_OP_SELECT_FORMAT "op_select_format"

namespace optiling {

using OP_CHECK_FUNC = ge::graphStatus (*)(const ge::Operator&, ge::AscendString&);

struct OpCheckFuncHelper {
    OpCheckFuncHelper(const char* /*kind*/, const char* /*type*/, OP_CHECK_FUNC) {}
};

}  // namespace optiling

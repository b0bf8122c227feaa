// The task `infer`: the outputs' shapes and dtypes, by the host's own functions.
#include "host.h"

namespace emu::host {
namespace {

Json if_known(const gert::Shape* shape) {
    if (!shape) return {};
    std::vector<Json> lengths;
    for (size_t axis = 0; axis < shape->GetDimNum(); ++axis) {
        if (shape->GetDim(axis) < 0) return {};
        lengths.emplace_back(shape->GetDim(axis));
    }
    return lengths;
}

Json if_known(ge::DataType dtype) {
    return dtype == ge::DT_UNDEFINED ? Json() : Json(static_cast<int>(dtype));
}

}  // namespace

Json::Members infer(const Operator& op) {
    gert::ComputeNodeInfo call = requested_call(op);
    gert::InferDataTypeContext for_dtypes(call);
    if (op.infer_dtypes && op.infer_dtypes(&for_dtypes) != ge::GRAPH_SUCCESS) {
        refuse("InferDataType");
    }
    gert::InferShapeContext for_shapes(call);
    if (op.infer_shapes && op.infer_shapes(&for_shapes) != ge::GRAPH_SUCCESS) refuse("InferShape");

    std::vector<Json> shapes, dtypes;
    for (const auto& [first, copies] : call.outputs.positions) {
        shapes.push_back(copies ? if_known(for_shapes.inferred(first)) : Json());
        dtypes.push_back(copies ? if_known(for_dtypes.inferred(first)) : Json());
    }
    return {{"shapes", shapes}, {"dtypes", dtypes}};
}

}  // namespace emu::host

namespace gert {

InferShapeContext::InferShapeContext(ComputeNodeInfo& node)
    : ExtendedKernelContext(node), inferred_(node.GetOutputsNum()) {}

Shape* InferShapeContext::GetOutputShape(size_t index) {
    if (index >= inferred_.size()) return nullptr;
    if (!inferred_[index]) inferred_[index] = new Shape;
    return inferred_[index];
}

InferDataTypeContext::InferDataTypeContext(ComputeNodeInfo& node)
    : ExtendedKernelContext(node), inferred_(node.GetOutputsNum(), ge::DT_UNDEFINED) {}

ge::graphStatus InferDataTypeContext::SetOutputDataType(size_t index, ge::DataType dtype) {
    if (index >= inferred_.size()) return ge::GRAPH_FAILED;
    node_.outputs.tensors[index].SetDataType(inferred_[index] = dtype);
    return ge::GRAPH_SUCCESS;
}

}  // namespace gert

// The shape helpers that CANN gives to hosts: reading shapes from inputs, and inferring them.
#include "emu/host/library_log.h"
#include "infershape_reduce_util.h"
#include "op_host/infershape_broadcast_util.h"
#include "op_host/infershape_elewise_util.h"
#include "util/const_util.h"

namespace emu::host {
namespace {

template <typename Element>
bool read_as(const gert::Tensor& tensor, std::vector<int64_t>& values, Where where) {
    const int64_t count = tensor.GetShapeSize();
    const Element* first = count ? tensor.GetData<Element>() : nullptr;
    if (count && !first) return log_error({"an input has no values"}, where), false;
    values.assign(first, first + count);
    return true;
}

}  // namespace

bool read_integers(const gert::Tensor* tensor, std::vector<int64_t>& values, Where where) {
    switch (tensor ? tensor->GetDataType() : ge::DT_UNDEFINED) {
        case ge::DT_INT32: return read_as<int32_t>(*tensor, values, where);
        case ge::DT_UINT32: return read_as<uint32_t>(*tensor, values, where);
        case ge::DT_INT64:
        case ge::DT_UINT64: return read_as<int64_t>(*tensor, values, where);
        default: return log_error({"an input is not of 32- or 64-bit integers"}, where), false;
    }
}

bool read_shape(const gert::Tensor* tensor, gert::Shape& shape, Where where) {
    std::vector<int64_t> lengths;
    if (!read_integers(tensor, lengths, where)) return false;
    shape.SetScalar();
    for (const int64_t length : lengths) shape.AppendDim(length);
    return true;
}

ge::graphStatus reduce_shape(const gert::Shape& shape, const std::vector<int64_t>& axes,
                             bool keeps_dims, gert::Shape& result) {
    const int64_t rank = shape.GetDimNum(), addressable = rank ? rank : 1;
    bool is_reduced[gert::Shape::kMaxDimNum] = {};
    for (const int64_t axis : axes) {
        if (!Ops::Base::CheckAxisBounds(addressable, axis)) {
            log_error({"%s has no axis %d", Ops::Base::ToString(shape), axis}, {});
            return ge::GRAPH_FAILED;
        }
        is_reduced[(axis + addressable) % addressable] = true;
    }
    gert::Shape kept;
    for (int64_t axis = 0; axis < rank; ++axis) {
        if (keeps_dims || !is_reduced[axis]) kept.AppendDim(is_reduced[axis] ? 1 : shape[axis]);
    }
    result = kept;
    return ge::GRAPH_SUCCESS;
}

}  // namespace emu::host

namespace Ops::Base {

std::string ToString(const gert::Shape& shape) { return emu::host::Shape2String(shape); }

std::string ToString(const std::vector<const gert::Shape*>& shapes) {
    std::string text;
    for (const gert::Shape* shape : shapes) text += (text.empty() ? "" : ", ") + ToString(*shape);
    return "[" + text + "]";
}

bool BroadcastShape(const std::vector<const gert::Shape*>& shapes, gert::Shape* result) {
    gert::Shape common;
    for (const gert::Shape* shape : shapes) {
        while (common.GetDimNum() < shape->GetDimNum()) common.AppendDim(1);
    }
    for (const gert::Shape* shape : shapes) {
        const size_t lead = common.GetDimNum() - shape->GetDimNum();
        for (size_t axis = 0; axis < shape->GetDimNum(); ++axis) {
            const int64_t own = shape->GetDim(axis);
            if (common[lead + axis] == 1) common[lead + axis] = own;
            if (own == 1 || own == common[lead + axis]) continue;
            emu::host::log_error({"the shapes %s do not broadcast", ToString(shapes)}, {});
            return false;
        }
    }
    *result = common;
    return !shapes.empty();
}

bool BroadcastShape(const gert::Shape* left, const gert::Shape* right, gert::Shape* result) {
    return BroadcastShape({left, right}, result);
}

ge::graphStatus InferShape4Broadcast(gert::InferShapeContext* context, size_t input_count) {
    std::vector<const gert::Shape*> shapes;
    while (shapes.size() < input_count) {
        shapes.push_back(context->GetInputShape(shapes.size()));
        if (!shapes.back()) return ge::GRAPH_FAILED;
    }
    gert::Shape* result = context->GetOutputShape(0);
    return result && BroadcastShape(shapes, result) ? ge::GRAPH_SUCCESS : ge::GRAPH_FAILED;
}

ge::graphStatus InferShape4Broadcast(gert::InferShapeContext* context) {
    return InferShape4Broadcast(context, 2);
}

ge::graphStatus InferShape4Elewise(gert::InferShapeContext* context) {
    return InferShape4Broadcast(context, 1);
}

ge::graphStatus InferShape4Reduce(gert::InferShapeContext* context) {
    const gert::Shape* shape = context->GetInputShape(0);
    const bool* keeps_dims = context->GetAttrs()->GetBool(0, {});
    gert::Shape* result = context->GetOutputShape(0);
    std::vector<int64_t> axes;
    if (!shape || !keeps_dims || !result ||
        !emu::host::read_integers(context->GetInputTensor(1), axes, {})) {
        return ge::GRAPH_FAILED;
    }
    return emu::host::reduce_shape(*shape, axes, *keeps_dims, *result);
}

}  // namespace Ops::Base

// Shape inference for a reduction.
#pragma once

#include "exe_graph/runtime/infer_shape_context.h"
#include "log/log.h"
#include "util/shape_util.h"

namespace emu::host {

ge::graphStatus reduce_shape(const gert::Shape&, const std::vector<int64_t>& axes, bool keeps_dims,
                             gert::Shape& result);

}  // namespace emu::host

namespace Ops::Base {

template <typename T>
ge::graphStatus ReduceDimsWithKeepDims(const gert::Shape* shape, const T* axes, int32_t count,
                                       gert::Shape* result) {
    return emu::host::reduce_shape(*shape, {axes, axes + count}, true, *result);
}

template <typename T>
ge::graphStatus ReduceDimsWithoutKeepDims(const gert::Shape* shape, const T* axes, int32_t count,
                                          gert::Shape* result) {
    return emu::host::reduce_shape(*shape, {axes, axes + count}, false, *result);
}

template <typename T>
ge::graphStatus ReduceDims(const gert::Shape* shape, const gert::Tensor* axes, int32_t count,
                           bool keeps_dims, gert::Shape* result) {
    const T* first = axes->GetData<T>();
    return emu::host::reduce_shape(*shape, {first, first + count}, keeps_dims, *result);
}

// The second input holds the axes, and the first attribute says whether to keep them.
ge::graphStatus InferShape4Reduce(gert::InferShapeContext*);

}  // namespace Ops::Base

// Shapes that are partly unknown, and the range of an axis.
#pragma once

#include "exe_graph/runtime/shape.h"
#include "graph/types.h"

namespace Ops::Base {

inline bool IsUnknownRank(const gert::Shape& shape) {
    return shape == gert::Shape{ge::UNKNOWN_DIM_NUM};
}

inline void SetUnknownRank(gert::Shape& shape) { shape = {ge::UNKNOWN_DIM_NUM}; }

inline bool IsUnknownShape(const gert::Shape& shape) {
    size_t known = 0;
    while (known < shape.GetDimNum() && shape[known] != ge::UNKNOWN_DIM) ++known;
    return known < shape.GetDimNum();
}

inline void SetUnknownShape(int64_t rank, gert::Shape& shape) {
    if (rank >= 0) shape.SetScalar();
    while (rank-- > 0) shape.AppendDim(ge::UNKNOWN_DIM);
}

// A negative axis counts from the end. A scalar has the axis 0.
template <typename Rank, typename Axis>
bool CheckAxisBounds(Rank rank, Axis axis) {
    const int64_t count = rank, index = axis;
    return index == 0 || (-count <= index && index < count);
}

}  // namespace Ops::Base

// Shape inference by NumPy's rules of broadcasting.
#pragma once

#include "exe_graph/runtime/infer_shape_context.h"

namespace Ops::Base {

bool BroadcastShape(const std::vector<const gert::Shape*>& shapes, gert::Shape* result);
bool BroadcastShape(const gert::Shape* left, const gert::Shape* right, gert::Shape* result);

// The first output's shape, from those of the first two inputs, or of so many.
ge::graphStatus InferShape4Broadcast(gert::InferShapeContext*);
ge::graphStatus InferShape4Broadcast(gert::InferShapeContext*, size_t input_count);

}  // namespace Ops::Base

// Shape inference for an elementwise operator.
#pragma once

#include "exe_graph/runtime/infer_shape_context.h"

namespace Ops::Base {

// The first output has the shape of the first input.
ge::graphStatus InferShape4Elewise(gert::InferShapeContext*);

}  // namespace Ops::Base

// The tiling helpers at their older path, with the arithmetic that vLLM adds there.
#pragma once

#include "op_host/tiling_util.h"
#include "util/math_util.h"

namespace Ops::Transformer {
using Base::CeilAlign;
using Base::CeilDiv;
}  // namespace Ops::Transformer

// The tiling helpers, under the namespaces of the operator libraries.
#pragma once

#include "emu/host/tiling_helpers.h"

namespace Ops::NN::OpTiling {
using namespace emu::host::tiling_helpers;
}
namespace Ops::Math::OpTiling {
using namespace emu::host::tiling_helpers;
}
namespace Ops::Cv::OpTiling {
using namespace emu::host::tiling_helpers;
}

// Operators carry copies of these declarations without the definitions, so the runtime has those.
namespace Ops::Transformer::OpTiling {
bool IsRegbaseSocVersion(const gert::TilingContext*);
bool IsRegbaseSocVersion(const gert::TilingParseContext*);
const gert::Shape& EnsureNotScalar(const gert::Shape&);
}  // namespace Ops::Transformer::OpTiling

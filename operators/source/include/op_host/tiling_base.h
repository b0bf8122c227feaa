// The base of tiling templates, under the namespaces of the operator libraries.
#pragma once

#include "emu/host/tiling_class.h"

namespace Ops::NN::Optiling {
using namespace emu::host::tiling_class;
}
namespace Ops::Math::OpTiling {
using namespace emu::host::tiling_class;
}
namespace Ops::Cv::OpTiling {
using namespace emu::host::tiling_class;
}
namespace Ops::Transformer::OpTiling {
using namespace emu::host::tiling_class;
}

// The tiling of a 950's elementwise kernels. Hosts for both chips hold one, and leave it empty.
#pragma once

#include <cstdint>

namespace Ops::Base {

// Of CANN's size, so that a struct which holds one keeps its layout.
struct EleBaseTilingData {
    uint64_t words[10];
};
using EleBaseTilingDataV2 = EleBaseTilingData;

}  // namespace Ops::Base

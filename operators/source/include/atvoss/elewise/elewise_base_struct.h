// The tiling of a 950's elementwise kernels. Hosts for both chips hold one, and leave it empty.
#pragma once

#include <cstdint>

namespace Ops::Base {

// Of CANN's size, so that a struct which holds one keeps its layout.
struct EleBaseTilingData {
    int64_t dim0;
    int32_t coreNum, ubFormer;
    int64_t blockFormer, blockNum;
    int64_t ubLoopOfFormerBlock, ubLoopOfTailBlock, ubTailOfFormerBlock, ubTailOfTailBlock;
    int64_t elemNum;
    uint64_t scheMode;
};
using EleBaseTilingDataV2 = EleBaseTilingData;

}  // namespace Ops::Base

// Every core takes an equal share, however short the tensor is.
#include "../op_kernel/center_tiling.h"
#include "register/op_impl_registry.h"
#include "tiling/platform/platform_ascendc.h"

namespace optiling {

#define TILE_BYTES 4096

static uint64_t CeilDiv(uint64_t a, uint64_t b) { return (a + b - 1) / b; }

static ge::graphStatus TileCenter(gert::TilingContext* context) {
    const platform_ascendc::PlatformAscendC platform(context->GetPlatformInfo());
    const uint64_t length = context->GetInputShape(0)->GetStorageShape().GetShapeSize();
    const uint64_t blocks = CeilDiv(length, BLOCK_FLOATS);

    CenterTilingData* tiling = context->GetTilingData<CenterTilingData>();
    tiling->length = length;
    tiling->coreLength = CeilDiv(blocks, platform.GetCoreNumAiv()) * BLOCK_FLOATS;
    tiling->tileLength = TILE_BYTES / sizeof(float);
    tiling->perElement = 1.0f / length;

    const uint32_t cores = CeilDiv(length, tiling->coreLength);
    context->SetBlockDim(cores);
    context->SetTilingKey(GET_TPL_TILING_KEY(static_cast<uint64_t>(cores > 1)));
    context->SetScheduleMode(1);  // SyncAll needs all cores at once
    const size_t sumsBytes = cores * BLOCK_FLOATS * sizeof(float);
    context->GetWorkspaceSizes(1)[0] = platform.GetLibApiWorkSpaceSize() + sumsBytes;
    return ge::GRAPH_SUCCESS;
}

IMPL_OP_OPTILING(Center).Tiling(TileCenter);

}  // namespace optiling

// Whole rows go to each core, and as many at a time as MOST_ROWS and UB allow.
#include <algorithm>

#include "register/op_def_registry.h"
#include "row_norm_tiling.h"
#include "tiling/platform/platform_ascendc.h"

namespace optiling {

constexpr uint32_t MOST_ROWS = 1;
constexpr uint32_t BUFFER_NUM = 1;
constexpr uint32_t BLOCK_BYTES = 32;

static uint32_t CeilDiv(uint32_t a, uint32_t b) { return (a + b - 1) / b; }

static ge::graphStatus TileRowNorm(gert::TilingContext* context) {
    const platform_ascendc::PlatformAscendC platform(context->GetPlatformInfo());
    uint64_t ubBytes = 0;
    platform.GetCoreMemSize(platform_ascendc::CoreMemType::UB, ubBytes);

    const gert::Shape& shape = context->GetInputShape(0)->GetStorageShape();
    const uint32_t rows = shape.GetDim(0), cols = shape.GetDim(1);
    const bool isHalf = context->GetInputDesc(0)->GetDataType() == ge::DT_FLOAT16;
    const uint32_t itemBytes = isHalf ? 2 : 4;
    const uint32_t pitch = CeilDiv(cols * itemBytes, BLOCK_BYTES) * BLOCK_BYTES / itemBytes;

    // Gamma, a row in float32 and its squares are there whatever the tile.
    const uint64_t fixedBytes = 3 * uint64_t{pitch} * sizeof(float);
    const uint64_t rowBytes = 2 * uint64_t{BUFFER_NUM} * pitch * itemBytes;
    if (fixedBytes + rowBytes > ubBytes) return ge::GRAPH_FAILED;
    const uint32_t coreRows = CeilDiv(rows, platform.GetCoreNumAiv());
    const uint32_t fitting = (ubBytes - fixedBytes) / rowBytes;

    RowNormTilingData tiling;
    tiling.set_rows(rows);
    tiling.set_cols(cols);
    tiling.set_pitch(pitch);
    tiling.set_coreRows(coreRows);
    tiling.set_tileRows(std::min({MOST_ROWS, fitting, coreRows}));
    tiling.set_buffers(BUFFER_NUM);
    tiling.set_perCol(1.0f / cols);
    tiling.set_epsilon(*context->GetAttrs()->GetFloat(0));
    gert::TilingData* data = context->GetRawTilingData();
    tiling.SaveToBuffer(data->GetData(), data->GetCapacity());
    data->SetDataSize(tiling.GetDataSize());
    context->SetTilingKey(isHalf ? 1 : 2);
    context->SetBlockDim(CeilDiv(rows, coreRows));
    context->GetWorkspaceSizes(1)[0] = 0;
    return ge::GRAPH_SUCCESS;
}

}  // namespace optiling

namespace ops {

class RowNorm : public OpDef {
public:
    explicit RowNorm(const char* name) : OpDef(name) {
        Input("x")
            .ParamType(REQUIRED)
            .DataType({ge::DT_FLOAT16, ge::DT_FLOAT})
            .Format({ge::FORMAT_ND, ge::FORMAT_ND});
        Input("gamma")
            .ParamType(REQUIRED)
            .DataType({ge::DT_FLOAT, ge::DT_FLOAT})
            .Format({ge::FORMAT_ND, ge::FORMAT_ND});
        Output("y")
            .ParamType(REQUIRED)
            .DataType({ge::DT_FLOAT16, ge::DT_FLOAT})
            .Format({ge::FORMAT_ND, ge::FORMAT_ND});
        Attr("epsilon").AttrType(OPTIONAL).Float(1e-6);
        AICore().SetTiling(optiling::TileRowNorm).AddConfig("ascend910b");
    }
};

OP_ADD(RowNorm);

}  // namespace ops

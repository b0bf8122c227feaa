// What a host asks about the composite calls of its kernel. Header-only, for launchers' sake.
#pragma once

#include "emu/host/scratch/elementwise.h"
#include "emu/host/scratch/reshaping.h"
#include "emu/host/scratch/rows.h"
#include "emu/host/unsupported.h"

namespace AscendC {

using TensorShape = ge::Shape;
enum class TopKMode { TOPK_NORMAL, TOPK_NSMALL };

EMU_UNSUPPORTED(GetAscendDequantMaxMinTmpSize)
EMU_UNSUPPORTED(GetLayerNormMaxMinTmpSize)
EMU_UNSUPPORTED(GetLayerNormNDTilingInfo)
EMU_UNSUPPORTED(GetNormalizeMaxMinTmpSize)
EMU_UNSUPPORTED(GetWelfordUpdateMaxMinTmpSize)
EMU_UNSUPPORTED(GetWelfordFinalizeMaxMinTmpSize)
EMU_UNSUPPORTED(GetSoftMaxFlashV2MaxTmpSize)
EMU_UNSUPPORTED(GetSoftMaxFlashV2MinTmpSize)
EMU_UNSUPPORTED(SoftMaxFlashV2TilingFunc)
EMU_UNSUPPORTED(GetSoftMaxGradMaxTmpSize)
EMU_UNSUPPORTED(GetSoftMaxGradMinTmpSize)
EMU_UNSUPPORTED(SoftMaxGradTilingFunc)
EMU_UNSUPPORTED(GetSortMaxMinTmpSize)
EMU_UNSUPPORTED(GetTopKMaxMinTmpSize)
EMU_UNSUPPORTED(TopKTilingFunc)

}  // namespace AscendC

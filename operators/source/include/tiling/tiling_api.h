// What a host asks about the composite calls of its kernel. Launchers use it too: it is
// header-only.
#pragma once

#include "emu/host/scratch/elementwise.h"
#include "emu/host/scratch/reshaping.h"
#include "emu/host/scratch/rows.h"
#include "emu/host/unsupported.h"

namespace AscendC {

using TensorShape = ge::Shape;
enum class TopKMode { TOPK_NORMAL, TOPK_NSMALL };

EMU_UNSUPPORTED(GetLayerNormMaxMinTmpSize)
EMU_UNSUPPORTED(GetLayerNormNDTilingInfo)
EMU_UNSUPPORTED(GetNormalizeMaxMinTmpSize)
EMU_UNSUPPORTED(GetWelfordUpdateMaxMinTmpSize)
EMU_UNSUPPORTED(GetWelfordFinalizeMaxMinTmpSize)
EMU_UNSUPPORTED(GetSortMaxMinTmpSize)
EMU_UNSUPPORTED(GetTopKMaxMinTmpSize)
EMU_UNSUPPORTED(TopKTilingFunc)

}  // namespace AscendC

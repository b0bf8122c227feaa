// What a host asks about the composite calls of its kernel. Launchers use it too: it is
// header-only.
#pragma once

#include "emu/host/scratch/elementwise.h"
#include "emu/host/scratch/reshaping.h"
#include "emu/host/scratch/rows.h"

// Hosts often call these only for another chip or dtype, so they build, and fail if they are
// reached.
#define EMU_UNSUPPORTED(function)                                             \
    template <typename... Arguments>                                          \
    bool function(Arguments&&...) {                                           \
        emu::fail(emu::Flaw::unsupported, {}, #function " is not supported"); \
    }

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

#undef EMU_UNSUPPORTED

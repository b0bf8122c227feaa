// Short ways to ask about the chip, from either kind of tiling context.
#pragma once

#include "exe_graph/runtime/tiling_context.h"
#include "log/log.h"
#include "tiling/platform/platform_ascendc.h"

namespace Ops::Base {

// Templates, as in CANN, so that a host's own function of the same name is preferred.

uint32_t GetAivCoreNum(const auto*, EMU_HERE) {
    return emu::told_vector_cores("GetAivCoreNum", where);
}
uint32_t GetAicCoreNum(const auto*, EMU_HERE) {
    return emu::told_cube_cores("GetAicCoreNum", where);
}
uint32_t GetUbSize(const auto*, EMU_HERE) { return emu::told_ub_bytes("GetUbSize", where); }
uint32_t GetWorkspaceSize(const auto*) { return emu::chip().system_workspace_bytes; }

// CANN gives these figures on every chip, though a 910B has no SIMT unit and no NDDMA.
uint32_t GetUbBlockSize(const auto*) { return 32; }
uint32_t GetVRegSize(const auto*) { return 256; }
uint32_t GetCacheLineSize(const auto*) { return 256; }
uint32_t GetSectorCacheLineSize(const auto*) { return 128; }
uint32_t GetSimtMaxThreadNum(const auto*) { return 2048; }
uint32_t GetSimtMaxDCacheSize(const auto*) { return 128 << 10; }
uint32_t GetNddmaDcacheSize(const auto*) { return 8 << 10; }

}  // namespace Ops::Base

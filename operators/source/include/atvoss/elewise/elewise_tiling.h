// What tiles a 950's elementwise kernels. A host for both chips has to build, and never gets here.
#pragma once

#include "atvoss/elewise/elewise_base_struct.h"
#include "atvoss/util/dag.h"
#include "emu/host/unsupported.h"
#include "exe_graph/runtime/tiling_context.h"
#include "util/math_util.h"
#include "util/platform_util.h"

namespace Ops::Base {

struct ElewiseCompileInfo {
    bool isAscendC = false;
    uint64_t coreNum = 0, ubSize = 0;
};

class ElewiseBaseTiling {
public:
    explicit ElewiseBaseTiling(gert::TilingContext*, EMU_HERE) {
        emu::fail(emu::Flaw::unsupported, where, "ElewiseBaseTiling is for a 950, not for a 910B");
    }

    EMU_UNSUPPORTED(DoTiling)
    EMU_UNSUPPORTED(DoTiling24B)
    EMU_UNSUPPORTED(DoTiling32B)
    EMU_UNSUPPORTED(GetBlockDim)
    EMU_UNSUPPORTED(SetScalar)
};

}  // namespace Ops::Base

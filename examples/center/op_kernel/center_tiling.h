// What the host and the kernel share.
#pragma once

#include <cstdint>

#include "ascendc/host_api/tiling/template_argument.h"

constexpr uint32_t BLOCK_FLOATS = 8;

struct CenterTilingData {
    uint64_t length;
    uint64_t coreLength;
    uint32_t tileLength;
    float perElement;
};

// One core has nobody to wait for.
ASCENDC_TPL_ARGS_DECL(Center, ASCENDC_TPL_BOOL_DECL(IS_SHARED, 0, 1));
ASCENDC_TPL_SEL(ASCENDC_TPL_ARGS_SEL(ASCENDC_TPL_BOOL_SEL(IS_SHARED, 0, 1)));

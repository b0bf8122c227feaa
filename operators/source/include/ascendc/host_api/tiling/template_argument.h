// Tiling keys that stand for the template arguments of a kernel's entry.
#pragma once

#include <cstdint>

#include "graph/c_types.h"

#define ASCENDC_TPL_1_BW 1
#define ASCENDC_TPL_2_BW 2
#define ASCENDC_TPL_4_BW 4
#define ASCENDC_TPL_8_BW 8

#define ASCENDC_TPL_UI_RANGE 0
#define ASCENDC_TPL_UI_LIST 1
#define ASCENDC_TPL_UI_MIX 2

#define ASCENDC_TPL_AIV_ONLY 0
#define ASCENDC_TPL_AIC_ONLY 1
#define ASCENDC_TPL_MIX_AIV_1_0 4
#define ASCENDC_TPL_MIX_AIC_1_0 5
#define ASCENDC_TPL_MIX_AIC_1_1 6
#define ASCENDC_TPL_MIX_AIC_1_2 7

// This says which kernels CANN builds ahead. We build the one that the host picks.
#define ASCENDC_TPL_SEL(...)

#ifdef __CCE_AICORE__

#define ASCENDC_TPL_ARGS_DECL(...)

#else

#include "emu/host/template_key.h"

inline constexpr uint64_t INVALID_TILING_KEY = emu::host::TemplateKey::kInvalid;

#define ASCENDC_TPL_DTYPE_DECL(name, ...) {#name, 8}
#define ASCENDC_TPL_DATATYPE_DECL(name, ...) {#name, 8}
#define ASCENDC_TPL_FORMAT_DECL(name, ...) {#name, 8}
#define ASCENDC_TPL_KERNEL_TYPE_DECL(name, ...) {#name, 8}
#define ASCENDC_TPL_BOOL_DECL(name, ...) {#name, 1}
#define ASCENDC_TPL_UINT_DECL(name, bits, ...) \
    {                                          \
        #name, bits, { __VA_ARGS__ }           \
    }

// Not qualified where it is used: a host may hold one declaration in each of several namespaces.
#define ASCENDC_TPL_ARGS_DECL(op, ...) \
    static ::emu::host::TemplateKey emu_template_key { __VA_ARGS__ }

#define GET_TPL_TILING_KEY(...) emu_template_key.pack({__VA_ARGS__})
#define ASCENDC_TPL_SEL_PARAM(context, ...) (context)->SetTilingKey(GET_TPL_TILING_KEY(__VA_ARGS__))

#endif

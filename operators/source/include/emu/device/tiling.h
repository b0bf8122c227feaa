// How a kernel gets its tiling. The build defines EMU_TILING, the struct that the host filled, and
// TILING_KEY_VAR: as on the device, there is one build for each key.
#pragma once

#include "emu/device/types.h"

namespace emu {

template <typename T>
T read_tiling(const void* data) {
    T tiling;
    std::memcpy(static_cast<void*>(&tiling), data, sizeof tiling);
    return tiling;
}

inline void check_task_type(bool has_cube_cores, EMU_HERE) {
    if (!has_cube_cores) return;
    fail(Flaw::unsupported, where,
         "this task type launches Cube cores, and only vector kernels are supported");
}

}  // namespace emu

#define GET_TILING_DATA_WITH_STRUCT(Struct, name, data) \
    Struct name = ::emu::read_tiling<Struct>(data)
#define GET_TILING_DATA(name, data) GET_TILING_DATA_WITH_STRUCT(EMU_TILING, name, data)
#define GET_TILING_DATA_MEMBER(Struct, member, name, data) \
    auto name = ::emu::read_tiling<Struct>(data).member
#define GET_TILING_DATA_PTR_WITH_STRUCT(Struct, name, data) Struct* name = (Struct*)(data)
#define REGISTER_TILING_DEFAULT(...)
#define REGISTER_TILING_FOR_TILINGKEY(...)
#define REGISTER_NONE_TILING

#define TILING_KEY_IS(key) (TILING_KEY_VAR == (key))

enum KernelMetaType {
    KERNEL_TYPE_AIV_ONLY,
    KERNEL_TYPE_MIX_AIV_1_0,
    KERNEL_TYPE_MIX_VECTOR_CORE,
    KERNEL_TYPE_AIC_ONLY,
    KERNEL_TYPE_MIX_AIC_1_0,
    KERNEL_TYPE_MIX_AIC_1_1,
    KERNEL_TYPE_MIX_AIC_1_2,
};

#define KERNEL_TASK_TYPE_DEFAULT(type) ::emu::check_task_type((type) >= KERNEL_TYPE_AIC_ONLY)
#define KERNEL_TASK_TYPE(key, type) \
    ::emu::check_task_type(TILING_KEY_IS(key) && (type) >= KERNEL_TYPE_AIC_ONLY)

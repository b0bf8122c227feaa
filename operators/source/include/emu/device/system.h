// What a kernel asks of its surroundings: its block, the workspace, caches, printing and asserting.
#pragma once

#include <cassert>
#include <cstdio>

#include "emu/device/tensors.h"

#define ASCEND_IS_AIV constexpr(true)
#define ASCEND_IS_AIC constexpr(false)
#define ASCEND_IS_NOT_AIV constexpr(false)
#define ASCEND_IS_NOT_AIC constexpr(true)

// A release build drops these. Here a setting that breaks one is rejected, as its author meant.
#define ASSERT(condition, ...) ::emu::require(static_cast<bool>(condition), #condition)
#define ASCENDC_ASSERT(condition, ...) ASSERT(condition)
#define ascendc_assert(condition, ...) ASSERT(condition)
#undef assert
#define assert(condition, ...) ASSERT(condition)
#define KERNEL_LOG(...)
#define PRELOAD(length)

namespace emu {

inline void require(bool holds, const char* condition, EMU_HERE) {
    if (!holds) fail(Flaw::refused, where, "the assertion %s fails", condition);
}

}  // namespace emu

// The device's scalar unit has these without a namespace, and for mixed types.
template <typename A, typename B>
constexpr auto min(A a, B b) {
    using Both = std::common_type_t<A, B>;
    return std::min<Both>(a, b);
}

template <typename A, typename B>
constexpr auto max(A a, B b) {
    using Both = std::common_type_t<A, B>;
    return std::max<Both>(a, b);
}

using std::abs, std::sqrt;

inline int64_t get_block_idx() { return block_idx; }
inline int64_t get_block_num() { return block_num; }
inline uint64_t get_para_base() { return reinterpret_cast<uintptr_t>(emu::parameter_block()); }

namespace AscendC {

inline constexpr int32_t MIX = 0, AIC = 1, AIV = 2;
inline constexpr int32_t g_coreType = AIV;

inline int64_t GetBlockIdx() { return block_idx; }
inline int64_t GetBlockNum() { return block_num; }
inline int64_t GetSubBlockIdx() { return 0; }
inline int64_t GetSubBlockNum() { return 1; }
inline int64_t GetTaskRatio() { return 1; }
inline int64_t GetTaskRation() { return 1; }
constexpr int16_t GetDataBlockSizeInBytes() { return ONE_BLK_SIZE; }

// No clock runs while a kernel is traced.
inline int64_t GetSystemCycle() { return 0; }

inline void InitSocState() {
    emu::Registers& registers = *emu::core.registers;
    registers = {.pipe = registers.pipe};
}

inline uint8_t* GetSysWorkSpacePtr() { return emu::system_workspace(); }
inline void SetSysWorkspace(uint8_t*) {}
inline void SetSysWorkspaceForce(uint8_t*) {}

inline uint8_t* GetUserWorkspace(uint8_t* workspace) {
    uint8_t* const start = emu::system_workspace() ? emu::system_workspace() : workspace;
    return start + emu::chip().system_workspace_bytes;
}

// Scalar stores reach memory at once here, so there is never a line to write back.
enum class CacheLine { SINGLE_CACHE_LINE, ENTIRE_DATA_CACHE };
enum class DcciDst { CACHELINE_ALL, CACHELINE_UB, CACHELINE_OUT, CACHELINE_ATOMIC };

template <typename T, CacheLine, DcciDst = DcciDst::CACHELINE_OUT>
void DataCacheCleanAndInvalid(const GlobalTensor<T>&, EMU_HERE) {
    emu::scalar_work("call", 1, {"DataCacheCleanAndInvalid", where});
}

inline void ICachePreLoad(int64_t) {}

inline void Trap(EMU_HERE) { emu::fail(emu::Flaw::refused, where, "it calls Trap"); }

// A build for speed leaves printing out, so it costs nothing.
template <typename... Arguments>
void printf(const char*, const Arguments&...) {}
template <typename... Arguments>
void PRINTF(const char*, const Arguments&...) {}
template <typename... Arguments>
void DumpTensor(const Arguments&...) {}

constexpr uint32_t DivCeil(uint32_t a, uint32_t b) { return (a + b - 1) / b; }
constexpr uint32_t Ceil(uint32_t a, uint32_t b) { return DivCeil(a, b); }
constexpr uint32_t AlignUp(uint32_t a, uint32_t b) { return DivCeil(a, b) * b; }
constexpr int32_t CeilDivision(int32_t a, int32_t b) { return b ? (a + b - 1) / b : 0; }

namespace Std {
using ::max, ::min;
}

}  // namespace AscendC

using AscendC::AIC, AscendC::AIV, AscendC::g_coreType, AscendC::GetSysWorkSpacePtr;

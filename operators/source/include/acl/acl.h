// As much of the runtime API as a launcher uses. There is one device, and a launch ends at once.
#pragma once

#include <bit>
#include <cstdlib>
#include <cstring>

#include "emu/host/half.h"
#include "emu/machine.h"

using aclError = int;
using aclrtStream = void*;
using aclrtEvent = void*;
using aclrtContext = void*;
using aclFloat16 = uint16_t;

inline constexpr aclError ACL_SUCCESS = 0, ACL_ERROR_NONE = 0;

enum aclrtMemMallocPolicy {
    ACL_MEM_MALLOC_HUGE_FIRST,
    ACL_MEM_MALLOC_HUGE_ONLY,
    ACL_MEM_MALLOC_NORMAL_ONLY
};
enum aclrtMemcpyKind {
    ACL_MEMCPY_HOST_TO_HOST,
    ACL_MEMCPY_HOST_TO_DEVICE,
    ACL_MEMCPY_DEVICE_TO_HOST,
    ACL_MEMCPY_DEVICE_TO_DEVICE,
};

#define EMU_SUCCEEDS(name)               \
    template <typename... Arguments>     \
    aclError name(const Arguments&...) { \
        return ACL_SUCCESS;              \
    }
EMU_SUCCEEDS(aclInit)
EMU_SUCCEEDS(aclFinalize)
EMU_SUCCEEDS(aclrtSetDevice)
EMU_SUCCEEDS(aclrtResetDevice)
EMU_SUCCEEDS(aclrtCreateContext)
EMU_SUCCEEDS(aclrtDestroyContext)
EMU_SUCCEEDS(aclrtSetCurrentContext)
EMU_SUCCEEDS(aclrtCreateStream)
EMU_SUCCEEDS(aclrtCreateStreamWithConfig)
EMU_SUCCEEDS(aclrtSynchronizeStreamWithTimeout)
EMU_SUCCEEDS(aclrtDestroyStreamForce)
EMU_SUCCEEDS(aclrtDestroyStream)
EMU_SUCCEEDS(aclrtSynchronizeStream)
EMU_SUCCEEDS(aclrtSynchronizeDevice)
EMU_SUCCEEDS(aclrtCreateEvent)
EMU_SUCCEEDS(aclrtRecordEvent)
EMU_SUCCEEDS(aclrtSynchronizeEvent)
EMU_SUCCEEDS(aclrtEventElapsedTime)
EMU_SUCCEEDS(aclrtDestroyEvent)
EMU_SUCCEEDS(aclrtFree)  // The trace's report still needs the memory.
#undef EMU_SUCCEEDS

inline aclError aclrtMalloc(void** memory, size_t bytes, aclrtMemMallocPolicy) {
    *memory = emu::allocate_scratch(bytes);
    return ACL_SUCCESS;
}

inline aclError aclrtMallocHost(void** memory, size_t bytes) {
    *memory = std::calloc(bytes, 1);
    return !*memory;
}

inline aclError aclrtFreeHost(void* memory) { return std::free(memory), ACL_SUCCESS; }

inline aclError aclrtMemcpy(void* to, size_t room, const void* from, size_t bytes,
                            aclrtMemcpyKind) {
    if (bytes <= room) emu::copy_from_host(to, from, bytes);
    return bytes > room;
}

inline aclError aclrtMemcpyAsync(void* to, size_t room, const void* from, size_t bytes,
                                 aclrtMemcpyKind kind, aclrtStream) {
    return aclrtMemcpy(to, room, from, bytes, kind);
}

inline aclError aclrtMemset(void* to, size_t room, int32_t byte, size_t bytes) {
    if (bytes <= room) emu::fill_from_host(to, byte, bytes);
    return bytes > room;
}

inline aclError aclrtMemsetAsync(void* to, size_t room, int32_t byte, size_t bytes, aclrtStream) {
    return aclrtMemset(to, room, byte, bytes);
}

inline aclError aclrtGetDevice(int32_t* device) { return *device = 0, ACL_SUCCESS; }
inline aclError aclrtGetDeviceCount(uint32_t* count) { return *count = 1, ACL_SUCCESS; }

inline float aclFloat16ToFloat(aclFloat16 bits) { return std::bit_cast<half>(bits); }
inline aclFloat16 aclFloatToFloat16(float value) {
    return std::bit_cast<aclFloat16>(static_cast<half>(value));
}

inline const char* aclGetRecentErrMsg() { return ""; }
inline const char* aclrtGetSocName() { return emu::chip().name; }

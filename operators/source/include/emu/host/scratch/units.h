// The units in which composite calls take their scratch.
#pragma once

#include <cstdint>

namespace emu::host::scratch {

inline constexpr uint32_t kBlockBytes = 32, kRepeatBytes = 256;

constexpr uint32_t rounded_up(uint32_t count, uint32_t unit) {
    return (count + unit - 1) / unit * unit;
}

constexpr uint32_t whole_blocks(uint32_t bytes) { return rounded_up(bytes, kBlockBytes); }

}  // namespace emu::host::scratch

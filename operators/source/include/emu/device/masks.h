// The mask register, which a mask form takes as it is if its `isSetMask` is false.
#pragma once

#include "emu/device/lanes.h"

namespace AscendC {

enum class MaskMode : uint8_t { NORMAL, COUNTER };

// In counter mode the mask is a count of elements, and calls ignore their number of repeats.
inline void SetMaskCount() { emu::core.registers->is_counter_mode = true; }
inline void SetMaskNorm() { emu::core.registers->is_counter_mode = false; }

template <typename T, MaskMode = MaskMode::NORMAL>
void SetVectorMask(uint64_t high, uint64_t low) {
    emu::core.registers->mask[0] = low, emu::core.registers->mask[1] = high;
}

template <typename T, MaskMode mode = MaskMode::NORMAL>
void SetVectorMask(int32_t length, EMU_HERE) {
    if (mode == MaskMode::COUNTER) return SetVectorMask<T>(0, static_cast<uint32_t>(length));
    emu::check_range("a length", length, 0, 128, {"SetVectorMask", where});
    const auto ones = [](int count) { return count < 64 ? (1ull << count) - 1 : ~0ull; };
    SetVectorMask<T>(ones(std::max(length - 64, 0)), ones(length));
}

inline void ResetMask() { SetVectorMask<half>(~0ull, ~0ull); }

}  // namespace AscendC

// The memories of a 2201 core, as its platform file gives them.
#pragma once

#include "emu/program.h"

namespace emu::host {

enum class Memory { L0_A, L0_B, L0_C, L1, L2, UB, HBM, FB, BT, RESERVED };

// PlatformAscendC keeps this much of UB and of L1 from the host. ChipFacts::ub_bytes lacks it too.
inline constexpr uint64_t kKeptBytes = 256;

// UB is not here, because it is a knob.
inline uint64_t fixed_bytes(Memory memory, Where where) {
    switch (memory) {
        case Memory::L0_A:
        case Memory::L0_B: return 64 << 10;
        case Memory::L0_C: return 128 << 10;
        case Memory::L1: return 512 << 10;
        case Memory::L2: return chip().l2_bytes;
        case Memory::HBM: return uint64_t{64} << 30;  // assumed: some cards have half
        case Memory::FB: return 2 << 10;
        case Memory::BT: return 1 << 10;
        default: fail(Flaw::unsupported, where, "the host asks for the size of an unknown memory");
    }
}

}  // namespace emu::host

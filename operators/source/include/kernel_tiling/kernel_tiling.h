// The tilings of composite calls, which a host fills and a kernel hands on.
//
// One struct serves both sides: kernels name its fields, and hosts their getters and setters.
#pragma once

#include <cstdint>

#define EMU_FIELD(Type, name)                \
    Type name = 0;                           \
    Type get_##name() const { return name; } \
    void set_##name(Type value) { name = value; }

namespace AscendC::tiling {

// M counts rows and K the elements of one. The rows are taken splitM at a time.
struct SoftMaxTiling {
    EMU_FIELD(uint32_t, srcM)
    EMU_FIELD(uint32_t, srcK)
    EMU_FIELD(uint32_t, srcSize)
    EMU_FIELD(uint32_t, outMaxM)
    EMU_FIELD(uint32_t, outMaxK)
    EMU_FIELD(uint32_t, outMaxSize)
    EMU_FIELD(uint32_t, splitM)
    EMU_FIELD(uint32_t, splitK)
    EMU_FIELD(uint32_t, splitSize)
    EMU_FIELD(uint32_t, reduceM)
    EMU_FIELD(uint32_t, reduceK)
    EMU_FIELD(uint32_t, reduceSize)
    EMU_FIELD(uint32_t, rangeM)
    EMU_FIELD(uint32_t, tailM)
    EMU_FIELD(uint32_t, tailSplitSize)
    EMU_FIELD(uint32_t, tailReduceSize)
};

struct LogSoftMaxTiling : SoftMaxTiling {};

// The input is [b, s, h], and its b * s rows are taken mainBsLength at a time.
struct RmsNormTiling {
    EMU_FIELD(uint32_t, bLength)
    EMU_FIELD(uint32_t, sLength)
    EMU_FIELD(uint32_t, hLength)
    EMU_FIELD(uint32_t, originalHLength)
    EMU_FIELD(float, reciprocalOfHLength)
    EMU_FIELD(uint32_t, mainBshLength)
    EMU_FIELD(uint32_t, mainBsLength)
    EMU_FIELD(uint32_t, mainBsLengthAlign)
    EMU_FIELD(uint32_t, loopRound)
    EMU_FIELD(uint32_t, inputTailPos)
    EMU_FIELD(uint32_t, tailBshLength)
    EMU_FIELD(uint32_t, tailBsLength)
};

// Nothing of ours fills these. They have CANN's sizes, so a struct that holds one keeps its layout.
// clang-format off
struct LayerNormTiling         { uint32_t words[26]; };
struct LayerNormSeparateTiling { uint32_t words[26]; };
struct TopkTiling              { uint32_t words[28]; };
// clang-format on

}  // namespace AscendC::tiling

#undef EMU_FIELD

using namespace AscendC::tiling;
namespace optiling {
using namespace AscendC::tiling;
}

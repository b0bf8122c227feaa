// Activation functions, which are composites.
#pragma once

#include "emu/device/composite.h"

namespace emu {

inline float sigmoid(float x) { return 1 / (1 + __builtin_expf(-x)); }

}  // namespace emu

namespace AscendC {

// clang-format off
EMU_FUNCTION(Sigmoid, emu::sigmoid(x), {{"Muls"}, {"Exp"}, {"Adds"}, {"Duplicate"}, {"Div"}}, 1)
EMU_FUNCTION(Silu, x * emu::sigmoid(x), {{"Muls"}, {"Exp"}, {"Adds"}, {"Div"}})
// clang-format on

}  // namespace AscendC

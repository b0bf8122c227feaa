// A float16 on the host, for scalars that go into a tiling. Arithmetic on it is done in float.
#pragma once

#include <cstdint>

#include "emu/host/half.h"

namespace Ops::Base {

struct fp16_t {
    fp16_t() = default;
    fp16_t(uint16_t bits) : val(bits) {}
    template <typename Number>
    fp16_t(Number number) : val(__builtin_bit_cast(uint16_t, static_cast<half>(number))) {}

    float toFloat() const { return __builtin_bit_cast(half, val); }
    operator float() const { return toFloat(); }

    uint16_t val = 0;
};

}  // namespace Ops::Base

// A bfloat16 on the host, for scalars that go into a tiling. Arithmetic on it is done in float.
#pragma once

#include <cstdint>

namespace Ops::Base {

struct bfloat16 {
    bfloat16() = default;
    bfloat16(float number) {
        const auto bits = __builtin_bit_cast(uint32_t, number);
        const uint32_t to_nearest_even = 0x7FFF + (bits >> 16 & 1);
        value = __builtin_isnan(number) ? 0x7FC0 : (bits + to_nearest_even) >> 16;
    }

    operator float() const { return __builtin_bit_cast(float, uint32_t{value} << 16); }

    uint16_t value = 0;
};

}  // namespace Ops::Base

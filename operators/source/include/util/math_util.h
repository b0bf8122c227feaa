// Whole-number arithmetic for tilings. What a divisor of 0 gives is CANN's choice.
#pragma once

#include <cmath>
#include <concepts>
#include <cstdint>
#include <limits>

namespace Ops::Base {

template <std::integral T>
constexpr T FloorDiv(T value, T divisor) {
    return divisor ? value / divisor : value;
}

template <std::integral T>
constexpr T CeilDiv(T value, T divisor) {
    if (!divisor) return value;
    const bool was_rounded_down = value % divisor != 0 && (value > 0) == (divisor > 0);
    return value / divisor + was_rounded_down;
}

template <std::integral T>
constexpr T FloorAlign(T value, T unit) {
    return FloorDiv(value, unit) * unit;
}

// Saturates.
template <std::integral T>
constexpr T CeilAlign(T value, T unit) {
    T aligned;
    const bool overflows = __builtin_mul_overflow(+CeilDiv(value, unit), +unit, &aligned);
    return overflows ? std::numeric_limits<T>::max() : aligned;
}

template <std::floating_point T>
bool IsFloatEqual(T left, T right) {
    return left == right || std::abs(left - right) <= std::numeric_limits<T>::epsilon();
}

// The greatest power of two that is at most `value`, and 1 for 0.
constexpr uint64_t LastPow2(uint64_t value) {
    return uint64_t{1} << (63 - __builtin_clzl(value | 1));
}

struct SplitResult {
    int32_t splitCount = 0;
    int64_t splitFactor = 0;      // the length of each part but the last
    int64_t splitTailFactor = 0;  // the length of the last
};

inline bool SplitIntoEqualByParts(int64_t length, int32_t most_parts, SplitResult& split) {
    if (length < 1 || most_parts < 1) return false;
    const int64_t each = CeilDiv<int64_t>(length, most_parts);
    const int32_t parts = CeilDiv(length, each);
    split = {parts, each, length - (parts - 1) * each};
    return true;
}

// Unlike the above, this gives a factor of 0 where the last part is the only one.
inline bool SplitIntoEqualByFactor(int64_t length, int32_t each, SplitResult& split) {
    if (length < 1 || each < 1) return false;
    const int32_t parts = CeilDiv<int64_t>(length, each);
    split = {parts, parts > 1 ? each : 0, length - int64_t{parts - 1} * each};
    return true;
}

}  // namespace Ops::Base

// Whole-number arithmetic for kernels. A divisor of 0 leaves the value as it is.
#pragma once

namespace Ops::Base {

template <typename T>
constexpr T FloorDiv(T value, T divisor) {
    return divisor ? value / divisor : value;
}

template <typename T>
constexpr T CeilDiv(T value, T divisor) {
    return divisor ? (value + divisor - 1) / divisor : value;
}

template <typename T>
constexpr T FloorAlign(T value, T unit) {
    return FloorDiv(value, unit) * unit;
}

template <typename T>
constexpr T CeilAlign(T value, T unit) {
    return CeilDiv(value, unit) * unit;
}

}  // namespace Ops::Base

// The rounding modes.
#include "emu/device/casts.h"

namespace emu {

double rounded_to_whole(double value, AscendC::RoundMode mode) {
    using enum AscendC::RoundMode;
    switch (mode) {
        case CAST_FLOOR: return std::floor(value);
        case CAST_CEIL: return std::ceil(value);
        case CAST_ROUND: return std::round(value);
        case CAST_TRUNC: return std::trunc(value);
        case CAST_ODD: return value == std::floor(value) ? value : 2 * std::floor(value / 2) + 1;
        default: return std::rint(value);
    }
}

float rounded_to_format(double value, const RealFormat& format, AscendC::RoundMode mode) {
    using enum AscendC::RoundMode;
    if (!std::isfinite(value)) return value;
    constexpr int kBias = 1023, kFractionBits = 52;
    const int exponent = (std::bit_cast<int64_t>(value) >> kFractionBits & 0x7FF) - kBias;
    const int64_t last_digit = std::max(exponent, format.least_exponent) - format.digits + 1;
    const double unit = std::bit_cast<double>((last_digit + kBias) << kFractionBits);
    const double rounded = rounded_to_whole(value / unit, mode) * unit;
    if (std::abs(rounded) <= format.largest) return rounded;
    const bool goes_inwards =
        mode == CAST_TRUNC || mode == CAST_ODD || mode == (value > 0 ? CAST_FLOOR : CAST_CEIL);
    return std::copysign(goes_inwards ? format.largest : INFINITY, value);
}

}  // namespace emu

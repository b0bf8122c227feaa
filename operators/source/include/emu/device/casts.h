// Conversions between element types, of tensors and of scalars.
#pragma once

#include "emu/device/lanes.h"

namespace AscendC {

enum class RoundMode : uint8_t {
    CAST_NONE,  // As CAST_RINT, where precision is lost.
    CAST_RINT,  // Ties go to even.
    CAST_FLOOR,
    CAST_CEIL,
    CAST_ROUND,  // Ties go away from zero.
    CAST_TRUNC,
    CAST_ODD,
};

}  // namespace AscendC

namespace emu {

struct RealFormat {
    int digits, least_exponent;
    double largest;
};

template <typename T>
inline constexpr RealFormat kFormat{24, -126, std::numeric_limits<float>::max()};
template <>
inline constexpr RealFormat kFormat<half>{11, -14, 65504};
template <>
inline constexpr RealFormat kFormat<bfloat16_t>{8, -126, 0x1.FEp127};

template <typename T>
inline constexpr int64_t kLargestWhole =
    (~0ull >> (64 - kBits<T>)) >> (T(-1) < 0 || kBits<T> == 64);
template <typename T>
inline constexpr int64_t kLeastWhole = T(-1) < 0 ? -kLargestWhole<T> - 1 : 0;

double rounded_to_whole(double value, AscendC::RoundMode);
float rounded_to_format(double value, const RealFormat&, AscendC::RoundMode);

// A double that every narrower format rounds as it would the value itself.
template <typename T>
double as_double(T value) {
    if constexpr (std::is_integral_v<T> && sizeof(T) == 8) {
        const bool fits = (value >> 53) + 1 < 2 && (value >> 53) + 2 > 0;
        return fits || !(value & 0x7FF) ? value : (value & ~T{0x7FF}) | 0x800;
    } else {
        return static_cast<Wide<T>>(value);
    }
}

// Integers saturate, and take 0 for a NaN. Within one real type, the result is a whole number.
template <typename To, typename From>
To converted(From value, AscendC::RoundMode mode) {
    using enum AscendC::RoundMode;
    if constexpr (kIsReal<To> && std::is_same_v<To, From>) {
        const float real = value;
        return mode == CAST_NONE ? real : static_cast<float>(rounded_to_whole(real, mode));
    } else if constexpr (kIsReal<To>) {
        constexpr bool kFitsFloat = kIsReal<From> || sizeof(From) <= 2;
        if (kFitsFloat && (mode <= CAST_RINT || sizeof(To) == 4)) return static_cast<float>(value);
        return rounded_to_format(as_double(value), kFormat<To>, mode);
    } else if constexpr (kIsReal<From>) {
        const double whole = rounded_to_whole(as_double(value), mode);
        if (whole >= static_cast<double>(kLargestWhole<To>)) return kLargestWhole<To>;
        return whole != whole ? 0 : static_cast<int64_t>(std::max<double>(whole, kLeastWhole<To>));
    } else {
        return std::clamp<int64_t>(value, kLeastWhole<To>, kLargestWhole<To>);
    }
}

template <typename To, typename From>
void cast(const Form& form, const AscendC::LocalTensor<To>& dst,
          const AscendC::LocalTensor<From>& src, AscendC::RoundMode mode) {
    const auto convert = [mode](From value) {
        if constexpr (std::is_same_v<From, int32_t> && std::is_same_v<To, half>) {
            return converted<To>(value * core.registers->deq_scale, AscendC::RoundMode::CAST_RINT);
        } else {
            return converted<To>(value, mode);
        }
    };
    map_lanes("Cast", form.call, form.lanes, convert, View(dst, form.lanes, form.dst),
              View(src, form.lanes, form.src0));
}

}  // namespace emu

namespace AscendC {

// Lanes are counted in the wider type.
template <typename To, typename From>
void Cast(const LocalTensor<To>& dst, const LocalTensor<From>& src, RoundMode mode, uint32_t count,
          EMU_HERE) {
    emu::cast(emu::count_form({"Cast", where}, emu::kWidestBytes<To, From>, count), dst, src, mode);
}

template <typename To, typename From, bool isSetMask = true>
void Cast(const LocalTensor<To>& dst, const LocalTensor<From>& src, RoundMode mode, emu::Mask mask,
          uint8_t repeats, const UnaryRepeatParams& params, EMU_HERE) {
    constexpr int64_t kBytes = emu::kWidestBytes<To, From>;
    emu::cast(emu::mask_form({"Cast", where}, kBytes, mask, repeats, isSetMask, params), dst, src,
              mode);
}

// The factor of every conversion from int32_t to half.
inline void SetDeqScale(half scale) { emu::core.registers->deq_scale = scale; }

template <typename T>
float ToFloat(T value) {
    return value;
}
inline bfloat16_t ToBfloat16(float value) { return value; }
inline float Cast(bfloat16_t value) { return value; }
inline bfloat16_t Cast(float value) { return value; }

template <typename From, typename To, RoundMode mode>
To ScalarCast(From value) {
    return emu::converted<To>(value, mode);
}

template <typename From, typename To, RoundMode mode>
To Cast(From value) {
    return emu::converted<To>(value, mode);
}

}  // namespace AscendC

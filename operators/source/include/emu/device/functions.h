// Mathematical functions, which are composites.
#pragma once

#include "emu/device/composite.h"

namespace emu {

// A whole power wraps round, and a negative one leaves no fraction.
template <typename T>
Wide<T> power(Wide<T> base, Wide<T> exponent) {
    if constexpr (kIsReal<T>) {
        return __builtin_powf(base, exponent);
    } else {
        if (exponent < 0 && base != 1 && base != -1) return 0;
        uint64_t result = 1, square = base;
        for (uint64_t bits = exponent; bits; bits >>= 1, square *= square) {
            if (bits & 1) result *= square;
        }
        return result;
    }
}

// The exponential of a logarithm, and then the signs and special cases.
template <typename Function, typename T, typename... Sources>
void map_power(Call call, int64_t count, const Scratch& scratch, const Function& function,
               const AscendC::LocalTensor<T>& dst, const Sources&... sources) {
    map_composite(
        {{{"Abs", 2}, {"Ln"}, {"Mul"}, {"Exp"}, {"Cast", 2}, {"CompareScalar", 6}, {"Select", 6}},
         {14, 4},
         kInFloat},
        call, count, scratch, function, dst, sources...);
}

}  // namespace emu

// A polynomial of so many terms, by Horner's rule.
#define EMU_SERIES(terms) \
    {"Mul", terms}, { "Adds", terms }

namespace AscendC {

// clang-format off
EMU_FUNCTION(Ceil, __builtin_ceilf(x), {{"Cast"}}, {2, 0}, emu::kInFloat)
EMU_FUNCTION(Floor, __builtin_floorf(x), {{"Cast"}}, {2, 0}, emu::kInFloat)
EMU_FUNCTION(Round, __builtin_rintf(x), {{"Cast"}}, {1, 0}, emu::kInFloat)
EMU_FUNCTION(Trunc, __builtin_truncf(x), {{"Cast"}}, {2, 0}, emu::kInFloat)
EMU_FUNCTION(Frac, x - __builtin_truncf(x), {{"Cast"}, {"Sub"}}, {4, 0}, emu::kInFloat)
EMU_FUNCTION(Sign, (x > 0) - (x < 0), {{"Duplicate"}, {"CompareScalar", 2}, {"Select", 2}}, {3, 3})

EMU_FUNCTION(Log, __builtin_logf(x), {{"Ln"}})
EMU_FUNCTION(Log2, __builtin_log2f(x), {{"Ln"}, {"Muls"}}, {2, 0}, emu::kInFloat)
EMU_FUNCTION(Log10, __builtin_log10f(x), {{"Ln"}, {"Muls"}})

EMU_FUNCTION(Sin, __builtin_sinf(x),
             {{"Cast", 2}, {"Muls", 6}, {"Sub", 5}, EMU_SERIES(6)}, {8, 3}, emu::kInFloat)
EMU_FUNCTION(Cos, __builtin_cosf(x),
             {{"Cast", 2}, {"Muls", 6}, {"Sub", 5}, EMU_SERIES(6)}, {8, 3}, emu::kInFloat)
EMU_FUNCTION(Tan, __builtin_tanf(x),
             {{"Cast"}, {"Muls", 6}, {"Sub", 5}, EMU_SERIES(6), {"Div"}}, {10, 4}, emu::kInFloat)
EMU_FUNCTION(Asin, __builtin_asinf(x),
             {{"Abs"}, {"Sqrt"}, {"Cast"}, {"Muls", 4}, EMU_SERIES(16)}, {6, 2}, emu::kInFloat)
EMU_FUNCTION(Acos, __builtin_acosf(x),
             {{"Abs"}, {"Sqrt"}, {"Cast"}, {"Muls", 5}, EMU_SERIES(16)}, {6, 2}, emu::kInFloat)
EMU_FUNCTION(Atan, __builtin_atanf(x),
             {{"Abs", 4}, {"Div", 4}, {"Min", 3}, EMU_SERIES(20)}, {12, 5}, emu::kInFloat)

EMU_FUNCTION(Sinh, __builtin_sinhf(x),
             {{"Muls"}, {"Adds", 2}, {"Exp", 2}, {"Sub"}}, {4, 1}, emu::kInFloat)
EMU_FUNCTION(Cosh, __builtin_coshf(x),
             {{"Muls"}, {"Adds", 2}, {"Exp", 2}, {"Add"}}, {6, 2}, emu::kInFloat)
EMU_FUNCTION(Tanh, __builtin_tanhf(x),
             {{"Mins"}, {"Maxs"}, {"Muls"}, {"Exp"}, {"Adds", 2}, {"Div"}}, {4, 1}, emu::kInFloat)
EMU_FUNCTION(Asinh, __builtin_asinhf(x),
             {{"Abs"}, EMU_SERIES(1), {"Sqrt"}, {"Add"}, {"Ln"}, {"CompareScalar"}, {"Select"}},
             {3, 3}, emu::kInFloat)
EMU_FUNCTION(Acosh, __builtin_acoshf(x),
             {EMU_SERIES(1), {"Sqrt"}, {"Add"}, {"Ln"}}, {2, 1}, emu::kInFloat)
EMU_FUNCTION(Atanh, __builtin_atanhf(x),
             {{"Adds", 2}, {"Muls", 2}, {"Div"}, {"Ln"}}, {4, 1}, emu::kInFloat)

EMU_FUNCTION(Erf, __builtin_erff(x),
             {{"Mins"}, {"Maxs"}, EMU_SERIES(11), {"Div"}}, {8, 3}, emu::kInFloat)
EMU_FUNCTION(Erfc, __builtin_erfcf(x),
             {{"Abs"}, {"Mins"}, EMU_SERIES(16), {"Exp"}, {"Div", 2}}, {16, 7}, emu::kInFloat)

EMU_FUNCTION_OF_TWO(Fmod, float, __builtin_fmodf(x, y),
                    {{"Div"}, {"Cast"}, {"Mul"}, {"Sub"}}, {8, 1}, emu::kInFloat)
EMU_FUNCTION_OF_TWO(Xor, T, x ^ y, {{"And", 2}, {"Or"}, {"Not"}}, {1, 1})

EMU_COMPOSITE(ClampMax, (const LocalTensor<T>& src, emu::Like<T> most), (src, most), src,
              emu::map_composite({{{"CompareScalar"}, {"Select"}}}, call, count, scratch,
                                 [=](T x) { return x > most ? most : x; }, dst, src))
EMU_COMPOSITE(ClampMin, (const LocalTensor<T>& src, emu::Like<T> least), (src, least), src,
              emu::map_composite({{{"CompareScalar"}, {"Select"}}}, call, count, scratch,
                                 [=](T x) { return x < least ? least : x; }, dst, src))

EMU_COMPOSITE(Power, (const LocalTensor<T>& a, const LocalTensor<T>& b), (a, b), a,
              emu::map_power(call, count, scratch,
                             [](T x, T y) { return emu::power<T>(x, y); }, dst, a, b))
EMU_COMPOSITE(Power, (const LocalTensor<T>& a, emu::Like<T> b), (a, b), a,
              emu::map_power(call, count, scratch,
                             [=](T x) { return emu::power<T>(x, b); }, dst, a))
EMU_COMPOSITE(Power, (emu::Like<T> a, const LocalTensor<T>& b), (a, b), b,
              emu::map_power(call, count, scratch,
                             [=](T y) { return emu::power<T>(a, y); }, dst, b))
// clang-format on

}  // namespace AscendC

#undef EMU_SERIES

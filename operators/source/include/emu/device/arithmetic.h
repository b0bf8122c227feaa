// Elementwise arithmetic and logic. Each call is one instruction, in a count and a mask form.
#pragma once

#include "emu/device/casts.h"

namespace emu {

// Both keep a NaN.
template <typename T>
T larger(T a, T b) {
    return a > b || a != a ? a : b;
}

template <typename T>
T smaller(T a, T b) {
    return a < b || a != a ? a : b;
}

// A shift by the whole width or more leaves only zeros, or the sign.
template <typename T>
T shifted_left(T value, uint64_t by) {
    return by < kBits<T> ? static_cast<uint64_t>(value) << by : 0;
}

template <typename T>
T shifted_right(T value, uint64_t by, bool rounds) {
    const auto down = [=](uint64_t bits) { return bits < kBits<T> ? value >> bits : -(value < 0); };
    return down(by) + (rounds && by && std::is_signed_v<T> ? down(by - 1) & 1 : 0);
}

template <typename Function, typename T, typename U>
void unary(const char* priced_as, const Form& form, const Function& function,
           const AscendC::LocalTensor<T>& dst, const AscendC::LocalTensor<U>& src) {
    map_lanes(priced_as, form.call, form.lanes, function, View(dst, form.lanes, form.dst),
              View(src, form.lanes, form.src0));
}

template <typename Function, typename T, typename U>
void binary(const char* priced_as, const Form& form, const Function& function,
            const AscendC::LocalTensor<T>& dst, const AscendC::LocalTensor<U>& src0,
            const AscendC::LocalTensor<U>& src1) {
    map_lanes(priced_as, form.call, form.lanes, function, View(dst, form.lanes, form.dst),
              View(src0, form.lanes, form.src0), View(src1, form.lanes, form.src1));
}

// The function's last argument is what `dst` held before.
template <typename Function, typename T, typename U>
void updating(const char* priced_as, const Form& form, const Function& function,
              const AscendC::LocalTensor<T>& dst, const AscendC::LocalTensor<U>& src0,
              const AscendC::LocalTensor<U>& src1) {
    const View target(dst, form.lanes, form.dst);
    map_lanes(priced_as, form.call, form.lanes, function, target, View(src0, form.lanes, form.src0),
              View(src1, form.lanes, form.src1), target);
}

template <typename T, typename U>
void axpy(const Form& form, const AscendC::LocalTensor<T>& dst, const AscendC::LocalTensor<U>& src,
          Wide<U> scalar) {
    const View target(dst, form.lanes, form.dst);
    const auto function = [=](Wide<U> a, Wide<T> old) { return a * scalar + old; };
    map_lanes("Axpy", form.call, form.lanes, function, target, View(src, form.lanes, form.src0),
              target);
}

}  // namespace emu

// Defines both forms of a call. The body has their `form`.
//
// A kernel may also take a call's address, where a last argument of ours would not fit. So each
// form has a twin without it, which only an address can choose: no call deduces a return type.
#define EMU_FORMS(Name, types, item_bytes, Params, operands, ...)                         \
    template <EMU_LIST types, bool isSetMask = true>                                      \
    void Name(EMU_LIST operands, int32_t count, EMU_HERE) {                               \
        const emu::Form form = emu::count_form({#Name, where}, item_bytes, count);        \
        __VA_ARGS__;                                                                      \
    }                                                                                     \
    template <EMU_LIST types, bool isSetMask = true>                                      \
    void Name(EMU_LIST operands, emu::Mask mask, uint8_t repeats, const Params& params,   \
              EMU_HERE) {                                                                 \
        const emu::Form form =                                                            \
            emu::mask_form({#Name, where}, item_bytes, mask, repeats, isSetMask, params); \
        __VA_ARGS__;                                                                      \
    }                                                                                     \
    template <EMU_LIST types, typename Void>                                              \
    Void Name(EMU_LIST operands, const int32_t& count) {                                  \
        const emu::Form form = emu::count_form({#Name, {}}, item_bytes, count);           \
        __VA_ARGS__;                                                                      \
    }                                                                                     \
    template <EMU_LIST types, typename Void>                                              \
    Void Name(EMU_LIST operands, uint64_t mask, uint8_t repeats, const Params& params) {  \
        const emu::Form form =                                                            \
            emu::mask_form({#Name, {}}, item_bytes, mask, repeats, true, params);         \
        __VA_ARGS__;                                                                      \
    }

// The expressions have the operands as `a` and `b`, and what `dst` held as `old`.
#define EMU_UNARY(Name, expression)                                   \
    EMU_FORMS(Name, (typename T), sizeof(T), UnaryRepeatParams,       \
              (const LocalTensor<T>& dst, const LocalTensor<T>& src), \
              emu::unary(#Name, form, [](emu::Wide<T> a) { return expression; }, dst, src))

#define EMU_WITH_SCALAR(Name, expression)                                                         \
    EMU_FORMS(Name, (typename T), sizeof(T), UnaryRepeatParams,                                   \
              (const LocalTensor<T>& dst, const LocalTensor<T>& src, const emu::Like<T>& scalar), \
              const emu::Wide<T> b = scalar;                                                      \
              emu::unary(#Name, form, [b](emu::Wide<T> a) { return expression; }, dst, src))

#define EMU_BINARY(Name, priced_as, expression)                                                    \
    EMU_FORMS(Name, (typename T), sizeof(T), BinaryRepeatParams,                                   \
              (const LocalTensor<T>& dst, const LocalTensor<T>& src0, const LocalTensor<T>& src1), \
              emu::binary(                                                                         \
                  #priced_as, form, [](emu::Wide<T> a, emu::Wide<T> b) { return expression; },     \
                  dst, src0, src1))

#define EMU_NARROWING(Name, priced_as, expression)                                                 \
    EMU_FORMS(Name, (typename T, typename U), sizeof(U), BinaryRepeatParams,                       \
              (const LocalTensor<T>& dst, const LocalTensor<U>& src0, const LocalTensor<U>& src1), \
              emu::binary(                                                                         \
                  #priced_as, form,                                                                \
                  [](float a, float b) {                                                           \
                      return emu::converted<T, float>(expression, RoundMode::CAST_NONE);           \
                  },                                                                               \
                  dst, src0, src1))

#define EMU_UPDATING(Name, priced_as, types, U, expression)                                        \
    EMU_FORMS(Name, types, sizeof(T), BinaryRepeatParams,                                          \
              (const LocalTensor<T>& dst, const LocalTensor<U>& src0, const LocalTensor<U>& src1), \
              emu::updating(                                                                       \
                  #priced_as, form,                                                                \
                  [](emu::Wide<U> a, emu::Wide<U> b, emu::Wide<T> old) { return expression; },     \
                  dst, src0, src1))

namespace AscendC {

// clang-format off
EMU_UNARY(Abs, emu::kIsReal<T> ? static_cast<emu::Wide<T>>(__builtin_fabsf(a)) : a < 0 ? -a : a)
EMU_UNARY(Exp, __builtin_expf(a))
EMU_UNARY(Ln, __builtin_logf(a))
EMU_UNARY(Not, ~a)
EMU_UNARY(Reciprocal, 1.0f / a)
EMU_UNARY(Relu, a <= 0 ? 0 : a)
EMU_UNARY(Rsqrt, 1 / __builtin_sqrtf(a))
EMU_UNARY(Sqrt, __builtin_sqrtf(a))

EMU_WITH_SCALAR(Adds, a + b)
EMU_WITH_SCALAR(LeakyRelu, a < 0 ? a * b : a)
EMU_WITH_SCALAR(Maxs, emu::larger(a, b))
EMU_WITH_SCALAR(Mins, emu::smaller(a, b))
EMU_WITH_SCALAR(Muls, a * b)
EMU_WITH_SCALAR(ShiftLeft, emu::shifted_left(a, b))
EMU_WITH_SCALAR(ShiftRight, emu::shifted_right(a, b, false))

EMU_BINARY(Add, Add, a + b)
EMU_BINARY(AddRelu, Add, emu::larger<emu::Wide<T>>(a + b, 0))
EMU_BINARY(And, And, a & b)
EMU_BINARY(Div, Div, static_cast<float>(a) / b)
EMU_BINARY(Max, Max, emu::larger(a, b))
EMU_BINARY(Min, Min, emu::smaller(a, b))
EMU_BINARY(Mul, Mul, a * b)
EMU_BINARY(Or, Or, a | b)
EMU_BINARY(Sub, Sub, a - b)
EMU_BINARY(SubRelu, Sub, emu::larger<emu::Wide<T>>(a - b, 0))

EMU_NARROWING(AddDeqRelu, Add, emu::larger((a + b) * emu::core.registers->deq_scale, 0.0f))
EMU_NARROWING(AddReluCast, Add, emu::larger(a + b, 0.0f))
EMU_NARROWING(MulCast, Mul, a * b)
EMU_NARROWING(SubReluCast, Sub, emu::larger(a - b, 0.0f))

EMU_UPDATING(FusedMulAdd, FusedMulAdd, (typename T), T, a * old + b)
EMU_UPDATING(FusedMulAddRelu, FusedMulAdd, (typename T), T, emu::larger(a * old + b, 0.0f))
EMU_UPDATING(MulAddDst, MulAddDst, (typename T, typename U), U, a * b + old)
EMU_UPDATING(MulAddRelu, FusedMulAdd, (typename T), T, emu::larger(a * old + b, 0.0f))

EMU_FORMS(Axpy, (typename T, typename U), sizeof(T), UnaryRepeatParams,
          (const LocalTensor<T>& dst, const LocalTensor<U>& src, const emu::Like<U>& scalar),
          emu::axpy(form, dst, src, scalar))
// clang-format on

// With `rounds`, a signed result gains the last bit that was shifted out.
template <typename T, bool isSetMask = true>
void ShiftRight(const LocalTensor<T>& dst, const LocalTensor<T>& src, emu::Like<T> by,
                emu::Mask mask, uint8_t repeats, const UnaryRepeatParams& params, bool rounds,
                EMU_HERE) {
    const emu::Call call{"ShiftRight", where};
    const auto shift = [=](T a) { return emu::shifted_right(a, by, rounds); };
    emu::unary(call.name, emu::mask_form(call, sizeof(T), mask, repeats, isSetMask, params), shift,
               dst, src);
}

}  // namespace AscendC

#undef EMU_UNARY
#undef EMU_WITH_SCALAR
#undef EMU_BINARY
#undef EMU_NARROWING
#undef EMU_UPDATING
#undef EMU_FORMS

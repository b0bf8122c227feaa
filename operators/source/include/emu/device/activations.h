// Activation functions, which are composites.
#pragma once

#include "emu/device/composite.h"

namespace emu {

inline float sigmoid(float x) { return 1 / (1 + __builtin_expf(-x)); }

// The approximation by tanh.
inline float gelu(float x) { return x * sigmoid(1.5957691f * (x + 0.044715f * x * x * x)); }

template <typename T>
void swiglu(const AscendC::LocalTensor<T>& dst, const AscendC::LocalTensor<T>& a,
            const AscendC::LocalTensor<T>& b, float beta, const Scratch& scratch, int64_t count,
            Call call) {
    map_composite(
        {{{"Muls"}, {"Exp"}, {"Adds"}, {"Div"}, {"Mul"}}, {6, 0}, kInFloat}, call, count, scratch,
        [=](float x, float y) { return x * y * sigmoid(beta * y); }, dst, a, b);
}

}  // namespace emu

namespace AscendC {

// clang-format off
EMU_FUNCTION(Sigmoid, emu::sigmoid(x),
             {{"Muls"}, {"Exp"}, {"Adds"}, {"Duplicate"}, {"Div"}}, {1, 1})
EMU_FUNCTION(Silu, x * emu::sigmoid(x),
             {{"Muls"}, {"Exp"}, {"Adds"}, {"Div"}})
EMU_FUNCTION(FasterGelu, x * emu::sigmoid(1.702f * x),
             {{"Muls"}, {"Exp"}, {"Adds"}, {"Div"}}, {3, 3})
EMU_FUNCTION(Gelu, emu::gelu(x),
             {{"Mul", 3}, {"Muls", 3}, {"Add"}, {"Mins"}, {"Abs"}, {"Exp", 2}, {"Adds"}, {"Div"}},
             {3, 3})
EMU_FUNCTION_OF_TWO(GeGLU, float, x * emu::gelu(y),
                    {{"Mul", 3}, {"Adds", 2}, {"Muls"}, {"Exp"}, {"Div"}}, {4, 0}, emu::kInFloat)

EMU_COMPOSITE(SwiGLU, (const LocalTensor<T>& a, const LocalTensor<T>& b, float beta), (a, b, beta),
              a, emu::swiglu(dst, a, b, beta, scratch, count, call))
// clang-format on

template <typename T, bool isReuseSource = false>
void Swish(const LocalTensor<T>& dst, const LocalTensor<T>& src, uint32_t count, emu::Like<T> scale,
           EMU_HERE) {
    const auto function = [beta = float(scale)](float x) { return x * emu::sigmoid(beta * x); };
    emu::map_composite({{{"Muls"}, {"Exp"}, {"Adds"}, {"Div"}}}, {"Swish", where}, count, {},
                       function, dst, src);
}

}  // namespace AscendC

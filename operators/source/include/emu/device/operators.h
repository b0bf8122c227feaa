// `dst = a + b` and its kin: the count form of a call, over all of `dst`.
#pragma once

#include "emu/device/arithmetic.h"
#include "emu/device/selection.h"

namespace emu {

// An operator takes no default argument, so its operand notes the user's line.
template <typename T>
struct Located {
    Located(const AscendC::LocalTensor<T>& own, EMU_HERE) : tensor(own), at(where) {}

    AscendC::LocalTensor<T> tensor;
    Where at;
};

}  // namespace emu

#define EMU_OPERATOR(sign, ...)                                                         \
    template <typename T>                                                               \
    auto operator sign(const LocalTensor<T>& a, emu::Like<emu::Located<T>> other) {     \
        return emu::Pending{                                                            \
            [a, b = other.tensor, where = other.at](const auto& dst) { __VA_ARGS__; }}; \
    }
#define EMU_ARITHMETIC(sign, Name) EMU_OPERATOR(sign, Name(dst, a, b, dst.GetSize(), where))
#define EMU_RELATION(sign, mode) \
    EMU_OPERATOR(sign, Compare(dst, a, b, CMPMODE::mode, a.GetSize(), where))

namespace AscendC {

EMU_ARITHMETIC(+, Add)
EMU_ARITHMETIC(-, Sub)
EMU_ARITHMETIC(*, Mul)
EMU_ARITHMETIC(/, Div)
EMU_ARITHMETIC(&, And)
EMU_ARITHMETIC(|, Or)
EMU_RELATION(<, LT)
EMU_RELATION(>, GT)
EMU_RELATION(==, EQ)
EMU_RELATION(<=, LE)
EMU_RELATION(>=, GE)
EMU_RELATION(!=, NE)

}  // namespace AscendC

#undef EMU_OPERATOR
#undef EMU_ARITHMETIC
#undef EMU_RELATION

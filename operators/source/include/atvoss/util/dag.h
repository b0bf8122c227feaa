// The words in which a 950 kernel describes its dataflow. A host for both chips includes such a
// description beside its 910B tiling, so it has to parse. Nothing can be instantiated from it.
#pragma once

#include "emu/host/half.h"

#define EMU_OF_TYPES(Name) \
    template <typename...> \
    struct Name;
#define EMU_WITH_MODE(Name)            \
    template <typename, typename, int> \
    struct Name;
#define EMU_WITH_NUMBERS(Name)  \
    template <typename, int...> \
    struct Name;

#define MAKE_CONST(Type, value) ::Ops::Base::Elems<Type>

// clang-format off
namespace Ops::Base {

EMU_OF_TYPES(Bind)  EMU_OF_TYPES(Elems)  EMU_OF_TYPES(DAGSch)

enum class MemLevel { LEVEL_0, LEVEL_1, LEVEL_2 };
template <MemLevel> struct MemOptCfg;

namespace Placeholder {
template <int = 0> struct ScalarAttr;
EMU_WITH_NUMBERS(Var)
EMU_OF_TYPES(In0)   EMU_OF_TYPES(In1)   EMU_OF_TYPES(In2)   EMU_OF_TYPES(In3)   EMU_OF_TYPES(In4)
EMU_OF_TYPES(In5)   EMU_OF_TYPES(In6)   EMU_OF_TYPES(In7)   EMU_OF_TYPES(In8)   EMU_OF_TYPES(In9)
EMU_OF_TYPES(Out0)  EMU_OF_TYPES(Out1)  EMU_OF_TYPES(Out2)  EMU_OF_TYPES(Out3)  EMU_OF_TYPES(Out4)
}  // namespace Placeholder

namespace Vec {
EMU_WITH_MODE(Cast)   EMU_WITH_MODE(Compare)  EMU_WITH_MODE(Select)  EMU_WITH_NUMBERS(CopyInBrc)
EMU_OF_TYPES(CopyIn)  EMU_OF_TYPES(CopyOut)   EMU_OF_TYPES(Copy)     EMU_OF_TYPES(Duplicate)
EMU_OF_TYPES(Add)     EMU_OF_TYPES(Sub)       EMU_OF_TYPES(Mul)      EMU_OF_TYPES(Div)
EMU_OF_TYPES(Adds)    EMU_OF_TYPES(Subs)      EMU_OF_TYPES(Muls)     EMU_OF_TYPES(Divs)
EMU_OF_TYPES(Max)     EMU_OF_TYPES(Min)       EMU_OF_TYPES(Maxs)     EMU_OF_TYPES(Mins)
EMU_OF_TYPES(Abs)     EMU_OF_TYPES(Exp)       EMU_OF_TYPES(Log)      EMU_OF_TYPES(Sqrt)
EMU_OF_TYPES(Power)   EMU_OF_TYPES(Relu)      EMU_OF_TYPES(And)      EMU_OF_TYPES(Or)
EMU_OF_TYPES(FusedMulAdd)  EMU_OF_TYPES(DivHighPrecision)
}  // namespace Vec

}  // namespace Ops::Base
// clang-format on

#undef EMU_WITH_NUMBERS
#undef EMU_WITH_MODE
#undef EMU_OF_TYPES

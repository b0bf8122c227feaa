// An operator's prototype for the graph compiler. The OpDef says the same, so this is skipped.
#pragma once

#include "graph/types.h"

namespace emu::host {

struct Prototype {
    constexpr Prototype skip() const { return *this; }
};

}  // namespace emu::host

#define REG_OP(type) [[maybe_unused]] constexpr auto emu_prototype_##type = ::emu::host::Prototype()
#define INPUT(...) skip()
#define OPTIONAL_INPUT(...) skip()
#define DYNAMIC_INPUT(...) skip()
#define OUTPUT(...) skip()
#define DYNAMIC_OUTPUT(...) skip()
#define ATTR(...) skip()
#define REQUIRED_ATTR(...) skip()
#define DATATYPE(...) skip()
#define OP_END_FACTORY_REG(type) skip();

#pragma once

#include "emu/machine.h"
#include "folding.h"

namespace emu {

// Runs a kernel on so many blocks, and gives the trace of each.
Nodes run_blocks(int64_t count, void (*body)(void*), void* closure, Where);

}  // namespace emu

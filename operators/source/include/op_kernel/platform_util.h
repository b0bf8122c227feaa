// The chip's sizes, as a kernel asks for them.
#pragma once

#include "emu/machine.h"

namespace Ops::Base {

constexpr uint32_t GetUbBlockSize() { return emu::kBlockBytes; }
constexpr uint32_t GetVRegSize() { return emu::kRepeatBytes; }

}  // namespace Ops::Base

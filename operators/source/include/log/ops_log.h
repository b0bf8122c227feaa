// Takes the place of the checks and logging of cann-ops-adv, which vLLM and SGLang carry too.
#pragma once

#include "emu/host/library_log.h"
#include "toolchain/slog.h"

// Not among the shared spellings: elsewhere this name checks that its condition holds.
#define OP_CHECK OPS_ERR_IF

namespace ops {
using emu::host::Shape2String;
}

// Takes the place of vLLM's logging, which prints an error without its line.
#pragma once

#include "emu/host/library_log.h"
#include "tiling_base/tiling_util.h"

using Ops::Transformer::CeilAlign;
using Ops::Transformer::CeilDiv;

// The registry of tiling templates as ops-math has it, with CANN's own base class.
#pragma once

#include "op_host/tiling_base_class.h"
#include "op_host/tiling_templates_registry.h"

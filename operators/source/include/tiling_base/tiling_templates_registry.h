// The registry of tiling templates at its older path.
#pragma once

#include "op_host/tiling_templates_registry.h"
#include "tiling_base/tiling_base.h"

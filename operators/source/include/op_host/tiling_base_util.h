// The tiling helpers, under CANN's own namespace.
#pragma once

#include "emu/host/tiling_helpers.h"

namespace Ops::Base {
using namespace emu::host::tiling_helpers;
}

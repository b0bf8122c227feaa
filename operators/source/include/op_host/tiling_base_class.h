// The base of tiling templates, under CANN's own namespace.
#pragma once

#include "emu/host/tiling_class.h"

namespace Ops::Base {
using namespace emu::host::tiling_class;
}

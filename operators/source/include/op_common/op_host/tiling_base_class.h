// Another path that hosts use for this header.
#pragma once

#include "op_host/tiling_base_class.h"

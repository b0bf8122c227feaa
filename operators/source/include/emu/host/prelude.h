// Included ahead of every host file: what CANN's registry headers bring in, directly or not.
#pragma once

#include <algorithm>
#include <array>
#include <climits>
#include <cmath>
#include <cstdlib>
#include <functional>
#include <iostream>
#include <limits>
#include <map>
#include <memory>
#include <numeric>
#include <set>
#include <sstream>
#include <string>
#include <unordered_map>
#include <vector>

#include "emu/host/scratch/elementwise.h"
#include "emu/host/scratch/reshaping.h"
#include "graph/tensor.h"
#include "graph/utils/type_utils.h"
#include "log/log.h"
#include "register/op_def_registry.h"
#include "register/tilingdata_base.h"
#include "securec.h"
#include "tiling/platform/platform_ascendc.h"

// CANN's platform headers leak these, and hosts count on it.
using std::map, std::string, std::vector;

// Hosts open these with `using`, whether or not they name anything in them.
namespace AscendC {}
namespace matmul_tiling {}
namespace optiling {}

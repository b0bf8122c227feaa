// Another path that hosts use for this header.
#pragma once

#include "op_common/op_host/infershape_reduce_util.h"

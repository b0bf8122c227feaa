// Another path that hosts use for this header.
#pragma once

#include "op_host/infershape_elewise_util.h"

// Another path that hosts use for this header.
#pragma once

#include "util/shape_util.h"

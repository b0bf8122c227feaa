// Another path that hosts use for this header.
#pragma once

#include "util/math_util.h"

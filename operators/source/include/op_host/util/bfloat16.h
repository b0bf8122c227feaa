// Another path that hosts use for this header.
#pragma once

#include "util/bfloat16.h"

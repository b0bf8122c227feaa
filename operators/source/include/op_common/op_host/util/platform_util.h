// Another path that hosts use for this header.
#pragma once

#include "util/platform_util.h"

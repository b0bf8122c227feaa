// Another path that hosts use for this header.
#pragma once

#include "util/const_util.h"

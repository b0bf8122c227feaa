// Another path that hosts use for this header.
#pragma once

#include "util/fp16.h"

// A kernel's name for the arithmetic that hosts use.
#pragma once

#include "util/math_util.h"

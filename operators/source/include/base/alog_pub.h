// Another path that hosts use for this header.
#pragma once

#include "toolchain/slog.h"

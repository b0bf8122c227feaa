// Another path that hosts use for this header.
#pragma once

#include "log/ops_log.h"

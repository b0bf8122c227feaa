// Reports to CANN's error manager. The code that comes first means nothing to us.
#pragma once

#include "emu/host/errors.h"

#define REPORT_INNER_ERR_MSG(code, ...) ::emu::host::log_error({__VA_ARGS__})
#define REPORT_INNER_ERROR(code, ...) ::emu::host::log_error({__VA_ARGS__})
#define REPORT_CALL_ERROR(code, ...) ::emu::host::log_error({__VA_ARGS__})

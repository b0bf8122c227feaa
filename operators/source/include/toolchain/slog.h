// The logger on which repositories build logging macros of their own. Only errors are on.
#pragma once

#include "log/log.h"

enum { DLOG_TYPE_DEBUG, DLOG_TYPE_RUN };
#define MSG_LENGTH 1024

#define dlog_debug(...)
#define dlog_info(...)
#define dlog_warn(...)
#define dlog_event(...)
#define dlog_error(module, ...) ::emu::host::log_error({__VA_ARGS__})
#define DlogSub(module, part, level, ...) OpLogSub(module, level, part, __VA_ARGS__)

extern "C" {
int32_t AlogCheckDebugLevel(uint32_t module, int32_t level);
int32_t AlogRecord(uint32_t module, uint32_t type, int32_t level, const char* format, ...);
}

// The errors that name what is wrong with a tensor or an attribute.
#pragma once

#include "emu/host/errors.h"

#define EMU_LOG_EXPECTED(property, who, name, found, expected) \
    ::emu::host::log_error({"%s has the " property " %s; expected %s", name, found, expected})
#define EMU_LOG_REASON(property, who, name, found, reason) \
    ::emu::host::log_error({"the " property " of %s cannot be %s: %s", name, found, reason})

#define OP_LOGE_WITH_INVALID_INPUT(who, name) ::emu::host::log_error({"%s is missing", name})
#define OP_LOGE_FOR_INVALID_ARGUMENT_WITH_REASON(who, name, reason) \
    ::emu::host::log_error({"%s: %s", name, reason})
#define OP_LOGE_FOR_INVALID_CONFIG_WITH_REASON(who, config, name, found, reason) \
    EMU_LOG_REASON("value", who, name, found, reason)

#define OP_LOGE_FOR_INVALID_SHAPE(...) EMU_LOG_EXPECTED("shape", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPEDIM(...) EMU_LOG_EXPECTED("rank", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPESIZE(...) EMU_LOG_EXPECTED("size", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_FORMAT(...) EMU_LOG_EXPECTED("format", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_DTYPE(...) EMU_LOG_EXPECTED("dtype", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_VALUE(...) EMU_LOG_EXPECTED("value", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_LISTSIZE(...) EMU_LOG_EXPECTED("length", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_TENSORNUM(...) EMU_LOG_EXPECTED("tensor count", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_STRIDE(...) EMU_LOG_EXPECTED("stride", __VA_ARGS__)
#define OP_LOGE_WITH_INVALID_ATTR(...) EMU_LOG_EXPECTED("value", __VA_ARGS__)
#define OP_LOGE_WITH_INVALID_ATTR_SIZE(...) EMU_LOG_EXPECTED("length", __VA_ARGS__)
#define OP_LOGE_WITH_INVALID_INPUT_SHAPE(...) EMU_LOG_EXPECTED("shape", __VA_ARGS__)
#define OP_LOGE_WITH_INVALID_INPUT_SHAPESIZE(...) EMU_LOG_EXPECTED("size", __VA_ARGS__)
#define OP_LOGE_WITH_INVALID_INPUT_FORMAT(...) EMU_LOG_EXPECTED("format", __VA_ARGS__)
#define OP_LOGE_WITH_INVALID_INPUT_DTYPE(...) EMU_LOG_EXPECTED("dtype", __VA_ARGS__)

#define OP_LOGE_FOR_INVALID_SHAPE_WITH_REASON(...) EMU_LOG_REASON("shape", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPES_WITH_REASON(...) EMU_LOG_REASON("shapes", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPEDIM_WITH_REASON(...) EMU_LOG_REASON("rank", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPEDIMS_WITH_REASON(...) EMU_LOG_REASON("ranks", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPESIZE_WITH_REASON(...) EMU_LOG_REASON("size", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPESIZES_WITH_REASON(...) EMU_LOG_REASON("sizes", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_FORMAT_WITH_REASON(...) EMU_LOG_REASON("format", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_FORMATS_WITH_REASON(...) EMU_LOG_REASON("formats", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_DTYPE_WITH_REASON(...) EMU_LOG_REASON("dtype", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_DTYPES_WITH_REASON(...) EMU_LOG_REASON("dtypes", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_VALUE_WITH_REASON(...) EMU_LOG_REASON("value", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_VALUES_WITH_REASON(...) EMU_LOG_REASON("values", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_LISTSIZE_WITH_REASON(...) EMU_LOG_REASON("length", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_TENSORNUMS_WITH_REASON(...) EMU_LOG_REASON("tensor counts", __VA_ARGS__)

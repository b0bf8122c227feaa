// The spellings that the vendor's operator libraries add to those of log/log.h.
#pragma once

#include <sstream>

#include "log/log.h"

#define OPS_LOG_D(...)
#define OPS_LOG_I(...)
#define OPS_LOG_W(...)
#define OPS_LOG_EVENT(...)
#define OPS_LOG_FULL(...)
#define OPS_LOG_D_FULL(...)
#define OPS_LOG_I_FULL(...)
#define OPS_LOG_W_FULL(...)
#define OP_LOG_FULL(...)
#define OP_LOGW_IF(...)

#define OPS_LOG_E OP_LOGE
#define OPS_LOG_E_WITHOUT_REPORT OP_LOGE
#define OPS_REPORT_VECTOR_INNER_ERR OP_LOGE
#define OPS_REPORT_CUBE_INNER_ERR OP_LOGE
#define VECTOR_INNER_ERR_REPORT_TILIING OP_LOGE  // so spelt
#define VECTOR_INFER_SHAPE_INNER_ERR_REPORT OP_LOGE
#define CUBE_INNER_ERR_REPORT OP_LOGE

// A bare `if`, because hosts leave the semicolon off these.
#define OPS_ERR_IF(condition, log, action) \
    if (condition) {                       \
        log;                               \
        action;                            \
    }
#define OPS_CHECK OPS_ERR_IF
#define OP_TILING_CHECK OP_CHECK_IF
#define OPS_CHECK_NULL_WITH_CONTEXT OP_CHECK_NULL_WITH_CONTEXT

#define OPS_LOG_D_IF(condition, who, action, ...) OP_CHECK_IF(condition, , action)
#define OPS_LOG_I_IF OPS_LOG_D_IF
#define OPS_LOG_W_IF OPS_LOG_D_IF
#define OPS_LOG_E_IF(condition, who, action, ...) \
    OP_CHECK_IF(condition, OP_LOGE(who, __VA_ARGS__), action)
#define OPS_LOG_E_IF_NULL(who, pointer, action) \
    OPS_ERR_IF((pointer) == nullptr, OP_LOGE(who, "%s is null", #pointer), action)
#define OP_LOGE_IF(condition, result, who, ...) \
    OP_CHECK_IF(condition, OP_LOGE(who, __VA_ARGS__), return result)
#define OP_LOGI_IF_RETURN(condition, result, ...) OP_CHECK_IF(condition, , return result)

namespace emu::host {

// Of a gert::Shape or a ge::Shape.
template <typename Shape>
std::string Shape2String(const Shape& shape) {
    std::string text = "[";
    for (size_t axis = 0; axis < shape.GetDimNum(); ++axis) {
        text += (axis ? ", " : "") + std::to_string(shape.GetDim(axis));
    }
    return text + "]";
}

}  // namespace emu::host

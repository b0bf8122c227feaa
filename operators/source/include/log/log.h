// Logging and checks. Errors are kept to explain a refusal, and all lower levels vanish.
//
// The argument that says who logs is never evaluated, so a context and a name do equally well.
#pragma once

#include <cinttypes>
#include <string>
#include <vector>

#include "base/err_msg.h"
#include "emu/host/argument_errors.h"
#include "exe_graph/runtime/shape.h"
#include "graph/utils/type_utils.h"

#define DLOG_DEBUG 0
#define DLOG_INFO 1
#define DLOG_WARN 2
#define DLOG_ERROR 3
#define DLOG_EVENT 16
#define OP_MODULE_ID 63
enum { OP = OP_MODULE_ID };  // the module that operators log as

#define likely(condition) (condition)
#define unlikely(condition) (condition)

#define OP_LOGD(...)
#define OP_LOGI(...)
#define OP_LOGW(...)
#define OP_EVENT(...)
#define OP_LOGE(who, ...) ::emu::host::log_error({__VA_ARGS__})
#define OP_LOGE_WITHOUT_REPORT(who, ...) ::emu::host::log_error({__VA_ARGS__})

#define D_OP_LOGD(...)
#define D_OP_LOGI(...)
#define D_OP_LOGW(...)
#define D_OP_LOGE(who, ...) ::emu::host::log_error({__VA_ARGS__})
#define OpLogSub(module, level, who, ...) \
    ((level) == DLOG_ERROR ? ::emu::host::log_error({__VA_ARGS__}) : void())
#define OpLogErrSub OpLogSub

#define OP_CHECK_IF(condition, log, action) \
    do {                                    \
        if (condition) {                    \
            log;                            \
            action;                         \
        }                                   \
    } while (false)

#define OP_CHECK_NULL_WITH_CONTEXT(context, pointer)          \
    do {                                                      \
        if ((pointer) == nullptr) {                           \
            ::emu::host::log_error({"%s is null", #pointer}); \
            return ::ge::GRAPH_FAILED;                        \
        }                                                     \
    } while (false)

extern "C" {
int32_t CheckLogLevel(int32_t module, int32_t level);
void DlogRecord(int32_t module, int32_t level, const char* format, ...);
}

namespace Ops::Base {

inline std::string ToString(ge::DataType dtype) { return emu::host::name_of(dtype); }
inline std::string ToString(ge::Format format) { return emu::host::name_of(format); }
std::string ToString(const gert::Shape&);
std::string ToString(const std::vector<const gert::Shape*>&);

inline const char* GetSafeStr(const char* text) { return text; }
inline const char* GetSafeStr(const std::string& text) { return text.c_str(); }

inline std::string GetOpInfo(const std::string& name) { return name; }
std::string GetOpInfo(const auto* context)
    requires requires { context->GetNodeType(); }
{
    return context ? context->GetNodeType() : "";
}

}  // namespace Ops::Base

// Keeps the first error that a host logs, and reports a refusal with it.
#include <cstdarg>
#include <cstdio>

#include "emu/host/errors.h"
#include "host.h"
#include "toolchain/slog.h"

namespace emu::host {
namespace {

struct LoggedError {
    std::string text;
    Where where;
};

// Not a global, because hosts also log while they register.
std::optional<LoggedError>& first_error() {
    static std::optional<LoggedError> error;
    return error;
}

// Flags, widths and types are skipped: each value has its own way to print.
std::string formatted(const std::string& format, const Printed* value, const Printed* end) {
    std::string text;
    for (size_t at = 0; at < format.size(); ++at) {
        if (format[at] != '%') {
            text += format[at];
        } else if (format[at + 1] == '%') {
            text += format[++at];
        } else {
            text += value == end ? "?" : value++->text;
            at = format.find_first_not_of("-+#.*0123456789hlLjzt", at + 1);
            if (at == std::string::npos) break;
        }
    }
    return text.erase(text.find_last_not_of(" \n") + 1);
}

}  // namespace

std::string Printed::of_real(double value) {
    char digits[32];
    std::snprintf(digits, sizeof digits, "%g", value);
    return digits;
}

void log_error(std::initializer_list<Printed> all, Where where) {
    if (first_error() || all.size() == 0) return;
    first_error() = {formatted(all.begin()->text, all.begin() + 1, all.end()), where};
}

void refuse(const char* function) {
    const LoggedError error = first_error() ? *first_error() : LoggedError{last_printed(), {}};
    fail(Flaw::refused, error.where, "%s failed%s%s%s", function, error.text.empty() ? "" : ": ",
         error.text.c_str(), missing_values_hint().c_str());
}

}  // namespace emu::host

// A repository's own macros call these. They cannot know the user's line, so they print, and the
// last line printed explains a refusal unless an error was also reported.

int32_t CheckLogLevel(int32_t, int32_t level) { return level == DLOG_ERROR; }
int32_t AlogCheckDebugLevel(uint32_t, int32_t level) { return level == DLOG_ERROR; }

void DlogRecord(int32_t, int32_t level, const char* format, ...) {
    va_list values;
    va_start(values, format);
    if (level == DLOG_ERROR) std::vprintf(format, values), std::puts("");
    va_end(values);
}

int32_t AlogRecord(uint32_t, uint32_t, int32_t level, const char* format, ...) {
    va_list values;
    va_start(values, format);
    if (level == DLOG_ERROR) std::vprintf(format, values), std::puts("");
    va_end(values);
    return 0;
}

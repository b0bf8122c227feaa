// The errors that a host logs. The first one explains a refusal.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <type_traits>

#include "emu/program.h"

namespace emu::host {

// A value that is printed as what it is, so that a format which does not match cannot crash.
struct Printed {
    Printed(const char* value) : text(value ? value : "(null)") {}
    Printed(char* value) : Printed(static_cast<const char*>(value)) {}
    Printed(const std::string& value) : text(value) {}
    template <typename T>
    Printed(T value) {
        if constexpr (std::is_floating_point_v<T>) {
            text = of_real(value);
        } else if constexpr (std::is_unsigned_v<T>) {
            text = std::to_string(static_cast<uint64_t>(value));
        } else if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) {
            text = std::to_string(static_cast<int64_t>(value));
        }
    }

    static std::string of_real(double value);

    std::string text = "?";
};

// The first of the values is a printf format for the rest.
void log_error(std::initializer_list<Printed> format_and_values, EMU_HERE);

}  // namespace emu::host

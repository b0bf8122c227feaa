// The bounds-checked C functions that hosts use. Each takes the room at its destination.
#pragma once

#include <cerrno>
#include <cstdio>
#include <cstring>

using errno_t = int;
#define EOK 0

inline errno_t memset_s(void* to, size_t room, int byte, size_t count) {
    if (!to) return EINVAL;
    std::memset(to, byte, count < room ? count : room);
    return count > room ? ERANGE : EOK;
}

inline errno_t memmove_s(void* to, size_t room, const void* from, size_t count) {
    if (!to || !from) return EINVAL;
    if (count > room) return ERANGE;
    std::memmove(to, from, count);
    return EOK;
}

inline errno_t memcpy_s(void* to, size_t room, const void* from, size_t count) {
    return memmove_s(to, room, from, count);
}

inline errno_t strncpy_s(char* to, size_t room, const char* from, size_t most) {
    if (!to || !from) return EINVAL;
    const size_t length = strnlen(from, most);
    if (length >= room) return ERANGE;
    std::memcpy(to, from, length);
    to[length] = 0;
    return EOK;
}

inline errno_t strcpy_s(char* to, size_t room, const char* from) {
    return strncpy_s(to, room, from, room);
}

inline errno_t strcat_s(char* to, size_t room, const char* from) {
    const size_t used = strnlen(to, room);
    return strcpy_s(to + used, room - used, from);
}

// These two return the length written, or -1 if the text was cut.
template <typename... Values>
int sprintf_s(char* to, size_t room, const char* format, Values... values) {
    const int length = std::snprintf(to, room, format, values...);
    return static_cast<size_t>(length) < room ? length : -1;
}

template <typename... Values>
int snprintf_s(char* to, size_t room, size_t most, const char* format, Values... values) {
    return sprintf_s(to, most < room ? most + 1 : room, format, values...);
}

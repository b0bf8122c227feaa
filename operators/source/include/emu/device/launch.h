// The build rewrites `kernel<<<blocks, l2, stream>>>(x, y)` to `EMU_LAUNCH((blocks, ...),
// kernel)(x, y)`.
#pragma once

#include <iterator>

#include "emu/device/types.h"

namespace emu {

// The framework hands over plain addresses, whatever types the entry declares.
struct Address {
    uint8_t* start;

    template <typename T>
    operator T*() const {
        return reinterpret_cast<T*>(start);
    }
};

template <typename T>
const char* name_of() {
    return __PRETTY_FUNCTION__;
}

template <typename T>
Argument as_argument(T& value) {
    using Pointee = std::remove_cv_t<std::remove_pointer_t<T>>;
    if constexpr (std::is_same_v<T, Address>) {
        return {value.start, 0, 1, ""};
    } else if constexpr (std::is_null_pointer_v<T>) {
        return {nullptr, 0, 1, ""};
    } else if constexpr (std::is_pointer_v<T>) {
        return {const_cast<Pointee*>(value), 0, 1, ""};
    } else {
        __builtin_clear_padding(&value);
        return {&value, sizeof(T), alignof(T), name_of<T>()};
    }
}

// For a launch statement: a copy in global memory of a tiling struct, an array or a vector.
template <typename T>
Address on_device(const T& value) {
    static_assert(!std::is_pointer_v<T>, "on_device takes the value itself, not its address");
    if constexpr (requires { std::data(value) + std::size(value); }) {
        using Element = std::remove_cvref_t<decltype(*std::data(value))>;
        return {upload(std::data(value), std::size(value) * sizeof(Element), name_of<Element>())};
    } else {
        T copy = value;
        __builtin_clear_padding(&copy);
        return {upload(&copy, sizeof copy, name_of<T>())};
    }
}

template <typename T>
Address on_device(std::initializer_list<std::type_identity_t<T>> values) {
    return {upload(values.begin(), values.size() * sizeof(T), name_of<T>())};
}

// The stub that CANN generates for a kernel takes the address of a struct in place of the struct.
template <typename T>
auto as_stub_passes(T argument) {
    if constexpr (std::is_pointer_v<T> && std::is_class_v<std::remove_pointer_t<T>>) {
        return *argument;
    } else {
        return argument;
    }
}

// Only the first of the three matters here.
template <typename... Rest>
int64_t block_dim_of(int64_t blocks, const Rest&...) {
    return static_cast<uint32_t>(blocks);
}

template <typename Kernel>
auto launcher(int64_t block_dim, Kernel kernel, EMU_HERE) {
    return [=](auto... arguments) {
        auto body = [&] { kernel(arguments...); };
        const auto run = [](void* closure) { (*static_cast<decltype(body)*>(closure))(); };
        launch(block_dim, {as_argument(arguments)...}, run, &body, where);
        return 0;
    };
}

}  // namespace emu

#define EMU_LAUNCH(setup, ...) \
    ::emu::launcher(::emu::block_dim_of setup, [](auto&... emu_each) { __VA_ARGS__(emu_each...); })

// The two older spellings.
#define ACLRT_LAUNCH_KERNEL(kernel)                                                 \
    [](uint32_t emu_blocks, const void*, auto... emu_all) {                         \
        return EMU_LAUNCH((emu_blocks), kernel)(::emu::as_stub_passes(emu_all)...); \
    }
#define ICPU_RUN_KF(kernel, blocks, ...) EMU_LAUNCH((blocks), kernel)(__VA_ARGS__)

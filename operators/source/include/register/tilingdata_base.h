// Tiling structs that are declared field by field with macros.
//
// The macros give a class whose bytes are the kernel's struct: fields at their natural alignment,
// nested structs and the whole at 8 bytes. Static members describe the fields to the runtime.
#pragma once

#include <cstring>
#include <type_traits>

#include "emu/host/listed.h"
#include "emu/program.h"

namespace emu::host {

struct MacroStruct : Listed<MacroStruct> {
    MacroStruct(const char* name, size_t (*size)()) : name(name), size(size) {}

    const char* name;
    size_t (*size)();  // not yet known where the description is declared
};

template <typename T>
constexpr const char* scalar_name() {
    if constexpr (std::is_enum_v<T>) {
        return scalar_name<std::underlying_type_t<T>>();
    } else if constexpr (std::is_same_v<T, bool>) {
        return "bool";
    } else if constexpr (std::is_floating_point_v<T>) {
        return sizeof(T) == 4 ? "float" : "double";
    } else {
        static_assert(std::is_integral_v<T>, "a tiling field must be a number");
        constexpr const char* names[] = {"uint8_t", "uint16_t", "uint32_t", "uint64_t"};
        return names[__builtin_ctz(sizeof(T))] + std::is_signed_v<T>;  // skips the u
    }
}

struct MacroField : Listed<MacroField> {
    template <typename Owner, typename T>
    MacroField(const char* name, T Owner::* member, const char* struct_name = nullptr)
        : owner(&Owner::emu_description),
          name(name),
          type(struct_name),
          offset(__builtin_bit_cast(size_t, member)),  // by the Itanium ABI
          size(sizeof(T)),
          length(std::extent_v<T>) {
        using Element = std::remove_extent_t<T>;
        if constexpr (!std::is_class_v<Element>) {
            type = scalar_name<Element>();
        } else if constexpr (requires { Element::emu_description; }) {
            type = Element::emu_description.name;
        } else {
            is_library_struct = true;
        }
    }

    const MacroStruct* owner;
    const char *name, *type;
    size_t offset, size, length;     // the length is 0 unless it is an array
    bool is_library_struct = false;  // one of kernel_tiling.h
};

// Which struct the kernel takes, for an operator ("Op") or for one of its keys ("Op_1000").
struct StructChoice : Listed<StructChoice> {
    StructChoice(const char* user, const MacroStruct& chosen) : user(user), chosen(chosen) {}

    const char* user;
    const MacroStruct& chosen;
};

void save_struct(const MacroStruct&, const void* object, void* buffer, size_t capacity, Where);

// After SetDataPtr, a struct's fields belong in that buffer. They are copied there when the object
// dies or the tiling function returns.
void bind_struct(const MacroStruct&, const void* object, void* buffer);
void unbind_struct(const MacroStruct&, const void* object);

}  // namespace emu::host

// The constructor clears the padding too, so that equal tilings are equal bytes.
#define BEGIN_TILING_DATA_DEF(Name)                                                                \
    class alignas(8) Name {                                                                        \
        using EmuSelf = Name;                                                                      \
                                                                                                   \
    public:                                                                                        \
        Name() { std::memset(static_cast<void*>(this), 0, sizeof(Name)); }                         \
        explicit Name(void* buffer) : Name() { SetDataPtr(buffer); }                               \
        ~Name() { ::emu::host::unbind_struct(emu_description, this); }                             \
        static size_t GetDataSize() { return sizeof(Name); }                                       \
        void SaveToBuffer(void* buffer, size_t capacity, EMU_HERE) const {                         \
            ::emu::host::save_struct(emu_description, this, buffer, capacity, where);              \
        }                                                                                          \
        void SetDataPtr(void* buffer) { ::emu::host::bind_struct(emu_description, this, buffer); } \
        static inline const ::emu::host::MacroStruct emu_description{#Name, GetDataSize};

#define TILING_DATA_FIELD_DEF(Type, name)               \
    Type emu_##name;                                    \
    void set_##name(Type value) { emu_##name = value; } \
    Type get_##name() const { return emu_##name; }      \
    static inline const ::emu::host::MacroField emu_about_##name{#name, &EmuSelf::emu_##name};

#define TILING_DATA_FIELD_DEF_ARR(Type, length, name)                                            \
    Type emu_##name[length];                                                                     \
    void set_##name(const Type* values) { std::memmove(emu_##name, values, sizeof emu_##name); } \
    Type* get_##name() { return emu_##name; }                                                    \
    static inline const ::emu::host::MacroField emu_about_##name{#name, &EmuSelf::emu_##name};

#define TILING_DATA_FIELD_DEF_STRUCT(Type, name) \
    alignas(8) Type name;                        \
    static inline const ::emu::host::MacroField emu_about_##name{#name, &EmuSelf::name, #Type};

// clang-format off
#define END_TILING_DATA_DEF };
// clang-format on

#define REGISTER_TILING_DATA_CLASS(user, Name) \
    EMU_REGISTER ::emu::host::StructChoice(#user, Name::emu_description);

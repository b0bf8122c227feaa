// A call's attributes, by position. The getter decides the type, so that 1 can be read as a float.
#pragma once

#include <type_traits>

#include "emu/host/attribute.h"
#include "emu/program.h"
#include "exe_graph/runtime/continuous_vector.h"

namespace gert {

class RuntimeAttrs {
public:
    explicit RuntimeAttrs(std::vector<emu::host::Attribute> attributes);

    size_t GetAttrNum() const { return attributes_.size(); }

    // The host may keep the pointer, and the program is short-lived: nothing here is freed.
    template <typename T>
    const T* GetAttrPointer(size_t index, EMU_HERE) const {
        using Plain = std::remove_cv_t<T>;
        const emu::host::Attribute* attribute = find(index, where);
        if (!attribute) return nullptr;
        if constexpr (std::is_same_v<Plain, char>) {
            return text(*attribute, where);
        } else if constexpr (std::is_arithmetic_v<T> || std::is_enum_v<T>) {
            return new T(converted<Plain>(number(*attribute, where)));
        } else if constexpr (std::is_same_v<Plain, ContinuousVector>) {
            return untyped_list(*attribute, where);
        } else if constexpr (std::is_base_of_v<ContinuousVector, T>) {
            return list<typename T::Element>(*attribute, where);
        } else {
            emu::fail(emu::Flaw::unsupported, where,
                      "attribute '%s' is read as neither a number, a text nor a list of numbers",
                      attribute->name.c_str());
        }
    }

    const int64_t* GetInt(size_t index, EMU_HERE) const;
    const float* GetFloat(size_t index, EMU_HERE) const;
    const bool* GetBool(size_t index, EMU_HERE) const;
    const char* GetStr(size_t index, EMU_HERE) const;
    const TypedContinuousVector<int64_t>* GetListInt(size_t index, EMU_HERE) const;
    const TypedContinuousVector<float>* GetListFloat(size_t index, EMU_HERE) const;
    const ContinuousVectorVector* GetListListInt(size_t index, EMU_HERE) const;

private:
    const emu::host::Attribute* find(size_t index, emu::Where) const;
    static const char* text(const emu::host::Attribute&, emu::Where);
    static long double number(const emu::host::Attribute&, emu::Where);
    static size_t length(const emu::host::Attribute&, emu::Where);
    static const ContinuousVector* untyped_list(const emu::host::Attribute&, emu::Where);

    // A narrower integer keeps the low bits, as it does when it reads CANN's int64_t.
    template <typename T>
    static T converted(long double number) {
        if constexpr (std::is_floating_point_v<T>) return number;
        return static_cast<T>(static_cast<int64_t>(number));
    }

    template <typename T>
    static const TypedContinuousVector<T>* list(const emu::host::Attribute& from,
                                                emu::Where where) {
        const size_t size = length(from, where);
        auto* elements = new std::remove_cv_t<T>[size];
        for (size_t n = 0; n < size; ++n) elements[n] = converted<T>(from.numbers[n]);
        return new TypedContinuousVector<T>(elements, size);
    }

    std::vector<emu::host::Attribute> attributes_;
};

}  // namespace gert

// Reads inputs whose values are known to the host, such as axes or a shape.
#pragma once

#include "exe_graph/runtime/tiling_context.h"
#include "log/log.h"

namespace emu::host {

// False, with an error logged, unless the tensor has values and they are 32- or 64-bit integers.
bool read_integers(const gert::Tensor*, std::vector<int64_t>& values, Where);
bool read_shape(const gert::Tensor*, gert::Shape&, Where);

template <typename T>
bool read_integer(const gert::Tensor* tensor, T& value, Where where) {
    std::vector<int64_t> values;
    if (!read_integers(tensor, values, where) || values.empty()) return false;
    value = static_cast<T>(values.front());
    return true;
}

}  // namespace emu::host

namespace Ops::Base {

using namespace ge;  // hosts count on getting this from here

template <typename T>
bool GetConstInt(const auto* context, int64_t input, T& value, EMU_HERE) {
    return emu::host::read_integer(context->GetInputTensor(input), value, where);
}

bool GetConstIntToShape(const auto* context, int64_t input, gert::Shape& shape, EMU_HERE) {
    return emu::host::read_shape(context->GetInputTensor(input), shape, where);
}

// The caller names the type of the elements, which the tensor knows anyway.
template <typename Element, typename T>
bool GetValueToInteger(const gert::Tensor* tensor, T& value, EMU_HERE) {
    return emu::host::read_integer(tensor, value, where);
}

template <typename Element>
bool GetValueToShape(const gert::Tensor* tensor, gert::Shape& shape, EMU_HERE) {
    return emu::host::read_shape(tensor, shape, where);
}

}  // namespace Ops::Base

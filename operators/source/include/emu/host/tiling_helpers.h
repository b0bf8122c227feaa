// Two helpers that each of the vendor's operator libraries has in a namespace of its own.
#pragma once

#include "log/log.h"
#include "register/op_impl_registry.h"
#include "tiling/platform/platform_ascendc.h"

namespace emu::host::tiling_helpers {

// Register-based vector units came after the 910B.
inline bool IsRegbaseSocVersion(const gert::ExtendedKernelContext*) { return false; }

inline const gert::Shape& EnsureNotScalar(const gert::Shape& shape) {
    static const gert::Shape one_element{1};
    return shape.IsScalar() ? one_element : shape;
}

}  // namespace emu::host::tiling_helpers

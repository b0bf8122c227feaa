// Statuses, dtypes and formats.
#pragma once

#include <cstdint>

#include "graph/c_types.h"

namespace ge {

using char_t = char;
using float32_t = float;
using float64_t = double;

using graphStatus = uint32_t;
using Status = uint32_t;
inline constexpr graphStatus GRAPH_SUCCESS = 0, GRAPH_FAILED = 0xFFFFFFFF;
inline constexpr graphStatus GRAPH_PARAM_INVALID = 50331649, GRAPH_PARAM_OUT_OF_RANGE = 50331644;
inline constexpr graphStatus GRAPH_NULL_PTR = 50331538;
inline constexpr Status SUCCESS = GRAPH_SUCCESS, FAILED = GRAPH_FAILED;

inline constexpr int64_t UNKNOWN_DIM = -1, UNKNOWN_DIM_NUM = -2;

#define EMU_ROW(name, code, bits) DT_##name = code,
enum DataType { EMU_DTYPES(EMU_ROW) };
#undef EMU_ROW

#define EMU_ROW(name, code) FORMAT_##name = code,
enum Format { EMU_FORMATS(EMU_ROW) };
#undef EMU_ROW

}  // namespace ge

namespace emu::host {

constexpr int bits_of(ge::DataType dtype) {
#define EMU_ROW(name, code, bits) \
    if (dtype == code) return bits;
    EMU_DTYPES(EMU_ROW)
#undef EMU_ROW
    return 0;
}

}  // namespace emu::host

namespace ge {

// The size of a dtype that is narrower than a byte is given as this plus its bits.
inline constexpr int32_t kDataTypeSizeBitOffset = 1000;

inline int GetSizeByDataType(DataType dtype) {
    const int bits = emu::host::bits_of(dtype);
    if (bits == 0) return -1;
    return bits < 8 ? kDataTypeSizeBitOffset + bits : bits / 8;
}

inline int64_t GetSizeInBytes(int64_t elements, DataType dtype) {
    const int bits = emu::host::bits_of(dtype);
    return bits == 0 || elements < 0 ? -1 : (elements * bits + 7) / 8;
}

inline int32_t GetPrimaryFormat(int32_t format) { return format & 0xFF; }

}  // namespace ge

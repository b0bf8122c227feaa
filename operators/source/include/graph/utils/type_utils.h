// The names and sizes of dtypes and formats.
#pragma once

#include <string>

#include "graph/ascend_string.h"
#include "graph/types.h"

namespace emu::host {

inline const char* name_of(ge::DataType dtype) {
    if (dtype == ge::DT_BF16) return "DT_BFLOAT16";
#define EMU_ROW(name, code, bits) \
    if (dtype == code) return "DT_" #name;
    EMU_DTYPES(EMU_ROW)
#undef EMU_ROW
    return "UNDEFINED";
}

inline const char* name_of(ge::Format format) {
#define EMU_ROW(name, code) \
    if (format == code) return #name;
    EMU_FORMATS(EMU_ROW)
#undef EMU_ROW
    return "RESERVED";
}

}  // namespace emu::host

namespace ge {

struct TypeUtils {
    static std::string DataTypeToSerialString(DataType dtype) { return emu::host::name_of(dtype); }
    static AscendString DataTypeToAscendString(DataType dtype) { return emu::host::name_of(dtype); }
    static std::string FormatToSerialString(Format format) { return emu::host::name_of(format); }
    static AscendString FormatToAscendString(Format format) { return emu::host::name_of(format); }

    static bool GetDataTypeLength(DataType dtype, uint32_t& bytes) {
        const int size = GetSizeByDataType(dtype);
        if (size > 0) bytes = size;
        return size > 0;
    }
};

inline const char* GetFormatName(Format format) { return emu::host::name_of(format); }

}  // namespace ge

// The codes of dtypes and formats, under the names that hosts and kernels share.
#pragma once

// Each row is a name, its code and the bits of one element (0 if it has no fixed size).
// clang-format off
#define EMU_DTYPES(ROW)                                                                          \
    ROW(FLOAT, 0, 32)          ROW(FLOAT16, 1, 16)        ROW(INT8, 2, 8)                        \
    ROW(INT32, 3, 32)          ROW(UINT8, 4, 8)           ROW(INT16, 6, 16)                      \
    ROW(UINT16, 7, 16)         ROW(UINT32, 8, 32)         ROW(INT64, 9, 64)                      \
    ROW(UINT64, 10, 64)        ROW(DOUBLE, 11, 64)        ROW(BOOL, 12, 8)                       \
    ROW(STRING, 13, 0)         ROW(DUAL_SUB_INT8, 14, 8)  ROW(DUAL_SUB_UINT8, 15, 8)             \
    ROW(COMPLEX64, 16, 64)     ROW(COMPLEX128, 17, 128)   ROW(QINT8, 18, 8)                      \
    ROW(QINT16, 19, 16)        ROW(QINT32, 20, 32)        ROW(QUINT8, 21, 8)                     \
    ROW(QUINT16, 22, 16)       ROW(RESOURCE, 23, 64)      ROW(STRING_REF, 24, 0)                 \
    ROW(DUAL, 25, 40)          ROW(VARIANT, 26, 64)       ROW(BF16, 27, 16)                      \
    ROW(UNDEFINED, 28, 0)      ROW(INT4, 29, 4)           ROW(UINT1, 30, 1)                      \
    ROW(INT2, 31, 2)           ROW(UINT2, 32, 2)          ROW(COMPLEX32, 33, 32)                 \
    ROW(HIFLOAT8, 34, 8)       ROW(FLOAT8_E5M2, 35, 8)    ROW(FLOAT8_E4M3FN, 36, 8)              \
    ROW(FLOAT8_E8M0, 37, 8)    ROW(FLOAT6_E3M2, 38, 6)    ROW(FLOAT6_E2M3, 39, 6)                \
    ROW(FLOAT4_E2M1, 40, 4)    ROW(FLOAT4_E1M2, 41, 4)    ROW(HIFLOAT4, 42, 4)                   \
    ROW(MAX, 43, 0)

#define EMU_FORMATS(ROW)                                                                         \
    ROW(NCHW, 0)               ROW(NHWC, 1)               ROW(ND, 2)                             \
    ROW(NC1HWC0, 3)            ROW(FRACTAL_Z, 4)          ROW(NC1HWC0_C04, 12)                   \
    ROW(FRACTAL_Z_C04, 13)     ROW(CHWN, 14)              ROW(HWCN, 16)                          \
    ROW(C1HWNCoC0, 25)         ROW(NDHWC, 27)             ROW(FRACTAL_ZZ, 28)                    \
    ROW(FRACTAL_NZ, 29)        ROW(NCDHW, 30)             ROW(DHWCN, 31)                         \
    ROW(NDC1HWC0, 32)          ROW(FRACTAL_Z_3D, 33)      ROW(CN, 34)                            \
    ROW(NC, 35)                ROW(DHWNC, 36)             ROW(FRACTAL_ZN_LSTM, 38)               \
    ROW(RESERVED, 40)          ROW(ALL, 41)               ROW(NULL, 42)                          \
    ROW(ND_RNN_BIAS, 43)       ROW(FRACTAL_ZN_RNN, 44)    ROW(NCL, 47)                           \
    ROW(FRACTAL_NZ_C0_16, 50)  ROW(FRACTAL_NZ_C0_32, 51)  ROW(FRACTAL_NZ_C0_2, 52)               \
    ROW(FRACTAL_NZ_C0_4, 53)   ROW(FRACTAL_NZ_C0_8, 54)   ROW(END, 55)                           \
    ROW(MAX, 255)
// clang-format on

#define EMU_ROW(name, code, bits) C_DT_##name = code,
enum C_DataType { EMU_DTYPES(EMU_ROW) };
#undef EMU_ROW

#define EMU_ROW(name, code) C_FORMAT_##name = code,
enum C_Format { EMU_FORMATS(EMU_ROW) };
#undef EMU_ROW

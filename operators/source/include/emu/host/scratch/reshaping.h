// The scratch, in bytes, of the composite calls that broadcast, reduce or sort.
#pragma once

#include <bit>

#include "emu/host/scratch/units.h"
#include "graph/c_types.h"
#include "graph/tensor.h"
#include "tiling/platform/platform_ascendc.h"

namespace AscendC {

// Of a matrix's two axes, A is kept and R is reduced. As in CANN, a question about the scratch of
// any other pattern leaves the answers as they were.
enum class ReducePattern : uint32_t { AR, RA, R };

}  // namespace AscendC

namespace emu::host::scratch {

// A reduction of columns starts by folding the rows onto the greatest power of two below their
// count.
inline uint32_t folded_rows_bytes(const ge::Shape& shape, uint32_t element_bytes) {
    const uint32_t rows = shape.GetDim(0);
    return std::bit_floor(rows - (rows > 1)) * whole_blocks(shape.GetDim(1) * element_bytes);
}

}  // namespace emu::host::scratch

namespace AscendC {

inline void GetBroadCastMaxMinTmpSize(const platform_ascendc::PlatformAscendC&,
                                      const ge::Shape& from, const ge::Shape& to,
                                      uint32_t element_bytes, bool, uint32_t& most,
                                      uint32_t& least) {
    using namespace emu::host::scratch;
    const bool is_widened = element_bytes == 1;  // bytes go by way of float16
    const uint32_t width = is_widened ? 2 : element_bytes;
    const uint32_t from_size = from.GetShapeSize(), to_size = to.GetShapeSize();
    most = least = is_widened ? whole_blocks(from_size * width) + whole_blocks(to_size * width) : 0;

    const bool is_copy_or_fill = from_size == to_size || from_size == 1;
    if (is_copy_or_fill || from.GetDim(1) != 1) {
        if (is_widened || !is_copy_or_fill) most = least += kBlockBytes;
        return;
    }
    // Each element of a column becomes a block, and rows that are not whole blocks are staged too.
    const uint32_t rows = to.GetDim(0), row_bytes = to.GetDim(1) * width;
    const uint32_t staged_bytes = row_bytes % kBlockBytes ? whole_blocks(row_bytes) : 0;
    least += kBlockBytes / width * (kBlockBytes + staged_bytes);
    most += rounded_up(rows, 8) * kBlockBytes + rows * staged_bytes;
}

// The dtype is a ge::DataType, which a kernel program cannot declare.
inline void GetReduceSumMaxMinTmpSize(const ge::Shape& shape, int /*dtype*/, ReducePattern pattern,
                                      bool /*is_padded*/, bool reuses, uint32_t& most,
                                      uint32_t& least) {
    if (pattern == ReducePattern::R) return;
    const uint32_t rows = shape.GetDim(0), length = shape.GetDim(1);
    const uint32_t folded_length = length > 64 ? std::bit_floor(length - (rows > 1)) : 0;
    most = least = reuses ? 0
                   : pattern == ReducePattern::AR
                       ? rows * folded_length * sizeof(float)
                       : emu::host::scratch::folded_rows_bytes(shape, sizeof(float));
}

inline void GetReduceMaxMaxMinTmpSize(const ge::Shape& shape, int dtype, ReducePattern pattern,
                                      bool /*is_padded*/, bool reuses, uint32_t& most,
                                      uint32_t& least) {
    using namespace emu::host::scratch;
    if (pattern == ReducePattern::R) return;
    const uint32_t width = dtype == C_DT_FLOAT16 ? 2 : 4, row_bytes = shape.GetDim(1) * width;
    const uint32_t kept_bytes = row_bytes <= kBlockBytes   ? 0
                                : row_bytes < kRepeatBytes ? kBlockBytes
                                                           : kRepeatBytes;
    most = least = reuses                         ? 0
                   : pattern == ReducePattern::AR ? shape.GetDim(0) * kept_bytes
                                                  : folded_rows_bytes(shape, width);
}

inline constexpr auto& GetReduceMeanMaxMinTmpSize = GetReduceSumMaxMinTmpSize;
inline constexpr auto& GetReduceMinMaxMinTmpSize = GetReduceMaxMaxMinTmpSize;

// One partial sum for each repeat.
inline void GetSumMaxMinTmpSize(uint32_t length, uint32_t element_bytes, bool, uint32_t& most,
                                uint32_t& least) {
    using namespace emu::host::scratch;
    const uint32_t repeats = rounded_up(length * element_bytes, kRepeatBytes) / kRepeatBytes;
    most = least = whole_blocks(repeats * element_bytes);
}

// A sorted element is 8 bytes: its value and its index.
inline uint32_t GetSortTmpSize(const platform_ascendc::PlatformAscendC&, uint32_t count, uint32_t) {
    return 8 * count;
}

inline uint32_t GetConcatTmpSize(const platform_ascendc::PlatformAscendC&, uint32_t, uint32_t) {
    return 0;
}

}  // namespace AscendC

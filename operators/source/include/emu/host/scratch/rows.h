// The scratch, in bytes, and the tilings of the composite calls that normalise rows.
#pragma once

#include <algorithm>

#include "emu/host/scratch/units.h"
#include "graph/tensor.h"
#include "kernel_tiling/kernel_tiling.h"

namespace emu::host::scratch {

// The last axis is a row, and all the others count rows.
struct Rows {
    explicit Rows(const ge::Shape& shape)
        : length(shape.GetDim(shape.GetDimNum() - 1)),
          count(length ? shape.GetShapeSize() / length : 0) {}

    uint32_t length, count;
};

// As many rows as fit. Where all is aligned, fewer: even passes of under 16 Ki elements.
inline uint32_t softmax_rows_per_pass(Rows rows, uint32_t fitting) {
    if (fitting <= 8 || rows.count <= 8) return std::min(fitting, rows.count);
    uint32_t taken = fitting < rows.count ? fitting / 8 * 8 : rows.count;
    if (taken == 8 || rows.count % 8 || rows.length % 64) return taken;
    while (rows.count % taken) taken -= 8;
    while (taken * rows.length >= 16 << 10) taken /= 2;
    return taken;
}

// RmsNorm works in float, on one copy of its rows or, from float16, on two.
constexpr uint32_t rms_norm_bytes(uint32_t rows, uint32_t length, uint32_t element_bytes) {
    const uint32_t copies = element_bytes == sizeof(float) ? 1 : 2;
    return copies * rows * length * sizeof(float);
}

}  // namespace emu::host::scratch

namespace AscendC {

// In float: the row, a block for its maximum, and a repeat.
inline uint32_t GetSoftMaxMinTmpSize(const ge::Shape& shape, uint32_t element_bytes, bool) {
    using namespace emu::host::scratch;
    return (Rows(shape).length + kBlockBytes / element_bytes) * sizeof(float) + kRepeatBytes;
}

inline uint32_t GetSoftMaxMaxTmpSize(const ge::Shape& shape, uint32_t element_bytes, bool reuses) {
    return emu::host::scratch::Rows(shape).count *
           GetSoftMaxMinTmpSize(shape, element_bytes, reuses);
}

inline void SoftMaxTilingFunc(const ge::Shape& shape, uint32_t element_bytes,
                              uint32_t scratch_bytes, SoftMaxTiling& tiling) {
    using namespace emu::host::scratch;
    const Rows rows(shape);
    const uint32_t fitting = scratch_bytes / GetSoftMaxMinTmpSize(shape, element_bytes, false);
    const uint32_t taken = softmax_rows_per_pass(rows, fitting);
    const uint32_t passes = taken ? rows.count / taken : 0, left = taken ? rows.count % taken : 0;
    const uint32_t block = kBlockBytes / element_bytes;
    // clang-format off
    tiling = {rows.count, rows.length, rows.count * rows.length,
              rows.count, block,       rows.count * block,
              taken,      rows.length, taken * rows.length,
              taken,      block,       taken * block,
              passes,     left,        left * rows.length, left * block};
    // clang-format on
}

// The fast "basic block" form takes only some shapes.
inline bool GetRmsNormMaxMinTmpSize(const ge::Shape& shape, uint32_t element_bytes, uint32_t& most,
                                    uint32_t& least, bool is_basic_block = false) {
    using namespace emu::host::scratch;
    const auto [length, count] = Rows(shape);
    if (is_basic_block && (count % 8 || length % 64 || length >= 2048)) return false;
    const uint32_t sums = rounded_up(count, kBlockBytes / element_bytes);
    most = rms_norm_bytes(count, length, element_bytes) + sums * sizeof(float);
    least = rms_norm_bytes(1, length, element_bytes) + kBlockBytes;
    return true;
}

// `padded` is `original` with its rows filled up to whole blocks.
inline bool GetRmsNormTilingInfo(const ge::Shape& padded, const ge::Shape& original,
                                 uint32_t scratch_bytes, uint32_t element_bytes,
                                 RmsNormTiling& tiling, bool is_basic_block = false) {
    using namespace emu::host::scratch;
    const auto [length, count] = Rows(padded);
    const uint32_t batch = padded.GetDim(0), sequence = padded.GetDim(1), used = original.GetDim(2);
    const bool shapes_agree = padded.GetDimNum() == 3 && original.GetDimNum() == 3 &&
                              original.GetDim(0) == batch && original.GetDim(1) == sequence &&
                              count > 0 && used > 0 && used <= length;
    uint32_t most, least;
    if (!shapes_agree || length * element_bytes % kBlockBytes ||
        !GetRmsNormMaxMinTmpSize(padded, element_bytes, most, least, is_basic_block) ||
        scratch_bytes < least) {
        return false;
    }
    const uint32_t row_bytes = rms_norm_bytes(1, length, element_bytes);
    uint32_t taken = std::min(count, scratch_bytes / row_bytes);
    while (taken * row_bytes + whole_blocks(taken * sizeof(float)) > scratch_bytes) --taken;
    if (is_basic_block && taken > 8) taken -= taken % 8;
    if (!is_basic_block) taken = std::min(taken, 255u);  // one repeat for each row
    const uint32_t left = count % taken;
    tiling = {.bLength = batch,
              .sLength = sequence,
              .hLength = length,
              .originalHLength = used,
              .reciprocalOfHLength = 1.0f / used,
              .mainBshLength = taken * length,
              .mainBsLength = taken,
              .mainBsLengthAlign = rounded_up(taken, 8),
              .loopRound = count / taken,
              .inputTailPos = (count - left) * length,
              .tailBshLength = left * length,
              .tailBsLength = left};
    return true;
}

}  // namespace AscendC

// Transposition.
#include "emu/device/transposes.h"

#include <numeric>

#include "cores.h"

namespace emu {
namespace {

constexpr int kRows = BlockList::kSize;

// Each entry of a list moves on by the stride. A lone repeat does so before it starts.
Operand repeated(const Place& entry, int64_t repeats, int64_t stride_blocks) {
    const int64_t pitch = stride_blocks * kBlockBytes;
    return {entry + (repeats == 1 ? pitch : 0), repeats, kBlockBytes, kBlockBytes, pitch};
}

// The stride in blocks that meets the banks as a list does. A column of 32 bits is two entries.
int32_t bank_stride(const BlockList& list, int entries) {
    const int64_t blocks = (list.places[entries].address - list.places[0].address) / kBlockBytes;
    return entries == 1 ? std::abs(blocks) : ceil_div(std::gcd(blocks, 16), entries);
}

}  // namespace

void transpose_blocks(const BlockList& dst, const BlockList& src, int64_t item_bytes,
                      const AscendC::TransDataTo5HDParams& params, Call call) {
    check_range("bytes in an element", item_bytes, 1, 4, call);
    const int64_t repeats = params.repeatTimes;
    Operand to[kRows], from[kRows];
    running(call).order.begin_instruction(Pipe::vector);
    for (int n = 0; n < kRows; ++n) {
        to[n] = repeated(dst.places[n], repeats, params.dstRepStride);
        from[n] = repeated(src.places[n], repeats, params.srcRepStride);
        // Kernels read 16 rows where fewer matter. The device allows that anywhere in UB.
        if (from[n].place.end >= 0) from[n].place.begin = 0, from[n].place.end = ub_bytes();
        touch(Pipe::vector, from[n], false, call);
    }
    for (const Operand& operand : to) touch(Pipe::vector, operand, true, call);
    to[0].block_stride = bank_stride(dst, item_bytes == 4 ? 2 : 1);
    from[0].block_stride = bank_stride(src, 1);
    record_vector({"TransDataTo5HD", static_cast<int32_t>(item_bytes), 2 * repeats}, {to[0]},
                  {from[0]}, call);

    const int64_t moved_bytes = std::min(kRows * item_bytes, kBlockBytes);  // Of each block.
    const int64_t src_skip = item_bytes == 1 && params.srcHighHalf ? moved_bytes : 0;
    const int64_t dst_skip = item_bytes == 1 && params.dstHighHalf ? moved_bytes : 0;
    for (int64_t repeat = 0; core.has_values && repeat < repeats; ++repeat) {
        const auto block = [&](const Operand& operand) {
            return core.ub + operand.place.address + repeat * operand.pitch_bytes;
        };
        uint8_t matrix[kRows * kBlockBytes];
        for (int n = 0; n < kRows; ++n) {
            std::memcpy(matrix + n * moved_bytes, block(from[n]) + src_skip, moved_bytes);
        }
        transpose_matrices(matrix, matrix, item_bytes, 1, kRows, moved_bytes / item_bytes);
        for (int n = 0; n < kRows; ++n) {
            std::memcpy(block(to[n]) + dst_skip, matrix + n * moved_bytes, moved_bytes);
        }
    }
}

void transpose_matrices(uint8_t* to, const uint8_t* from, int64_t item_bytes, int64_t matrices,
                        int64_t rows, int64_t columns) {
    const int64_t matrix_bytes = rows * columns * item_bytes;
    const std::vector<uint8_t> source(from, from + matrices * matrix_bytes);  // It may be `to`.
    for (int64_t matrix = 0; matrix < matrices; ++matrix) {
        for (int64_t column = 0; column < columns; ++column) {
            const uint8_t* const top = &source[matrix * matrix_bytes + column * item_bytes];
            for (int64_t row = 0; row < rows; ++row, to += item_bytes) {
                std::memcpy(to, top + row * columns * item_bytes, item_bytes);
            }
        }
    }
}

}  // namespace emu

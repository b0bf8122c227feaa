// Transposition: of 16 blocks at a time, and of whole images.
#pragma once

#include "emu/device/composite.h"

namespace AscendC {

struct TransDataTo5HDParams {
    TransDataTo5HDParams() = default;
    TransDataTo5HDParams(bool dst_high, bool src_high, uint8_t repeats, uint16_t dst_repeat,
                         uint16_t src_repeat)
        : dstHighHalf(dst_high),
          srcHighHalf(src_high),
          repeatTimes(repeats),
          dstRepStride(dst_repeat),
          srcRepStride(src_repeat) {}

    bool dstHighHalf = false, srcHighHalf = false;  // Of each block, for bytes only.
    uint8_t repeatTimes = 1;
    uint16_t dstRepStride = 0, srcRepStride = 0;
};

enum class TransposeType : uint8_t {
    TRANSPOSE_TYPE_NONE,
    TRANSPOSE_ND2ND_B16,
    TRANSPOSE_NCHW2NHWC,
    TRANSPOSE_NHWC2NCHW,
};

struct TransposeParamsExt {
    TransposeParamsExt() = default;
    TransposeParamsExt(uint16_t n, uint16_t c, uint16_t h, uint16_t w, TransposeType type)
        : nSize(n), cSize(c), hSize(h), wSize(w), transposeType(type) {}

    uint16_t nSize = 0, cSize = 0, hSize = 0, wSize = 0;
    TransposeType transposeType = TransposeType::TRANSPOSE_ND2ND_B16;
};

}  // namespace AscendC

namespace emu {

// The 16 blocks on one side of a repeat.
struct BlockList {
    static constexpr int kSize = 16;

    template <typename T>
    BlockList(const AscendC::LocalTensor<T>* tensors) {
        for (int n = 0; n < kSize; ++n) places[n] = tensors[n].place();
    }
    template <typename Address>
    BlockList(const Address* addresses, Call call) {
        for (int n = 0; n < kSize; ++n) places[n] = place_at(uint64_t(addresses[n]), call);
    }

    Place places[kSize];
};

void transpose_blocks(const BlockList& dst, const BlockList& src, int64_t item_bytes,
                      const AscendC::TransDataTo5HDParams&, Call);

// The values alone, of so many matrices that follow each other.
void transpose_matrices(uint8_t* to, const uint8_t* from, int64_t item_bytes, int64_t matrices,
                        int64_t rows, int64_t columns);

}  // namespace emu

namespace AscendC {

template <typename T>
void TransDataTo5HD(const LocalTensor<T>* dst, const LocalTensor<T>* src,
                    const TransDataTo5HDParams& params, EMU_HERE) {
    emu::transpose_blocks(dst, src, sizeof(T), params, {"TransDataTo5HD", where});
}

template <typename T>
void TransDataTo5HD(const uint64_t* dst, const uint64_t* src, const TransDataTo5HDParams& params,
                    EMU_HERE) {
    const emu::Call call{"TransDataTo5HD", where};
    emu::transpose_blocks({dst, call}, {src, call}, sizeof(T), params, call);
}

// The addresses are in UB. The scalar unit wrote them, so every run has them.
template <typename T>
void TransDataTo5HD(const LocalTensor<uint64_t>& dst, const LocalTensor<uint64_t>& src,
                    const TransDataTo5HDParams& params, EMU_HERE) {
    const auto listed = [&](const LocalTensor<uint64_t>& list) {
        emu::check_bounds(list.place(), 8 * emu::BlockList::kSize, {"TransDataTo5HD", where});
        return reinterpret_cast<const uint64_t*>(list.data());
    };
    TransDataTo5HD<T>(listed(dst), listed(src), params, where);
}

// 16 x 16 elements of 16 bits.
template <typename T>
void Transpose(const LocalTensor<T>& dst, const LocalTensor<T>& src, EMU_HERE) {
    const emu::Call call{"Transpose", where};
    emu::check_range("bytes in an element", sizeof(T), 2, 2, call);
    emu::vector({call.name, 2, 2}, {emu::first_of(dst, 256)}, {emu::first_of(src, 256)}, call);
    if (emu::core.has_values) emu::transpose_matrices(dst.data(), src.data(), 2, 1, 16, 16);
}

template <typename T>
void Transpose(const LocalTensor<T>& dst, const LocalTensor<T>& src, const emu::Scratch& scratch,
               const TransposeParamsExt& params, EMU_HERE) {
    const bool puts_channels_last = params.transposeType == TransposeType::TRANSPOSE_NCHW2NHWC;
    if (!puts_channels_last && params.transposeType != TransposeType::TRANSPOSE_NHWC2NCHW) {
        return Transpose(dst, src, where);
    }
    const int64_t channels = params.cSize, pixels = int64_t{params.hSize} * params.wSize;
    const int64_t count = params.nSize * channels * pixels;
    emu::expand({{{"TransDataTo5HD"}, {"Copy"}, {"TransDataTo5HD"}}}, sizeof(T), count,
                emu::first_of(dst, count), {emu::first_of(src, count)}, scratch,
                {"Transpose", where});
    if (!emu::core.has_values) return;
    emu::transpose_matrices(dst.data(), src.data(), sizeof(T), params.nSize,
                            puts_channels_last ? channels : pixels,
                            puts_channels_last ? pixels : channels);
}

}  // namespace AscendC

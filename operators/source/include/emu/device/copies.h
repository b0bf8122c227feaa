// DataCopy and DataCopyPad. A gap runs from the end of one burst to the start of the next.
#pragma once

#include "emu/device/tensors.h"

namespace AscendC {

// The fields have the device's widths, since a value that does not fit is cut there too.
struct DataCopyParams {
    DataCopyParams() = default;
    DataCopyParams(uint16_t count, uint16_t length, uint16_t source_gap, uint16_t target_gap)
        : blockCount(count), blockLen(length), srcStride(source_gap), dstStride(target_gap) {}

    uint16_t blockCount = 1, blockLen = 0;
    union {
        uint16_t srcStride = 0, srcGap;
    };
    union {
        uint16_t dstStride = 0, dstGap;
    };
};

struct DataCopyExtParams {
    DataCopyExtParams() = default;
    DataCopyExtParams(uint16_t count, uint32_t bytes, uint32_t source_gap, uint32_t target_gap,
                      uint32_t reserved)
        : blockCount(count),
          blockLen(bytes),
          srcStride(source_gap),
          dstStride(target_gap),
          rsv(reserved) {}

    uint16_t blockCount = 1;
    uint32_t blockLen = 0, srcStride = 0, dstStride = 0, rsv = 0;
};

template <typename T>
struct DataCopyPadExtParams {
    DataCopyPadExtParams() = default;
    DataCopyPadExtParams(bool is_pad, uint8_t left, uint8_t right, T value)
        : isPad(is_pad), leftPadding(left), rightPadding(right), paddingValue(value) {}

    bool isPad = false;
    uint8_t leftPadding = 0, rightPadding = 0;
    T paddingValue{};
};

// Its value is the element's bits.
struct DataCopyPadParams : DataCopyPadExtParams<uint64_t> {
    using DataCopyPadExtParams::DataCopyPadExtParams;
};

}  // namespace AscendC

namespace emu {

// DataCopy counts everything in blocks.
inline Bursts in_blocks(int64_t count, int64_t length, int64_t gm_gap, int64_t ub_gap) {
    return {count, length * kBlockBytes, gm_gap * kBlockBytes, ub_gap * kBlockBytes};
}

// A count is rounded down to blocks without a word, and the instruction holds 16 bits of them.
// On these chips an int4b_t counts as a byte.
template <typename T>
AscendC::DataCopyParams one_burst(uint32_t elements, Where where) {
    const int64_t blocks = elements * sizeof(T) / kBlockBytes;
    if (blocks > UINT16_MAX) {
        fail(Flaw::broken_rule, where, "DataCopy moves %ld blocks; the limit is %d", blocks,
             UINT16_MAX);
    }
    return {1, static_cast<uint16_t>(blocks), 0, 0};
}

// DataCopyPad counts bytes, but for the gap in UB.
template <typename T, typename Params, typename Value>
void load_padded(const AscendC::LocalTensor<T>& dst, const AscendC::GlobalTensor<T>& src,
                 const Params& params, const AscendC::DataCopyPadExtParams<Value>& pad,
                 Where where) {
    const Bursts bursts{params.blockCount, params.blockLen, params.srcStride,
                        params.dstStride * kBlockBytes};
    const Padding padding{sizeof(T), bytes_of<T>(pad.leftPadding), bytes_of<T>(pad.rightPadding),
                          pad.isPad ? &pad.paddingValue : nullptr};
    load(dst.place(), src.GetPhyAddr(), bursts, padding, {"DataCopyPad", where});
}

template <typename T, typename Params>
void store_padded(const AscendC::GlobalTensor<T>& dst, const AscendC::LocalTensor<T>& src,
                  const Params& params, Where where) {
    const Bursts bursts{params.blockCount, params.blockLen, params.dstStride,
                        params.srcStride * kBlockBytes};
    store(dst.GetPhyAddr(), src.place(), bursts, {"DataCopyPad", where});
}

enum class Atomic { add, max, min };

template <typename T, Atomic kind>
void combine_into(uint8_t* target, const uint8_t* source, int64_t bytes) {
    for (int64_t n = 0; n < bytes / static_cast<int64_t>(sizeof(T)); ++n) {
        const T old = element<T>(target, n), stored = element<T>(source, n);
        const bool replaces = kind == Atomic::max ? old < stored : stored < old;
        set_element<T>(target, n, kind == Atomic::add ? T(old + stored) : replaces ? stored : old);
    }
}

}  // namespace emu

namespace AscendC {

template <typename T>
void DataCopy(const LocalTensor<T>& dst, const GlobalTensor<T>& src, const DataCopyParams& params,
              EMU_HERE) {
    const auto bursts =
        emu::in_blocks(params.blockCount, params.blockLen, params.srcStride, params.dstStride);
    emu::load(dst.place(), src.GetPhyAddr(), bursts, {}, {"DataCopy", where});
}

template <typename T>
void DataCopy(const GlobalTensor<T>& dst, const LocalTensor<T>& src, const DataCopyParams& params,
              EMU_HERE) {
    const auto bursts =
        emu::in_blocks(params.blockCount, params.blockLen, params.dstStride, params.srcStride);
    emu::store(dst.GetPhyAddr(), src.place(), bursts, {"DataCopy", where});
}

// Within UB it runs on the vector unit.
template <typename T>
void DataCopy(const LocalTensor<T>& dst, const LocalTensor<T>& src, const DataCopyParams& params,
              EMU_HERE) {
    const int64_t count = params.blockCount, bytes = params.blockLen * emu::kBlockBytes;
    const int64_t dst_pitch = bytes + params.dstStride * emu::kBlockBytes;
    const int64_t src_pitch = bytes + params.srcStride * emu::kBlockBytes;
    emu::vector({"Copy", sizeof(T), count * emu::ceil_div(bytes, emu::kRepeatBytes)},
                {{dst.place(), count, bytes, bytes, dst_pitch}},
                {{src.place(), count, bytes, bytes, src_pitch}}, {"DataCopy", where});
    for (int64_t n = 0; emu::core.has_values && n < count; ++n) {
        std::memmove(dst.data() + n * dst_pitch, src.data() + n * src_pitch, bytes);
    }
}

template <typename T>
void DataCopy(const LocalTensor<T>& dst, const GlobalTensor<T>& src, uint32_t count, EMU_HERE) {
    DataCopy(dst, src, emu::one_burst<T>(count, where), where);
}

template <typename T>
void DataCopy(const GlobalTensor<T>& dst, const LocalTensor<T>& src, uint32_t count, EMU_HERE) {
    DataCopy(dst, src, emu::one_burst<T>(count, where), where);
}

template <typename T>
void DataCopy(const LocalTensor<T>& dst, const LocalTensor<T>& src, uint32_t count, EMU_HERE) {
    DataCopy(dst, src, emu::one_burst<T>(count, where), where);
}

template <typename T>
void DataCopyPad(const LocalTensor<T>& dst, const GlobalTensor<T>& src,
                 const DataCopyExtParams& params, const DataCopyPadExtParams<emu::Like<T>>& pad,
                 EMU_HERE) {
    emu::load_padded(dst, src, params, pad, where);
}

template <typename T>
void DataCopyPad(const LocalTensor<T>& dst, const GlobalTensor<T>& src,
                 const DataCopyParams& params, const DataCopyPadParams& pad, EMU_HERE) {
    emu::load_padded(dst, src, params, pad, where);
}

template <typename T>
void DataCopyPad(const GlobalTensor<T>& dst, const LocalTensor<T>& src,
                 const DataCopyExtParams& params, EMU_HERE) {
    emu::store_padded(dst, src, params, where);
}

template <typename T>
void DataCopyPad(const GlobalTensor<T>& dst, const LocalTensor<T>& src,
                 const DataCopyParams& params, EMU_HERE) {
    emu::store_padded(dst, src, params, where);
}

// These fill global memory through the part of UB that the pipe has not handed out.

template <typename T>
void InitOutput(const GlobalTensor<T>& dst, uint32_t count, emu::Like<T> value = 0, EMU_HERE) {
    emu::fill_global(dst.GetPhyAddr(), &value, sizeof value, count, {"InitOutput", where});
}

template <typename T>
void InitGlobalMemory(const GlobalTensor<T>& dst, uint64_t count, emu::Like<T> value, EMU_HERE) {
    emu::fill_global(dst.GetPhyAddr(), &value, sizeof value, count, {"InitGlobalMemory", where});
}

template <typename T>
void Fill(const GlobalTensor<T>& dst, uint64_t count, emu::Like<T> value, EMU_HERE) {
    emu::fill_global(dst.GetPhyAddr(), &value, sizeof value, count, {"Fill", where});
}

// Until SetAtomicNone, a store combines with what is in global memory.

template <typename T>
void SetAtomicAdd() {
    emu::core.registers->atomic = emu::combine_into<T, emu::Atomic::add>;
}

template <typename T>
void SetAtomicMax() {
    emu::core.registers->atomic = emu::combine_into<T, emu::Atomic::max>;
}

template <typename T>
void SetAtomicMin() {
    emu::core.registers->atomic = emu::combine_into<T, emu::Atomic::min>;
}

inline void SetAtomicNone() { emu::core.registers->atomic = nullptr; }
inline void DisableDmaAtomic() { SetAtomicNone(); }

}  // namespace AscendC

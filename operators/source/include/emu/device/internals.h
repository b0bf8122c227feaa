// Parts of the library's own implementation that the vendor's kernels call directly.
#pragma once

#include "emu/device/copies.h"
#include "emu/device/masks.h"
#include "emu/device/transposes.h"

namespace emu {

template <typename T>
AscendC::LocalTensor<T> local_at(const T* pointer, Call call) {
    const Place place = place_at(reinterpret_cast<uint64_t>(pointer), call);
    return {place, place.end - place.address, AscendC::TPosition::VECCALC};
}

template <typename T>
AscendC::GlobalTensor<T> global_at(const T* pointer) {
    AscendC::GlobalTensor<T> tensor;
    tensor.SetGlobalBuffer(pointer);
    return tensor;
}

}  // namespace emu

namespace AscendC {

struct AscendCUtils {
    template <typename T>
    static void SetMask(int32_t length, EMU_HERE) {
        SetVectorMask<T>(std::min(length, 128), where);
    }
    template <typename T>
    static void SetMask(uint64_t high, uint64_t low) {
        SetVectorMask<T>(high, low);
    }
    static constexpr int32_t GetC0Count(int32_t item_bytes) { return ONE_BLK_SIZE / item_bytes; }
    static void ResetMask() { AscendC::ResetMask(); }
};

template <typename T>
void TransDataTo5HDImpl(T* const* dst, T* const* src, const TransDataTo5HDParams& params,
                        EMU_HERE) {
    const emu::Call call{"TransDataTo5HD", where};
    emu::transpose_blocks({dst, call}, {src, call}, sizeof(T), params, call);
}

template <typename T>
void DataCopyGM2UBImpl(T* dst, const T* src, const DataCopyParams& params, EMU_HERE) {
    DataCopy(emu::local_at(dst, {"DataCopy", where}), emu::global_at(src), params, where);
}

template <typename T>
void DataCopyUB2GMImpl(T* dst, const T* src, const DataCopyParams& params, EMU_HERE) {
    DataCopy(emu::global_at(dst), emu::local_at(src, {"DataCopy", where}), params, where);
}

template <typename T, typename Params = DataCopyExtParams, typename Pad = DataCopyPadExtParams<T>>
void DataCopyPadGm2UBImpl(T* dst, const T* src, const Params& params, const Pad& pad, EMU_HERE) {
    emu::load_padded(emu::local_at(dst, {"DataCopyPad", where}), emu::global_at(src), params, pad,
                     where);
}

template <typename T, typename Params = DataCopyExtParams>
void DataCopyPadUB2GMImpl(T* dst, const T* src, const Params& params, EMU_HERE) {
    emu::store_padded(emu::global_at(dst), emu::local_at(src, {"DataCopyPad", where}), params,
                      where);
}

}  // namespace AscendC

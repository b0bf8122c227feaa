// A dynamic input or output. The kernel is handed 64-bit words, which some kernels read by hand:
// the offset in bytes of the addresses, a description of each tensor, and the addresses.
#pragma once

#include "emu/device/lanes.h"

namespace emu {

// A description is a word with the rank in its low half and the index in its high half, then the
// shape. A scalar has one word in place of a shape.
constexpr int64_t description_words(uint32_t rank) { return 1 + std::max<int64_t>(rank, 1); }

}  // namespace emu

namespace AscendC {

template <typename T>
class TensorDesc {
public:
    void SetShapeAddr(uint64_t* room) { shape_ = room; }
    uint64_t GetDim() const { return rank_; }
    uint64_t GetIndex() const { return index_; }
    uint64_t GetShape(uint32_t axis) const { return shape_[axis]; }
    T* GetDataPtr() const { return data_; }

    GlobalTensor<T> GetDataObj() const {
        uint64_t elements = 1;
        for (uint32_t axis = 0; shape_ && axis < rank_; ++axis) elements *= shape_[axis];
        GlobalTensor<T> tensor;
        tensor.SetGlobalBuffer(data_, elements);
        return tensor;
    }

private:
    friend class ListTensorDesc;

    uint32_t rank_ = 0, index_ = 0;
    uint64_t* shape_ = nullptr;
    T* data_ = nullptr;
};

class ListTensorDesc {
public:
    ListTensorDesc() = default;
    ListTensorDesc(const void* list, uint32_t = ~0u, uint32_t = ~0u) { Init(list); }

    void Init(const void* list, uint32_t = ~0u, uint32_t = ~0u) {
        words_ = static_cast<const uint64_t*>(list), size_ = 0;
        for (auto at = words_ + 1; at < addresses(); at += emu::description_words(*at)) ++size_;
    }

    uint32_t GetSize() const { return size_; }

    template <typename T>
    T* GetDataPtr(uint32_t index, EMU_HERE) const {
        return reinterpret_cast<T*>(address(index, {"GetDataPtr", where}));
    }

    template <typename T>
    void GetDesc(TensorDesc<T>& desc, uint32_t index, EMU_HERE) const {
        desc.data_ = reinterpret_cast<T*>(address(index, {"GetDesc", where}));
        const uint64_t* at = words_ + 1;
        while (index--) at += emu::description_words(*at);
        desc.rank_ = *at, desc.index_ = *at >> 32;
        if (desc.shape_) std::copy_n(at + 1, desc.rank_, desc.shape_);
    }

private:
    const uint64_t* addresses() const { return words_ + *words_ / sizeof *words_; }

    uint64_t address(uint32_t index, emu::Call call) const {
        emu::check_range("an index", index, 0, int64_t{size_} - 1, call);
        emu::scalar_access(addresses() + index, sizeof *words_, emu::Access::read, call);
        return addresses()[index];
    }

    const uint64_t* words_ = nullptr;
    uint32_t size_ = 0;
};

}  // namespace AscendC

// Tensors in global memory and in UB. Both are views: the accesses through them are checked.
#pragma once

#include "emu/device/types.h"

namespace emu {

// The result of an operator on tensors, which is computed once it is assigned.
template <typename Function>
struct Pending {
    Function compute_into;
};

template <typename Function>
Pending(Function) -> Pending<Function>;

}  // namespace emu

namespace AscendC {

enum class CacheMode {
    CACHE_MODE_DISABLE,
    CACHE_MODE_NORMAL,
    CACHE_MODE_LAST,
    CACHE_MODE_PERSISTENT
};
enum class CacheRwMode { READ = 1, WRITE, RW };

template <typename T>
class GlobalTensor {
public:
    using PrimType = T;

    // The device ignores the size, and kernels often get it wrong. The tensor's own is checked.
    void SetGlobalBuffer(const T* start, uint64_t elements = 0) {
        start_ = reinterpret_cast<uint8_t*>(const_cast<std::remove_const_t<T>*>(start));
        elements_ = elements;
    }

    GlobalTensor operator[](uint64_t offset) const {
        GlobalTensor view = *this;
        view.start_ += static_cast<int64_t>(offset) * emu::kBits<T> / 8;
        view.elements_ -= elements_ ? offset : 0;
        return view;
    }

    T& operator()(uint64_t index, EMU_HERE) const {
        return *at(index, emu::Access::either, {"GlobalTensor::operator()", where});
    }
    T GetValue(uint64_t index, EMU_HERE) const {
        return *at(index, emu::Access::read, {"GetValue", where});
    }
    void SetValue(uint64_t index, T value, EMU_HERE) const {
        *at(index, emu::Access::write, {"SetValue", where}) = value;
    }

    T* GetPhyAddr(uint64_t offset = 0) const {
        return reinterpret_cast<T*>((*this)[offset].start_);
    }
    uint64_t GetSize() const { return elements_; }

    template <typename U>
    GlobalTensor<U> ReinterpretCast() const {
        GlobalTensor<U> view;
        view.SetGlobalBuffer(reinterpret_cast<U*>(start_),
                             elements_ * emu::kBits<T> / emu::kBits<U>);
        return view;
    }

    template <CacheRwMode = CacheRwMode::RW>
    void SetL2CacheHint(CacheMode) {}  // The model has no price for a hint.

private:
    T* at(uint64_t index, emu::Access access, emu::Call call) const {
        return static_cast<T*>(emu::scalar_access(GetPhyAddr(index), sizeof(T), access, call));
    }

    uint8_t* start_ = nullptr;
    uint64_t elements_ = 0;
};

template <typename T>
class LocalTensor {
public:
    using PrimType = T;

    LocalTensor() = default;
    LocalTensor(emu::Place place, int64_t bytes, TPosition position)
        : place_(place), bytes_(bytes), position_(position) {}
    LocalTensor(TPosition position, uint32_t address, uint32_t elements, EMU_HERE)
        : LocalTensor(
              emu::place_buffer(address, emu::bytes_of<T>(elements), {"LocalTensor", where}),
              emu::bytes_of<T>(elements), position) {}

    template <typename Function>
    void operator=(const emu::Pending<Function>& result) {
        result.compute_into(*this);
    }

    LocalTensor operator[](uint32_t offset) const {
        // An offset that went below 0 wraps round in the device's address too.
        const int64_t bytes = static_cast<int32_t>(offset) * emu::kBits<T> / 8;
        return {place_ + bytes, bytes_ - bytes, position_};
    }

    T& operator()(uint32_t index, EMU_HERE) const {
        return *reinterpret_cast<T*>(
            at(index, emu::Access::either, {"LocalTensor::operator()", where}));
    }
    T GetValue(uint32_t index, EMU_HERE) const {
        return emu::element<T>(at(index, emu::Access::read, {"GetValue", where}), half_of(index));
    }
    template <typename U>
    void SetValue(uint32_t index, U value, EMU_HERE) const {
        uint8_t* const bytes = at(index, emu::Access::write, {"SetValue", where});
        emu::set_element(bytes, half_of(index), static_cast<T>(value));
    }

    // A pointer, whose low 32 bits are the address in UB. What goes through it leaves no trace.
    uint64_t GetPhyAddr(uint32_t offset = 0) const {
        return reinterpret_cast<uint64_t>((*this)[offset].data());
    }
    uint32_t GetSize() const { return bytes_ * 8 / emu::kBits<T>; }
    uint32_t GetLength() const { return bytes_; }
    int32_t GetPosition() const { return static_cast<int32_t>(position_); }
    void SetSize(uint32_t elements) { bytes_ = emu::bytes_of<T>(elements); }
    void SetBufferLen(uint32_t bytes) { bytes_ = bytes; }

    template <typename U>
    LocalTensor<U> ReinterpretCast() const {
        return {place_, bytes_, position_};
    }

    template <typename U>
    void SetAddrWithOffset(const LocalTensor<U>& source, uint32_t offset) {
        *this = source[offset].template ReinterpretCast<T>();
    }

    // For the calls of this header.
    const emu::Place& place() const { return place_; }
    uint8_t* data() const { return emu::core.ub + place_.address; }

private:
    static int64_t half_of(uint32_t index) { return emu::kBits<T> == 4 ? index % 2 : 0; }

    uint8_t* at(uint32_t index, emu::Access access, emu::Call call) const {
        return static_cast<uint8_t*>(
            emu::scalar_access((*this)[index].place_, sizeof(T), access, call));
    }

    emu::Place place_;
    int64_t bytes_ = 0;
    TPosition position_ = TPosition::VECCALC;
};

}  // namespace AscendC

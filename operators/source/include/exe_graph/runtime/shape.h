// A tensor's shape.
#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>

namespace gert {

struct Shape {
    static constexpr size_t kMaxDimNum = 25;
    static constexpr int64_t kInvalidDimValue = INT64_MIN;

    Shape() = default;
    Shape(std::initializer_list<int64_t> lengths) {
        for (const int64_t length : lengths) AppendDim(length);
    }

    size_t GetDimNum() const { return rank_; }
    bool IsScalar() const { return rank_ == 0; }
    // Hosts do read past the rank, and count on finding 0 there.
    int64_t GetDim(size_t axis) const {
        return axis < kMaxDimNum ? lengths_[axis] : kInvalidDimValue;
    }
    const int64_t& operator[](size_t axis) const { return lengths_[axis]; }
    int64_t& operator[](size_t axis) { return lengths_[axis]; }

    int64_t GetShapeSize() const {
        int64_t elements = 1;
        bool overflows = false;
        for (size_t axis = 0; axis < rank_; ++axis) {
            overflows |= __builtin_mul_overflow(elements, lengths_[axis], &elements);
        }
        return overflows ? kInvalidDimValue : elements;
    }

    void SetDimNum(size_t rank) { rank_ = rank; }
    void SetScalar() { rank_ = 0; }
    // As in CANN, the rank grows only up to the new axis, which stays outside it.
    void SetDim(size_t axis, int64_t length) {
        if (axis >= kMaxDimNum) return;
        lengths_[axis] = length;
        if (axis > rank_) rank_ = axis;
    }
    Shape& AppendDim(int64_t length) {
        if (rank_ < kMaxDimNum) lengths_[rank_++] = length;
        return *this;
    }

    bool operator==(const Shape& other) const {
        return rank_ == other.rank_ &&
               __builtin_memcmp(lengths_, other.lengths_, rank_ * sizeof(int64_t)) == 0;
    }

private:
    size_t rank_ = 0;
    int64_t lengths_[kMaxDimNum] = {};
};

// In elements, for each axis of a view.
struct Stride : private Shape {
    using Shape::GetDimNum, Shape::SetDimNum, Shape::Shape, Shape::operator[];

    int64_t GetStride(size_t axis) const { return GetDim(axis); }
    void SetStride(size_t axis, int64_t stride) { SetDim(axis, stride); }
};

// A shape as the model has it and as memory has it. They are equal in every call that we make.
struct StorageShape {
    StorageShape() = default;
    StorageShape(std::initializer_list<int64_t> origin, std::initializer_list<int64_t> storage)
        : origin_(origin), storage_(storage) {}

    const Shape& GetShape() const { return origin_; }
    const Shape& GetOriginShape() const { return origin_; }
    const Shape& GetStorageShape() const { return storage_; }
    Shape& MutableShape() { return origin_; }
    Shape& MutableOriginShape() { return origin_; }
    Shape& MutableStorageShape() { return storage_; }
    bool operator==(const StorageShape&) const = default;

private:
    Shape origin_, storage_;
};

}  // namespace gert

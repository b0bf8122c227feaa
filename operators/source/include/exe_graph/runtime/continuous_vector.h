// The value of a list attribute.
#pragma once

#include <cstddef>

namespace gert {

class ContinuousVector {
public:
    ContinuousVector(const void* elements, size_t size) : elements_(elements), size_(size) {}

    const void* GetData() const { return elements_; }
    size_t GetSize() const { return size_; }
    size_t GetCapacity() const { return size_; }

private:
    const void* elements_;
    size_t size_;
};

template <typename T>
class TypedContinuousVector : public ContinuousVector {
public:
    using Element = T;
    using ContinuousVector::ContinuousVector;

    const T* GetData() const { return static_cast<const T*>(ContinuousVector::GetData()); }
};

// No request can hold a list of lists, so there is never one of these to ask.
class ContinuousVectorVector {
public:
    ContinuousVectorVector() = delete;

    size_t GetSize() const { __builtin_trap(); }
    const ContinuousVector* Get(size_t) const { __builtin_trap(); }
};

}  // namespace gert

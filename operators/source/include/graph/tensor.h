// The graph API's shape, which hosts build to ask about composite calls.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace ge {

class Shape {
public:
    Shape() = default;
    explicit Shape(const std::vector<int64_t>& dims) : dims_(dims) {}

    std::vector<int64_t> GetDims() const { return dims_; }
    size_t GetDimNum() const { return dims_.size(); }
    int64_t GetDim(size_t axis) const { return axis < dims_.size() ? dims_[axis] : 0; }

    // Unlike gert::Shape, this counts no elements where there are no axes.
    int64_t GetShapeSize() const {
        int64_t elements = !dims_.empty();
        for (const int64_t length : dims_) elements *= length;
        return elements;
    }

private:
    std::vector<int64_t> dims_;
};

}  // namespace ge

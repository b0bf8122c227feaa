// An input or output as the host sees it.
#pragma once

#include "exe_graph/runtime/shape.h"
#include "graph/types.h"

namespace gert {

struct StorageFormat {
    ge::Format format = ge::FORMAT_ND;

    ge::Format GetOriginFormat() const { return format; }
    ge::Format GetStorageFormat() const { return format; }
    bool operator==(const StorageFormat&) const = default;
};

class CompileTimeTensorDesc {
public:
    CompileTimeTensorDesc() = default;
    CompileTimeTensorDesc(ge::DataType dtype, ge::Format format) : dtype_(dtype), format_{format} {}

    ge::DataType GetDataType() const { return dtype_; }
    void SetDataType(ge::DataType dtype) { dtype_ = dtype; }
    const StorageFormat& GetFormat() const { return format_; }
    ge::Format GetOriginFormat() const { return format_.format; }
    ge::Format GetStorageFormat() const { return format_.format; }

private:
    ge::DataType dtype_ = ge::DT_UNDEFINED;
    StorageFormat format_;
};

enum TensorPlacement { kOnDeviceHbm, kOnHost, kFollowing };

struct TensorPlacementUtils {
    static bool IsOnDevice(TensorPlacement placement) { return placement == kOnDeviceHbm; }
    static bool IsOnHost(TensorPlacement placement) { return placement != kOnDeviceHbm; }
};

class Tensor : public CompileTimeTensorDesc {
public:
    Tensor(const char* name, CompileTimeTensorDesc description, const Shape& shape, void* values)
        : CompileTimeTensorDesc(description), name_(name), values_(values) {
        shape_.MutableOriginShape() = shape_.MutableStorageShape() = shape;
    }

    const StorageShape& GetShape() const { return shape_; }
    const Shape& GetOriginShape() const { return shape_.GetOriginShape(); }
    const Shape& GetStorageShape() const { return shape_.GetStorageShape(); }
    Shape& MutableOriginShape() { return shape_.MutableOriginShape(); }
    Shape& MutableStorageShape() { return shape_.MutableStorageShape(); }
    int64_t GetShapeSize() const { return GetStorageShape().GetShapeSize(); }
    size_t GetSize() const { return ge::GetSizeInBytes(GetShapeSize(), GetDataType()); }

    TensorPlacement GetPlacement() const { return values_ ? kOnHost : kOnDeviceHbm; }
    const void* GetAddr() const;  // null unless the request gave the values
    template <typename T>
    const T* GetData() const {
        return static_cast<const T*>(GetAddr());
    }

private:
    const char* name_;
    StorageShape shape_;
    void* values_;
};

}  // namespace gert

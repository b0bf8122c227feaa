// What the functions that infer the outputs are given.
#pragma once

#include "exe_graph/runtime/extended_kernel_context.h"

namespace gert {

class InferShapeContext : public ExtendedKernelContext {
public:
    explicit InferShapeContext(ComputeNodeInfo& node);

    const Shape* GetInputShape(size_t index) const { return shape_of(GetInputTensor(index)); }
    const Shape* GetDynamicInputShape(size_t ir_index, size_t copy) const {
        return shape_of(GetDynamicInputTensor(ir_index, copy));
    }
    const Shape* GetOptionalInputShape(size_t ir_index) const {
        return GetDynamicInputShape(ir_index, 0);
    }
    const Shape* GetRequiredInputShape(size_t ir_index) const {
        return GetDynamicInputShape(ir_index, 0);
    }
    Shape* GetOutputShape(size_t index);

    // Null for an output that the host never asked for.
    const Shape* inferred(size_t index) const { return inferred_[index]; }

private:
    static const Shape* shape_of(const Tensor* tensor) {
        return tensor ? &tensor->GetOriginShape() : nullptr;
    }

    std::vector<Shape*> inferred_;
};

class InferDataTypeContext : public ExtendedKernelContext {
public:
    explicit InferDataTypeContext(ComputeNodeInfo& node);

    ge::DataType GetInputDataType(size_t index) const { return dtype_of(GetInputDesc(index)); }
    ge::DataType GetDynamicInputDataType(size_t ir_index, size_t copy) const {
        return dtype_of(GetDynamicInputDesc(ir_index, copy));
    }
    ge::DataType GetOptionalInputDataType(size_t ir_index) const {
        return GetDynamicInputDataType(ir_index, 0);
    }
    ge::DataType GetRequiredInputDataType(size_t ir_index) const {
        return GetDynamicInputDataType(ir_index, 0);
    }
    ge::DataType GetOutputDataType(size_t index) const { return dtype_of(GetOutputDesc(index)); }
    ge::graphStatus SetOutputDataType(size_t index, ge::DataType dtype);

    // DT_UNDEFINED for an output that the host never set.
    ge::DataType inferred(size_t index) const { return inferred_[index]; }

private:
    static ge::DataType dtype_of(const CompileTimeTensorDesc* tensor) {
        return tensor ? tensor->GetDataType() : ge::DT_UNDEFINED;
    }

    std::vector<ge::DataType> inferred_;
};

// Every shape that we give is known, so functions of ranges compile and are never called.
template <typename T>
class Range {
public:
    Range(T* least = nullptr, T* most = nullptr) : least_(least), most_(most) {}

    T* GetMin() const { return least_; }
    T* GetMax() const { return most_; }
    void SetMin(T* least) { least_ = least; }
    void SetMax(T* most) { most_ = most; }

private:
    T *least_, *most_;
};

class InferShapeRangeContext : public ExtendedKernelContext {
public:
    InferShapeRangeContext() = delete;

    const Range<Shape>* GetInputShapeRange(size_t) const { __builtin_trap(); }
    const Range<Shape>* GetOptionalInputShapeRange(size_t) const { __builtin_trap(); }
    const Range<Shape>* GetRequiredInputShapeRange(size_t) const { __builtin_trap(); }
    const Range<Shape>* GetDynamicInputShapeRange(size_t, size_t) const { __builtin_trap(); }
    const Range<Tensor>* GetInputTensorRange(size_t) const { __builtin_trap(); }
    Range<Shape>* GetOutputShapeRange(size_t) { __builtin_trap(); }
};

}  // namespace gert

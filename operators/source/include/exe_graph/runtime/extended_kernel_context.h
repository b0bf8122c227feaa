// What every context tells of a call: its tensors and attributes.
//
// An IR index is a position in the operator's definition. A plain index counts the tensors that
// the call really has: none for an absent optional input, and all of a dynamic one's.
#pragma once

#include <vector>

#include "exe_graph/runtime/runtime_attrs.h"
#include "exe_graph/runtime/tensor.h"

namespace gert {

// Which tensors stand for one position of the definition.
struct AnchorInstanceInfo {
    size_t start, count;

    size_t GetInstanceStart() const { return start; }
    size_t GetInstanceNum() const { return count; }
};

}  // namespace gert

namespace emu::host {

// A call's inputs, or its outputs. What is not there is null.
struct Operands {
    std::vector<gert::Tensor> tensors;
    std::vector<gert::AnchorInstanceInfo> positions;

    const gert::Tensor* tensor(size_t index) const;
    const gert::Tensor* tensor(size_t ir_index, size_t copy) const;
    const gert::AnchorInstanceInfo* position(size_t ir_index) const;
};

}  // namespace emu::host

namespace gert {

struct ComputeNodeInfo {
    const char* type;
    emu::host::Operands inputs, outputs;
    RuntimeAttrs attributes;

    const char* GetNodeType() const { return type; }
    const char* GetNodeName() const { return type; }
    const RuntimeAttrs* GetAttrs() const { return &attributes; }
    size_t GetInputsNum() const { return inputs.tensors.size(); }
    size_t GetOutputsNum() const { return outputs.tensors.size(); }
    size_t GetIrInputsNum() const { return inputs.positions.size(); }
    size_t GetIrOutputsNum() const { return outputs.positions.size(); }
    const CompileTimeTensorDesc* GetInputTdInfo(size_t index) const { return inputs.tensor(index); }
    const CompileTimeTensorDesc* GetOutputTdInfo(size_t index) const {
        return outputs.tensor(index);
    }
    const AnchorInstanceInfo* GetInputInstanceInfo(size_t ir_index) const {
        return inputs.position(ir_index);
    }
    const AnchorInstanceInfo* GetOutputInstanceInfo(size_t ir_index) const {
        return outputs.position(ir_index);
    }
};

class ExtendedKernelContext {
public:
    explicit ExtendedKernelContext(ComputeNodeInfo& node) : node_(node) {}

    const ComputeNodeInfo* GetComputeNodeInfo() const { return &node_; }
    const char* GetNodeType() const { return node_.type; }
    const char* GetNodeName() const { return node_.type; }
    const RuntimeAttrs* GetAttrs() const { return &node_.attributes; }
    size_t GetComputeNodeInputNum() const { return node_.GetInputsNum(); }
    size_t GetComputeNodeOutputNum() const { return node_.GetOutputsNum(); }
    const AnchorInstanceInfo* GetIrInputInstanceInfo(size_t ir_index) const {
        return node_.inputs.position(ir_index);
    }
    const AnchorInstanceInfo* GetIrOutputInstanceInfo(size_t ir_index) const {
        return node_.outputs.position(ir_index);
    }

    const Tensor* GetInputTensor(size_t index) const { return node_.inputs.tensor(index); }
    const Tensor* GetDynamicInputTensor(size_t ir_index, size_t copy) const {
        return node_.inputs.tensor(ir_index, copy);
    }
    const Tensor* GetOptionalInputTensor(size_t ir_index) const {
        return GetDynamicInputTensor(ir_index, 0);
    }
    const Tensor* GetRequiredInputTensor(size_t ir_index) const {
        return GetDynamicInputTensor(ir_index, 0);
    }

    const CompileTimeTensorDesc* GetInputDesc(size_t index) const { return GetInputTensor(index); }
    const CompileTimeTensorDesc* GetDynamicInputDesc(size_t ir_index, size_t copy) const {
        return GetDynamicInputTensor(ir_index, copy);
    }
    const CompileTimeTensorDesc* GetOptionalInputDesc(size_t ir_index) const {
        return GetDynamicInputTensor(ir_index, 0);
    }
    const CompileTimeTensorDesc* GetRequiredInputDesc(size_t ir_index) const {
        return GetDynamicInputTensor(ir_index, 0);
    }
    const CompileTimeTensorDesc* GetOutputDesc(size_t index) const {
        return node_.outputs.tensor(index);
    }

protected:
    ComputeNodeInfo& node_;
};

}  // namespace gert

// What a tiling function is given, and where it leaves the tiling.
#pragma once

#include <cstring>
#include <typeinfo>

#include "exe_graph/runtime/extended_kernel_context.h"
#include "platform/platform_infos_def.h"

namespace gert {

// The bytes that the kernel will get.
class TilingData {
public:
    void* GetData() { return bytes_; }
    const void* GetData() const { return bytes_; }
    size_t GetCapacity() const { return sizeof bytes_; }
    size_t GetDataSize() const { return size_; }
    void SetDataSize(size_t size, EMU_HERE);
    void* Expand(size_t more_bytes, EMU_HERE);

    template <typename T>
    ge::graphStatus Append(const T* values, size_t count, EMU_HERE) {
        std::memcpy(Expand(count * sizeof(T), where), values, count * sizeof(T));
        return ge::GRAPH_SUCCESS;
    }
    template <typename T>
    ge::graphStatus Append(const T& value, EMU_HERE) {
        return Append(&value, 1, where);
    }

private:
    // Assumed: CANN sizes this for each operator, from the kernel's struct.
    alignas(64) unsigned char bytes_[256 * 1024];
    size_t size_;
};

}  // namespace gert

namespace emu::host {

// A static one starts as all zeros, so that bytes which the host leaves alone are 0.
struct Tiling {
    uint64_t key;
    uint32_t block_dim, schedule_mode, local_memory_bytes;
    bool needs_atomic;
    size_t workspace_count, workspace_bytes[16];
    const std::type_info* plain_struct;
    gert::TilingData data;
};

}  // namespace emu::host

namespace gert {

class TilingParseContext : public ExtendedKernelContext {
public:
    TilingParseContext(ComputeNodeInfo& node, void* compile_info)
        : ExtendedKernelContext(node), compile_info_(compile_info) {}

    fe::PlatFormInfos* GetPlatformInfo() const { return &emu::host::platform; }
    // Only operators of the older TBE kind have anything in it.
    const char* GetCompiledJson() const { return "{}"; }
    template <typename T>
    T* GetCompiledInfo() {
        return static_cast<T*>(compile_info_);
    }

private:
    void* compile_info_;
};

class TilingContext : public ExtendedKernelContext {
public:
    TilingContext(ComputeNodeInfo& node, const void* compile_info, emu::host::Tiling& tiling)
        : ExtendedKernelContext(node), compile_info_(compile_info), tiling_(tiling) {}

    const StorageShape* GetInputShape(size_t index) const {
        return shape_of(GetInputTensor(index));
    }
    const StorageShape* GetDynamicInputShape(size_t ir_index, size_t copy) const {
        return shape_of(GetDynamicInputTensor(ir_index, copy));
    }
    const StorageShape* GetOptionalInputShape(size_t ir_index) const {
        return GetDynamicInputShape(ir_index, 0);
    }
    const StorageShape* GetRequiredInputShape(size_t ir_index) const {
        return GetDynamicInputShape(ir_index, 0);
    }
    const StorageShape* GetOutputShape(size_t index) const {
        return shape_of(node_.outputs.tensor(index));
    }

    // Every tensor is contiguous, and only a view has strides.
    bool InputIsView(size_t) const { return false; }
    bool DynamicInputIsView(size_t, size_t) const { return false; }
    const Stride* GetInputStride(size_t) const { return nullptr; }
    const Stride* GetDynamicInputStride(size_t, size_t) const { return nullptr; }

    fe::PlatFormInfos* GetPlatformInfo() const { return &emu::host::platform; }
    int32_t GetDeterministic() const { return 0; }  // CANN's default
    int32_t GetDeterministicLevel() const { return 0; }
    const void* GetCompileInfo() const { return compile_info_; }
    template <typename T>
    const T* GetCompileInfo() const {
        return static_cast<const T*>(compile_info_);
    }

    TilingData* GetRawTilingData() const { return &tiling_.data; }
    template <typename T>
    T* GetTilingData(EMU_HERE) {
        tiling_.plain_struct = &typeid(T);
        tiling_.data.SetDataSize(sizeof(T), where);
        return static_cast<T*>(tiling_.data.GetData());
    }

    size_t* GetWorkspaceSizes(size_t count, EMU_HERE);
    size_t GetWorkspaceNum() const { return tiling_.workspace_count; }

    ge::graphStatus SetTilingKey(uint64_t key) { return set(tiling_.key, key); }
    ge::graphStatus SetBlockDim(uint32_t blocks) { return set(tiling_.block_dim, blocks); }
    ge::graphStatus SetSimdNumBlocks(uint32_t blocks) { return SetBlockDim(blocks); }
    ge::graphStatus SetScheduleMode(uint32_t mode) { return set(tiling_.schedule_mode, mode); }
    ge::graphStatus SetNeedAtomic(bool needs) { return set(tiling_.needs_atomic, needs); }
    // Only chips with SIMT units heed this.
    ge::graphStatus SetLocalMemorySize(uint32_t bytes) {
        return set(tiling_.local_memory_bytes, bytes);
    }
    ge::graphStatus SetDynUBufSize(uint32_t bytes) { return SetLocalMemorySize(bytes); }

    uint64_t GetTilingKey() const { return tiling_.key; }
    uint32_t GetBlockDim() const { return tiling_.block_dim; }
    uint32_t GetSimdNumBlocks() const { return tiling_.block_dim; }
    uint32_t GetScheduleMode() const { return tiling_.schedule_mode; }
    bool NeedAtomic() const { return tiling_.needs_atomic; }
    uint32_t GetLocalMemorySize() const { return tiling_.local_memory_bytes; }

private:
    static const StorageShape* shape_of(const Tensor* tensor) {
        return tensor ? &tensor->GetShape() : nullptr;
    }
    template <typename T>
    static ge::graphStatus set(T& field, T value) {
        field = value;
        return ge::GRAPH_SUCCESS;
    }

    const void* compile_info_;
    emu::host::Tiling& tiling_;
};

}  // namespace gert

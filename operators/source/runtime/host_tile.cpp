// The task `tile`: runs the host's tiling function and checks what it leaves.
#include <cxxabi.h>

#include "emu/host/template_key.h"
#include "host.h"

namespace emu::host {
namespace {

Operator::TilingFunction tiling_function(const Operator& op) {
    if (op.tiling_functions.empty()) {
        fail(
            Flaw::unsupported, {},
            "the host files register no tiling function for '%s', by IMPL_OP_OPTILING or SetTiling",
            op.type.c_str());
    }
    const Operator::TilingFunction first = op.tiling_functions.front();
    for (const auto& [call, where] : op.tiling_functions) {
        if (call == first.call) continue;
        fail(Flaw::unsupported, where,
             "'%s' has another tiling function in %s: name only this chip's host files",
             op.type.c_str(), first.registered_at.file_name());
    }
    return first;
}

const void* compile_info(const Operator& op, gert::ComputeNodeInfo& call) {
    if (!op.parse) return nullptr;
    void* info = op.new_compile_info();
    gert::TilingParseContext context(call, info);
    if (op.parse(&context) != ge::GRAPH_SUCCESS) refuse("TilingParse");
    return info;
}

// As a kernel would spell it.
std::string source_name(const std::type_info& type) {
    constexpr std::string_view unnamed = "(anonymous namespace)::";
    std::string name = abi::__cxa_demangle(type.name(), nullptr, nullptr, nullptr);
    for (size_t at; (at = name.find(unnamed)) != std::string::npos;) name.erase(at, unnamed.size());
    return name;
}

}  // namespace

Json::Members tile(const Operator& op) {
    const auto [function, where] = tiling_function(op);
    gert::ComputeNodeInfo call = requested_call(op);
    static Tiling tiling;
    gert::TilingContext context(call, compile_info(op, call), tiling);
    if (function(&context) != ge::GRAPH_SUCCESS) refuse("the tiling function");
    if (tiling.key == TemplateKey::kInvalid) refuse("making the tiling key");
    if (tiling.block_dim == 0) {
        fail(Flaw::refused, where, "the tiling function leaves the block dim at 0");
    }

    Json struct_name;
    if (const char* saved = finish_macro_structs()) struct_name = saved;
    if (tiling.plain_struct) struct_name = source_name(*tiling.plain_struct);
    size_t workspace_bytes = 0;
    for (size_t n = 0; n < tiling.workspace_count; ++n) {
        workspace_bytes += tiling.workspace_bytes[n];
    }
    return {{"definition", described(op)},
            {"tiling_key", tiling.key},
            {"block_dim", tiling.block_dim},
            {"workspace_bytes", workspace_bytes},
            {"schedule_mode", tiling.schedule_mode},
            {"data", Json::hex(tiling.data.GetData(), tiling.data.GetDataSize())},
            {"struct", struct_name},
            {"template_arguments", template_arguments(tiling.key)},
            {"macro_structs", macro_structs()},
            {"registered", struct_choices()}};
}

}  // namespace emu::host

namespace gert {

void TilingData::SetDataSize(size_t size, emu::Where where) {
    if (size > GetCapacity()) {
        emu::fail(emu::Flaw::refused, where,
                  "%zu bytes of tiling data are over the capacity of %zu", size, GetCapacity());
    }
    size_ = size;
}

void* TilingData::Expand(size_t more_bytes, emu::Where where) {
    void* end = bytes_ + size_;
    SetDataSize(size_ + more_bytes, where);
    return end;
}

size_t* TilingContext::GetWorkspaceSizes(size_t count, emu::Where where) {
    if (count > std::size(tiling_.workspace_bytes)) {
        emu::fail(emu::Flaw::refused, where, "%zu workspaces are more than the %zu allowed", count,
                  std::size(tiling_.workspace_bytes));
    }
    tiling_.workspace_count = count;
    return tiling_.workspace_bytes;
}

}  // namespace gert

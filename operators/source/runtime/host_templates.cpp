// Runs tiling templates: the steps of one, and an operator's in turn.
#include <map>

#include "op_host/tiling_templates_registry.h"
#include "op_host/tiling_util.h"

namespace emu::host::tiling_class {

TilingBaseClass::TilingBaseClass(gert::TilingContext* context) : context_(context) {}
TilingBaseClass::~TilingBaseClass() = default;

ge::graphStatus TilingBaseClass::DoTiling() {
    using Self = TilingBaseClass;
    for (const auto step : {&Self::GetShapeAttrsInfo, &Self::GetPlatformInfo}) {
        if (const ge::graphStatus failure = (this->*step)()) return failure;
    }
    if (!IsCapable()) return ge::GRAPH_PARAM_INVALID;
    for (const auto step :
         {&Self::DoOpTiling, &Self::DoLibApiTiling, &Self::GetWorkspaceSize, &Self::PostTiling}) {
        if (const ge::graphStatus failure = (this->*step)()) return failure;
    }
    return context_->SetTilingKey(GetTilingKey());
}

TilingTemplate::TilingTemplate(const std::string& op, Make make, int32_t priority, ChipsBy registry,
                               const std::vector<int32_t>& chips)
    : op(op),
      make(make),
      priority(priority),
      registry(registry),
      is_for_this_chip(registry == ChipsBy::nothing) {
    const platform_ascendc::PlatformAscendC platform(nullptr);
    const auto ours = registry == ChipsBy::soc_version
                          ? static_cast<int32_t>(platform.GetSocVersion())
                          : static_cast<int32_t>(platform.GetCurNpuArch());
    for (const int32_t chip : chips) is_for_this_chip |= chip == ours;
}

TilingTemplate::TilingTemplate(const std::string& op, Make make, int32_t priority, ChipsBy registry,
                               int32_t chip)
    : TilingTemplate(op, make, priority, registry, std::vector{chip}) {}

ge::graphStatus try_templates(ChipsBy registry, gert::TilingContext* context,
                              const std::vector<int32_t>* priorities, Where where) {
    std::map<int32_t, TilingTemplate::Make> makers;
    for (auto* one = TilingTemplate::first(); one; one = one->next()) {
        if (one->registry != registry || one->op != context->GetNodeType()) continue;
        if (one->is_for_this_chip) makers.emplace(one->priority, one->make);
    }
    std::vector<int32_t> ascending;
    for (const auto& [priority, make] : makers) ascending.push_back(priority);

    for (const int32_t priority : priorities ? *priorities : ascending) {
        if (!makers.contains(priority)) continue;
        const std::unique_ptr<TilingBaseClass> tiler(makers[priority](context));
        const ge::graphStatus status = tiler->DoTiling();
        if (status != ge::GRAPH_PARAM_INVALID) return status;
    }
    log_error({"none of the %d tiling templates in the host files takes this case", makers.size()},
              where);
    return ge::GRAPH_FAILED;
}

}  // namespace emu::host::tiling_class

// Weak, in case the library's own definitions are among the host files.
namespace Ops::Transformer::OpTiling {

[[gnu::weak]] bool IsRegbaseSocVersion(const gert::TilingContext*) { return false; }
[[gnu::weak]] bool IsRegbaseSocVersion(const gert::TilingParseContext*) { return false; }
[[gnu::weak]] const gert::Shape& EnsureNotScalar(const gert::Shape& shape) {
    return emu::host::tiling_helpers::EnsureNotScalar(shape);
}

}  // namespace Ops::Transformer::OpTiling

// An operator's tiling templates, of which the first that takes the case tiles it.
#pragma once

#include "emu/host/listed.h"
#include "op_host/tiling_base.h"

namespace emu::host::tiling_class {

// There are three registries, which differ in how a template names the chips that it is for.
enum class ChipsBy { nothing, soc_version, architecture };

struct TilingTemplate : Listed<TilingTemplate> {
    using Make = TilingBaseClass* (*)(gert::TilingContext*);

    TilingTemplate(const std::string& op, Make, int32_t priority, ChipsBy = ChipsBy::nothing,
                   const std::vector<int32_t>& chips = {});
    TilingTemplate(const std::string& op, Make, int32_t priority, ChipsBy, int32_t chip);

    template <typename Class>
    static TilingBaseClass* maker(gert::TilingContext* context) {
        return new Class(context);
    }

    std::string op;
    Make make;
    int32_t priority;
    ChipsBy registry;
    bool is_for_this_chip;
};

// With no priorities given, all are tried, from the lowest number up.
ge::graphStatus try_templates(ChipsBy, gert::TilingContext*, const std::vector<int32_t>* priorities,
                              Where);

template <ChipsBy registry>
struct TemplateRegistry {
    static TemplateRegistry& GetInstance() {
        static TemplateRegistry only;
        return only;
    }

    ge::graphStatus DoTilingImpl(gert::TilingContext* context, EMU_HERE) const {
        return try_templates(registry, context, nullptr, where);
    }
    ge::graphStatus DoTilingImpl(gert::TilingContext* context,
                                 const std::vector<int32_t>& priorities, EMU_HERE) const {
        return try_templates(registry, context, &priorities, where);
    }
};

using TilingRegistry = TemplateRegistry<ChipsBy::nothing>;
using TilingRegistryNew = TemplateRegistry<ChipsBy::soc_version>;
using TilingRegistryArch = TemplateRegistry<ChipsBy::architecture>;

}  // namespace emu::host::tiling_class

#define EMU_TEMPLATE(op, Class, ...)                        \
    EMU_REGISTER ::emu::host::tiling_class::TilingTemplate( \
        op, ::emu::host::tiling_class::TilingTemplate::maker<Class>, __VA_ARGS__)

#define REGISTER_TILING_TEMPLATE(op_text, Class, priority) EMU_TEMPLATE(op_text, Class, priority)
#define REGISTER_OPS_TILING_TEMPLATE(op, Class, priority) EMU_TEMPLATE(#op, Class, priority)
#define REGISTER_TILING_TEMPLATE_WITH_SOCVERSION(op, Class, chips, priority) \
    EMU_TEMPLATE(#op, Class, priority, ::emu::host::tiling_class::ChipsBy::soc_version, chips)
#define REGISTER_TILING_TEMPLATE_NEW REGISTER_TILING_TEMPLATE_WITH_SOCVERSION
#define REGISTER_TILING_TEMPLATE_WITH_ARCH(op, Class, chips, priority) \
    EMU_TEMPLATE(#op, Class, priority, ::emu::host::tiling_class::ChipsBy::architecture, chips)

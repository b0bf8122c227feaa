// The older way to ask for the chip's name.
#pragma once

#include <string>

#include "graph/types.h"
#include "platform/platform_infos_def.h"

namespace fe {

struct PlatformInfo {
    struct {
        std::string short_soc_version;
    } str_info;
};

struct OptionalInfo {
    std::string soc_version;
};

class PlatformInfoManager {
public:
    static PlatformInfoManager& Instance() {
        static PlatformInfoManager only;
        return only;
    }

    uint32_t GetPlatformInfoWithOutSocVersion(PlatformInfo& platform, OptionalInfo& options) const {
        platform.str_info.short_soc_version = emu::chip().family;
        options.soc_version = emu::chip().name;
        return ge::GRAPH_SUCCESS;
    }
};

}  // namespace fe

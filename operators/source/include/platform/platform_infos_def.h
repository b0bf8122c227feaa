// The chip's platform file, as hosts read it without PlatformAscendC.
#pragma once

#include <string>

#include "emu/host/memories.h"
#include "emu/program.h"

namespace fe {

using LocalMemType = emu::host::Memory;

class PlatFormInfos {
public:
    uint32_t GetCoreNum(EMU_HERE) const { return emu::told_vector_cores("GetCoreNum", where); }
    uint32_t GetCoreNumByType(const std::string& type, EMU_HERE) const;
    void GetLocalMemSize(LocalMemType memory, uint64_t& bytes, EMU_HERE) const;
    bool GetPlatformRes(const std::string& section, const std::string& key, std::string& value,
                        EMU_HERE) const;
    bool GetPlatformResWithLock(const std::string& section, const std::string& key,
                                std::string& value, EMU_HERE) const;
};

}  // namespace fe

namespace emu::host {

inline fe::PlatFormInfos platform;

}  // namespace emu::host

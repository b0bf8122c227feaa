// Answers hosts that read the platform file by its own names.
#include "host.h"

namespace emu::host {
namespace {

// The file has the whole of UB. A knob that is set is a cap on the answer, as it is in a patch.
uint64_t whole_ub_bytes(const char* call, Where where) {
    const uint64_t told = told_ub_bytes(call, where);
    return told == static_cast<uint64_t>(chip().ub_bytes) ? told + kKeptBytes : told;
}

std::string platform_entry(const std::string& key, const char* call, Where where) {
    if (key == "SoC_version") return chip().name;
    if (key == "Short_SoC_version") return chip().family;
    if (key == "NpuArch") return "2201";
    if (key == "ubblock_size") return "32";
    if (key == "l2_size") return std::to_string(chip().l2_bytes);
    if (key == "ub_size") return std::to_string(whole_ub_bytes(call, where));
    if (key == "vector_core_cnt") return std::to_string(told_vector_cores(call, where));
    if (key == "ai_core_cnt" || key == "cube_core_cnt") {
        return std::to_string(told_cube_cores(call, where));
    }
    fail(Flaw::unsupported, where, "the platform entry '%s' is not known", key.c_str());
}

}  // namespace
}  // namespace emu::host

namespace fe {

uint32_t PlatFormInfos::GetCoreNumByType(const std::string& type, emu::Where where) const {
    const auto told = type == "VectorCore" ? emu::told_vector_cores : emu::told_cube_cores;
    return told("GetCoreNumByType", where);
}

void PlatFormInfos::GetLocalMemSize(LocalMemType memory, uint64_t& bytes, emu::Where where) const {
    bytes = memory == LocalMemType::UB ? emu::host::whole_ub_bytes("GetLocalMemSize", where)
                                       : emu::host::fixed_bytes(memory, where);
}

bool PlatFormInfos::GetPlatformRes(const std::string&, const std::string& key, std::string& value,
                                   emu::Where where) const {
    value = emu::host::platform_entry(key, "GetPlatformRes", where);
    return true;
}

bool PlatFormInfos::GetPlatformResWithLock(const std::string&, const std::string& key,
                                           std::string& value, emu::Where where) const {
    value = emu::host::platform_entry(key, "GetPlatformResWithLock", where);
    return true;
}

}  // namespace fe

// The chip as hosts and launchers ask about it. Kernel programs use this too: it is header-only.
#pragma once

#include "emu/host/memories.h"
#include "emu/program.h"
#include "platform/soc_spec.h"

namespace fe {
class PlatFormInfos;
}

namespace platform_ascendc {

using CoreMemType = emu::host::Memory;

enum class SocVersion {
    ASCEND910,
    ASCEND910B,
    ASCEND310P,
    ASCEND310B,
    ASCEND950,
    ASCEND910_95 = ASCEND950,
    ASCEND910_55,
    AS31XM1,
    ASCEND031,
    ASCEND035,
    ASCEND310,
    ASCEND610,
    ASCEND610Lite,
    ASCEND910_93,
    BS9SX1A,
    BS9SX2A,
    HI3796CV300CS,
    HI3796CV300ES,
    MC61AM21A,
    MC62,
    MC62CM12A = MC62,
    SD3403,
    KIRINX90,
    KIRIN9030,
    MC32DM11A,
    ASCEND350,
    RESERVED_VERSION = 99999,
};

enum class ReservedSize { RESERVED_SIZE_8K, RESERVED_SIZE_16K, RESERVED_SIZE_32K };

class PlatformAscendC {
public:
    explicit PlatformAscendC(const fe::PlatFormInfos*) {}

    SocVersion GetSocVersion() const { return SocVersion::ASCEND910B; }  // CANN's for 910_93 too
    NpuArch GetCurNpuArch() const { return NpuArch::DAV_2201; }
    uint32_t GetVecRegLen() const { return 256; }

    uint32_t GetCoreNum(EMU_HERE) const { return emu::told_vector_cores("GetCoreNum", where); }
    uint32_t GetCoreNumAiv(EMU_HERE) const {
        return emu::told_vector_cores("GetCoreNumAiv", where);
    }
    uint32_t GetCoreNumAic(EMU_HERE) const { return emu::told_cube_cores("GetCoreNumAic", where); }
    uint32_t GetCoreNumVector() const { return 0; }  // the extra cores that only a 310P has

    // The block dim of a mixed kernel counts Cube cores, each with its share of the vector cores.
    uint32_t CalcTschBlockDim(uint32_t slices, uint32_t cube_cores, uint32_t vector_cores) const {
        const uint32_t share = cube_cores ? vector_cores / cube_cores : 0;
        return share ? (slices + share - 1) / share : slices;
    }
    uint32_t CalcTschNumBlocks(uint32_t slices, uint32_t cube_cores, uint32_t vector_cores) const {
        return CalcTschBlockDim(slices, cube_cores, vector_cores);
    }

    void GetCoreMemSize(CoreMemType memory, uint64_t& bytes, EMU_HERE) const {
        if (memory == CoreMemType::UB) {
            // The knob is a cap on the answer, as it is in a patch.
            const uint64_t cap = emu::told_ub_bytes("GetCoreMemSize", where);
            const uint64_t unreserved = emu::chip().ub_bytes - reserved_bytes_;
            bytes = reserved_bytes_ && unreserved < cap ? unreserved : cap;
        } else {
            bytes = emu::host::fixed_bytes(memory, where);
            if (memory == CoreMemType::L1) bytes -= emu::host::kKeptBytes;
        }
    }
    void ReserveLocalMemory(ReservedSize size) { reserved_bytes_ = 8192 << static_cast<int>(size); }
    void GetCoreMemBw(CoreMemType, uint64_t&, EMU_HERE) const {
        emu::fail(emu::Flaw::unsupported, where, "GetCoreMemBw is not supported");
    }

    uint32_t GetLibApiWorkSpaceSize() const { return emu::chip().system_workspace_bytes; }
    uint32_t GetResGroupBarrierWorkSpaceSize() const { return 1 << 20; }

private:
    uint64_t reserved_bytes_ = 0;
};

struct PlatformAscendCManager {
    // The chip is the one being tuned for, whichever the caller names.
    static PlatformAscendC* GetInstance(const char* /*soc_version*/ = nullptr) {
        static PlatformAscendC only(nullptr);
        return &only;
    }
};

}  // namespace platform_ascendc

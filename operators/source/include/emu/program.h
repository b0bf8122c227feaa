// What a host program and a kernel program share: faults, knobs, and the chip as the host is told
// it.
#pragma once

#include <cstdint>
#include <source_location>

namespace emu {

// Every call of the API ends in this argument, so that a fault can name the user's line.
using Where = std::source_location;
#define EMU_HERE ::emu::Where where = ::emu::Where::current()

// Rejected settings are counted under these. `Flaw` in flaws.py has the same order.
enum class Flaw {
    refused,      // by the host function, or by an assertion
    ub_full,      // the buffers do not fit
    overrun,      // an access leaves its buffer or tensor
    misaligned,   // in UB
    broken_rule,  // any other rule of a call
    deadlock,
    crash,
    endless,
    too_long,     // the trace is past a limit
    unsupported,  // no setting can help: a Cube kernel, or a use of the API that we lack
};

// Ends the program. The message reads on from "FILE:LINE: core 3: ".
[[noreturn, gnu::cold, gnu::format(printf, 3, 4)]] void fail(Flaw, Where, const char* format, ...);

// The value of a knob in this run, or `own` if the run leaves it as the source has it.
int64_t knob_value(const char* name, int64_t own);

template <typename T>
T knob(const char* name, T own) {
    return static_cast<T>(knob_value(name, static_cast<int64_t>(own)));
}

// What the host is told. A patch caps each `call` that asked, in the file where it did.
uint32_t told_vector_cores(const char* call, Where);
uint32_t told_cube_cores(const char* call, Where);
uint64_t told_ub_bytes(const char* call, Where);

struct ChipFacts {
    const char* name;    // Ascend910B2
    const char* family;  // Ascend910B or Ascend910_93
    int64_t cores;
    int64_t ub_bytes;  // what a tiling may allocate
    int64_t l2_bytes;
    int64_t system_workspace_bytes;
    int64_t scalar_cache_bytes;
};
const ChipFacts& chip();

}  // namespace emu

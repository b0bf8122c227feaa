// Turns a composite call into the instructions of its recipe.
#include "emu/device/composite.h"

#include "cores.h"

namespace emu {
namespace {

// How many elements the scratch has room for at a time.
int64_t piece_size(int64_t copies, int64_t item_bytes, int64_t count, const Scratch& scratch,
                   Call call) {
    if (!copies) return count;
    const Place place = scratch.is_lent ? scratch.place : spare_ub(call);
    const int64_t to_end = place.end - place.address;
    const int64_t bytes = scratch.is_lent ? std::min(scratch.bytes, to_end) : to_end;
    const int64_t blocks = bytes / kBlockBytes / copies;
    if (blocks < 1) {
        fail(Flaw::ub_full, call.where, "%s needs %ld bytes of scratch, and %s %ld", call.name,
             copies * kBlockBytes, scratch.is_lent ? "is lent" : "the buffers leave",
             std::max<int64_t>(bytes, 0));
    }
    return blocks * kBlockBytes / item_bytes;
}

}  // namespace

void expand(const Recipe& recipe, int64_t item_bytes, int64_t count, const Operand& dst,
            std::initializer_list<Operand> sources, const Scratch& scratch, Call call) {
    counted(item_bytes, count, call);
    if (!count) return scalar_work("call", 1, call);
    const bool widens = recipe.is_in_float && item_bytes < 4;
    const int32_t work_bytes = widens ? 4 : item_bytes;
    const int copies = item_bytes < 4 ? recipe.scratch.of_half : recipe.scratch.of_float;
    const int64_t piece = piece_size(copies, item_bytes, count, scratch, call);
    for (int64_t done = 0; done < count; done += piece) {
        const int64_t repeats = ceil_div(std::min(piece, count - done) * work_bytes, kRepeatBytes);
        const auto issue = [&](const char* name) {
            vector({name, work_bytes, repeats}, {dst}, sources, call);
        };
        if (widens) issue("Cast");
        for (const auto [name, times] : recipe.instructions) {
            for (int n = 0; n < times; ++n) issue(name);
        }
        if (widens) issue("Cast");
    }
}

}  // namespace emu

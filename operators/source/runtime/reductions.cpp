// The reductions. A sum is a tree of pairs, rounded at each level. An extreme is the first one.
#include "emu/device/reductions.h"

#include "cores.h"

namespace emu {
namespace {

using AscendC::ReduceOrder, AscendC::ReduceType;

constexpr const char* kReductionNames[][3] = {
    {"PairReduceSum", nullptr, nullptr},
    {"BlockReduceSum", "BlockReduceMax", "BlockReduceMin"},
    {"WholeReduceSum", "WholeReduceMax", "WholeReduceMin"},
};

Instruction instruction_of(ReduceType type, Group group, const Lanes& lanes, Call call) {
    const char* name = kReductionNames[static_cast<int>(group)][static_cast<int>(type)];
    if (!name) fail(Flaw::broken_rule, call.where, "%s can only sum", call.name);
    return {name, static_cast<int32_t>(lanes.item_bytes), lanes.repeats};
}

struct Found {
    float value = 0;
    int64_t index = -1;  // While no lane is live.

    void add(ReduceType type, float other, int64_t at) {
        if (type == ReduceType::SUM) {
            value += other, index = at;
        } else if (index < 0 || (value == value &&
                                 !(type == ReduceType::MAX ? other <= value : other >= value))) {
            value = other, index = at;
        }
    }
};

// One repeat of a source.
class Repeat {
public:
    Repeat(const Spread& source, const Lanes& lanes, int64_t number)
        : lanes_(lanes), width_(lanes.width_of(number)) {
        half halves[std::size(values_)];
        source.read_repeat(number, width_, is_half() ? static_cast<void*>(halves) : values_);
        if (is_half()) std::copy_n(halves, width_, values_);
        std::fill(values_ + width_, std::end(values_), 0);
    }

    Found reduce(ReduceType type, int64_t first, int64_t size) {
        Found found;
        for (int64_t lane = first; lane < std::min(first + size, width_); ++lane) {
            if (lanes_.is_live(lane)) {
                found.add(type, values_[lane], lane);
            } else {
                values_[lane] = 0;
            }
        }
        if (type == ReduceType::SUM) found.value = sum(values_ + first, size);
        return found;
    }

private:
    bool is_half() const { return lanes_.item_bytes == 2; }

    float sum(float* terms, int64_t size) const {
        while (size /= 2) {
            for (int64_t n = 0; n < size; ++n) {
                const float both = terms[2 * n] + terms[2 * n + 1];
                terms[n] = is_half() ? static_cast<float>(static_cast<half>(both)) : both;
            }
        }
        return terms[0];
    }

    const Lanes& lanes_;
    const int64_t width_;
    float values_[kRepeatBytes / 2];
};

int64_t result_bytes(ReduceOrder order, int64_t item_bytes) {
    if (order == ReduceOrder::ORDER_ONLY_INDEX) return sizeof(uint32_t);
    return order == ReduceOrder::ORDER_ONLY_VALUE ? item_bytes : 2 * item_bytes;
}

void write_result(uint8_t* to, const Found& found, ReduceOrder order, int64_t item_bytes) {
    using enum ReduceOrder;
    if (order == ORDER_ONLY_INDEX) return set_element<uint32_t>(to, 0, found.index);
    const int position = order == ORDER_INDEX_VALUE;
    if (item_bytes == 2) set_element<half>(to, position, found.value);
    if (item_bytes == 4) set_element<float>(to, position, found.value);
    if (order != ORDER_ONLY_VALUE)
        std::memcpy(to + !position * item_bytes, &found.index, item_bytes);
}

void keep(const Found& found) {
    core.registers->reduced = found.value, core.registers->reduced_index = found.index;
}

}  // namespace

void reduce_groups(const Reduction& reduction, const Reals& dst, const Reals& src, Mask mask,
                   int64_t repeats, bool sets_mask, int64_t dst_stride, Strides strides,
                   Call call) {
    const auto [type, group, asked_order] = reduction;
    src.check(call);
    if (!running(call).registers.is_counter_mode) check_range("repeats", repeats, 0, 255, call);
    for (const int64_t stride : {dst_stride, strides.block, strides.repeat}) {
        check_range("a stride", stride, 0, UINT16_MAX, call);
    }
    const Lanes lanes = masked(src.item_bytes, mask, repeats, sets_mask, call);
    const bool has_index = group == Group::repeat && type != ReduceType::SUM;
    const ReduceOrder order = has_index ? asked_order : ReduceOrder::ORDER_ONLY_VALUE;
    const int64_t size =
        group == Group::pair ? 2 : lanes.in_a_repeat() / (group == Group::block ? 8 : 1);
    const int64_t each_bytes = result_bytes(order, src.item_bytes);
    const auto bytes_for = [&](int64_t width) { return ceil_div(width, size) * each_bytes; };
    const int64_t unit_bytes = bytes_for(lanes.in_a_repeat()), pitch = dst_stride * unit_bytes;
    const auto alignment = static_cast<int32_t>(std::min(unit_bytes, kBlockBytes));
    const Spread source(src.place, 8 * src.item_bytes, lanes, strides);
    vector(instruction_of(type, group, lanes, call),
           {{dst.place, lanes.repeats, bytes_for(lanes.width), bytes_for(lanes.last_width), pitch,
             1, alignment}},
           {source.operand(lanes)}, call);
    if (!core.has_values) return;

    Found overall;
    for (int64_t number = 0; number < lanes.repeats; ++number) {
        Repeat repeat(source, lanes, number);
        uint8_t* to = core.ub + dst.place.address + number * pitch;
        for (int64_t first = 0; first < lanes.width_of(number); first += size, to += each_bytes) {
            const Found found = repeat.reduce(type, first, size);
            if (found.index < 0) continue;
            write_result(to, found, order, src.item_bytes);
            overall.add(type, found.value, number * lanes.in_a_repeat() + found.index);
        }
    }
    if (group == Group::repeat) keep(overall);
}

void reduce_all(ReduceType type, const Reals& dst, const Reals& src, const Reals& scratch,
                const Lanes& lanes, Strides strides, bool gives_index, Call call) {
    using enum ReduceOrder;
    src.check(call);
    if (lanes.repeats <= 0) return scalar_work("call", 1, call);
    const int64_t item_bytes = src.item_bytes;
    const Spread source(src.place, 8 * item_bytes, lanes, strides);

    // The count form of a sum accumulates in a register. The others pass results through scratch.
    const bool is_sum = type == ReduceType::SUM, accumulates = is_sum && strides.repeat < 0;
    const int64_t items_a_repeat = is_sum ? 1 : 2;
    int64_t written_bytes = 0;
    Operand read = source.operand(lanes);
    for (Lanes pass = lanes;;) {
        const Instruction instruction = instruction_of(type, Group::repeat, pass, call);
        if (accumulates || pass.repeats == 1) {
            vector(instruction, {}, {read}, call);
            break;
        }
        const int64_t items = pass.repeats * items_a_repeat;
        const Operand results = stretch(scratch.place, items * item_bytes, item_bytes);
        vector(instruction, {results}, {read}, call);
        written_bytes = std::max(written_bytes, results.run_bytes);
        read = results, pass = counted(item_bytes, items, call);
    }
    drain(Pipe::scalar, Pipe::vector, call);
    const ReduceOrder order = gives_index && !is_sum ? ORDER_VALUE_INDEX : ORDER_ONLY_VALUE;
    void* const to = scalar_access(dst.place, result_bytes(order, item_bytes), Access::write, call);
    if (!core.has_values) return;

    Found overall;
    for (int64_t number = 0; number < lanes.repeats; ++number) {
        const Found found = Repeat(source, lanes, number).reduce(type, 0, lanes.in_a_repeat());
        overall.add(type, found.value, number * lanes.in_a_repeat() + found.index);
    }
    fill_with_junk(core.ub + scratch.place.address, written_bytes);
    write_result(static_cast<uint8_t*>(to), overall, order, item_bytes);
    keep(overall);
}

}  // namespace emu

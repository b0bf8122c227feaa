// Sorting. Of equal scores, the earlier comes first.
#include "emu/device/sorts.h"

#include "cores.h"

namespace emu {
namespace {

constexpr int64_t kRecordsARepeat = 32, kLists = 4, kMostRecordsAList = 4095;

struct Record {
    uint8_t score[4];
    uint32_t index;

    float value(int64_t item_bytes) const {
        return item_bytes == 2 ? static_cast<float>(element<half>(score, 0))
                               : element<float>(score, 0);
    }
};

Record* records_at(const Place& place) {
    return reinterpret_cast<Record*>(core.ub + place.address);
}

Instruction over_records(const char* name, int64_t count) {
    return {name, kRecordBytes, ceil_div(count, kRecordsARepeat)};
}

// Counts what it takes from each list. A list that takes no part has no length.
std::vector<Record> merged(const Place (&lists)[kLists], const uint16_t* lengths, int64_t skipped,
                           int64_t item_bytes, bool stops, uint16_t* taken) {
    std::vector<Record> records;
    std::fill_n(taken, kLists, 0);
    const auto head = [&](int n) { return records_at(lists[n])[skipped + taken[n]]; };
    for (;;) {
        int best = -1;
        for (int n = 0; n < kLists; ++n) {
            if (taken[n] == lengths[n]) continue;
            if (best < 0 || head(n).value(item_bytes) > head(best).value(item_bytes)) best = n;
        }
        if (best < 0) return records;
        records.push_back(head(best));
        if (++taken[best] == lengths[best] && stops) return records;
    }
}

}  // namespace

void sort_scores(const Place& dst, const Reals& scores, const Place& indices, const Place* scratch,
                 int64_t repeats, Call call) {
    scores.check(call);
    check_range("repeats", repeats, 0, 255, call);
    const int64_t count = repeats * kRecordsARepeat, item_bytes = scores.item_bytes;
    const Operand sorted = stretch(dst, count * kRecordBytes);
    vector(over_records("Sort32", count), {sorted},
           {stretch(scores.place, count * item_bytes), stretch(indices, 4 * count)}, call);
    if (scratch) {
        // Each pass merges lists by fours into the other buffer.
        Operand from = sorted, to = stretch(*scratch, count * kRecordBytes);
        for (int64_t lists = repeats; lists > 1; lists = ceil_div(lists, kLists)) {
            vector(over_records("MrgSort", count), {to}, {from}, call);
            std::swap(from, to);
        }
        const bool is_in_scratch = from.place.address != dst.address;
        if (is_in_scratch) vector(over_records("Copy", count), {sorted}, {from}, call);
    }
    if (!core.has_values) return;

    std::vector<Record> records(count);
    for (int64_t n = 0; n < count; ++n) {
        std::memcpy(records[n].score, core.ub + scores.place.address + n * item_bytes, item_bytes);
        records[n].index = element<uint32_t>(core.ub + indices.address, n);
    }
    const int64_t length = scratch ? count : kRecordsARepeat;
    for (auto first = records.begin(); first != records.end(); first += length) {
        std::stable_sort(first, first + length, [&](const Record& a, const Record& b) {
            return a.value(item_bytes) > b.value(item_bytes);
        });
    }
    std::copy(records.begin(), records.end(), records_at(dst));
}

void merge_lists(const Reals& dst, const Place (&lists)[kLists],
                 const AscendC::MrgSort4Info& params, Call call) {
    dst.check(call);
    const int valid = params.validBit, repeats = params.repeatTimes;
    if (valid != 3 && valid != 7 && valid != 15) {
        fail(Flaw::broken_rule, call.where, "%s takes a validBit of 3, 7 or 15, not %d", call.name,
             valid);
    }
    uint16_t lengths[kLists];
    int64_t total = 0;
    for (int n = 0; n < kLists; ++n) {
        total += lengths[n] = valid >> n & 1 ? params.elementLengths[n] : 0;
        check_range("a length", lengths[n], 0, kMostRecordsAList, call);
    }
    Operand reads[kLists];
    running(call).order.begin_instruction(Pipe::vector);
    for (int n = 0; n < kLists; ++n) {
        const int64_t bytes = lengths[n] * kRecordBytes;
        reads[n] = {lists[n], repeats, bytes, bytes, total * kRecordBytes, 1, kRecordBytes};
        touch(Pipe::vector, reads[n], false, call);
    }
    std::vector<Record> records;
    for (int repeat = 0; core.has_values && repeat < repeats; ++repeat) {
        const auto more = merged(lists, lengths, repeat * total, dst.item_bytes,
                                 params.ifExhaustedSuspension, core.registers->merged);
        records.insert(records.end(), more.begin(), more.end());
    }
    // Where it stops early is for values to say, and a run without them writes nothing.
    const int64_t count = params.ifExhaustedSuspension ? std::ssize(records) : repeats * total;
    const Operand written = stretch(dst.place, count * kRecordBytes);
    touch(Pipe::vector, written, true, call);
    record_vector(over_records("MrgSort", count), {written}, {reads[0]}, call);
    std::copy(records.begin(), records.end(), records_at(dst.place));
}

void split_records(const Reals& scores, const Place& indices, const Place& records, int64_t repeats,
                   Call call) {
    scores.check(call);
    check_range("repeats", repeats, 0, 255, call);
    const int64_t count = repeats * kRecordsARepeat, item_bytes = scores.item_bytes;
    for (const Operand& part :
         {stretch(scores.place, count * item_bytes), stretch(indices, 4 * count)}) {
        vector({"GatherMask", 4, repeats}, {part}, {stretch(records, count * kRecordBytes)}, call);
    }
    for (int64_t n = 0; core.has_values && n < count; ++n) {
        const Record record = records_at(records)[n];
        std::memcpy(core.ub + scores.place.address + n * item_bytes, record.score, item_bytes);
        set_element(core.ub + indices.address, n, record.index);
    }
}

}  // namespace emu

// Sorting, from the largest down. A record is 8 bytes: a score first, and an index in the last 4.
#pragma once

#include "emu/device/reductions.h"

namespace AscendC {

struct MrgSort4Info {
    MrgSort4Info() = default;
    MrgSort4Info(const uint16_t* lengths, bool stops, uint16_t valid, uint16_t repeats)
        : ifExhaustedSuspension(stops), validBit(valid), repeatTimes(repeats) {
        std::copy_n(lengths, MRG_SORT_ELEMENT_LEN, elementLengths);
    }

    uint16_t elementLengths[MRG_SORT_ELEMENT_LEN] = {};
    bool ifExhaustedSuspension = false;  // It stops at the end of any list.
    uint16_t validBit = 0;
    uint8_t repeatTimes = 1;
};

template <typename T>
struct MrgSortSrcList {
    MrgSortSrcList() = default;
    MrgSortSrcList(const LocalTensor<T>& first, const LocalTensor<T>& second,
                   const LocalTensor<T>& third, const LocalTensor<T>& fourth)
        : src1(first), src2(second), src3(third), src4(fourth) {}

    LocalTensor<T> src1, src2, src3, src4;
};

}  // namespace AscendC

namespace emu {

inline constexpr int64_t kRecordBytes = 8;

// Sorts each 32 scores or, given scratch to merge them through, all of them.
void sort_scores(const Place& dst, const Reals& scores, const Place& indices, const Place* scratch,
                 int64_t repeats, Call);
void merge_lists(const Reals& dst, const Place (&lists)[4], const AscendC::MrgSort4Info&, Call);
void split_records(const Reals& scores, const Place& indices, const Place& records, int64_t repeats,
                   Call);

}  // namespace emu

namespace AscendC {

template <typename T>
void Sort32(const LocalTensor<T>& dst, const LocalTensor<T>& scores,
            const LocalTensor<uint32_t>& indices, int32_t repeats, EMU_HERE) {
    emu::sort_scores(dst.place(), scores, indices.place(), nullptr, repeats, {"Sort32", where});
}

template <typename T, bool isFullSort>
void Sort(const LocalTensor<T>& dst, const LocalTensor<T>& scores,
          const LocalTensor<uint32_t>& indices, const LocalTensor<T>& scratch, int32_t repeats,
          EMU_HERE) {
    emu::sort_scores(dst.place(), scores, indices.place(), isFullSort ? &scratch.place() : nullptr,
                     repeats, {"Sort", where});
}

// Sort takes scores as they are on this chip, so there is nothing to prepare.
template <typename T>
void Concat(LocalTensor<T>& prepared, const LocalTensor<T>& scores, const LocalTensor<T>&,
            int32_t) {
    prepared = scores;
}

template <typename T>
void Extract(const LocalTensor<T>& scores, const LocalTensor<uint32_t>& indices,
             const LocalTensor<T>& records, int32_t repeats, EMU_HERE) {
    emu::split_records(scores, indices.place(), records.place(), repeats, {"Extract", where});
}

template <typename T>
void MrgSort(const LocalTensor<T>& dst, const MrgSortSrcList<T>& lists, const MrgSort4Info& params,
             EMU_HERE) {
    emu::merge_lists(
        dst, {lists.src1.place(), lists.src2.place(), lists.src3.place(), lists.src4.place()},
        params, {"MrgSort", where});
}

// How many records the last merge took from each list, if it stopped at the end of one.
inline void GetMrgSortResult(uint16_t& first, uint16_t& second, uint16_t& third, uint16_t& fourth,
                             EMU_HERE) {
    emu::scalar_reads_result({"GetMrgSortResult", where});
    const uint16_t* const taken = emu::core.registers->merged;
    first = taken[0], second = taken[1], third = taken[2], fourth = taken[3];
}

template <typename T, bool isExhaustedSuspension = false>
void MrgSort(const LocalTensor<T>& dst, const MrgSortSrcList<T>& lists, const uint16_t* lengths,
             uint32_t* taken, uint16_t validBit, int32_t repeats, EMU_HERE) {
    MrgSort(dst, lists, MrgSort4Info(lengths, isExhaustedSuspension, validBit, repeats), where);
    if (!isExhaustedSuspension) return;
    emu::scalar_reads_result({"MrgSort", where});
    std::copy_n(emu::core.registers->merged, MRG_SORT_ELEMENT_LEN, taken);
}

// From records to elements of T.

template <typename T>
constexpr uint32_t GetSortLen(uint32_t records) {
    return records * emu::kRecordBytes / sizeof(T);
}

template <typename T>
constexpr uint32_t GetSortOffset(uint32_t records) {
    return GetSortLen<T>(records);
}

}  // namespace AscendC

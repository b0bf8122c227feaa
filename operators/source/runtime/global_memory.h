// The tensors of a launch, and what the kernel has done to each.
#pragma once

#include <sys/mman.h>

#include <cstdio>
#include <cstring>
#include <deque>
#include <map>

#include "coverage.h"
#include "emu/machine.h"
#include "protocol.h"

namespace emu {

// No byte is 0 or 1, and the period is prime, so that junk never passes for a result.
inline void fill_with_junk(uint8_t* bytes, int64_t size) {
    static const std::vector<uint8_t> junk = [] {
        std::vector<uint8_t> made(4099);
        uint64_t state = item("junk").number();
        for (uint8_t& byte : made) {
            state = state * 6364136223846793005 + 1442695040888963407;
            byte = 2 + (state >> 33) % 254;
        }
        return made;
    }();
    for (int64_t at = 0; at < size; at += junk.size()) {
        std::memcpy(bytes + at, junk.data(), std::min<int64_t>(junk.size(), size - at));
    }
}

// Usable memory at the start of a reserve that faults. Pages cost nothing until they are touched.
inline uint8_t* map_memory(uintptr_t wish, int64_t bytes, int64_t reserve_bytes) {
    constexpr int kFlags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
    void* start = mmap(reinterpret_cast<void*>(wish), reserve_bytes, PROT_NONE, kFlags, -1, 0);
    if (start == MAP_FAILED || mprotect(start, bytes, PROT_READ | PROT_WRITE) != 0) {
        fail(Flaw::crash, {}, "there is no room for %ld bytes of memory", bytes);
    }
    return static_cast<uint8_t*>(start);
}

// How much traffic passes between two touches of a sector, from a sample of the sectors.
class Reuse {
public:
    // `time` counts the bytes that all cores have moved when this core gets here.
    void touch(int64_t begin, int64_t end, int64_t time) {
        for (int64_t n = begin / kPitch + (begin % kPitch >= 128); n * kPitch < end; ++n) {
            const auto [last, is_first] = times_.try_emplace(n, time);
            if (!is_first) distances_.push_back(std::abs(time - std::exchange(last->second, time)));
        }
    }

    Json median_bytes() {
        if (distances_.empty()) return {};
        const auto middle = distances_.begin() + distances_.size() / 2;
        std::nth_element(distances_.begin(), middle, distances_.end());
        return *middle;
    }

private:
    static constexpr int64_t kPitch = 128 * 4099;
    std::map<int64_t, int64_t> times_;
    std::vector<int64_t> distances_;
};

inline constexpr int64_t kAllocationBytes = 512;  // PyTorch rounds a tensor's memory up to this.

struct Tensor {
    std::string name;
    uint8_t* start;
    int64_t size_bytes;
    bool has_contents;  // Otherwise it starts as junk.
    bool has_values;    // This run was given those contents.
    Coverage loaded{size_bytes}, stored{size_bytes};
    Reuse reuse{};
    int64_t restored_bytes = 0;  // Stored over an earlier store, so that the cores' order shows.
    int64_t uploaded_bytes = 0;  // By the launcher: tiling data.
    bool adds_to_junk = false;
};

class GlobalMemory {
public:
    // Even a wild 32-bit index lands in the margin of its own tensor.
    static constexpr int64_t kMarginBytes = int64_t{1} << 35;

    std::deque<Tensor> tensors;

    Tensor& add(const std::string& name, int64_t size_bytes, bool has_contents = false,
                const std::string& path = "") {
        const int64_t room = size_bytes + kAllocationBytes;
        const int64_t reserve = ceil_div(room + 2 * kMarginBytes, kMarginBytes) * kMarginBytes;
        // The same address in every run keeps a pointer in a tiling from changing its bytes.
        uint8_t* start = map_memory(std::exchange(next_wish_, next_wish_ + reserve), room, reserve);
        if (!path.empty()) {
            FILE* file = std::fopen(path.c_str(), "rb");
            if (!file ||
                std::fread(start, 1, size_bytes, file) != static_cast<size_t>(size_bytes)) {
                fail(Flaw::crash, {}, "the values of %s cannot be read", name.c_str());
            }
            std::fclose(file);
        }
        const int64_t given = path.empty() ? 0 : size_bytes;
        if (core.has_values) fill_with_junk(start + given, room - given);
        tensors.push_back({name, start, size_bytes, has_contents, !path.empty()});
        starts_.push_back({start, size_bytes});
        return tensors.back();
    }

    // The number of the tensor that an address is in or near. -1 for the host's own memory.
    int near(const void* address) const {
        for (size_t n = 0; n < starts_.size(); ++n) {
            const int64_t offset = static_cast<const uint8_t*>(address) - starts_[n].first;
            if (-kMarginBytes < offset && offset < starts_[n].second + kMarginBytes) return n;
        }
        return -1;
    }

    Json report() {
        std::vector<Json> listed;
        for (Tensor& tensor : tensors) {
            std::vector<Json> gaps;
            uint64_t digest = 0;
            tensor.stored.for_each_gap([&](Coverage::Gap gap) {
                digest = (digest * 1000003 + gap.first) * 1000003 + gap.second;
                if (gaps.size() < kListedGaps) gaps.push_back(Json::array({gap.first, gap.second}));
                return true;
            });
            const int64_t touched = tensor.loaded.sector_bytes();
            listed.push_back(Json::object({
                {"name", tensor.name},
                {"size_bytes", tensor.size_bytes},
                {"touched_bytes", std::max(touched, tensor.stored.sector_bytes())},
                {"loaded_bytes", tensor.loaded.bytes()},
                {"stored_bytes", tensor.stored.bytes()},
                {"restored_bytes", tensor.restored_bytes},
                {"adds_to_junk", tensor.adds_to_junk},
                {"gaps", gaps},
                {"gaps_digest", digest},
                {"reuse_bytes", tensor.reuse.median_bytes()},
            }));
        }
        return listed;
    }

private:
    static constexpr size_t kListedGaps = 256;
    uintptr_t next_wish_ = uintptr_t{1} << 44;
    std::vector<std::pair<const uint8_t*, int64_t>> starts_;
};

}  // namespace emu

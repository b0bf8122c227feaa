// What each pipe of a core knows the others to have finished, and who last used each part of UB.
#pragma once

#include <algorithm>
#include <array>
#include <vector>

#include "emu/machine.h"

namespace emu {

inline constexpr int kPipes = 4;
inline constexpr int kScalar = static_cast<int>(Pipe::scalar);

// For each pipe, a count of its instructions.
using Counts = std::array<uint32_t, kPipes>;

inline void raise_to(Counts& counts, const Counts& others) {
    for (int pipe = 0; pipe < kPipes; ++pipe) counts[pipe] = std::max(counts[pipe], others[pipe]);
}

class Order {
public:
    // An earlier access to the same bytes that no flag puts first.
    struct Conflict {
        Pipe pipe;
        Where where;
        bool wrote;
    };

    explicit Order(int64_t ub_bytes) : parts_(ceil_div(ub_bytes, kBlockBytes) + 1) {
        parts_.front().end = parts_.size() - 1;
        parts_.back().end = parts_.size();
    }

    // What is finished once all that has been issued to this pipe is.
    Counts after(Pipe pipe) const {
        Counts counts = known_[index(pipe)];
        counts[index(pipe)] = issued_[index(pipe)];
        return counts;
    }

    // The scalar unit issues everything, so what it waits for comes before all that follows.
    void learn(Pipe pipe, const Counts& finished) {
        if (pipe != Pipe::scalar) return raise_to(known_[index(pipe)], finished);
        for (Counts& known : known_) raise_to(known, finished);
    }

    void finish_all() { known_.fill(issued_); }
    void begin_instruction(Pipe pipe) { ++issued_[index(pipe)]; }

    // Adds an access to the pipe's current instruction.
    template <typename OnConflict>
    void access(Pipe pipe, int64_t begin, int64_t end, bool writes, Where where,
                OnConflict on_conflict) {
        const int own = index(pipe);
        const Use now{issued_[own], where};
        const auto check = [&](int other, const Use& use, bool wrote) {
            const bool is_this = other == own && use.number == now.number;
            if (use.number > known_[own][other] && !is_this) {
                on_conflict(Conflict{static_cast<Pipe>(other), use.where, wrote});
            }
        };
        const uint32_t first = begin / kBlockBytes, last = ceil_div(end, kBlockBytes);
        split(first), split(last);
        for (uint32_t block = first; block < last; block = parts_[block].end) {
            Part& part = parts_[block];
            check(part.writer, part.write, true);
            if (!writes) {
                part.reads[own] = now;
                continue;
            }
            for (int other = 0; other < kPipes; ++other) check(other, part.reads[other], false);
            part.writer = own, part.write = now, part.reads = {};
        }
    }

private:
    struct Use {
        uint32_t number = 0;
        Where where;
    };

    // Blocks that have only ever been used together are one part, kept at its first block.
    struct Part {
        uint32_t end = 0;  // 0 inside a part
        int writer = 0;
        Use write;
        std::array<Use, kPipes> reads;
    };

    static int index(Pipe pipe) { return static_cast<int>(pipe); }

    void split(uint32_t block) {
        if (parts_[block].end) return;
        uint32_t start = block;
        while (!parts_[start].end) --start;
        parts_[block] = parts_[start];
        parts_[start].end = block;
    }

    Counts issued_{};
    std::array<Counts, kPipes> known_{};
    std::vector<Part> parts_;
};

}  // namespace emu

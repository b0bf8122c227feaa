// Which bytes of a tensor have been touched. Only pages that are partly so take memory.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <utility>
#include <vector>

namespace emu {

class Coverage {
public:
    using Gap = std::pair<int64_t, int64_t>;

    explicit Coverage(int64_t size_bytes) : size_(size_bytes) {}

    int64_t bytes() const { return bytes_; }

    // Returns how many of these bytes were touched already.
    int64_t add(int64_t begin, int64_t end) {
        end = std::min(end, size_);
        if (begin >= end) return 0;
        const int64_t before = bytes_;
        const size_t pages = (end - 1) / kPage + 1;
        if (pages > pages_.size()) pages_.resize(pages);
        for (int64_t start = begin / kPage * kPage; start < end; start += kPage) {
            bytes_ += pages_[start / kPage].add(std::max(begin - start, int64_t{0}),
                                                std::min(end - start, kPage));
        }
        return end - begin - (bytes_ - before);
    }

    // The untouched stretches, in order, until `visit` returns false.
    template <typename Visit>
    void for_each_gap(Visit visit) const {
        for (int64_t at = seek(0, false); at < size_; at = seek(at, false)) {
            const int64_t begin = std::exchange(at, seek(at, true));
            if (!visit(Gap{begin, at})) return;
        }
    }

    // What is touched when memory is handed out in whole sectors.
    int64_t sector_bytes() const {
        int64_t total = 0;
        for (const Page& page : pages_) {
            total += page.bytes == kPage ? kPage : 0;
            for (size_t n = 0; n < page.bits.size(); n += 2) {
                total += page.bits[n] | page.bits[n + 1] ? 128 : 0;
            }
        }
        return std::min(total, size_);
    }

private:
    static constexpr int64_t kPage = 1 << 15;

    struct Page {
        int64_t bytes = 0;
        std::vector<uint64_t> bits;  // Empty if none or all are set.

        int64_t add(int64_t begin, int64_t end) {
            const int64_t before = bytes;
            if (bytes == kPage || end - begin == kPage) {
                bytes = kPage;
            } else {
                if (bits.empty()) bits.resize(kPage / 64);
                for (int64_t at = begin; at < end; at = (at | 63) + 1) {
                    const int64_t count = std::min(end, (at | 63) + 1) - at;
                    const uint64_t wanted = ~0ull >> (64 - count) << (at & 63);
                    bytes += bits[at / 64] ? std::popcount(wanted & ~bits[at / 64]) : count;
                    bits[at / 64] |= wanted;
                }
            }
            if (bytes == kPage) bits = std::vector<uint64_t>();
            return bytes - before;
        }
    };

    // The first byte from `at` on that is touched, or that is not.
    int64_t seek(int64_t at, bool touched) const {
        for (size_t page; at < size_ && (page = at / kPage) < pages_.size();) {
            const Page& own = pages_[page];
            if (own.bits.empty()) {
                if ((own.bytes > 0) == touched) return at;
                at = (page + 1) * kPage;
                continue;
            }
            const uint64_t word = own.bits[at % kPage / 64];
            const uint64_t rest = (touched ? word : ~word) >> (at & 63);
            if (rest) return std::min(at + std::countr_zero(rest), size_);
            at = (at | 63) + 1;
        }
        return touched ? size_ : std::min(at, size_);
    }

    int64_t size_, bytes_ = 0;
    std::vector<Page> pages_;
};

}  // namespace emu

// The trace. A step holds no address, so the turns of a loop and the cores of a launch are equal
// where their work is. What addresses decide is counted beside each step, as its placements.
#pragma once

#include <bit>
#include <cstring>
#include <deque>

#include "emu/machine.h"
#include "folding.h"
#include "protocol.h"

namespace emu {

// traces.py says what `subject`, `amounts` and a placement mean for each kind of step.
struct Step {
    Where where;
    const char* kind;
    int64_t amounts[2];
    int32_t subject;
    int32_t pipe;
};

// One core's part.
struct Lane {
    Nodes done, recent;
    int64_t barriers = 0;
};

class Recorder {
public:
    struct Uses {
        Step step;
        Node node;
        std::vector<std::pair<uint32_t, int64_t>> placements;
        std::vector<int64_t> first_lines;  // Of a copy: where in memory each core began.
        int64_t last_core = -1;
    };

    Uses& add(Lane& lane, const Step& step, uint32_t placement) {
        if (++progress.events > most_events_) {
            fail(Flaw::too_long, step.where,
                 "the trace is past its limit of %ld steps: an endless loop, or too large a case",
                 most_events_);
        }
        Entry* entry = &find(step, placement);
        if (!entry->uses) entry = &insert(step, placement);
        ++entry->uses->placements[entry->index].second;
        lane.recent.push_back(entry->uses->node);
        if (lane.recent.size() >= kUnfoldedNodes) fold(lane);
        return *entry->uses;
    }

    // The node for all that a core issued.
    Node close(Lane& lane) {
        fold(lane);
        return folder_.loop(1, std::exchange(lane.done, {}));
    }

    Node with_barriers(Node trace, int64_t more) {
        return more ? folder_.loop(1, {trace, folder_.loop(more, {kBarrier})}) : trace;
    }

    Json steps() const {
        std::vector<Json> listed;
        for (const Uses& uses : uses_) {
            std::vector<Json> placements;
            for (const auto& [placement, count] : uses.placements) {
                placements.push_back(Json::array({placement, count}));
            }
            const Step& s = uses.step;
            listed.push_back(Json::array({uses.node, s.where, s.kind, s.pipe, s.subject,
                                          s.amounts[0], s.amounts[1], placements, sharers(uses)}));
        }
        return listed;
    }

    Json loops() const {
        std::vector<Json> listed;
        for (const auto& [loop, node] : folder_.loops()) {
            const std::vector<Json> body(loop.second.begin(), loop.second.end());
            listed.push_back(Json::array({node, loop.first, body}));
        }
        return listed;
    }

private:
    static constexpr size_t kUnfoldedNodes = 1 << 22;
    static constexpr uint32_t kAnyPlacement = ~0u;

    struct Entry {
        Step step;
        uint32_t placement, index;
        Uses* uses = nullptr;
    };

    // Open addressing: this runs for every call, and std::unordered_map takes three times as long.
    Entry& find(const Step& step, uint32_t placement) {
        uint64_t words[sizeof step / 8], hash = placement;
        std::memcpy(words, &step, sizeof step);
        for (const uint64_t word : words) hash = std::rotl(hash, 23) + word * 0x9E3779B97F4A7C15;
        for (size_t at = (hash ^ hash >> 32) * 0x9E3779B97F4A7C15 >> 32;; ++at) {
            Entry& entry = table_[at & (table_.size() - 1)];
            const bool is_same =
                entry.placement == placement && std::memcmp(&entry.step, &step, sizeof step) == 0;
            if (is_same || !entry.uses) return entry;
        }
    }

    [[gnu::noinline]] Entry& insert(const Step& step, uint32_t placement) {
        if ((entries_ += 2) > table_.size() / 2) {
            for (const Entry& old : std::exchange(table_, std::vector<Entry>(4 * table_.size()))) {
                if (old.uses) find(old.step, old.placement) = old;
            }
        }
        Entry& any = find(step, kAnyPlacement);
        if (!any.uses) {
            uses_.push_back({step, folder_.new_node(), {}, {}});
            any = {step, kAnyPlacement, 0, &uses_.back()};
            check_size(0);
        }
        const uint32_t index = any.uses->placements.size();
        any.uses->placements.emplace_back(placement, 0);
        return find(step, placement) = {step, placement, index, any.uses};
    }

    void fold(Lane& lane) {
        const Nodes folded = folder_.folded(std::exchange(lane.recent, {}));
        lane.done.insert(lane.done.end(), folded.begin(), folded.end());
        check_size(lane.done.size());
    }

    // Python spends about as long on a new step as on twenty uses of a known one.
    void check_size(int64_t unstored) const {
        const int64_t steps = uses_.size();
        if (20 * steps + folder_.stored_nodes() + unstored > most_nodes_) {
            fail(Flaw::too_long, {},
                 "the trace is past its limit of %ld steps that follow no pattern: "
                 "try a smaller case",
                 most_nodes_);
        }
    }

    // With how many cores, itself included, a core's first use of a copy shares its 512 bytes.
    static double sharers(const Uses& uses) {
        int64_t pairs = 0;
        for (const int64_t line : uses.first_lines) {
            pairs += std::count(uses.first_lines.begin(), uses.first_lines.end(), line);
        }
        return pairs ? static_cast<double>(pairs) / uses.first_lines.size() : 1;
    }

    const int64_t most_events_ = item("trace").number(0), most_nodes_ = item("trace").number(1);
    Folder folder_;
    std::deque<Uses> uses_;
    std::vector<Entry> table_ = std::vector<Entry>(1024);
    size_t entries_ = 0;
};

}  // namespace emu

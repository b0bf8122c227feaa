// Finds the loops in a list of steps, so that Python prices a few turns of each and not all.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <utility>
#include <vector>

namespace emu {

// A step or a loop, numbered in order of first use. 0 is the all-core barrier.
using Node = uint32_t;
using Nodes = std::vector<Node>;
inline constexpr Node kBarrier = 0;

class Folder {
public:
    using Loop = std::pair<int64_t, Nodes>;  // Its turns and its body.

    Node new_node() { return count_++; }
    const std::map<Loop, Node>& loops() const { return loops_; }
    int64_t stored_nodes() const { return stored_nodes_; }

    // Equal loops get one number, and so do cores that do equal work.
    Node loop(int64_t turns, Nodes body) {
        const size_t size = body.size();
        const auto [entry, is_new] = loops_.try_emplace({turns, std::move(body)}, count_);
        if (is_new) ++count_, stored_nodes_ += size;
        return entry->second;
    }

    // Each pass makes the loops that it finds single nodes, and the next finds loops of those.
    Nodes folded(Nodes nodes) {
        for (size_t before = nodes.size() + 1; nodes.size() < before;) {
            before = nodes.size();
            nodes = pass(nodes);
        }
        return nodes;
    }

private:
    // A loop's first node may come this often in its body, and the loop is still found.
    static constexpr int kMostRecurrences = 12;

    Nodes pass(const Nodes& nodes) {
        const size_t size = nodes.size();
        const Nodes next = next_places(nodes);
        Nodes shorter;
        for (size_t at = 0; at < size;) {
            size_t period = 1, turns = 1, again = next[at];
            for (int n = 0; n < kMostRecurrences && again < size; ++n, again = next[again]) {
                const size_t length = again - at;
                if (2 * length <= period * turns) continue;  // inside the loop already found
                const auto start = nodes.begin() + again;
                const auto end = std::mismatch(start, nodes.end(), nodes.begin() + at).first;
                const size_t more = (end - start) / length;
                if (more && (more + 1) * length > period * turns) period = length, turns = more + 1;
            }
            const auto body = nodes.begin() + at;
            shorter.push_back(turns > 1 ? loop(turns, folded({body, body + period})) : *body);
            at += period * turns;
        }
        return shorter;
    }

    // For each place, the next one that holds the same node, or the end.
    Nodes next_places(const Nodes& nodes) {
        seen_.resize(count_);
        const Node end = nodes.size();
        Nodes next(end);
        for (Node at = end; at--;) {
            const Node later = std::exchange(seen_[nodes[at]], at + 1);
            next[at] = later ? later - 1 : end;
        }
        for (const Node node : nodes) seen_[node] = 0;
        return next;
    }

    Node count_ = kBarrier + 1;
    std::map<Loop, Node> loops_;
    int64_t stored_nodes_ = 0;
    Nodes seen_;
};

}  // namespace emu

// Flags between pipes, and the queues that are made of them.
#include "cores.h"

namespace emu {
namespace {

void set(Flag& flag, int number, Pipe from, const char* kind, Call call) {
    flag.finished = running(call).order.after(from);
    ++flag.pending;
    record(call, from, kind, number);
}

void wait(Flag& flag, int number, Pipe to, const char* kind, Call call) {
    const bool is_set = flag.pending-- > 0;
    flag.waiter = call;
    if (is_set) running(call).order.learn(to, flag.finished);
    if (!is_set && to == Pipe::scalar) {
        fail(Flaw::deadlock, call.where, "deadlock: %s waits for a flag that is not set",
             call.name);
    }
    record(call, to, kind, is_set ? number : -1);
}

int event(Pipe from, Pipe to, int id, Call call) {
    if (id < 0 || id >= kEventIds) {
        fail(Flaw::broken_rule, call.where, "%s takes an event id from 0 to %d, not %d", call.name,
             kEventIds - 1, id);
    }
    return (static_cast<int>(from) * kPipes + static_cast<int>(to)) * kEventIds + id;
}

int filled(int slot) { return kEvents + 2 * slot; }
int freed(int slot) { return filled(slot) + 1; }

Slot& slot_of(int number, Call call) {
    std::vector<Slot>& slots = running(call).slots;
    if (number < 0 || static_cast<size_t>(number) >= slots.size()) {
        fail(Flaw::broken_rule, call.where, "%s needs a buffer from InitBuffer, and has none",
             call.name);
    }
    return slots[number];
}

}  // namespace

void set_flag(Pipe from, Pipe to, int id, Call call) {
    const int number = event(from, to, id, call);
    set(running(call).events[number], number, from, "set", call);
}

void wait_flag(Pipe from, Pipe to, int id, Call call) {
    const int number = event(from, to, id, call);
    wait(running(call).events[number], number, to, "wait", call);
}

void drain(Pipe waiting, Pipe drained, Call call) {
    Order& order = running(call).order;
    order.learn(waiting, order.after(drained));
    record(call, waiting, "drain", static_cast<int>(drained));
}

void note_queued(const Place& buffer, Call call) { slot_of(buffer.slot, call).is_queued = true; }

Place alloc_tensor(Queue& queue, Call call) {
    if (!queue.slots) slot_of(-1, call);
    for (int tried = 0; tried < queue.slots; ++tried) {
        const int number = queue.own[queue.next];
        queue.next = queue.next + 1 == queue.slots ? 0 : queue.next + 1;
        Slot& slot = slot_of(number, call);
        if (!std::exchange(slot.is_free, false)) continue;
        // A first use waits too, for nothing, so that it is the same step as the later ones.
        slot.freed.pending = 1;
        wait(slot.freed, freed(number), queue.producer, "take", call);
        return slot.place;
    }
    fail(Flaw::deadlock, call.where,
         "deadlock: AllocTensor waits for ever, as all %d buffers of its queue are in use",
         queue.slots);
}

void enqueue(Queue& queue, const Place& tensor, Pipe from, Call call) {
    Slot& slot = slot_of(tensor.slot, call);
    const int depth = std::min(queue.depth ? queue.depth : kMostBuffers, kMostBuffers);
    if (queue.queued >= depth) {
        fail(Flaw::broken_rule, call.where, "EnQue finds its queue full, at a depth of %d", depth);
    }
    queue.waiting[queue.queued++] = tensor.slot;
    slot.filled.pending = 0;
    set(slot.filled, filled(tensor.slot), from, "give", call);
}

Place dequeue(Queue& queue, const Place* which, Pipe to, Call call) {
    int16_t* const end = queue.waiting + queue.queued;
    int16_t* const found = which ? std::find(queue.waiting, end, which->slot) : queue.waiting;
    if (found == end) fail(Flaw::deadlock, call.where, "deadlock: DeQue finds its queue empty");
    const int number = *found;
    std::copy(found + 1, end, found);
    --queue.queued;
    Slot& slot = slot_of(number, call);
    slot.filled.pending = 1;
    wait(slot.filled, filled(number), to, "take", call);
    return slot.place;
}

void free_tensor(Queue& queue, const Place& tensor, Call call) {
    Slot& slot = slot_of(tensor.slot, call);
    slot.is_free = true;
    set(slot.freed, freed(tensor.slot), queue.consumer, "give", call);
}

bool has_free_buffer(const Queue& queue) {
    const auto is_free = [](int slot) { return slot_of(slot, {"HasIdleBuffer", {}}).is_free; };
    return std::any_of(queue.own, queue.own + queue.slots, is_free);
}

}  // namespace emu

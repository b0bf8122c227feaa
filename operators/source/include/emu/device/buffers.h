// Where tensors in UB come from: queues, plain buffers, and the pipe or pool that hands them out.
#pragma once

#include "emu/device/sync.h"

namespace emu {

// The pipes that fill and empty a buffer on its way from one position to another.
constexpr Pipe filler(AscendC::TPosition from, AscendC::TPosition to) {
    using enum AscendC::TPosition;
    return from == GM || (from == VECIN && to == VECOUT) ? Pipe::mte2 : Pipe::vector;
}

constexpr Pipe emptier(AscendC::TPosition from, AscendC::TPosition to) {
    using enum AscendC::TPosition;
    return to == GM || (from == VECIN && to == VECOUT) ? Pipe::mte3 : Pipe::vector;
}

constexpr bool is_in_ub(AscendC::TPosition position) {
    using enum AscendC::TPosition;
    return position == GM || position == VECIN || position == VECOUT || position == VECCALC;
}

// What TPipe and TBufPool share. `Owner::take` gives the next buffer.
template <typename Owner>
class Allotter {
public:
    template <typename Queue>
    bool InitBuffer(Queue& queue, uint8_t buffers, uint32_t bytes, EMU_HERE) {
        const Call call{"InitBuffer", where};
        if (!Queue::kIsInUb) {
            fail(Flaw::unsupported, where,
                 "this buffer is the Cube unit's, and only vector kernels are supported");
        }
        if (!buffers || buffers > kMostBuffers) {
            fail(Flaw::broken_rule, where, "InitBuffer takes 1 to %d buffers, not %d", kMostBuffers,
                 buffers);
        }
        for (int n = 0; n < buffers; ++n) {
            const Place buffer = static_cast<Owner*>(this)->take(bytes, call);
            queue.adopt(n, buffer);
            if constexpr (!requires { queue.template Get<uint8_t>(); }) note_queued(buffer, call);
        }
        return true;
    }

    template <typename Buffer>
    bool InitBuffer(Buffer& buffer, uint32_t bytes, EMU_HERE) {
        return InitBuffer(buffer, 1, bytes, where);
    }

    template <typename Pool>
    bool InitBufPool(Pool& pool, uint32_t bytes, EMU_HERE) {
        pool.adopt(0, static_cast<Owner*>(this)->take(bytes, {"InitBufPool", where}));
        return true;
    }

    template <typename Pool, typename Shared>
        requires(!std::is_same_v<std::remove_const_t<Shared>, Where>)
    bool InitBufPool(Pool& pool, uint32_t bytes, Shared& shared, EMU_HERE) {
        pool.adopt(0, shared.part(0, bytes, {"InitBufPool", where}));
        return true;
    }
};

}  // namespace emu

namespace AscendC {

// A queue may be given one in place of its mask. It only saves the device some scalar work.
struct TQueConfig {
    bool nd2nz = false, nz2nd = false, scmBlockGroup = false;
    uint32_t bufferLen = 0, bufferNumber = 0, consumerSize = 0;
    TPosition consumer[8] = {};
    bool enableStaticEvtId = false, enableLoopQueue = false;
};

// The count given to InitBuffer makes the double buffer. The depth only limits EnQue.
template <TPosition from, TPosition to, int32_t depth, auto = 0>
class TQueBind {
public:
    static constexpr bool kIsInUb = emu::is_in_ub(from) && emu::is_in_ub(to);

    template <typename T>
    LocalTensor<T> AllocTensor(EMU_HERE) {
        return whole<T>(emu::alloc_tensor(queue_, {"AllocTensor", where}));
    }
    template <typename T>
    void AllocTensor(LocalTensor<T>& tensor, EMU_HERE) {
        tensor = AllocTensor<T>(where);
    }

    template <typename T>
    bool EnQue(const LocalTensor<T>& tensor, EMU_HERE) {
        return EnQue<from, to>(tensor, where);
    }
    template <TPosition source, TPosition target, typename T>
    bool EnQue(const LocalTensor<T>& tensor, EMU_HERE) {
        emu::enqueue(queue_, tensor.place(), emu::filler(source, target), {"EnQue", where});
        return true;
    }

    template <typename T>
    LocalTensor<T> DeQue(EMU_HERE) {
        return DeQue<from, to, T>(where);
    }
    template <TPosition source, TPosition target, typename T>
    LocalTensor<T> DeQue(EMU_HERE) {
        return whole<T>(
            emu::dequeue(queue_, nullptr, emu::emptier(source, target), {"DeQue", where}));
    }
    void DeQue(EMU_HERE) { DeQue<uint8_t>(where); }
    template <typename T>
    void DeQue(LocalTensor<T>& tensor, EMU_HERE) {
        emu::dequeue(queue_, &tensor.place(), queue_.consumer, {"DeQue", where});
    }

    template <typename T>
    void FreeTensor(const LocalTensor<T>& tensor, EMU_HERE) {
        emu::free_tensor(queue_, tensor.place(), {"FreeTensor", where});
    }

    bool VacantInQue() const { return queue_.queued < depth; }
    bool HasTensorInQue() const { return queue_.queued > 0; }
    int32_t GetTensorCountInQue() const { return queue_.queued; }
    bool HasIdleBuffer() const { return emu::has_free_buffer(queue_); }
    void FreeAllEvent() {}  // A queue's flags use up no event ids here.

    void adopt(int number, const emu::Place& buffer) {
        if (number == 0) queue_ = {queue_.producer, queue_.consumer, depth};
        queue_.own[queue_.slots++] = buffer.slot;
    }

private:
    template <typename T>
    static LocalTensor<T> whole(const emu::Place& place) {
        return {place, place.end - place.begin, from == TPosition::GM ? to : from};
    }

    emu::Queue queue_{emu::filler(from, to), emu::emptier(from, to), depth};
};

template <TPosition position, int32_t depth, auto mask = 0>
class TQue
    : public TQueBind<position == TPosition::VECIN ? TPosition::GM : position,
                      position == TPosition::VECOUT ? TPosition::GM : position, depth, mask> {};

// It has no flags.
template <TPosition position = TPosition::LCM>
class TBuf {
public:
    static constexpr bool kIsInUb = emu::is_in_ub(position);

    template <typename T>
    LocalTensor<T> Get() const {
        return {place_, place_.end - place_.begin, position};
    }
    template <typename T>
    LocalTensor<T> Get(uint32_t elements) const {
        return GetWithOffset<T>(elements, 0);
    }
    template <typename T>
    LocalTensor<T> GetWithOffset(uint32_t elements, uint32_t offset_bytes) const {
        return {place_ + offset_bytes, emu::bytes_of<T>(elements), position};
    }

    // Kernels treat it as a queue of one, which the device lets pass.
    template <typename T>
    LocalTensor<T> AllocTensor() const {
        return Get<T>();
    }
    template <typename T>
    LocalTensor<T> DeQue() const {
        return Get<T>();
    }
    template <typename T>
    void EnQue(const LocalTensor<T>&) const {}
    template <typename T>
    void FreeTensor(const LocalTensor<T>&) const {}

    void adopt(int number, const emu::Place& buffer) {
        if (number == 0) place_ = buffer;
    }

private:
    emu::Place place_;
};

class TPipe : public emu::Allotter<TPipe> {
public:
    TPipe() { Init(); }

    void Init() {
        emu::release_buffers();
        if (emu::core.registers) emu::core.registers->pipe = this;
    }
    void Reset(EMU_HERE) {
        pipe_barrier(PIPE_ALL, where);
        Init();
        std::fill_n(emu::core.registers->taken_events, 16, 0);
    }
    void Destroy(EMU_HERE) { Reset(where); }

    TEventID FetchEventID(HardEvent event) const { return std::countr_one(taken(event)); }
    template <HardEvent event>
    TEventID FetchEventID() const {
        return FetchEventID(event);
    }
    template <HardEvent event>
    TEventID AllocEventID() {
        const TEventID id = FetchEventID(event);
        taken(event) |= 1ull << (id & 63);
        return id;
    }
    template <HardEvent event>
    void ReleaseEventID(TEventID id) {
        taken(event) &= ~(1ull << (id & 63));
    }

    emu::Place take(int64_t bytes, emu::Call call) { return emu::next_buffer(bytes, call); }

private:
    static uint64_t& taken(HardEvent event) {
        const auto index = [](int pipe) {
            return static_cast<int>(emu::pipe_named(pipe_t(pipe), {}));
        };
        const int both = static_cast<int>(event);
        return emu::core.registers->taken_events[4 * index(both >> 4) + index(both & 15)];
    }
};

template <TPosition position, uint32_t most = 4>
class TBufPool : public emu::Allotter<TBufPool<position, most>> {
public:
    void Reset(EMU_HERE) {
        pipe_barrier(PIPE_ALL, where);
        used_bytes_ = 0;
    }

    void adopt(int, const emu::Place& room) { room_ = room, used_bytes_ = 0; }

    emu::Place part(int64_t offset, int64_t bytes, emu::Call call) const {
        if (offset + bytes > room_.end - room_.begin) {
            emu::fail(emu::Flaw::ub_full, call.where, "%s needs %ld bytes of a pool that has %d",
                      call.name, offset + bytes, room_.end - room_.begin);
        }
        return emu::place_buffer(room_.begin + offset, bytes, call);
    }

    emu::Place take(int64_t bytes, emu::Call call) {
        const emu::Place buffer = part(used_bytes_, bytes, call);
        used_bytes_ = buffer.end - room_.begin;
        return emu::slot_buffer(buffer, call);
    }

private:
    emu::Place room_;
    int64_t used_bytes_ = 0;
};

template <Hardware = Hardware::UB>
class LocalMemAllocator {
public:
    explicit LocalMemAllocator(uint32_t address = 0) : address_(address) {}

    uint32_t GetCurAddr() const { return address_; }

    template <TPosition position, typename T>
    LocalTensor<T> Alloc(uint32_t elements, EMU_HERE) {
        const LocalTensor<T> tensor(position, address_, elements, where);
        address_ = tensor.place().end;
        return tensor;
    }
    template <typename T>
    LocalTensor<T> Alloc(uint32_t elements, EMU_HERE) {
        return Alloc<TPosition::VECCALC, T>(elements, where);
    }
    template <TPosition position, typename T, uint32_t elements>
    LocalTensor<T> Alloc(EMU_HERE) {
        return Alloc<position, T>(elements, where);
    }
    template <typename T, uint32_t elements>
    LocalTensor<T> Alloc(EMU_HERE) {
        return Alloc<T>(elements, where);
    }

private:
    uint32_t address_;
};

// All of UB that the pipe has not handed out, which composite calls use as scratch.
template <typename T, TPosition position>
bool PopStackBuffer(LocalTensor<T>& tensor, EMU_HERE) {
    const emu::Place spare = emu::spare_ub({"PopStackBuffer", where});
    tensor = {spare, spare.end - spare.begin, position};
    return true;
}

}  // namespace AscendC

inline AscendC::TPipe* GetTPipePtr() {
    return static_cast<AscendC::TPipe*>(emu::core.registers->pipe);
}

namespace AscendC {
using ::GetTPipePtr;
}

// What the replayed kernels share: a queue for each tensor, and two ways to deal out the work.
#pragma once

#include "kernel_operator.h"

using namespace AscendC;

constexpr uint32_t kTile = 8192;

// A tensor in global memory, and the queue that its tiles pass through.
template <typename T, TPosition position>
struct Port : TQue<position, 1> {
    __aicore__ Port(TPipe& pipe, GM_ADDR address, uint32_t tile, uint8_t buffers = 2) {
        memory.SetGlobalBuffer(reinterpret_cast<__gm__ T*>(address));
        pipe.InitBuffer(*this, buffers, tile * sizeof(T));
    }

    __aicore__ LocalTensor<T> Blank() { return this->template AllocTensor<T>(); }
    __aicore__ LocalTensor<T> Next() { return this->template DeQue<T>(); }

    static __aicore__ DataCopyExtParams Burst(uint32_t count) {
        return {1, static_cast<uint32_t>(count * sizeof(T)), 0, 0, 0};
    }

    GlobalTensor<T> memory;
};

// A tile is `rows` rows of `count` elements, `pitch` apart. Each row is a call of its own.

template <typename T>
struct Inlet : Port<T, TPosition::VECIN> {
    using Port<T, TPosition::VECIN>::Port;

    __aicore__ void Load(uint64_t start, uint32_t count, uint32_t rows = 1, uint32_t pitch = 0) {
        const LocalTensor<T> tile = this->Blank();
        for (uint32_t row = 0; row < rows; ++row) {
            DataCopyPad(tile[row * count], this->memory[start + row * pitch], this->Burst(count),
                        DataCopyPadExtParams<T>{});
        }
        this->EnQue(tile);
    }
};

template <typename T>
struct Outlet : Port<T, TPosition::VECOUT> {
    using Port<T, TPosition::VECOUT>::Port;

    __aicore__ void Store(uint64_t start, uint32_t count, uint32_t rows = 1, uint32_t pitch = 0) {
        LocalTensor<T> tile = this->Next();
        for (uint32_t row = 0; row < rows; ++row) {
            DataCopyPad(this->memory[start + row * pitch], tile[row * count], this->Burst(count));
        }
        this->FreeTensor(tile);
    }
};

struct Share {
    uint64_t begin, end;
};

// Every block takes as many units as the first, and the last takes what is left.
__aicore__ inline Share FullShare(uint64_t total, uint64_t unit) {
    const uint64_t round = unit * GetBlockNum(), each = (total + round - 1) / round * unit;
    const uint64_t begin = each * GetBlockIdx();
    return {begin, begin + each < total ? begin + each : total};
}

// Shares differ by one at most.
__aicore__ inline Share EvenShare(uint64_t total) {
    const uint64_t block = GetBlockIdx(), blocks = GetBlockNum();
    return {total * block / blocks, total * (block + 1) / blocks};
}

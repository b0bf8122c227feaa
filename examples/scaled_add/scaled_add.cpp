// z = alpha * x + y, written as a first kernel often is: a few cores, one buffer, and no tails.
#include "kernel_operator.h"

using namespace AscendC;

constexpr uint32_t USE_CORE_NUM = 8;
constexpr uint32_t TILE_LENGTH = 1024;
constexpr int32_t BUFFER_NUM = 1;

class ScaledAdd {
public:
    __aicore__ inline void Init(GM_ADDR x, GM_ADDR y, GM_ADDR z, float alpha, uint32_t length) {
        alpha_ = static_cast<half>(alpha);
        share_ = length / GetBlockNum();
        const uint32_t start = share_ * GetBlockIdx();
        xGm_.SetGlobalBuffer(reinterpret_cast<__gm__ half*>(x) + start, share_);
        yGm_.SetGlobalBuffer(reinterpret_cast<__gm__ half*>(y) + start, share_);
        zGm_.SetGlobalBuffer(reinterpret_cast<__gm__ half*>(z) + start, share_);
        pipe_.InitBuffer(xQueue_, BUFFER_NUM, TILE_LENGTH * sizeof(half));
        pipe_.InitBuffer(yQueue_, BUFFER_NUM, TILE_LENGTH * sizeof(half));
        pipe_.InitBuffer(zQueue_, BUFFER_NUM, TILE_LENGTH * sizeof(half));
    }

    __aicore__ inline void Process() {
        for (uint32_t tile = 0; tile < share_ / TILE_LENGTH; ++tile) {
            CopyIn(tile * TILE_LENGTH);
            Compute();
            CopyOut(tile * TILE_LENGTH);
        }
    }

private:
    __aicore__ inline void CopyIn(uint32_t offset) {
        LocalTensor<half> x = xQueue_.AllocTensor<half>();
        LocalTensor<half> y = yQueue_.AllocTensor<half>();
        DataCopy(x, xGm_[offset], TILE_LENGTH);
        DataCopy(y, yGm_[offset], TILE_LENGTH);
        xQueue_.EnQue(x);
        yQueue_.EnQue(y);
    }

    __aicore__ inline void Compute() {
        LocalTensor<half> x = xQueue_.DeQue<half>();
        LocalTensor<half> y = yQueue_.DeQue<half>();
        LocalTensor<half> z = zQueue_.AllocTensor<half>();
        Muls(z, x, alpha_, TILE_LENGTH);
        PipeBarrier<PIPE_V>();
        Add(z, z, y, TILE_LENGTH);
        zQueue_.EnQue(z);
        xQueue_.FreeTensor(x);
        yQueue_.FreeTensor(y);
    }

    __aicore__ inline void CopyOut(uint32_t offset) {
        LocalTensor<half> z = zQueue_.DeQue<half>();
        DataCopy(zGm_[offset], z, TILE_LENGTH);
        zQueue_.FreeTensor(z);
    }

    TPipe pipe_;
    TQue<TPosition::VECIN, 1> xQueue_, yQueue_;
    TQue<TPosition::VECOUT, 1> zQueue_;
    GlobalTensor<half> xGm_, yGm_, zGm_;
    half alpha_;
    uint32_t share_;
};

extern "C" __global__ __aicore__ void scaled_add(GM_ADDR x, GM_ADDR y, GM_ADDR z, float alpha,
                                                 uint32_t length) {
    ScaledAdd kernel;
    kernel.Init(x, y, z, alpha, length);
    kernel.Process();
}

void LaunchScaledAdd(void* stream, uint8_t* x, uint8_t* y, uint8_t* z, float alpha,
                     uint32_t length) {
    scaled_add<<<USE_CORE_NUM, nullptr, stream>>>(x, y, z, alpha, length);
}

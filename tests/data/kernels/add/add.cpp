// The Add of examples/add, in Ascend C.
#include "kernel_operator.h"

using namespace AscendC;

constexpr int32_t BUFFER_NUM = 2;

struct AddTiling {
    uint32_t totalLength;
    uint32_t tileNum;
};

__global__ __aicore__ void add(GM_ADDR x, GM_ADDR y, GM_ADDR z, AddTiling tiling) {
    using T = DTYPE_X;
    const uint32_t steps = tiling.tileNum * BUFFER_NUM;
    const uint32_t count = tiling.totalLength / GetBlockNum() / steps;
    GlobalTensor<T> xGm, yGm, zGm;
    xGm.SetGlobalBuffer(reinterpret_cast<__gm__ T*>(x));
    yGm.SetGlobalBuffer(reinterpret_cast<__gm__ T*>(y));
    zGm.SetGlobalBuffer(reinterpret_cast<__gm__ T*>(z));
    TPipe pipe;
    TQue<TPosition::VECIN, 2> xQueue, yQueue;
    TQue<TPosition::VECOUT, 2> zQueue;
    pipe.InitBuffer(xQueue, BUFFER_NUM, count * sizeof(T));
    pipe.InitBuffer(yQueue, BUFFER_NUM, count * sizeof(T));
    pipe.InitBuffer(zQueue, BUFFER_NUM, count * sizeof(T));
    for (uint32_t step = 0; step < steps; ++step) {
        const uint32_t at = (GetBlockIdx() * steps + step) * count;
        LocalTensor<T> a = xQueue.AllocTensor<T>(), b = yQueue.AllocTensor<T>();
        DataCopy(a, xGm[at], count);
        DataCopy(b, yGm[at], count);
        xQueue.EnQue(a);
        yQueue.EnQue(b);
        a = xQueue.DeQue<T>();
        b = yQueue.DeQue<T>();
        LocalTensor<T> sum = zQueue.AllocTensor<T>();
        Add(sum, a, b, count);
        zQueue.EnQue(sum);
        xQueue.FreeTensor(a);
        yQueue.FreeTensor(b);
        sum = zQueue.DeQue<T>();
        DataCopy(zGm[at], sum, count);
        zQueue.FreeTensor(sum);
    }
}

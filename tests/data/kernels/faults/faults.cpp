// y = 2 x, unless it is told to go wrong.
#include "kernel_operator.h"

using namespace AscendC;

constexpr uint32_t TILE = 128;

enum Fault { NONE, OVERRUN, CRASH, SPIN, DEADLOCK, WRONG, HALF, BY_VALUES, FLOOD, UNCLEARED };

__global__ __aicore__ void faults(GM_ADDR x, GM_ADDR y, uint32_t length, int fault) {
    GlobalTensor<float> xGm, yGm;
    xGm.SetGlobalBuffer(reinterpret_cast<__gm__ float*>(x));
    yGm.SetGlobalBuffer(reinterpret_cast<__gm__ float*>(y));
    TPipe pipe;
    TQue<TPosition::VECIN, 1> in;
    TQue<TPosition::VECOUT, 1> out;
    pipe.InitBuffer(in, 1, TILE * sizeof(float));
    pipe.InitBuffer(out, 1, TILE * sizeof(float));
    if (fault == CRASH) *static_cast<volatile int*>(nullptr) = 1;
    for (volatile int spinning = fault == SPIN; spinning;) continue;
    if (fault == DEADLOCK && GetBlockIdx()) SyncAll();
    if (fault == UNCLEARED) SetAtomicAdd<float>();
    const uint32_t end = fault == OVERRUN ? length + TILE : fault == HALF ? length / 2 : length;
    for (uint32_t at = GetBlockIdx() * TILE; at < end; at += GetBlockNum() * TILE) {
        LocalTensor<float> tile = in.AllocTensor<float>(), twice = out.AllocTensor<float>();
        DataCopy(tile, xGm[at], TILE);
        in.EnQue(tile);
        tile = in.DeQue<float>();
        Muls(twice, tile, fault == WRONG ? 3.0f : 2.0f, TILE);
        if (fault == BY_VALUES && tile.GetValue(0) > 1) Adds(twice, twice, 0.0f, TILE);
        for (uint32_t n = 1; fault == FLOOD; n = n * 1664525 + 1013904223) {
            Adds(twice, twice, 0.0f, 1 + (n >> 16) % TILE);
        }
        in.FreeTensor(tile);
        out.EnQue(twice);
        twice = out.DeQue<float>();
        DataCopy(yGm[at], twice, TILE);
        out.FreeTensor(twice);
    }
    SetAtomicNone();
}

// Two loads, one instruction and one store for each tile.
#include "ports.h"

extern "C" __global__ __aicore__ void replay(GM_ADDR a, GM_ADDR b, GM_ADDR y, uint64_t elements) {
    TPipe pipe;
    Inlet<half> lefts(pipe, a, kTile), rights(pipe, b, kTile);
    Outlet<half> out(pipe, y, kTile);
    for (auto [at, end] = FullShare(elements, kTile); at < end; at += kTile) {
        lefts.Load(at, kTile);
        rights.Load(at, kTile);
        LocalTensor<half> left = lefts.Next(), right = rights.Next(), product = out.Blank();
        Mul(product, left, right, kTile);
        out.EnQue(product);
        lefts.FreeTensor(left);
        rights.FreeTensor(right);
        out.Store(at, kTile);
    }
}

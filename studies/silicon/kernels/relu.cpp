// One load, one instruction and one store for each tile.
#include "ports.h"

extern "C" __global__ __aicore__ void replay(GM_ADDR x, GM_ADDR y, uint64_t elements) {
    TPipe pipe;
    Inlet<half> in(pipe, x, kTile);
    Outlet<half> out(pipe, y, kTile);
    for (auto [at, end] = FullShare(elements, kTile); at < end; at += kTile) {
        in.Load(at, kTile);
        LocalTensor<half> values = in.Next(), result = out.Blank();
        Relu(result, values, kTile);
        out.EnQue(result);
        in.FreeTensor(values);
        out.Store(at, kTile);
    }
}

// 1 - x on bytes, by way of float16: four long instructions for each tile.
#include "ports.h"

extern "C" __global__ __aicore__ void replay(GM_ADDR x, GM_ADDR y, uint64_t elements) {
    TPipe pipe;
    Inlet<uint8_t> in(pipe, x, kTile);
    Outlet<uint8_t> out(pipe, y, kTile);
    TBuf<TPosition::VECCALC> scratch;
    pipe.InitBuffer(scratch, 3 * kTile * sizeof(half));
    const LocalTensor<half> wide = scratch.Get<half>(), ones = wide[kTile], flipped = ones[kTile];
    for (auto [at, end] = FullShare(elements, kTile); at < end; at += kTile) {
        in.Load(at, kTile);
        LocalTensor<uint8_t> truths = in.Next(), result = out.Blank();
        Cast(wide, truths, RoundMode::CAST_NONE, kTile);
        Duplicate(ones, half(1), kTile);
        Sub(flipped, ones, wide, kTile);
        Cast(result, flipped, RoundMode::CAST_NONE, kTile);
        out.EnQue(result);
        in.FreeTensor(truths);
        out.Store(at, kTile);
    }
}

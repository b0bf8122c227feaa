// Fills a row with one element. The scalar unit waits for each load, so its latency shows.
#include "ports.h"

extern "C" __global__ __aicore__ void replay(GM_ADDR x, GM_ADDR y, uint64_t rows,
                                             uint32_t columns) {
    TPipe pipe;
    Inlet<half> in(pipe, x, 1);
    Outlet<half> out(pipe, y, columns);
    for (auto [row, end] = EvenShare(rows); row < end; ++row) {
        in.Load(row, 1);
        LocalTensor<half> element = in.Next(), line = out.Blank();
        Duplicate(line, element.GetValue(0), columns);
        out.EnQue(line);
        in.FreeTensor(element);
        out.Store(row * columns, columns);
    }
}

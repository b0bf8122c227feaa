// Each row has one divisor: a scalar read and two short instructions for each row.
#include "ports.h"

constexpr uint32_t kColumns = 256, kRows = kTile / kColumns;

extern "C" __global__ __aicore__ void replay(GM_ADDR x, GM_ADDR by, GM_ADDR y, uint64_t elements) {
    TPipe pipe;
    Inlet<half> in(pipe, x, kTile), per_row(pipe, by, kRows);
    Outlet<half> out(pipe, y, kTile);
    for (auto [at, end] = FullShare(elements, kTile); at < end; at += kTile) {
        in.Load(at, kTile);
        per_row.Load(at / kColumns, kRows);
        LocalTensor<half> values = in.Next(), divisors = per_row.Next(), result = out.Blank();
        for (uint32_t row = 0; row < kRows; ++row) {
            const LocalTensor<half> line = result[row * kColumns];
            Duplicate(line, divisors.GetValue(row), kColumns);
            Div(line, values[row * kColumns], line, kColumns);
        }
        out.EnQue(result);
        in.FreeTensor(values);
        per_row.FreeTensor(divisors);
        out.Store(at, kTile);
    }
}

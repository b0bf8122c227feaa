// Square tiles, copied a row at a time and turned an element at a time by the scalar unit.
#include "ports.h"

extern "C" __global__ __aicore__ void replay(GM_ADDR x, GM_ADDR y, uint64_t elements, uint32_t rows,
                                             uint32_t columns, uint32_t side, uint32_t buffers) {
    const uint32_t area = side * side, across = columns / side, down = rows / side;
    TPipe pipe;
    Inlet<half> in(pipe, x, area, buffers);
    Outlet<half> out(pipe, y, area, buffers);
    for (auto [tile, end] = EvenShare(elements / area); tile < end; ++tile) {
        const uint64_t matrix = tile / (across * down) * rows * columns;
        const uint32_t top = tile / across % down * side, left = tile % across * side;
        in.Load(matrix + top * columns + left, side, side, columns);
        LocalTensor<half> square = in.Next(), turned = out.Blank();
        for (uint32_t at = 0; at < area; ++at) {
            turned.SetValue(at % side * side + at / side, square.GetValue(at));
        }
        out.EnQue(turned);
        in.FreeTensor(square);
        out.Store(matrix + left * rows + top, side, side, rows);
    }
}

// One short row at a time, in float32. The scalar unit waits for both reductions.
#include "ports.h"

__aicore__ inline LocalTensor<float> Floats(TPipe& pipe, uint32_t count) {
    TBuf<TPosition::VECCALC> buffer;
    pipe.InitBuffer(buffer, count * sizeof(float));
    return buffer.Get<float>();
}

extern "C" __global__ __aicore__ void replay(GM_ADDR x, GM_ADDR y, uint64_t rows,
                                             uint32_t columns) {
    TPipe pipe;
    Inlet<half> in(pipe, x, columns);
    Outlet<half> out(pipe, y, columns);
    const LocalTensor<float> logits = Floats(pipe, columns), weights = Floats(pipe, columns),
                             reduced = Floats(pipe, 1), scratch = Floats(pipe, columns);
    for (auto [row, end] = FullShare(rows, 1); row < end; ++row) {
        in.Load(row * columns, columns);
        LocalTensor<half> line = in.Next();
        Cast(logits, line, RoundMode::CAST_NONE, columns);
        in.FreeTensor(line);

        ReduceMax(reduced, logits, scratch, columns);
        Adds(weights, logits, -reduced.GetValue(0), columns);
        Exp(weights, weights, columns);
        ReduceSum(reduced, weights, scratch, columns);
        Muls(weights, weights, 1 / reduced.GetValue(0), columns);

        // The timed kernel does not enqueue its result, so nothing orders this store.
        line = out.Blank();
        Cast(line, weights, RoundMode::CAST_RINT, columns);
        DataCopyPad(out.memory[row * columns], line, out.Burst(columns));
        out.FreeTensor(line);
    }
}

// y = x / sqrt(mean(x * x) + epsilon) * gamma along each row, worked out in float32.
#include "kernel_operator.h"

using namespace AscendC;

template <typename T>
class RowNorm {
public:
    __aicore__ inline RowNorm(GM_ADDR x, GM_ADDR gamma, GM_ADDR y, const RowNormTilingData& tiling)
        : tiling_(tiling) {
        xGm_.SetGlobalBuffer(reinterpret_cast<__gm__ T*>(x));
        gammaGm_.SetGlobalBuffer(reinterpret_cast<__gm__ float*>(gamma));
        yGm_.SetGlobalBuffer(reinterpret_cast<__gm__ T*>(y));
        const uint32_t tileBytes = tiling.tileRows * tiling.pitch * sizeof(T);
        pipe_.InitBuffer(xQueue_, tiling.buffers, tileBytes);
        pipe_.InitBuffer(yQueue_, tiling.buffers, tileBytes);
        pipe_.InitBuffer(gammaQueue_, 1, tiling.pitch * sizeof(float));
        pipe_.InitBuffer(wide_, tiling.pitch * sizeof(float));
        pipe_.InitBuffer(squares_, tiling.pitch * sizeof(float));
    }

    __aicore__ inline void Process() {
        const LocalTensor<float> gamma = Load(gammaQueue_, gammaGm_, 1);
        const uint32_t first = GetBlockIdx() * tiling_.coreRows;
        const uint32_t end = Least(first + tiling_.coreRows, tiling_.rows);
        for (uint32_t row = first; row < end; row += tiling_.tileRows) {
            const uint32_t rows = Least(tiling_.tileRows, end - row);
            const uint64_t offset = static_cast<uint64_t>(row) * tiling_.cols;
            LocalTensor<T> x = Load(xQueue_, xGm_[offset], rows);
            LocalTensor<T> y = yQueue_.AllocTensor<T>();
            for (uint32_t n = 0; n < rows; ++n) {
                Normalise(y[n * tiling_.pitch], x[n * tiling_.pitch], gamma);
            }
            xQueue_.FreeTensor(x);
            yQueue_.EnQue(y);
            y = yQueue_.DeQue<T>();
            DataCopyPad(yGm_[offset], y, Rows<T>(rows));
            yQueue_.FreeTensor(y);
        }
    }

private:
    __aicore__ static inline uint32_t Least(uint32_t a, uint32_t b) { return a < b ? a : b; }

    template <typename U>
    __aicore__ inline DataCopyExtParams Rows(uint32_t rows) const {
        const uint32_t bytes = tiling_.cols * sizeof(U);
        return {static_cast<uint16_t>(rows), bytes, 0, 0, 0};
    }

    template <typename U>
    __aicore__ inline LocalTensor<U> Load(TQue<TPosition::VECIN, 1>& queue,
                                          const GlobalTensor<U>& from, uint32_t rows) {
        LocalTensor<U> tile = queue.AllocTensor<U>();
        DataCopyPad(tile, from, Rows<U>(rows), DataCopyPadExtParams<U>{false, 0, 0, 0});
        queue.EnQue(tile);
        return queue.DeQue<U>();
    }

    __aicore__ inline void Normalise(const LocalTensor<T>& y, const LocalTensor<T>& x,
                                     const LocalTensor<float>& gamma) {
        const int32_t cols = tiling_.cols;
        const LocalTensor<float> wide = wide_.Get<float>(), squares = squares_.Get<float>();
        if constexpr (sizeof(T) == sizeof(float)) {
            Adds(wide, x, 0.0f, cols);
        } else {
            Cast(wide, x, RoundMode::CAST_NONE, cols);
        }
        PipeBarrier<PIPE_V>();
        Mul(squares, wide, wide, cols);
        PipeBarrier<PIPE_V>();
        ReduceSum(squares, squares, squares, cols);
        SetFlag<HardEvent::V_S>(EVENT_ID0);
        WaitFlag<HardEvent::V_S>(EVENT_ID0);
        const float scale = 1 / sqrt(squares.GetValue(0) * tiling_.perCol + tiling_.epsilon);
        SetFlag<HardEvent::S_V>(EVENT_ID0);
        WaitFlag<HardEvent::S_V>(EVENT_ID0);
        Muls(wide, wide, scale, cols);
        PipeBarrier<PIPE_V>();
        if constexpr (sizeof(T) == sizeof(float)) {
            Mul(y, wide, gamma, cols);
        } else {
            Mul(wide, wide, gamma, cols);
            PipeBarrier<PIPE_V>();
            Cast(y, wide, RoundMode::CAST_RINT, cols);
        }
        PipeBarrier<PIPE_V>();
    }

    const RowNormTilingData& tiling_;
    TPipe pipe_;
    TQue<TPosition::VECIN, 1> xQueue_, gammaQueue_;
    TQue<TPosition::VECOUT, 1> yQueue_;
    TBuf<TPosition::VECCALC> wide_, squares_;
    GlobalTensor<T> xGm_, yGm_;
    GlobalTensor<float> gammaGm_;
};

extern "C" __global__ __aicore__ void row_norm(GM_ADDR x, GM_ADDR gamma, GM_ADDR y, GM_ADDR,
                                               GM_ADDR tiling) {
    GET_TILING_DATA(data, tiling);
    if (TILING_KEY_IS(1)) {
        RowNorm<half>(x, gamma, y, data).Process();
    } else if (TILING_KEY_IS(2)) {
        RowNorm<float>(x, gamma, y, data).Process();
    }
}

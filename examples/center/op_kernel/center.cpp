// y = x - mean(x). Each core sums its share, and all meet before any can subtract.
#include "center_tiling.h"
#include "kernel_operator.h"

using namespace AscendC;

constexpr int32_t BUFFER_NUM = 1;
constexpr uint32_t MOST_CORES = 64;

class Center {
public:
    __aicore__ inline Center(GM_ADDR x, GM_ADDR y, GM_ADDR workspace,
                             const CenterTilingData& tiling)
        : tileLength_(tiling.tileLength) {
        const uint64_t start = GetBlockIdx() * tiling.coreLength, rest = tiling.length - start;
        share_ = rest < tiling.coreLength ? rest : tiling.coreLength;
        xGm_.SetGlobalBuffer(reinterpret_cast<__gm__ float*>(x) + start);
        yGm_.SetGlobalBuffer(reinterpret_cast<__gm__ float*>(y) + start);
        sumsGm_.SetGlobalBuffer(reinterpret_cast<__gm__ float*>(GetUserWorkspace(workspace)));
        pipe_.InitBuffer(xQueue_, BUFFER_NUM, tileLength_ * sizeof(float));
        pipe_.InitBuffer(yQueue_, BUFFER_NUM, tileLength_ * sizeof(float));
        pipe_.InitBuffer(lanes_, tileLength_ * sizeof(float));
        pipe_.InitBuffer(sums_, MOST_CORES * BLOCK_FLOATS * sizeof(float));
    }

    __aicore__ inline float OwnSum() {
        const LocalTensor<float> lanes = lanes_.Get<float>();
        Duplicate(lanes, 0.0f, Count(0));
        for (uint64_t at = 0; at < share_; at += tileLength_) {
            LocalTensor<float> x = Load(at);
            PipeBarrier<PIPE_V>();
            Add(lanes, lanes, x, Count(at));
            xQueue_.FreeTensor(x);
        }
        PipeBarrier<PIPE_V>();
        return Sum(lanes, Count(0));
    }

    // Each core's sum travels in a block of its own, whose other lanes are zero.
    __aicore__ inline float SumOfAll(float own) {
        const LocalTensor<float> sums = sums_.Get<float>();
        for (uint32_t lane = 0; lane < BLOCK_FLOATS; ++lane) sums.SetValue(lane, lane ? 0 : own);
        Order<HardEvent::S_MTE3>();
        DataCopy(sumsGm_[GetBlockIdx() * BLOCK_FLOATS], sums, BLOCK_FLOATS);
        SyncAll();
        DataCopy(sums, sumsGm_, GetBlockNum() * BLOCK_FLOATS);
        Order<HardEvent::MTE2_V>();
        return Sum(sums, GetBlockNum() * BLOCK_FLOATS);
    }

    __aicore__ inline void Subtract(float mean) {
        Order<HardEvent::S_V>();
        for (uint64_t at = 0; at < share_; at += tileLength_) {
            LocalTensor<float> x = Load(at), y = yQueue_.AllocTensor<float>();
            Adds(y, x, -mean, Count(at));
            xQueue_.FreeTensor(x);
            yQueue_.EnQue(y);
            y = yQueue_.DeQue<float>();
            DataCopyPad(yGm_[at], y, Burst(at));
            yQueue_.FreeTensor(y);
        }
    }

private:
    template <HardEvent event>
    __aicore__ inline void Order() {
        const TEventID id = pipe_.FetchEventID(event);
        SetFlag<event>(id);
        WaitFlag<event>(id);
    }

    __aicore__ inline int32_t Count(uint64_t at) const {
        return share_ - at < tileLength_ ? share_ - at : tileLength_;
    }

    __aicore__ inline DataCopyExtParams Burst(uint64_t at) const {
        return {1, static_cast<uint32_t>(Count(at) * sizeof(float)), 0, 0, 0};
    }

    __aicore__ inline LocalTensor<float> Load(uint64_t at) {
        LocalTensor<float> x = xQueue_.AllocTensor<float>();
        DataCopyPad(x, xGm_[at], Burst(at), DataCopyPadExtParams<float>{false, 0, 0, 0});
        xQueue_.EnQue(x);
        return xQueue_.DeQue<float>();
    }

    __aicore__ inline float Sum(const LocalTensor<float>& values, int32_t count) {
        ReduceSum(values, values, values, count);
        Order<HardEvent::V_S>();
        return values.GetValue(0);
    }

    TPipe pipe_;
    TQue<TPosition::VECIN, BUFFER_NUM> xQueue_;
    TQue<TPosition::VECOUT, BUFFER_NUM> yQueue_;
    TBuf<TPosition::VECCALC> lanes_, sums_;
    GlobalTensor<float> xGm_, yGm_, sumsGm_;
    uint64_t share_;
    uint32_t tileLength_;
};

template <bool IS_SHARED>
__global__ __aicore__ void center(GM_ADDR x, GM_ADDR y, GM_ADDR workspace, GM_ADDR tiling) {
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIV_1_0);
    REGISTER_TILING_DEFAULT(CenterTilingData);
    GET_TILING_DATA_WITH_STRUCT(CenterTilingData, data, tiling);
    Center kernel(x, y, workspace, data);
    const float own = kernel.OwnSum();
    kernel.Subtract((IS_SHARED ? kernel.SumOfAll(own) : own) * data.perElement);
}

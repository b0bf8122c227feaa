// Compares a repeat at a time, and the scalar unit spreads its bits into bytes.
#include "ports.h"

constexpr uint32_t kLanes = 128;

// From the back, so that no byte of bits is written over before it is read.
__aicore__ inline void Unpack(const LocalTensor<uint8_t>& bytes) {
    uint8_t bits = 0;
    for (uint32_t lane = kLanes; lane--;) {
        if (lane % 8 == 7) bits = bytes.GetValue(lane / 8);
        bytes.SetValue(lane, bits >> lane % 8 & 1);
    }
}

extern "C" __global__ __aicore__ void replay(GM_ADDR a, GM_ADDR b, GM_ADDR y, uint64_t elements) {
    TPipe pipe;
    Inlet<half> lefts(pipe, a, kTile), rights(pipe, b, kTile);
    Outlet<uint8_t> out(pipe, y, kTile);
    for (auto [at, end] = FullShare(elements, kTile); at < end; at += kTile) {
        lefts.Load(at, kTile);
        rights.Load(at, kTile);
        LocalTensor<half> left = lefts.Next(), right = rights.Next();
        LocalTensor<uint8_t> result = out.Blank();
        for (uint32_t lane = 0; lane < kTile; lane += kLanes) {
            Compare(result[lane], left[lane], right[lane], CMPMODE::EQ, kLanes);
            Unpack(result[lane]);
        }
        out.EnQue(result);
        lefts.FreeTensor(left);
        rights.FreeTensor(right);
        out.Store(at, kTile);
    }
}

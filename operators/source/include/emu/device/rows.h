// Composites that work on the rows of a matrix: sums along an axis, norms, and masks of bytes.
#pragma once

#include "emu/device/composite.h"
#include "emu/device/reductions.h"
#include "kernel_tiling/kernel_tiling.h"

namespace AscendC {

// R is the axis that is reduced, and A the one that is kept.
namespace Pattern::Reduce {
struct AR {};
struct RA {};
}  // namespace Pattern::Reduce

// Rows, their pitch and their length.
struct SumParams {
    uint32_t outter = 1, inner = 0, n = 0;
};
struct MeanParams {
    uint32_t outter = 1, inner = 0, n = 0;
};

struct CumSumInfo {
    uint32_t outter = 0, inner = 0;
};

enum class CumSumAlgorithm { CUMSUM_ALGORITHM_LINEBYLINE, CUMSUM_ALGORITHM_SKLANSKY };

struct CumSumConfig {
    bool isLastAxis = true, isReuseSource = false, outputLastRow = false;
    CumSumAlgorithm algorithm = CumSumAlgorithm::CUMSUM_ALGORITHM_LINEBYLINE;
};
inline constexpr CumSumConfig defaultCumSumConfig{true, false, true};

struct SelectWithBytesMaskShapeInfo {
    uint32_t firstAxis = 0, srcLastAxis = 0, maskLastAxis = 0;
};

struct SoftMaxShapeInfo {
    uint32_t srcM = 0, srcK = 0, oriSrcM = 0, oriSrcK = 0;
};

}  // namespace AscendC

namespace emu {

struct Matrix {
    int64_t rows, columns, pitch;  // In elements.
};

enum class Summary { sum, max, min, mean };

void reduce_axis(Summary, bool keeps_rows, const Reals& dst, const Reals& src, Matrix, Call);
void running_sums(const Reals& dst, const Reals* last_row, const Reals& src, Matrix,
                  bool is_along_rows, Call);
void rms_norm(const Reals& dst, const Reals& src, const Reals& gamma, float epsilon, Matrix,
              const Scratch&, Call);

// A row's sum and its maximum each fill a block, if they are asked for.
void softmax(const Reals& dst, const Reals* sums, const Reals* maxima, const Reals& src, Matrix,
             const Scratch&, Call);

template <typename Axes, typename T>
void reduce_by_pattern(Summary summary, const AscendC::LocalTensor<T>& dst,
                       const AscendC::LocalTensor<T>& src, const uint32_t* shape, bool is_padded,
                       Call call) {
    const int64_t pitch = is_padded ? whole_blocks(shape[1] * sizeof(T)) / sizeof(T) : shape[1];
    reduce_axis(summary, std::is_same_v<Axes, AscendC::Pattern::Reduce::AR>, dst, src,
                {shape[0], shape[1], pitch}, call);
}

// An element takes the scalar where its byte of the mask is set or, if not `when_set`, clear.
template <typename T, typename U>
void select_by_bytes(const AscendC::LocalTensor<T>& dst, const AscendC::LocalTensor<T>& src,
                     T scalar, bool when_set, const AscendC::LocalTensor<U>& mask,
                     const Scratch& scratch, const AscendC::SelectWithBytesMaskShapeInfo& shape,
                     Call call) {
    const int64_t rows = shape.firstAxis, columns = shape.srcLastAxis, count = rows * columns;
    check_range("a row's length", columns, 1, shape.maskLastAxis, call);
    expand({{{"Cast"}, {"CompareScalar"}, {"Select"}}}, sizeof(T), count, first_of(dst, count),
           {first_of(src, count), first_of(mask, rows * shape.maskLastAxis)}, scratch, call);
    for (int64_t n = 0; core.has_values && n < count; ++n) {
        const bool is_set = mask.data()[n / columns * shape.maskLastAxis + n % columns];
        set_element(dst.data(), n, is_set == when_set ? scalar : element<T>(src.data(), n));
    }
}

inline Matrix softmax_shape(const SoftMaxTiling& tiling, const AscendC::SoftMaxShapeInfo& shape) {
    if (!shape.srcM || !shape.srcK) return {tiling.srcM, tiling.srcK, tiling.srcK};
    return {shape.srcM, shape.oriSrcK, shape.srcK};
}

}  // namespace emu

#define EMU_BY_PATTERN(Name, summary)                                                      \
    template <typename T, typename Axes, bool isReuseSource = false>                       \
    void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, const uint32_t* shape, \
              bool is_padded, EMU_HERE) {                                                  \
        emu::reduce_by_pattern<Axes>(emu::Summary::summary, dst, src, shape, is_padded,    \
                                     {#Name, where});                                      \
    }                                                                                      \
    template <typename T, typename Axes, bool isReuseSource = false>                       \
    void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, const emu::Scratch&,   \
              const uint32_t* shape, bool is_padded, EMU_HERE) {                           \
        Name<T, Axes>(dst, src, shape, is_padded, where);                                  \
    }

// Unlike a bit, a byte that is set takes the second source.
#define EMU_BY_BYTES(Name)                                                                   \
    template <typename T, typename U, bool isReuseMask = true>                               \
    void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, emu::Like<T> scalar,     \
              const LocalTensor<U>& mask, const emu::Scratch& scratch,                       \
              const SelectWithBytesMaskShapeInfo& shape, EMU_HERE) {                         \
        emu::select_by_bytes(dst, src, scalar, true, mask, scratch, shape, {#Name, where});  \
    }                                                                                        \
    template <typename T, typename U, bool isReuseMask = true>                               \
    void Name(const LocalTensor<T>& dst, emu::Like<T> scalar, const LocalTensor<T>& src,     \
              const LocalTensor<U>& mask, const emu::Scratch& scratch,                       \
              const SelectWithBytesMaskShapeInfo& shape, EMU_HERE) {                         \
        emu::select_by_bytes(dst, src, scalar, false, mask, scratch, shape, {#Name, where}); \
    }

namespace AscendC {

EMU_BY_PATTERN(ReduceSum, sum)
EMU_BY_PATTERN(ReduceMax, max)
EMU_BY_PATTERN(ReduceMin, min)
EMU_BY_PATTERN(ReduceMean, mean)

template <typename T, int32_t reduceDim = -1, bool isReuseSource = false, bool isBasicBlock = false>
void Sum(const LocalTensor<T>& dst, const LocalTensor<T>& src, const SumParams& params, EMU_HERE) {
    emu::reduce_axis(emu::Summary::sum, true, dst, src, {params.outter, params.n, params.inner},
                     {"Sum", where});
}

template <typename T, int32_t reduceDim = -1, bool isReuseSource = false, bool isBasicBlock = false>
void Sum(const LocalTensor<T>& dst, const LocalTensor<T>& src, const emu::Scratch&,
         const SumParams& params, EMU_HERE) {
    Sum(dst, src, params, where);
}

template <typename T, typename Accumulator = T, auto...>
void Mean(const LocalTensor<T>& dst, const LocalTensor<T>& src, const MeanParams& params,
          EMU_HERE) {
    emu::reduce_axis(emu::Summary::mean, true, dst, src, {params.outter, params.n, params.inner},
                     {"Mean", where});
}

template <typename T, typename Accumulator = T, auto...>
void Mean(const LocalTensor<T>& dst, const LocalTensor<T>& src, const emu::Scratch&,
          const MeanParams& params, EMU_HERE) {
    Mean(dst, src, params, where);
}

template <typename T, const CumSumConfig& config = defaultCumSumConfig>
void CumSum(const LocalTensor<T>& dst, const LocalTensor<T>& lastRow, const LocalTensor<T>& src,
            const CumSumInfo& shape, EMU_HERE) {
    const emu::Reals last = lastRow;
    emu::running_sums(dst, config.outputLastRow ? &last : nullptr, src,
                      {shape.outter, shape.inner, shape.inner}, config.isLastAxis,
                      {"CumSum", where});
}

template <typename T, const CumSumConfig& config = defaultCumSumConfig>
void CumSum(const LocalTensor<T>& dst, const LocalTensor<T>& lastRow, const LocalTensor<T>& src,
            const emu::Scratch&, const CumSumInfo& shape, EMU_HERE) {
    CumSum<T, config>(dst, lastRow, src, shape, where);
}

EMU_BY_BYTES(Select)
EMU_BY_BYTES(SelectWithBytesMask)

// Of a tiling, these read only the shape.

template <typename T, bool isBasicBlock = false>
void RmsNorm(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<T>& gamma,
             const emu::Scratch& scratch, emu::Like<T> epsilon, const RmsNormTiling& tiling,
             EMU_HERE) {
    const emu::Matrix shape{tiling.bLength * tiling.sLength, tiling.originalHLength,
                            tiling.hLength};
    emu::rms_norm(dst, src, gamma, epsilon, shape, scratch, {"RmsNorm", where});
}

template <typename T, bool isBasicBlock = false>
void RmsNorm(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<T>& gamma,
             emu::Like<T> epsilon, const RmsNormTiling& tiling, EMU_HERE) {
    RmsNorm(dst, src, gamma, emu::Scratch(), epsilon, tiling, where);
}

template <typename T, bool isReuseSource = false, bool isBasicBlock = false, typename U>
void SoftMax(const LocalTensor<T>& dst, const LocalTensor<U>& sums, const LocalTensor<U>& maxima,
             const LocalTensor<T>& src, const emu::Scratch& scratch, const SoftMaxTiling& tiling,
             const SoftMaxShapeInfo& shape = {}, EMU_HERE) {
    const emu::Reals kept[] = {sums, maxima};
    emu::softmax(dst, kept, kept + 1, src, emu::softmax_shape(tiling, shape), scratch,
                 {"SoftMax", where});
}

template <typename T, bool isReuseSource = false, bool isBasicBlock = false, typename U>
void SoftMax(const LocalTensor<T>& dst, const LocalTensor<U>& sums, const LocalTensor<U>& maxima,
             const LocalTensor<T>& src, const SoftMaxTiling& tiling,
             const SoftMaxShapeInfo& shape = {}, EMU_HERE) {
    SoftMax(dst, sums, maxima, src, emu::Scratch(), tiling, shape, where);
}

template <typename T, bool isReuseSource = false, bool isBasicBlock = false>
void SoftMax(const LocalTensor<T>& dst, const LocalTensor<T>& src, const emu::Scratch& scratch,
             const SoftMaxTiling& tiling, const SoftMaxShapeInfo& shape = {}, EMU_HERE) {
    emu::softmax(dst, nullptr, nullptr, src, emu::softmax_shape(tiling, shape), scratch,
                 {"SoftMax", where});
}

template <typename T, bool isReuseSource = false, bool isBasicBlock = false>
void SoftMax(const LocalTensor<T>& dst, const LocalTensor<T>& src, const SoftMaxTiling& tiling,
             const SoftMaxShapeInfo& shape = {}, EMU_HERE) {
    SoftMax(dst, src, emu::Scratch(), tiling, shape, where);
}

}  // namespace AscendC

#undef EMU_BY_PATTERN
#undef EMU_BY_BYTES

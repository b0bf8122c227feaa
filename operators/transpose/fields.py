"""The two tiling structs: one for the gather key, and one that the six plain keys share."""

from dataclasses import dataclass

from cost_models.errors import KernelFault
from operators.case import MAX_RANK
from operators.structs import I8, I32, I64, U32, U64, Struct, member

WORKSPACE_BYTES = 16 * 2**20
"""Asked for on every chip, and used by no kernel."""
TILE_AXES = 6
NDDMA_RANK = 5


def checked(what: str, value: int, least: int, most: int) -> int:
    """A field that a kernel uses as an index into its arrays."""
    if not least <= value <= most:
        raise KernelFault(f"{what} is {value}, outside {least} to {most}")
    return value


@dataclass(frozen=True)
class GatherFields(Struct):
    """A *source* position counts in the input buffer, a *target* position in the output buffer."""

    key: int = member("tilingKey", U64)
    data_bytes: int = member("dataTensorSize", U32)
    index_bytes: int = member("indexTensorSize", U32)
    cores: int = member("usedCoreCnt", U32)
    grid_rank: int = member("blkAxesCnt", I8)
    in_cut_in_grid: int = member("blkInUbCutPos", I8)
    out_cut_in_grid: int = member("blkOutUbCutPos", I8)
    tile_rank: int = member("ubAxesCnt", I8)
    in_cut_in_source: int = member("inUbInCutPos", I8)
    out_cut_in_source: int = member("inUbOutCutPos", I8)
    in_cut_in_target: int = member("outUbInCutPos", I8)
    out_cut_in_target: int = member("outUbOutCutPos", I8)
    core_tiles: int = member("blkFactor", I64)
    last_core_tiles: int = member("blkTailFactor", I64)
    in_length: int = member("inUbCutAxisSize", I64)
    out_length: int = member("outUbCutAxisSize", I64)
    in_factor: int = member("inUbCutAxisFactor", I32)
    out_factor: int = member("outUbCutAxisFactor", I32)
    load_stride_0: int = member("axis0InSrcStride", I64)
    load_stride_1: int = member("axis1InSrcStride", I64)
    load_stride_2: int = member("axis2InSrcStride", I64)
    store_stride_0: int = member("axis0OutDstStride", I64)
    store_stride_1: int = member("axis1OutDstStride", I64)
    store_stride_2: int = member("axis2OutDstStride", I64)
    grid_steps: tuple[int, ...] = member("blkAxes", I64, MAX_RANK)
    grid_in_strides: tuple[int, ...] = member("blkAxesInAOffset", I64, MAX_RANK)
    grid_out_strides: tuple[int, ...] = member("blkAxesOutAOffset", I64, MAX_RANK)
    source_extents: tuple[int, ...] = member("inUbAxes", I32, TILE_AXES)
    target_extents: tuple[int, ...] = member("outUbAxes", I32, TILE_AXES)
    tile_perm: tuple[int, ...] = member("ubPerm", I8, TILE_AXES)

    @property
    def load_strides(self) -> tuple[int, ...]:
        return self.load_stride_0, self.load_stride_1, self.load_stride_2

    @property
    def store_strides(self) -> tuple[int, ...]:
        return self.store_stride_0, self.store_stride_1, self.store_stride_2


@dataclass(frozen=True)
class PlainFields(Struct):
    """A tile's *source* extents are by input axis, and its *target* extents by output position."""

    rank: int = member("permSize", I64)
    in_cut: int = member("inCutIndex", I64)
    out_cut: int = member("outCutIndex", I64)
    in_factor: int = member("inUbFactor", I64)
    out_factor: int = member("outUbFactor", I64)
    in_tail: int = member("inTailFactor", I64)
    out_tail: int = member("outTailFactor", I64)
    cores: int = member("realCoreNum", I64)
    core_share: int = member("blkFactor", I64)
    leftover: int = member("blkTailFactor", I64)
    ub_bytes: int = member("ubSize", I64)
    tile_elements: int = member("totalNddmaNum", I64)
    main_last: int = member("rangeMainEnd", I64)
    in_tail_first: int = member("rangeInputTailStart", I64)
    in_tail_last: int = member("rangeInputTailEnd", I64)
    out_tail_first: int = member("rangeOutputTailStart", I64)
    out_tail_last: int = member("rangeOutputTailEnd", I64)
    corner_first: int = member("rangeTailStart", I64)
    corner_last: int = member("rangeTailEnd", I64)
    shape: tuple[int, ...] = member("inputShape", I64, MAX_RANK)
    out_shape: tuple[int, ...] = member("outputShape", I64, MAX_RANK)
    perm: tuple[int, ...] = member("perm", I64, MAX_RANK)
    in_strides: tuple[int, ...] = member("baseInShape", I64, MAX_RANK)
    level_ub_strides: tuple[int, ...] = member("baseNddmaShape", I64, NDDMA_RANK)
    level_axes: tuple[int, ...] = member("nddmaIdx", I64, NDDMA_RANK)
    expanded_perm: tuple[int, ...] = member("expandedPerm", I64, NDDMA_RANK)
    expanded_shape: tuple[int, ...] = member("expandedInputShape", I64, NDDMA_RANK)
    expanded_out_shape: tuple[int, ...] = member("expandedOutputShape", I64, NDDMA_RANK)
    main_source: tuple[int, ...] = member("inUbMainSrcShape", I64, NDDMA_RANK)
    main_target: tuple[int, ...] = member("inUbMainDstShape", I64, NDDMA_RANK)
    in_tail_source: tuple[int, ...] = member("inUbInputTailSrcShape", I64, NDDMA_RANK)
    in_tail_target: tuple[int, ...] = member("inUbInputTailDstShape", I64, NDDMA_RANK)
    out_tail_source: tuple[int, ...] = member("inUbOutputTailSrcShape", I64, NDDMA_RANK)
    out_tail_target: tuple[int, ...] = member("inUbOutputTailDstShape", I64, NDDMA_RANK)
    corner_source: tuple[int, ...] = member("inUbTailSrcShape", I64, NDDMA_RANK)
    corner_target: tuple[int, ...] = member("inUbTailDstShape", I64, NDDMA_RANK)

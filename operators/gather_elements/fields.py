"""GatherElementsV2TilingData: 83 words, the same for every key."""

from dataclasses import dataclass

from operators.case import MAX_RANK
from operators.structs import I64, U64, Struct, member


@dataclass(frozen=True)
class GroupFields(Struct):
    """Keys 0 and 1. Groups of cores share rows; first the former groups, then the tail groups."""

    x_rows: int = member("xPreDim", U64)
    x_length: int = member("xGatherDim", U64)
    x_columns: int = member("xPostDim", U64)
    rows: int = member("idxPreDim", U64)
    length: int = member("idxGatherDim", U64)
    columns: int = member("idxPostDim", U64)
    groups: int = member("coreGroupNum", U64)
    former_groups: int = member("formerGroupNum", U64)
    tail_groups: int = member("tailGroupNum", U64)
    former_rows: int = member("formerGroupPreDim", U64)
    tail_rows: int = member("tailGroupPreDim", U64)
    former_cores: int = member("formerGroupCoreNum", U64)
    tail_cores: int = member("tailGroupCoreNum", U64)
    former_wide_cores: int = member("formerGroupFormerNum", U64)
    former_narrow_cores: int = member("formerGroupTailNum", U64)
    former_wide: int = member("formerGroupFormerPostDim", U64)
    former_narrow: int = member("formerGroupTailPostDim", U64)
    tail_wide_cores: int = member("tailGroupFormerNum", U64)
    tail_narrow_cores: int = member("tailGroupTailNum", U64)
    tail_wide: int = member("tailGroupFormerPostDim", U64)
    tail_narrow: int = member("tailGroupTailPostDim", U64)


@dataclass(frozen=True)
class TransposeFields(Struct):
    """Key 1."""

    carry_width: int = member("carryNumAlign", U64)
    x_carry_width: int = member("xCarryNumAlign", U64)
    index_carry_width: int = member("idxCarryNumAlign", U64)
    in_bytes: int = member("inBufferSize", U64)
    out_bytes: int = member("outBufferSize", U64)
    transpose_slice: int = member("transGatherDimSlice", U64)
    index_slice: int = member("idxGatherDimSlice", U64)
    slot_bytes: int = member("workspacePerBlock", U64)


@dataclass(frozen=True)
class ScalarFields(Struct):
    """Key 0, whose cores share a row's elements rather than its columns."""

    former_wide: int = member("formerGroupFormerData", U64)
    former_narrow: int = member("formerGroupTailData", U64)
    tail_wide: int = member("tailGroupFormerData", U64)
    tail_narrow: int = member("tailGroupTailData", U64)
    chunk: int = member("maxIdxDataAlign", U64)


@dataclass(frozen=True)
class LastAxisFields(Struct):
    """Key 2."""

    x_shape: tuple[int, ...] = member("xShape", I64, MAX_RANK)
    index_shape: tuple[int, ...] = member("indexShape", I64, MAX_RANK)
    x_strides: tuple[int, ...] = member("xStrideArray", I64, MAX_RANK)
    index_strides: tuple[int, ...] = member("indexStrideArray", I64, MAX_RANK)
    rank: int = member("dimNum", I64)
    x_has_gaps: int = member("specialDataMove", I64)
    x_slices: int = member("xSliceNum", I64)
    index_slices: int = member("indexSliceNum", I64)
    last_x_slice: int = member("reservedXSize", I64)
    last_index_slice: int = member("reservedIndexSize", I64)
    one_index: int = member("indexAxisSizeEqualOne", I64)
    scalar: int = member("scalarMode", I64)
    core_rows: int = member("formerCoreRowNum", I64)
    longer_cores: int = member("formerCoreNum", I64)
    rows_per_step: int = member("eachCalculationLines", I64)
    x_bytes: int = member("xBufferSize", I64)
    index_bytes: int = member("indexBufferSize", I64)
    y_bytes: int = member("yBufferSize", I64)
    mask_bytes: int = member("maskBufferSize", I64)
    pieces: int = member("scalarModeLength", I64)
    ub_gap_blocks: int = member("dataMoveUBStride", I64)


@dataclass(frozen=True)
class GatherElementsFields(Struct):
    grouping: GroupFields = member("params", GroupFields)
    transpose: TransposeFields = member("transTiling", TransposeFields)
    scalar: ScalarFields = member("scalarTiling", ScalarFields)
    last_axis: LastAxisFields = member("lastDimTiling", LastAxisFields)

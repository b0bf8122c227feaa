"""The vendor's two tiling structs: `CumsumSklanskyTilingData` and `Cum4IntTilingData`."""

from dataclasses import dataclass

from operators.structs import I32, I64, Struct, member


@dataclass(frozen=True)
class Fold(Struct):
    """A two-way tile as `pieces` columns of `rows` rows."""

    pieces: int = member("foldCount", I32)
    rows: int = member("foldLen", I64)
    stages: int = member("sklanskyIter", I32)


@dataclass(frozen=True)
class Blocks(Struct):
    """An axis over cores. Here and in `Tiles`, `size` is 0 when there is only the last piece."""

    count: int = member("blockCount", I32)
    size: int = member("blockFactor", I64)
    last: int = member("blockTailFactor", I64)


@dataclass(frozen=True)
class Tiles(Struct):
    count: int = member("ubCount", I32)
    size: int = member("ubFactor", I32)
    last: int = member("ubTailFactor", I32)


@dataclass(frozen=True)
class AxisTiles(Struct):
    main_core: Tiles = member("mainCoreUbPara", Tiles)
    last_core: Tiles = member("tailCoreUbPara", Tiles)


@dataclass(frozen=True)
class Deal(Struct):
    """A group's rows over its cores, in chunks. Long cores take `rows`, short ones one fewer."""

    rows: int = member("iterGroupBlockFactor", I64)
    long_cores: int = member("iterGroupMainBlockCount", I32)
    short_cores: int = member("iterGroupTailBlockCount", I32)
    long_chunks: int = member("iterGroupMainCoreUbFactorCount", I32)
    long_chunk: int = member("iterGroupMainCoreUbFactor", I32)
    long_last: int = member("iterGroupMainCoreUbTailFactor", I32)
    short_chunks: int = member("iterGroupTailCoreUbFactorCount", I32)
    short_chunk: int = member("iterGroupTailCoreUbFactor", I32)
    short_last: int = member("iterGroupTailCoreUbTailFactor", I32)


@dataclass(frozen=True)
class Round(Struct):
    """One Sklansky stage over the R blocks. A group is the blocks that receive one carry row."""

    groups: int = member("iterGroupCount", I32)
    group_blocks: int = member("iterGroupAddCount", I32)
    stride_blocks: int = member("iterGroupAddOffset", I32)
    carry_block: int = member("iterGroupStartOffset", I32)
    group_cores: int = member("iterGroupCoreNum", I32)
    full_main_n: Deal = member("mainIterGroupMainNTiling", Deal)
    last_main_n: Deal = member("tailIterGroupMainNTiling", Deal)
    full_last_n: Deal = member("mainIterGroupTailNTiling", Deal)
    last_last_n: Deal = member("tailIterGroupTailNTiling", Deal)


@dataclass(frozen=True)
class FloatFields(Struct):
    m: int = member("lenM", I64)
    r: int = member("lenR", I64)
    n: int = member("lenN", I64)
    exclusive: int = member("exclusive", I32)
    reverse: int = member("reverse", I32)
    scanning_cores: int = member("realCoreNum", I32)
    x_bytes: int = member("xBufSize", I32)
    unfolded_bytes: int = member("xUnfoldBufSize", I32)
    carry_bytes: int = member("ubSklanskyBufSize", I32)
    main_n_repeats: int = member("addFactorRepeatTimesMain", I32)
    last_n_repeats: int = member("addFactorRepeatTimesTail", I32)
    teams: int = member("coreGroupCount", I32)
    team_cores: int = member("coreGroupCoreNum", I32)
    round_count: int = member("sklanskyItersCount", I32)
    addend_bytes: int = member("addFactorBufferSize", I32)
    chunk_bytes: int = member("addDataBufferSize", I32)
    offsets_bytes: int = member("addFactorOffsetBufferSize", I32)
    n_cores: int = member("nBorrow", I32)
    r_cores: int = member("rBorrow", I32)
    m_fold: int = member("mBorrow", I32)
    main_core_fold: Fold = member("mainCoreMainUbFoldPara", Fold)
    main_core_last_fold: Fold = member("mainCoreTailUbFoldPara", Fold)
    last_core_fold: Fold = member("tailCoreMainUbFoldPara", Fold)
    last_core_last_fold: Fold = member("tailCoreTailUbFoldPara", Fold)
    m_blocks: Blocks = member("mBlockPara", Blocks)
    r_blocks: Blocks = member("rBlockPara", Blocks)
    n_blocks: Blocks = member("nBlockPara", Blocks)
    m_tiles: AxisTiles = member("mUbPara", AxisTiles)
    r_tiles: AxisTiles = member("rUbPara", AxisTiles)
    n_tiles: AxisTiles = member("nUbPara", AxisTiles)
    round_0: Round = member("sklanskyItersTiling0", Round)
    round_1: Round = member("sklanskyItersTiling1", Round)
    round_2: Round = member("sklanskyItersTiling2", Round)
    round_3: Round = member("sklanskyItersTiling3", Round)
    round_4: Round = member("sklanskyItersTiling4", Round)
    round_5: Round = member("sklanskyItersTiling5", Round)

    @property
    def rounds(self) -> tuple[Round, ...]:
        return self.round_0, self.round_1, self.round_2, self.round_3, self.round_4, self.round_5


@dataclass(frozen=True)
class IntegerFields(Struct):
    key: int = member("tilingKey", I64)
    exclusive: int = member("isExclusive", I64)
    reverse: int = member("isReverse", I64)
    splits_r: int = member("isRBlockAxis", I64)
    buffer_items: int = member("tensorSize", I64)
    cores: int = member("usedCoreCnt", I64)
    block_stride: int = member("blockOffset", I64)
    block_m: int = member("ntcLALen", I64)
    last_m: int = member("tcLALen", I64)
    tile_m: int = member("laLpUnit", I64)
    m_stride: int = member("laOffset", I64)
    block_r: int = member("ntcRLen", I64)
    last_r: int = member("tcRLen", I64)
    tile_r: int = member("rLpUnit", I64)
    r_stride: int = member("rOffset", I64)
    block_n: int = member("ntcRALen", I64)
    last_n: int = member("tcRALen", I64)
    tile_n: int = member("raLpUnit", I64)

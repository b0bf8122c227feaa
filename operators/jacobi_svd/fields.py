"""JMTilingData: 37 words."""

from dataclasses import dataclass

from operators.structs import U32, Struct, member


@dataclass(frozen=True)
class JacobiFields(Struct):
    """Pitches count floats. The kernel never reads the members marked as unused."""

    sweeps: int = member("nIterations", U32)
    stages: int = member("nStages", U32)
    batch: int = member("batchSize", U32)
    rows: int = member("mSize", U32)
    columns: int = member("nSize", U32)
    w_pitch: int = member("nSizeAligned", U32)
    cores: int = member("numUsedVectorCores", U32)
    blocks: int = member("numAICores", U32)  # unused
    large_set_rows: int = member("globalSetSizeMax", U32)
    small_set_rows: int = member("globalSetSizeMin", U32)
    sets: int = member("numGlobalSets", U32)
    large_sets: int = member("numGlobalSetsWithMaxSize", U32)
    small_sets: int = member("numGlobalSetsWithMinSize", U32)  # unused
    ub_bytes: int = member("ubSize", U32)
    variant: int = member("vecInstructionSize", U32)
    lanes: int = member("vecInstructionNum", U32)  # unused
    bucket_rows: int = member("maxBucketSize", U32)
    a_row_bytes: int = member("aRowSize", U32)  # unused
    a_pitch_bytes: int = member("aRowSizeAligned", U32)  # unused
    u_row_bytes: int = member("uRowSize", U32)  # unused
    u_pitch_bytes: int = member("uRowSizeAligned", U32)  # unused
    mask: int = member("nMaskSize", U32)
    w_repeats: int = member("nRepeatsNum", U32)
    w_tail: int = member("nTailSize", U32)  # unused
    u_rows: int = member("uMSize", U32)
    u_columns: int = member("uNSize", U32)
    u_pitch: int = member("uNSizeAligned", U32)
    v_rows: int = member("vMSize", U32)
    v_columns: int = member("vNSize", U32)
    v_pitch: int = member("vNSizeAligned", U32)  # unused
    s_length: int = member("sMNSize", U32)
    u_repeats: int = member("uNumRepeats", U32)
    u_tail: int = member("uTailSize", U32)  # unused
    record_length: int = member("recordSize", U32)  # unused
    record_pitch: int = member("recordSizeAligned", U32)
    scratch_length: int = member("tmpMemRowSize", U32)  # unused
    scratch_pitch: int = member("tmpMemRowSizeAligned", U32)

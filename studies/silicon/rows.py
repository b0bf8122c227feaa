"""From the columns of a published run to the streaming kernel that replays it."""

import json
import math
import re
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

from autotune.core.keywords import dtype_name
from autotune.core.spelling import whole_number, whole_numbers
from cost_models import instructions
from cost_models.arith import SECTOR_BYTES, align_up, cdiv
from cost_models.chip import Chip
from cost_models.errors import CaseError
from cost_models.instructions import NOTHING, Ops, ops
from cost_models.tensors import ITEM_BYTES
from studies.silicon.stream import OperandCopy, TileStream

Row: TypeAlias = Mapping[str, str]
"""Cells by their column's name, without case or punctuation."""

_INSTRUCTION = re.compile(r"\b(adds?|sub|muls?|div|exp|sqrt|copy|cast|abs|max|min)\b")
_RECIPES = {"sigmoid": ("muls", "exp", "adds", "div"), "exp": ("exp",), "sqrt": ("sqrt",)}
_ASSUMED_TILE_BYTES = 16384
"""Built-in elementwise tilings are unpublished. They are taken to be this, double-buffered."""


def chip_of(row: Row) -> Chip:
    """Where a source names only a family, its usual part is taken."""
    name = row.get("chip", "").removeprefix("Ascend")
    family = {"": {"2201": "910B1", "3510": "950PR_9589"}.get(row.get("arch", ""), "")}
    family |= {"950": "950PR_9589", "950PR": "950PR_9589", "950DT": "950DT_9581"}
    chip = Chip.load(family.get(name, name))
    return (
        Chip.load(chip, mhz=whole_number("freq_mhz", row["freqmhz"]))
        if row.get("freqmhz")
        else chip
    )


def experiment(row: Row, chip: Chip, earlier: Sequence[str]) -> tuple[TileStream, Sequence[str]]:
    """The stream, and its instructions. A row that lists none repeats the `earlier` ones."""
    if row.get("model", "simd") != "simd" or not row.get("inbursts") or row.get("timer") == "loop":
        raise CaseError("it is no stream of DMA tiles, but threads or a loop inside UB")

    def number(column: str, default: int | None = None) -> int:
        return whole_number(column, row.get(column) or default)

    def tile(side: str, start_grain_bytes: int) -> OperandCopy:
        size = number(f"{side}burstbytes")
        return OperandCopy(
            number(f"{side}bursts"), size, number(f"{side}gmpitch", size), start_grain_bytes
        )

    params, text = json.loads(row.get("params") or "{}"), row.get("compute", "none").lower()
    item_bytes, cores = ITEM_BYTES[dtype_name("dtype", row["dtype"])], number("blockdim")
    source, most_tiles = tile("in", number("gmalign", 512)), number("tilespercore")
    tensor_bytes = math.prod(whole_numbers("shape", row["shape"])) * item_bytes
    passes = params.get("passes", 1)
    everyone_reads_all = (
        cores > 1 and most_tiles * source.size_bytes >= tensor_bytes * passes > source.size_bytes
    )
    reads = passes * (cores if everyone_reads_all else 1)
    names = _INSTRUCTION.findall(text) or (() if text == "none" else earlier)
    repeats = instructions.repeats_of(source.size_bytes)
    by_scalar = text.startswith("scalar")
    working_set = tensor_bytes // params["slabs"] if "slabs" in params else None
    stream = TileStream(
        cores,
        most_tiles,
        tiles=cdiv(tensor_bytes * reads, source.size_bytes),
        inputs=(source,) * number("inputs", 1),
        output=tile("out", number("outburstbytes")) if number("outbursts", 0) else None,
        buffers=number("buffers", 1),
        sync=row.get("sync") or "split",
        vector=NOTHING if by_scalar else _vector(chip, names, item_bytes, repeats, row, params),
        scalar=ops(scalar_ub_element=source.size_bytes // item_bytes) if by_scalar else NOTHING,
        reads=reads,
        working_set_bytes=0 if row.get("l2") == "bypass_reads" else working_set,
        sharers=cores if everyone_reads_all and not params.get("rotate") else 1,
        foreign_bytes=params.get("working_set_mib", 0) * 2**20,
    )
    return stream, names


def _vector(
    chip: Chip,
    names: Sequence[str],
    item_bytes: int,
    repeats: int,
    row: Row,
    params: Mapping[str, Any],
) -> Ops:
    if stages := params.get("stages"):  # a butterfly adds and subtracts two registers in each stage
        stage = instructions.registers(repeats / 2, arithmetic=2, loads=1, stores=2)
        return (ops(vector_call=1) + stage) * int(stages)
    if stride := params.get("dst_block_stride"):
        return instructions.instruction(chip, "Copy", item_bytes, repeats, block_strides=[stride])
    offsets = json.loads(row.get("uboffsets") or '{"x": 0, "y": 0}').values()
    *sources, destination = (each[0] if isinstance(each, list) else each for each in offsets)
    fused = "vf" in row.get("compute", "").lower()
    return _chain(chip, names, item_bytes, repeats, fused, destination, sources[:2])


def _chain(
    chip: Chip,
    names: Sequence[str],
    item_bytes: int,
    repeats: int,
    fused: bool,
    destination: int,
    sources: Sequence[int],
) -> Ops:
    calls = [name.capitalize() for name in names]
    if fused and chip.arch == 3510:
        slots = [instructions.interval(chip, call, item_bytes) for call in calls]
        body = instructions.registers(repeats, arithmetic=sum(slots), loads=len(sources), stores=1)
        return ops(vector_call=1) + body
    # On 2201 only an assumed recipe is fused. Its calls are guesses, and all start as an Add does.
    starts = ops(vector_call=len(calls)) if fused else NOTHING
    each = item_bytes, repeats, destination, *sources
    uses = (instructions.instruction(chip, call, *each, calls=int(not fused)) for call in calls)
    return sum(uses, starts)


def elementwise(row: Row, chip: Chip) -> TileStream:
    elements = math.prod(whole_numbers("shape", row["shape"]))
    dtypes = [dtype_name(name, row[name]) for name in ("dtype", "dtype2") if row.get(name)]
    out_dtype = dtype_name("out_dtype", row.get("outdtype") or dtypes[0])
    widest = max(ITEM_BYTES[dtype] for dtype in (*dtypes, out_dtype))
    fewest = cdiv(elements * widest, _ASSUMED_TILE_BYTES // 4)
    cores = whole_number("block_dim", row.get("blockdim") or min(chip.cores, fewest))
    most_tiles = cdiv(cdiv(elements, cores) * widest, _ASSUMED_TILE_BYTES)
    count = align_up(cdiv(elements, cores * most_tiles))

    def tile(dtype: str) -> OperandCopy:
        return OperandCopy(1, count * ITEM_BYTES[dtype], count * ITEM_BYTES[dtype], SECTOR_BYTES)

    # bfloat16 is always computed as float32, and so is any function of a 16-bit float.
    names = _RECIPES.get(row["op"].lower(), ("add",))
    widened = [
        d for d in (*dtypes, out_dtype) if d == "bfloat16" or (d == "float16" and "exp" in names)
    ]
    item_bytes = max(widest, 4 * bool(widened))
    chain, repeats = [*names, *["cast"] * len(widened)], instructions.repeats_of(count * item_bytes)
    vector = _chain(chip, chain, item_bytes, repeats, True, 0, [0] * len(dtypes))
    return TileStream(
        cores,
        most_tiles,
        tiles=cores * most_tiles,
        inputs=tuple(map(tile, dtypes)),
        output=tile(out_dtype),
        buffers=2,
        sync="split",
        vector=vector,
        foreign_bytes=2 * chip.l2_bytes if row.get("cache") == "in_model" else 0,
    )

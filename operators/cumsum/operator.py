"""Cumsum as the registry sees it."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from cost_models.arith import cdiv
from cost_models.chip import Chip
from cost_models.copies import MAX_BURSTS
from cost_models.tensors import Tensor
from operators.base import Operator, Provenance, Rounding
from operators.case import Argument, Call, settled
from operators.cumsum.case import CumsumCase
from operators.cumsum.fields import FloatFields, IntegerFields
from operators.cumsum.heuristic import baseline, heuristic
from operators.cumsum.rounding import ScanRounding
from operators.cumsum.templates.floats import rounds
from operators.cumsum.templates.floats.one_way import ONE_WAY
from operators.cumsum.templates.floats.template import FLOAT_KEYS, is_split
from operators.cumsum.templates.floats.two_way import TWO_WAY
from operators.cumsum.templates.integers.lanes import GATHER_KEY, ROWS_KEY, SPLIT_KEY
from operators.cumsum.templates.integers.split_r import MAX_JOIN_TILES, SPLIT_R
from operators.cumsum.templates.integers.template import GATHERS, ROWS
from operators.edits import KernelEdit
from operators.template import Template
from operators.tiling import Tiling


class Cumsum(Operator[CumsumCase, Any]):
    name = "cumsum"
    vendor_names = ("Cumsum",)
    api_names = ("aclnnCumsum", "aclnnCumsumV2", "torch.cumsum")
    case_type = CumsumCase
    families = ("Ascend950",)
    default_chip = "Ascend950PR_9589"
    provenance = Provenance(
        "hicann/ops-math@c419332 math/cumsum",
        "9.1.0 or later. From 8.5.0 the structs are the same, but up to 9.0.1 the kernel lacks "
        "fixes to split-R tails and to the two-way copy-out, and tuned tilings take those paths",
    )
    structs = dict.fromkeys(FLOAT_KEYS, FloatFields) | dict.fromkeys(
        (ROWS_KEY, GATHER_KEY, SPLIT_KEY), IntegerFields
    )
    templates = (ONE_WAY, TWO_WAY, ROWS, GATHERS, SPLIT_R)

    def heuristic(self, case: CumsumCase, chip: Chip) -> Tiling[Any]:
        return heuristic(case, chip)

    def baseline(self, case: CumsumCase, chip: Chip) -> Tiling[Any] | None:
        return baseline(case, chip)

    def template_of(self, tiling: Tiling[Any]) -> Template[CumsumCase, Any]:
        key = tiling.tiling_key
        if key in FLOAT_KEYS:
            return ONE_WAY if key % 10 == ONE_WAY.key % 10 else TWO_WAY
        return {ROWS_KEY: ROWS, GATHER_KEY: GATHERS, SPLIT_KEY: SPLIT_R}[key]

    def schedule_mode(self, key: int) -> int:
        """Keys with all-core barriers need all their cores started together."""
        return int(is_split(key) if key in FLOAT_KEYS else key == SPLIT_KEY)

    def struct_name(self, key: int) -> str:
        return "CumsumSklanskyTilingData" if key in FLOAT_KEYS else "Cum4IntTilingData"

    def arguments(self, case: CumsumCase) -> tuple[Argument, ...]:
        x, y = super().arguments(case)
        axis = Argument(Tensor("axis", (1,), "int32"), values=(case.axis,))
        if case.is_float:
            x = x._replace(scan_stride=case.lengths[2])
        return x, axis, y._replace(agrees_in="bits")

    def rounding(self, case: CumsumCase) -> Rounding[CumsumCase] | None:
        return ScanRounding() if case.is_float else None

    def kernel_edits(self, chip: Chip) -> Iterable[KernelEdit]:
        """Both models already time a two-way tile as if it waited, so its work stays as it is."""
        change = f"a wait for each store in {TWO_WAY.name}"
        return [KernelEdit(change, "one line, which ends its race", TWO_WAY, chip.ub_bytes)]

    def keywords(self, call: Call) -> dict[str, Any]:
        keywords = super().keywords(call)
        if "dim" in call.attributes:
            keywords["axis"] = call.attributes["dim"]
        if "axis" in keywords:
            return keywords
        # aclnnCumsum passes the axis as an int64 tensor if it is 0, and otherwise as an int32 one.
        if any(dtype.strip().upper().endswith("INT64") for dtype in call.dtypes[1:2]):
            return {**keywords, "axis": 0}
        long = [axis for axis, length in enumerate(call.shapes[0]) if length > 1]
        return settled(keywords, "axis", long[::-1] or [0])

    def notes(self, case: CumsumCase, chip: Chip) -> Mapping[str, str]:
        baseline = self.baseline(case, chip)
        f = baseline.struct if baseline else None
        if isinstance(f, FloatFields) and (bursts := rounds.most_bursts(f)) > MAX_BURSTS:
            note = f"a cross-core round copies {bursts} bursts at once; {MAX_BURSTS} are documented"
        elif (
            isinstance(f, IntegerFields)
            and f.splits_r
            and cdiv(f.block_r, f.tile_r) > MAX_JOIN_TILES
        ):
            note = f"a core has over {MAX_JOIN_TILES} tiles, which its second pass may miscount"
        else:
            return {}
        return {"vendor's tiling": note}

    def example(self, rng: np.random.Generator) -> CumsumCase:
        def length(octaves: float) -> int:
            return int(2 ** rng.uniform(0, octaves))

        m, n = length(rng.choice([1.5, 5])), length(rng.choice([1, 4, 8.5]))
        r = length(np.log2(2**15 / (m * np.sqrt(n))))
        types = CumsumCase.DTYPES[:3] if rng.random() < 0.6 else CumsumCase.DTYPES[3:]
        exclusive, reverse = map(bool, rng.integers(0, 2, 2))
        dtype = str(rng.choice(types))
        return CumsumCase(
            shape=(m, r, n), axis=1, dtype=dtype, exclusive=exclusive, reverse=reverse
        )

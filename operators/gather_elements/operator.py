"""GatherElements as the registry sees it."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from cost_models.chip import Chip
from cost_models.errors import CaseError
from operators.base import Operator, Provenance
from operators.case import Argument, Call, settled
from operators.edits import KernelEdit
from operators.gather_elements.case import GatherCase
from operators.gather_elements.edits import kernel_edits
from operators.gather_elements.fields import GatherElementsFields
from operators.gather_elements.heuristic import baseline, heuristic, route
from operators.gather_elements.templates.last_axis.many_rows import BATCH, ONE_INDEX, SCALAR_ROWS
from operators.gather_elements.templates.last_axis.scalar_split import SCALAR_SPLIT
from operators.gather_elements.templates.last_axis.sliced_rows import X_RESIDENT, X_SLICED
from operators.gather_elements.templates.scalar import SCALAR
from operators.gather_elements.templates.transposed.template import TRANSPOSED
from operators.template import Template
from operators.tiling import Tiling


class GatherElements(Operator[GatherCase, GatherElementsFields]):
    name = "gather_elements"
    vendor_names = ("GatherElementsV2",)
    vendor_type = "GatherElementsV2"
    api_names = ("Gather", "aclnnGather", "torch.gather")
    case_type = GatherCase
    families = ("Ascend910B", "Ascend910_93")
    background_topics = ("reached by aclnnGather",)
    default_chip = "Ascend910B2"
    provenance = Provenance(
        "hicann/ops-nn@e5c3fa9 index/gather_elements_v2",
        "9.0.0 or later. 8.5.0 has the same struct, but its key 1 lacks a wait for a store",
    )
    structs = dict.fromkeys((0, 1, 2), GatherElementsFields)
    templates = (
        SCALAR,
        TRANSPOSED,
        BATCH,
        ONE_INDEX,
        X_RESIDENT,
        X_SLICED,
        SCALAR_ROWS,
        SCALAR_SPLIT,
    )

    def heuristic(self, case: GatherCase, chip: Chip) -> Tiling[GatherElementsFields]:
        return heuristic(case, chip)

    def baseline(self, case: GatherCase, chip: Chip) -> Tiling[GatherElementsFields] | None:
        return baseline(case, chip)

    def template_of(
        self, tiling: Tiling[GatherElementsFields]
    ) -> Template[GatherCase, GatherElementsFields]:
        f = tiling.struct.last_axis
        if tiling.tiling_key != 2:
            return TRANSPOSED if tiling.tiling_key else SCALAR
        if f.scalar:
            return SCALAR_SPLIT if f.pieces > 0 else SCALAR_ROWS
        if f.rows_per_step > 1:
            return ONE_INDEX if f.one_index else BATCH
        return X_RESIDENT if f.x_slices == 1 else X_SLICED

    def arguments(self, case: GatherCase) -> tuple[Argument, ...]:
        x, index, y = super().arguments(case)
        return x, index._replace(below=case.x.length, run=case.index_run), y

    def keywords(self, call: Call) -> dict[str, Any]:
        if len(call.shapes) < 2:
            raise CaseError("the row has no shape for the index")
        shape, index_shape = call.shapes[:2]
        given = [call.attributes[n] for n in ("dim", "axis", "batch_dims") if n in call.attributes]
        known = {"shape": shape, "dtype": call.dtypes[0], "index_shape": index_shape}
        return settled(known, "axis", given[:1] or _likely_axes(shape, index_shape))

    def notes(self, case: GatherCase, chip: Chip) -> Mapping[str, str]:
        return {"reached by aclnnGather": route(case)}

    def unreached(self, case: GatherCase) -> str | None:
        answer, _, why = route(case).partition(", it ")
        return f"aclnnGather {why}" if answer == "no" else None

    def assumptions(
        self, case: GatherCase, baseline: Tiling[Any], tuned: Tiling[Any], tuned_us: float
    ) -> Mapping[str, str]:
        if {SCALAR, SCALAR_ROWS, SCALAR_SPLIT}.isdisjoint(map(self.template_of, (baseline, tuned))):
            return {}
        if case.index_run > 1:
            return {"indices": "scalar reads are priced for indices that are equal along each row"}
        hint = "; if they are equal along each row, give indices=rows" * (case.index.columns > 1)
        return {"indices": f"scalar reads are priced for uniformly random indices{hint}"}

    def kernel_edits(self, chip: Chip) -> Iterable[KernelEdit]:
        return kernel_edits(chip)

    def example(self, rng: np.random.Generator) -> GatherCase:
        def length(octaves: float) -> int:
            return int(2 ** rng.uniform(0, octaves))

        before = [length(3.5) for _ in range(rng.integers(0, 3))]
        after = [length(4) for _ in range(rng.choice([0, 0, 1, 2]))]
        octaves = 9 if after else 13
        indices = 1 if rng.random() < 0.2 else length(octaves)
        shape, index_shape = [*before, length(octaves), *after], [*before, indices, *after]
        # x may be longer than the index on any leading axis of key 2, or first in a merged run.
        axis = len(before)
        for longer in [*range(min(axis, 1) if after else axis), *[axis + 1] * bool(after)]:
            shape[longer] += int(rng.random() < 0.3)
        dtype = str(rng.choice(GatherCase.DTYPES))
        return GatherCase(
            shape=tuple(shape), index_shape=tuple(index_shape), axis=axis, dtype=dtype
        )


def _likely_axes(shape: tuple[int, ...], index_shape: tuple[int, ...]) -> list[int]:
    """Those on which the index is longer than x or, failing that, differs. The last comes first."""
    pairs = list(enumerate(zip(shape, index_shape, strict=False)))
    longer = [axis for axis, (x, index) in pairs if index > x]
    differing = [axis for axis, (x, index) in pairs if index != x]
    return (longer or differing or [axis for axis, (x, _) in pairs if x > 1] or [0])[::-1]

"""Transpose as the registry sees it."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from cost_models.chip import Chip
from cost_models.errors import CaseError
from cost_models.tensors import Tensor
from operators.base import Operator, Provenance
from operators.case import MAX_RANK, Argument, Call, settled
from operators.edits import KernelEdit, double_buffering
from operators.template import Template
from operators.tiling import Tiling
from operators.transpose.case import TransposeCase, fitting_perms
from operators.transpose.fields import GatherFields, PlainFields
from operators.transpose.heuristic import TEMPLATES, baseline, heuristic
from operators.transpose.templates.big_dim import BIG_DIM
from operators.transpose.templates.cut.template import CUT_ONCE, CUT_TWICE
from operators.transpose.templates.gather.heuristic import Gate, propose
from operators.transpose.templates.gather.template import GATHER

_BEST_PUBLISHED_TB_S = 1.23
"""Float32 1024x1024 in 6.83 us: simd_simt_matrix_transpose in cannmirror/asc-devkit@0da921b91."""


class Transpose(Operator[TransposeCase, Any]):
    name = "transpose"
    vendor_names = ("Transpose", "TransposeD")
    api_names = ("Permute", "aclnnPermute", "torch.permute")
    case_type = TransposeCase
    families = ("Ascend950",)
    default_chip = "Ascend950PR_9589"
    provenance = Provenance("hicann/ops-math@c419332 conversion/transpose", "8.5.0 or later")
    timed_templates = ("small_shape", "cut_once", "cut_twice", "tensor_move")
    background_topics = ("gather template",)
    only_moves_axes = True
    structs = dict.fromkeys(TEMPLATES, PlainFields) | {GATHER.key: GatherFields}
    templates = tuple(TEMPLATES.values())

    def heuristic(self, case: TransposeCase, chip: Chip) -> Tiling[Any]:
        return heuristic(case, chip)

    def baseline(self, case: TransposeCase, chip: Chip) -> Tiling[Any]:
        return baseline(case, chip)

    def template_of(self, tiling: Tiling[Any]) -> Template[TransposeCase, Any]:
        return TEMPLATES[tiling.tiling_key]

    def struct_name(self, key: int) -> str:
        return "GatherTransposeTilingData" if key == GATHER.key else "TransposeOpTilingData"

    def arguments(self, case: TransposeCase) -> tuple[Argument, ...]:
        x, y = super().arguments(case)
        return x, Argument(Tensor("perm", (len(case.perm),), "int32"), values=case.perm), y

    def keywords(self, call: Call) -> dict[str, Any]:
        shape = call.shapes[0]
        given = [call.attributes[name] for name in ("perm", "dims") if name in call.attributes]
        if not given and not call.output_shapes:
            raise CaseError("the row has neither a perm nor an output shape")
        perms = given[:1] or fitting_perms(shape, call.output_shapes[0])
        return settled({"shape": shape, "dtype": call.dtypes[0]}, "perm", perms)

    def notes(self, case: TransposeCase, chip: Chip) -> Mapping[str, str]:
        gate, _ = propose(case, chip)
        return {"gather template": gate.value}

    def reduced(self, case: TransposeCase) -> TransposeCase:
        dtype = f"uint{8 * case.item_bytes}"
        return TransposeCase(shape=case.axes.shape, perm=case.axes.perm, dtype=dtype)

    def assumptions(
        self, case: TransposeCase, baseline: Tiling[Any], tuned: Tiling[Any], tuned_us: float
    ) -> Mapping[str, str]:
        rate = 2 * case.size_bytes / tuned_us / 1e6
        if tuned == baseline or tuned.tiling_key != GATHER.key or rate <= _BEST_PUBLISHED_TB_S:
            return {}
        return {
            "extrapolation": f"the winner is predicted at {rate:.2f} TB/s, read plus write; the "
            f"best published transposition in UB reaches {_BEST_PUBLISHED_TB_S}"
        }

    def misjudgement(self, case: TransposeCase, chip: Chip, better: Tiling[Any]) -> str | None:
        gate, _ = propose(case, chip)
        missed = better.tiling_key == GATHER.key and gate is not Gate.TAKEN
        return f"gather template {gate.value}" if missed else None

    def kernel_edits(self, chip: Chip) -> Iterable[KernelEdit]:
        single_buffered = (CUT_ONCE, CUT_TWICE, BIG_DIM)
        return [double_buffering(template, chip.ub_bytes) for template in single_buffered]

    def example(self, rng: np.random.Generator) -> TransposeCase:
        rank = int(rng.integers(1, MAX_RANK + 1))
        octaves = rng.dirichlet(np.ones(rank)) * rng.uniform(3, 13)
        shape = tuple(int(2**octave + rng.random() * 1.5) for octave in octaves)
        moved = rank - int(rng.random() < 0.3)
        perm = (*rng.permutation(moved).tolist(), *range(moved, rank))
        return TransposeCase(shape=shape, perm=perm, dtype=str(rng.choice(TransposeCase.DTYPES)))

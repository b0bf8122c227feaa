"""Transpose as the registry sees it."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from cost_models.chip import Chip
from operators.base import Operator, Template
from operators.case import MAX_RANK
from operators.tiling import Tiling
from operators.transpose import heuristic as vendor
from operators.transpose.case import TransposeCase
from operators.transpose.fields import GatherFields, PlainFields
from operators.transpose.gather_heuristic import propose


class Transpose(Operator[TransposeCase, Any]):
    name = "transpose"
    vendor_names = ("TransposeD", "Permute", "aclnnPermute")
    case_type = TransposeCase
    families = ("Ascend950",)
    default_chip = "Ascend950PR_9589"
    structs = dict.fromkeys(vendor.TEMPLATES, PlainFields) | {vendor.GATHER.key: GatherFields}
    templates = tuple(vendor.TEMPLATES.values())

    def heuristic(self, case: TransposeCase, chip: Chip) -> Tiling[Any]:
        return vendor.heuristic(case, chip)

    def baseline(self, case: TransposeCase, chip: Chip) -> Tiling[Any]:
        return vendor.baseline(case, chip)

    def template_of(self, tiling: Tiling[Any]) -> Template[TransposeCase, Any]:
        return vendor.TEMPLATES[tiling.tiling_key]

    def notes(self, case: TransposeCase, chip: Chip) -> Mapping[str, str]:
        gate, _ = propose(case, chip)
        return {"gather template": gate.value}

    def example(self, rng: np.random.Generator) -> TransposeCase:
        rank = int(rng.integers(1, MAX_RANK + 1))
        octaves = rng.dirichlet(np.ones(rank)) * rng.uniform(3, 13)
        shape = tuple(int(2**octave + rng.random() * 1.5) for octave in octaves)
        moved = rank - int(rng.random() < 0.3)
        perm = (*rng.permutation(moved).tolist(), *range(moved, rank))
        return TransposeCase(shape=shape, perm=perm, dtype=str(rng.choice(TransposeCase.DTYPES)))

"""Keys 10002 and 10003: an N-dimensional DMA loads a tile in output order, into a single buffer.

Both hold whole the output positions after `out_cut`, and pad the runs that start there. Cut once
also holds the input axes from `in_cut` on; cut twice holds only `in_factor` steps of that axis.
"""

import itertools
import math
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from cost_models.arith import Amount, align_down, where
from cost_models.chip import Chip
from cost_models.copies import MAX_BURSTS, Copy
from cost_models.emulator import Core
from cost_models.tensors import ITEM_BYTES
from operators.knobs import (
    Extent,
    Knobs,
    Rule,
    at_most,
    branch,
    cores_over,
    fits_ub,
    size_of,
)
from operators.tiling import Tiling
from operators.transpose.case import Axes, TransposeCase
from operators.transpose.fields import NDDMA_RANK, PlainFields
from operators.transpose.templates import plain
from operators.transpose.templates.cut import kernel
from operators.transpose.templates.options import factors, fitted_factors
from operators.transpose.templates.tiles import (
    Extents,
    bursts,
    padded_bytes,
    padded_strides,
    tile_count,
)


class CutTemplate(plain.Tiled):
    @abstractmethod
    def input_cuts(self, case: TransposeCase, chip: Chip, out_cut: int) -> Iterator[Knobs]:
        """Tables of the input side's knobs."""

    @abstractmethod
    def input_rules(self, axes: Axes, knobs: Knobs) -> Iterator[Rule]: ...

    @abstractmethod
    def block_count(self, axes: Axes, target: Extents, out_cut: int) -> Amount:
        """The steps of a store's innermost level."""

    @abstractmethod
    def loops_over_stores(self, axes: Axes, target: Extents) -> Amount:
        """For a tile cut at the last of five positions, whether the DMA is a level short."""

    def extents(self, axes: Axes, knobs: Knobs) -> list[Amount]:
        in_cut, out_cut = knobs["in_cut"], knobs["out_cut"]
        extents: list[Amount] = [
            length if axis >= in_cut or axis in axes.perm[out_cut:] else 1
            for axis, length in enumerate(axes.shape)
        ]
        if plain.IN_FACTOR in self.knobs:
            extents[in_cut] = knobs["in_factor"]
        extents[axes.perm[out_cut]] = knobs["out_factor"]
        return extents

    def tile_bytes(self, case: TransposeCase, knobs: Knobs) -> Amount:
        target = case.axes.by_position(self.extents(case.axes, knobs))
        return padded_bytes(target, knobs["out_cut"], case.item_bytes)

    def space(self, case: TransposeCase, chip: Chip) -> Iterator[Knobs]:
        axes, room = case.axes, plain.usable_ub_bytes(chip)
        for cut, length in enumerate(axes.out_shape if 1 < axes.rank <= NDDMA_RANK else ()):
            step_bytes = axes.out_strides[axes.perm[cut]] * case.item_bytes
            for table in self.input_cuts(case, chip, cut):
                extents = self.extents(axes, {**table, "out_factor": length})
                runs = math.prod(axes.by_position(extents)[:cut])
                most = np.minimum(align_down(room // runs) // step_bytes, length - 1)
                sizes = [np.minimum(size, most) for size in factors(length, step_bytes, room)]
                others = tile_count(axes.shape, extents)
                sizes += fitted_factors(length, step_bytes, most, others, chip)
                if size_of(table := branch(table, "out_factor", sizes)):
                    yield self.with_cores(case, chip, table)

    def rules(self, case: TransposeCase, chip: Chip, knobs: Knobs) -> Iterator[Rule]:
        axes, cut, factor = case.axes, knobs["out_cut"], knobs["out_factor"]
        yield Rule(1 < axes.rank <= NDDMA_RANK, f"{self.name} needs 2 to 5 axes that do not merge")
        yield plain.names_axis("out_cut", knobs, axes)
        yield from self.input_rules(axes, knobs)
        yield Rule(
            factor < axes.out_shape[cut],
            "out_factor {} must be under its axis's length {}, or the store sends padding as data",
            (factor, axes.out_shape[cut]),
        )
        yield fits_ub(self.tile_bytes(case, knobs), plain.usable_ub_bytes(chip))
        target = axes.by_position(self.extents(axes, knobs))
        yield at_most("a store's block count", self.block_count(axes, target, cut), MAX_BURSTS)
        yield from plain.nddma_rules(target)
        yield from self.core_rules(axes, chip, knobs)

    def copies(self, case: TransposeCase, knobs: Knobs) -> tuple[Copy, Copy]:
        axes, item, cut = case.axes, case.item_bytes, knobs["out_cut"]
        extents = self.extents(axes, knobs)
        target = axes.by_position(extents)
        load = plain.element_loads(case, extents, axes.by_axis(padded_strides(target, cut, item)))
        calls = load.calls
        if cut > plain.DMA_LEVELS:
            one_by_one = axes.out_shape[0] * tile_count(axes.out_shape[1:], target[1:])
            calls = calls + (one_by_one - calls) * self.loops_over_stores(axes, target)
        return load, bursts("y", axes.out_shape, cut, knobs["out_factor"], item, calls)

    def _tiling(
        self, case: TransposeCase, chip: Chip, knobs: Knobs, **own: Amount
    ) -> Tiling[PlainFields]:
        axes, cut, factor = case.axes, knobs["out_cut"], knobs["out_factor"]
        own |= {"in_cut": knobs["in_cut"], "out_cut": cut, "out_factor": factor}
        own |= {"out_tail": axes.out_shape[cut] % factor} | self._shapes(axes, knobs, "main")
        tiles = self.tiles(axes, knobs)
        return plain.plain_tiling(self.key, axes, chip, knobs["cores"], tiles, **own)

    def _shapes(self, axes: Axes, knobs: Knobs, kind: str, *short: int) -> dict[str, Extents]:
        """The two shape fields of the tiles that hold the remainder of these axes."""
        extents = self.extents(axes, knobs)
        for axis in short:
            extents[axis] = axes.shape[axis] % extents[axis]
        added = (1,) * (NDDMA_RANK - axes.rank)
        source, target = (*added, *extents), (*added, *axes.by_position(extents))
        return {f"{kind}_source": source, f"{kind}_target": target}


class CutOnce(CutTemplate):
    name = "cut_once"
    key = 10002
    knobs = (
        plain.OUT_CUT,
        replace(plain.IN_CUT, meaning="The first input axis that a tile holds whole"),
        plain.OUT_FACTOR,
        cores_over(Extent("tiles", lambda case, _, knobs: CUT_ONCE.tiles(case.axes, knobs))),
    )

    def input_cuts(self, case: TransposeCase, chip: Chip, out_cut: int) -> Iterator[Knobs]:
        # Starting at an axis that the output side holds anyway gives the next axis's tile.
        held = case.axes.perm[out_cut:]
        for in_cut in range(case.axes.rank + 1):
            if in_cut not in held:
                yield {"out_cut": out_cut, "in_cut": in_cut}

    def input_rules(self, axes: Axes, knobs: Knobs) -> Iterator[Rule]:
        yield at_most("in_cut", knobs["in_cut"], axes.rank)

    def block_count(self, axes: Axes, target: Extents, out_cut: int) -> Amount:
        return target[out_cut - 1] if out_cut else 1

    def loops_over_stores(self, axes: Axes, target: Extents) -> Amount:
        return True

    def grid_order(self, axes: Axes) -> Sequence[int]:
        return axes.perm

    def build(self, case: TransposeCase, chip: Chip, knobs: Knobs) -> Tiling[PlainFields]:
        tail = self._shapes(case.axes, knobs, "corner", case.axes.perm[knobs["out_cut"]])
        return self._tiling(case, chip, knobs, **tail)

    def recover(self, case: TransposeCase, chip: Chip, tiling: Tiling[PlainFields]) -> Knobs:
        axes, f = case.axes, tiling.struct
        source = f.main_source[-axes.rank :]  # the kernel never reads the input's cut index
        partial = (axis for axis in axes.perm[: f.out_cut] if source[axis] < axes.shape[axis])
        return _recovered(f) | {"in_cut": max(partial, default=-1) + 1}

    def kernel(self, core: Core, key: int, fields: PlainFields, dtype: str) -> None:
        kernel.cut_once(core, fields, ITEM_BYTES[dtype])


class CutTwice(CutTemplate):
    name = "cut_twice"
    key = 10003
    knobs = (
        plain.OUT_CUT,
        plain.IN_CUT,
        plain.IN_FACTOR,
        plain.OUT_FACTOR,
        cores_over(Extent("tiles", lambda case, _, knobs: CUT_TWICE.tiles(case.axes, knobs))),
    )

    def input_cuts(self, case: TransposeCase, chip: Chip, out_cut: int) -> Iterator[Knobs]:
        axes, room = case.axes, plain.usable_ub_bytes(chip)
        for axis in axes.perm[:out_cut]:
            sizes = factors(axes.shape[axis], axes.in_strides[axis] * case.item_bytes, room)
            yield branch({"out_cut": out_cut, "in_cut": axis}, "in_factor", sizes)

    def input_rules(self, axes: Axes, knobs: Knobs) -> Iterator[Rule]:
        in_cut, out_cut = knobs["in_cut"], knobs["out_cut"]
        message = "input axis {} must come before position {} in the output"
        yield Rule(in_cut in axes.perm[:out_cut], message, (in_cut, out_cut))
        yield at_most("in_factor", knobs["in_factor"], axes.shape[in_cut])

    def block_count(self, axes: Axes, target: Extents, out_cut: int) -> Amount:
        count, whole = 1, True
        for position in reversed(range(out_cut)):
            count = count * (1 + (target[position] - 1) * whole)
            whole = whole & (target[position] == axes.out_shape[position])
        return count

    def loops_over_stores(self, axes: Axes, target: Extents) -> Amount:
        return math.prod(target[k] < axes.out_shape[k] for k in range(1, NDDMA_RANK))

    def grid_order(self, axes: Axes) -> Sequence[int]:
        return range(axes.rank)

    def busiest_elements(self, axes: Axes, extents: Extents, tiles: Amount) -> Amount:
        full, size = _full_tiles(axes, extents), math.prod(extents)
        tails = np.maximum(tile_count(axes.shape, extents) - full, 1)
        mean_tail = (axes.elements - full * size) / tails
        return tiles * size - np.maximum(tiles - full, 0) * (size - mean_tail)  # full ones go first

    def build(self, case: TransposeCase, chip: Chip, knobs: Knobs) -> Tiling[PlainFields]:
        axes, in_axis, out_axis = case.axes, knobs["in_cut"], case.axes.perm[knobs["out_cut"]]
        extents = self.extents(axes, knobs)
        first = _full_tiles(axes, extents)
        own: dict[str, Amount] = {"main_last": first - 1, "in_factor": knobs["in_factor"]}
        own["in_tail"] = axes.shape[in_axis] % knobs["in_factor"]
        kinds = {"in_tail": [in_axis], "out_tail": [out_axis], "corner": [in_axis, out_axis]}
        for kind, short in kinds.items():
            own |= self._shapes(axes, knobs, kind, *short)
            steps = itertools.starmap(divmod, zip(axes.shape, extents, strict=True))
            count = math.prod(rest > 0 if k in short else n for k, (n, rest) in enumerate(steps))
            own[f"{kind}_first"] = where(count, first, 0)
            own[f"{kind}_last"] = where(count, first + count - 1, 0)
            first += count
        return self._tiling(case, chip, knobs, **own)

    def recover(self, case: TransposeCase, chip: Chip, tiling: Tiling[PlainFields]) -> Knobs:
        f = tiling.struct
        factor = f.main_source[f.in_cut - f.rank]
        return _recovered(f) | {"in_cut": f.in_cut, "in_factor": factor}

    def kernel(self, core: Core, key: int, fields: PlainFields, dtype: str) -> None:
        kernel.cut_twice(core, fields, ITEM_BYTES[dtype])


def _full_tiles(axes: Axes, extents: Extents) -> Amount:
    return math.prod(length // extent for length, extent in zip(axes.shape, extents, strict=True))


def _recovered(fields: PlainFields) -> dict[str, int]:
    cut = fields.out_cut
    factor = min(fields.main_target[cut - fields.rank], fields.out_shape[cut] - 1)
    return {"out_cut": cut, "out_factor": factor, "cores": fields.cores}


CUT_ONCE: CutOnce = CutOnce()
CUT_TWICE: CutTwice = CutTwice()

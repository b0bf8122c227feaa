"""The vendor's choice among the seven templates, its choice within the plain ones, and repairs."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from cost_models.arith import Amount, align_up, cdiv
from cost_models.chip import Chip
from cost_models.tensors import Array
from operators.knobs import Knobs, first_broken
from operators.template import Template
from operators.tiling import Tiling
from operators.transpose.case import Axes, TransposeCase
from operators.transpose.fields import NDDMA_RANK, PlainFields
from operators.transpose.templates.big_dim import BIG_DIM
from operators.transpose.templates.cut.template import CUT_ONCE, CUT_TWICE, CutTemplate
from operators.transpose.templates.gather.heuristic import Gate, propose
from operators.transpose.templates.gather.template import GATHER
from operators.transpose.templates.n_last import N_LAST
from operators.transpose.templates.plain import Tiled, usable_ub_bytes
from operators.transpose.templates.small_shape import SMALL_SHAPE
from operators.transpose.templates.tensor_move import TENSOR_MOVE
from operators.transpose.templates.tiles import padded_bytes

TEMPLATES: Mapping[int, Template[TransposeCase, Any]] = {
    GATHER.key: GATHER,
    **{t.key: t for t in (TENSOR_MOVE, SMALL_SHAPE, CUT_ONCE, CUT_TWICE, N_LAST, BIG_DIM)},
}

_SMALL_BYTES = 4_000_000
_LONG_ROW = 32
_BUSY_SHARE = 0.9

OfFactor: TypeAlias = Callable[[Amount], Amount]


def heuristic(case: TransposeCase, chip: Chip) -> Tiling[Any]:
    tiling = _dispatch(case, chip)
    # The vendor checks no instruction limit. Only a UB larger than any real one reaches them.
    rules = TEMPLATES[tiling.tiling_key].rules(case, chip, tiling.knobs or {})
    if not tiling.fault and (broken := first_broken(rules)):
        return replace(tiling, fault=f"instruction_limit: {broken}")
    return tiling


def baseline(case: TransposeCase, chip: Chip) -> Tiling[Any]:
    """The vendor's tiling or, if its tile is too large, the nearest one that is not."""
    vendor = heuristic(case, chip)
    if not vendor.fault:
        return vendor
    template = TEMPLATES[vendor.tiling_key]
    if not isinstance(template, CutTemplate):
        modest = baseline(case, replace(chip, ub_bytes=chip.ub_bytes // 2))
        return TEMPLATES[modest.tiling_key].tiling(case, chip, modest.knobs or {})
    for kept, knobs in _repairs(template, case, chip, vendor.knobs or {}):
        knobs = {**knobs, "cores": min(kept.tiles(case.axes, knobs), chip.cores)}
        if not first_broken(kept.rules(case, chip, knobs)):
            return kept.tiling(case, chip, knobs)
    raise AssertionError("the last repair tried, single runs, fits any UB")


def _repairs(
    template: CutTemplate, case: TransposeCase, chip: Chip, knobs: Knobs
) -> Iterator[tuple[CutTemplate, Knobs]]:
    """Lower one factor as little as possible. Failing that, hold fewer axes whole."""

    def lowered(template: CutTemplate, knobs: Knobs, name: str) -> tuple[CutTemplate, Knobs]:
        tried = _up_to(min(knobs[name], chip.ub_bytes))
        fits = template.tile_bytes(case, {**knobs, name: tried}) <= usable_ub_bytes(chip)
        return template, {**knobs, name: int(tried[fits].max(initial=1))}

    axes = case.axes
    yield lowered(template, knobs, "out_factor")
    if template is CUT_TWICE:
        yield lowered(template, knobs, "in_factor")
    for in_cut in range(knobs["in_cut"], axes.rank + 1):
        for out_cut in range(knobs["out_cut"], axes.rank):
            fewer = {
                "in_cut": in_cut,
                "out_cut": out_cut,
                "out_factor": axes.out_shape[out_cut] - 1,
            }
            yield lowered(CUT_ONCE, fewer, "out_factor")


def _dispatch(case: TransposeCase, chip: Chip) -> Tiling[Any]:
    axes = case.axes
    gate, knobs = propose(case, chip)
    if gate is Gate.TAKEN:
        return GATHER.tiling(case, chip, knobs)
    if axes.rank == 1:
        cores = chip.cores if axes.elements >= chip.cores else 1
        piece = usable_ub_bytes(chip) // case.item_bytes // 2
        return TENSOR_MOVE.tiling(case, chip, {"cores": cores, "in_factor": piece})
    if case.size_bytes < _SMALL_BYTES:
        return _small_shape(case, chip)
    if axes.keeps_last and axes.shape[-1] >= _LONG_ROW:
        return _n_last(case, chip)
    return _cut(case, chip) if axes.rank <= NDDMA_RANK else _big_dim(case, chip)


class _Search(NamedTuple):
    """The vendor's ways to lower a factor, given the tile count and the fit at each factor."""

    cores: int
    tiles: OfFactor
    fits: OfFactor = lambda factor: factor > 0

    def fitting(self, most: int) -> Array:
        tried = _up_to(most)
        return tried[self.fits(tried)]

    def largest(self, most: int) -> int:
        return int(self.fitting(most).max(initial=1))

    def balance(self, most: int) -> int:
        """The smallest factor that makes no more full waves of tiles."""
        tried = self.fitting(most)
        same = tried[self.tiles(tried) // self.cores == self.tiles(most) // self.cores]
        return int(same.min()) if same.size else self.largest(most)

    def spread(self, most: int) -> int:
        """The largest factor that keeps most cores busy, or as many as any factor does."""
        tried = self.fitting(most)
        tiles = self.tiles(tried)
        wanted = min(_BUSY_SHARE * self.cores, tiles.max(initial=0))
        return int(tried[tiles >= wanted].max(initial=1))


def _up_to(most: int) -> Array:
    return np.arange(1, most + 1)


def _cut_point(
    shape: tuple[int, ...], room: int, may_pass: Callable[[int], bool] = lambda axis: True
) -> tuple[int, int]:
    """Take whole axes from the inside while they fit: where that ends, and the steps left there."""
    axis = len(shape) - 1
    while axis > 0 and room >= shape[axis] and may_pass(axis):
        room //= shape[axis]
        axis -= 1
    return axis, room


def _on_all_cores(
    template: Tiled, case: TransposeCase, chip: Chip, **knobs: int
) -> Tiling[PlainFields]:
    cores = min(template.tiles(case.axes, knobs), chip.cores)
    return template.tiling(case, chip, {**knobs, "cores": cores})


def _with_unread(tiling: Tiling[PlainFields], **fields: Any) -> Tiling[PlainFields]:
    """Add what the vendor's host leaves in fields that the kernel never reads."""
    return replace(tiling, struct=replace(tiling.struct, **fields))


def _small_shape(case: TransposeCase, chip: Chip) -> Tiling[PlainFields]:
    tiling, axes = SMALL_SHAPE.tiling(case, chip, {"cores": chip.cores}), case.axes
    if axes.rank > NDDMA_RANK:
        return tiling
    shape = tuple(length * (axis != axes.perm[0]) for axis, length in enumerate(axes.shape))
    wide = Axes(shape, axes.perm).expanded(NDDMA_RANK)
    source, target = wide.shape, wide.out_shape
    return _with_unread(
        tiling, main_source=source, main_target=target, corner_source=source, corner_target=target
    )


def _n_last(case: TransposeCase, chip: Chip) -> Tiling[PlainFields]:
    shape, item, room_bytes = case.axes.shape, case.item_bytes, usable_ub_bytes(chip) // 2

    def search(cut: int) -> _Search:
        later = shape[cut + 1 :]
        return _Search(
            chip.cores,
            lambda factor: math.prod(shape[:cut]) * cdiv(shape[cut], factor),
            lambda factor: padded_bytes((factor, *later), len(later), item) <= room_bytes,
        )

    cut, most = _cut_point(shape, room_bytes // item, lambda k: math.prod(shape[:k]) >= chip.cores)
    if search(cut).tiles(most) < chip.cores:
        tried = search(cut).fitting(most)
        factor = int(tried[search(cut).tiles(tried) >= _BUSY_SHARE * chip.cores].max(initial=1))
    else:
        while not search(cut).fits(1):
            cut, most = cut + 1, shape[cut + 1]
        factor = search(cut).balance(search(cut).largest(most))
    return _on_all_cores(N_LAST, case, chip, in_cut=cut, in_factor=factor)


def _big_dim(case: TransposeCase, chip: Chip) -> Tiling[PlainFields]:
    shape = case.axes.out_shape
    cut, room = _cut_point(
        shape,
        usable_ub_bytes(chip) // case.item_bytes,
        lambda k: k > len(shape) - NDDMA_RANK and math.prod(shape[:k]) > chip.cores,
    )
    search = _Search(chip.cores, lambda factor: math.prod(shape[:cut]) * cdiv(shape[cut], factor))
    most = min(room, shape[cut])
    factor = search.spread(most) if search.tiles(most) < chip.cores else search.balance(most)
    return _on_all_cores(BIG_DIM, case, chip, out_cut=cut, out_factor=factor)


def _cut(case: TransposeCase, chip: Chip) -> Tiling[PlainFields]:
    """Give the input side the square root of UB, and the output side what that leaves."""
    axes, item, room_bytes = case.axes, case.item_bytes, usable_ub_bytes(chip)
    in_cut, in_factor = _cut_point(axes.shape, math.isqrt(room_bytes // item))
    in_length, in_position = axes.shape[in_cut], axes.perm.index(in_cut)
    held = axes.by_position([*[1] * in_cut, in_factor, *axes.shape[in_cut + 1 :]])
    left = tuple(map(cdiv, axes.out_shape, held))
    out_cut, out_factor = _cut_point(left, room_bytes // item // math.prod(held))

    def fits(position: int, scale: int = 1) -> OfFactor:
        step_bytes = scale * math.prod(axes.out_shape[position + 1 :]) * item
        runs = math.prod(held[:position])
        return lambda factor: align_up(factor * step_bytes) * runs <= room_bytes

    def scale(position: int) -> int:
        return in_factor if position == in_position else 1

    rows = math.prod(left[:out_cut])
    search = _Search(
        chip.cores, lambda f: rows * cdiv(left[out_cut], f), fits(out_cut, scale(out_cut))
    )
    if search.tiles(out_factor) > chip.cores:  # otherwise the padding goes unchecked
        out_factor = search.balance(out_factor)

    if out_cut > in_position:
        if (tiles := search.tiles(out_factor)) < chip.cores:
            others = tiles // left[in_position]
            # The vendor checks the fit at the input axis's number, as if that were a position.
            wrong_fit = fits(in_cut, scale(in_cut))
            search = _Search(chip.cores, lambda f: others * cdiv(in_length, f), wrong_fit)
            in_factor = search.spread(in_factor)
        template: CutTemplate = CUT_TWICE
    else:
        length, out_factor = axes.out_shape[out_cut], out_factor * scale(out_cut)
        if cdiv(length, out_factor) < chip.cores:
            search = _Search(chip.cores, lambda f: rows * cdiv(length, f), fits(out_cut))
            out_factor = search.spread(out_factor)
        out_factor, template = min(out_factor, length - 1), CUT_ONCE

    knobs = {"in_cut": in_cut, "in_factor": in_factor, "out_cut": out_cut, "out_factor": out_factor}
    tiling = _on_all_cores(template, case, chip, **knobs)
    tiling = _with_unread(tiling, in_factor=in_factor, in_tail=in_length % in_factor)
    if (needed := template.tile_bytes(case, knobs)) <= room_bytes:
        return tiling
    fault = f"ub_overflow: the padded tile needs {needed} bytes, but its buffer has {room_bytes}"
    return replace(tiling, fault=fault)

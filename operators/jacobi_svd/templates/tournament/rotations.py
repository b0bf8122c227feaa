"""The kernel's float32 arithmetic, in place on all of UB.

Intermediate rows pass through the same scratch as on the device. Regions that a bad pitch makes
overlap therefore spoil each other here too.
"""

from typing import NamedTuple

import numpy as np

from cost_models.errors import KernelFault
from cost_models.tensors import Array
from operators.jacobi_svd.templates.tournament.layout import (
    FLOAT_BYTES,
    LEFT,
    REPEAT,
    RIGHT,
    UbLayout,
    UbRows,
)
from operators.jacobi_svd.templates.tournament.schedule import Step

_NEGLIGIBLE = 1e-10


class Bucket(NamedTuple):
    """Rows of one matrix, and the side of UB that holds them."""

    side: int
    start: int
    rows: int


def begin(layout: UbLayout, bucket: Bucket, columns: int, ub: Array) -> None:
    """Complete a bucket fresh from A: clear its tails, start U as the identity, measure norms."""
    w, u = layout.w(bucket.side), layout.u(bucket.side, bucket.rows)
    for row in range(1, bucket.rows + 1):
        end = w.start + row * w.pitch
        ub[end - layout.tail(columns) : end] = 0
    identity = ub[u.start : u.start + bucket.rows * u.pitch]
    identity[:] = 0
    identity[bucket.start :: u.pitch + 1] = 1
    _measure(layout, bucket, ub)


def finish(layout: UbLayout, bucket: Bucket, ub: Array) -> None:
    """Turn a bucket's norms into S and its working rows into V."""
    norms = _measure(layout, bucket, ub)
    w = _view(ub, layout.w(bucket.side), bucket.rows)
    w /= norms[:, None, None]


def rotate(layout: UbLayout, left: Bucket, right: Bucket, step: Step, ub: Array) -> None:
    """Make each pair of working rows orthogonal, and turn U and the running norms with them."""
    i, j = step
    w = layout.w(left.side), layout.w(right.side)
    u = layout.u(left.side, left.rows), layout.u(right.side, right.rows)
    left_norms, right_norms = ub[layout.norms(left.side) :], ub[layout.norms(right.side) :]

    xx, yy = np.square(left_norms[i]), np.square(right_norms[j])
    xy = _dot(layout, _view(ub, w[0], left.rows)[i], _view(ub, w[1], right.rows)[j], ub)
    sin, cos = _angle(yy - xx, xy)
    sin2, cos2, shift = sin * sin, cos * cos, 2 * xy * sin * cos
    left_norms[i] = np.sqrt(xx * cos2 + yy * sin2 - shift)
    right_norms[j] = np.sqrt(xx * sin2 + yy * cos2 + shift)

    sines, cosines = _view(ub, layout.sines, len(i)), _view(ub, layout.cosines, len(i))
    sines[...], cosines[...] = sin[:, None, None], cos[:, None, None]
    for left_rows, right_rows in (w, u):
        xs, ys = _view(ub, left_rows, left.rows), _view(ub, right_rows, right.rows)
        x, y, scratch = xs[i], ys[j], layout.scratch(LEFT, left_rows)
        new_x, new_y = _view(ub, scratch, len(i)), _view(ub, layout.scratch(RIGHT, scratch), len(i))
        new_x[...] = y * sines
        new_y[...] = y * cosines
        ub[scratch.start : scratch.start + len(i) * scratch.pitch] *= -1
        new_x += x * cosines
        new_y += x * sines
        xs[i], ys[j] = new_x, new_y


def _angle(gap: Array, dot: Array) -> tuple[Array, Array]:
    """Sine and cosine, from the gap between the squared norms. The longer row ends on the left."""
    tau = gap / (dot + dot)
    tangent = np.sign(tau) / (np.abs(tau) + np.sqrt(1 + tau * tau))
    cos = 1 / np.sqrt(1 + tangent * tangent)
    sin = cos * tangent
    swap = gap >= 0
    sin, cos = np.where(swap, cos, sin), np.where(swap, -sin, cos)
    skip = np.minimum(np.abs(gap), np.abs(dot)) < _NEGLIGIBLE
    sin[skip], cos[skip] = 0, 1
    return sin, cos


def _measure(layout: UbLayout, bucket: Bucket, ub: Array) -> Array:
    w = _view(ub, layout.w(bucket.side), bucket.rows)
    norms = ub[layout.norms(bucket.side) :][: bucket.rows]
    norms[:] = np.sqrt(_dot(layout, w, w, ub))
    return norms


def _dot(layout: UbLayout, x: Array, y: Array, ub: Array) -> Array:
    """Row by row, summed first over the repeats and then over the lanes."""
    products = _view(ub, layout.scratch(LEFT, layout.w(LEFT)), len(x))
    products[...] = x * y
    sums: Array = np.add.reduce(np.add.reduce(products, axis=1), axis=1)
    return sums


def _view(ub: Array, rows: UbRows, count: int) -> Array:
    """Indexed by row, repeat and lane."""
    start, pitch, repeats = rows
    if (end := start + (count - 1) * pitch + repeats * REPEAT) > len(ub):
        raise KernelFault(
            f"a vector instruction reaches byte {end * FLOAT_BYTES} of UB, which has {ub.nbytes}"
        )
    strides = pitch * FLOAT_BYTES, REPEAT * FLOAT_BYTES, FLOAT_BYTES
    return np.ndarray((count, repeats, REPEAT), ub.dtype, ub, start * FLOAT_BYTES, strides)

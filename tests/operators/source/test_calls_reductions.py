"""Reductions agree with NumPy in all of their forms."""

import numpy as np

from tests.operators.source.bench import (
    BITS,
    COUNT,
    FIRST_LANES,
    Bench,
    Lanes,
    in_forms,
    needs_compiler,
)

pytestmark = needs_compiler
bench = Bench()

STRIDES = "$pitch, $a_block, $a_repeat"
FUNCTIONS = {"Sum": np.sum, "Max": np.max, "Min": np.min}
VALUE_INDEX, INDEX_VALUE, ONLY_VALUE, ONLY_INDEX = range(4)


def start(t):
    """Small whole numbers sum exactly in any order, and tie for an extreme."""
    t.a[:] = t.rng.integers(-20, 21, t.a.size)
    t.call()
    return t.dst.view(f"u{t.dst.itemsize}")


def groups(lanes, values, size):
    """For each group with a live lane: its repeat, its number there, its values and their lanes."""
    numbers = lanes.flat // size
    for number in np.unique(numbers):
        own = numbers == number
        yield *divmod(number, lanes.width // size), values[own], lanes.lane[own]


def reduces(statement, function, group, forms=(1, 2, 3)):
    @bench.holds(statement)
    def _(t):
        lanes = Lanes(t, t.a.itemsize, forms)
        size = {"pair": 2, "block": lanes.width // 8, "repeat": lanes.width}[group]
        start(t)
        pitch = t.draw("pitch", 1, 3) * lanes.width // size
        for repeat, number, values, _ in groups(lanes, t.a[lanes.at("a")], size):
            t.dst[repeat * pitch + number] = function(values)


def mask_first(name, more=""):
    return in_forms(f"{name}(dst, a", STRIDES + more, has_count=False)


def repeats_first(name):
    return in_forms(f"{name}(dst, a", STRIDES, order="$repeats, {mask}", has_count=False)


reduces(mask_first("WholeReduceSum"), np.sum, "repeat")
reduces(mask_first("ReduceRepeat<ReduceType::SUM>"), np.sum, "repeat")
reduces(repeats_first("PairReduceSum"), np.sum, "pair")
reduces(mask_first("ReducePairElem<ReduceType::SUM>"), np.sum, "pair")
reduces(
    "RepeatReduceSum(dst, a, $repeats, $mask, 0, $a_block, $pitch, $a_repeat)",
    np.sum,
    "repeat",
    [FIRST_LANES],
)
for kind, function in FUNCTIONS.items():
    reduces(repeats_first(f"BlockReduce{kind}"), function, "block")
    reduces(mask_first(f"ReduceDataBlock<ReduceType::{kind.upper()}>"), function, "block")

for kind, find in {"Max": np.argmax, "Min": np.argmin}.items():

    @bench.holds(mask_first(f"WholeReduce{kind}", ", ReduceOrder($order)"))
    def _(t, find=find):
        lanes = Lanes(t, t.a.itemsize, (1, 2, 3))
        indices, order, pitch = start(t), t.draw("order", 0, 3), t.draw("pitch", 1, 3)
        for repeat, _, values, where in groups(lanes, t.a[lanes.at("a")], lanes.width):
            at, best = repeat * pitch, find(values)
            if order == ONLY_VALUE:
                t.dst[at] = values[best]
            elif order == ONLY_INDEX:
                t.dst.view(np.uint32)[at] = where[best]
            else:
                t.dst[2 * at + order], indices[2 * at + 1 - order] = values[best], where[best]

    @bench.holds(
        in_forms(f"Reduce{kind}(dst, a, scratch.ReinterpretCast<T>()", "$a_repeat, $index").replace(
            "$count);", "$count, bool($index));"
        )
    )
    def _(t, find=find):
        lanes, indices = Lanes(t, t.a.itemsize, [COUNT, FIRST_LANES, BITS]), start(t)
        values = t.a[lanes.at("a", block=1)]
        t.dst[0] = values[find(values)]
        if t.draw("index", 0, 1):
            indices[1] = lanes.flat[find(values)]

    for reader in ("GetReduceMaxMinCount", "GetReduceRepeatMaxMinSpr"):

        @bench.holds(
            f"""auto each = scratch.ReinterpretCast<T>();
            WholeReduce{kind}(each, a, $mask, $repeats, 1, 1, $a_repeat);
            {reader}(dst(0), dst(1))"""
        )
        def _(t, find=find):
            lanes, indices = Lanes(t, t.a.itemsize, [FIRST_LANES]), start(t)
            values = t.a[lanes.at("a", block=1)]
            t.dst[0], indices[1] = values[find(values)], lanes.flat[find(values)]


@bench.holds(in_forms("ReduceSum(dst, a, scratch.ReinterpretCast<T>()", "$a_repeat"))
def a_sum_of_everything_lands_in_the_first_element(t):
    lanes = Lanes(t, t.a.itemsize, [COUNT, FIRST_LANES, BITS])
    start(t)
    t.dst[0] = t.a[lanes.at("a", block=1)].sum(dtype=float)


for reader in ("GetAccVal<T>", "GetReduceRepeatSumSpr<T>"):

    @bench.holds(f"ReduceSum(dst, a, b, $count); dst.SetValue(5, {reader}())", name=reader[:-3])
    def _(t):
        start(t)
        t.dst[[0, 5]] = t.a[: t.draw("count", 1, 2000)].sum(dtype=float)


@bench.holds(
    """AscendCUtils::SetMask<T>($mask); WholeReduceSum<T, false>(dst, a, 0, 1, 1, 1, 8);
    int64_t bits = GetAccVal(); dst.SetValue(1, *(float*)&bits)""",
    ["float"],
    name="registers",
)
def the_registers_can_be_used_directly(t):
    start(t)
    t.dst[:2] = t.a[: t.draw("mask", 1, 64)].sum()


@bench.holds("WholeReduceSum(dst, a, 128, 1, 1, 1, 8)", ["half"], name="tree")
def halves_are_summed_in_pairs_and_rounded_at_each_level(t):
    t.call()
    terms = t.a[:128]
    while terms.size > 1:
        terms = terms[::2] + terms[1::2]
    t.dst[0] = terms[0]


@bench.each_property()
def test_a_call_agrees_with_numpy(claim, tmp_path):
    bench.check(claim, tmp_path)

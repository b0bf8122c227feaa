"""Elementwise calls, casts, comparisons and selections agree with NumPy in all of their forms."""

from itertools import product

import numpy as np
from ml_dtypes import finfo

from tests.operators.source.bench import (
    BINARY,
    COUNT,
    FIRST_LANES,
    REALS,
    UNARY,
    Bench,
    Lanes,
    in_forms,
    is_real,
    needs_compiler,
)

pytestmark = needs_compiler
bench = Bench()

NUMBERS = *REALS, "int16_t", "int32_t"
WORDS = "int16_t", "uint16_t", "int32_t", "uint32_t"
MIXED = *REALS, "half>float"


def relu(x):
    return np.maximum(x, 0)


def wide(values):
    return values.astype(np.float32) if is_real(values.dtype) else values


def add_special_values(t, *views):
    for view in views:
        if is_real(view.dtype):
            view[t.rng.integers(view.size, size=200)] = np.resize([np.inf, -np.inf, np.nan, 1], 200)


def elementwise(name, operands, function, types, is_exact=True):
    """The function takes the operands after `dst` and, if it has room, what `dst` held."""
    text = {"a": "a", "ab": "a, b", "as": "a, b.GetValue(0)"}[operands]

    @bench.holds(in_forms(f"{name}(dst, {text}", BINARY if "b" in operands else UNARY), types)
    def _(t):
        lanes = Lanes(t, max(t.a.itemsize, t.dst.itemsize))
        add_special_values(t, t.a, t.b[1:])
        t.call()
        at = lanes.at("dst")
        inputs = [t.b[:1] if n == "s" else getattr(t, n)[lanes.at(n)] for n in operands]
        if not isinstance(function, np.ufunc) and function.__code__.co_argcount > len(inputs):
            inputs.append(t.dst[at])
        t.dst[at] = function(*map(wide, inputs))
        if not is_exact:
            t.allow_rounding()


def saturated(values):
    return np.clip(np.nan_to_num(np.rint(values)), -128, 127)


elementwise("Abs", "a", np.abs, REALS)
elementwise("Exp", "a", np.exp, REALS, is_exact=False)
elementwise("Ln", "a", np.log, REALS, is_exact=False)
elementwise("Not", "a", np.invert, WORDS[:2])
elementwise("Reciprocal", "a", np.reciprocal, REALS)
elementwise("Relu", "a", relu, (*REALS, "int32_t"))
elementwise("Rsqrt", "a", lambda a: 1 / np.sqrt(a), REALS)
elementwise("Sqrt", "a", np.sqrt, REALS)
elementwise("Adds", "as", np.add, NUMBERS)
elementwise("Muls", "as", np.multiply, NUMBERS)
elementwise("Maxs", "as", np.maximum, NUMBERS)
elementwise("Mins", "as", np.minimum, NUMBERS)
elementwise("LeakyRelu", "as", lambda a, s: np.where(a < 0, a * s, a), REALS)
elementwise("Axpy", "as", lambda a, s, old: a * s + old, MIXED)
elementwise("Add", "ab", np.add, NUMBERS)
elementwise("Sub", "ab", np.subtract, NUMBERS)
elementwise("Mul", "ab", np.multiply, NUMBERS)
elementwise("Div", "ab", np.divide, REALS)
elementwise("Max", "ab", np.maximum, NUMBERS)
elementwise("Min", "ab", np.minimum, NUMBERS)
elementwise("And", "ab", np.bitwise_and, WORDS[:2])
elementwise("Or", "ab", np.bitwise_or, WORDS[:2])
elementwise("AddRelu", "ab", lambda a, b: relu(a + b), REALS)
elementwise("SubRelu", "ab", lambda a, b: relu(a - b), REALS)
elementwise("AddReluCast", "ab", lambda a, b: relu(a + b), ["float>half"])
elementwise("SubReluCast", "ab", lambda a, b: relu(a - b), ["float>half"])
elementwise("MulCast", "ab", lambda a, b: saturated(a * b), ["half>int8_t"])
elementwise("MulAddDst", "ab", lambda a, b, old: a * b + old, MIXED)
elementwise("FusedMulAdd", "ab", lambda a, b, old: a * old + b, REALS)
elementwise("FusedMulAddRelu", "ab", lambda a, b, old: relu(a * old + b), REALS)
elementwise("MulAddRelu", "ab", lambda a, b, old: relu(a * old + b), REALS)

for name, shift in {"ShiftLeft": np.left_shift, "ShiftRight": np.right_shift}.items():

    @bench.holds(in_forms(f"{name}(dst, a, T($by)", UNARY), WORDS)
    def _(t, shift=shift):
        lanes, by = Lanes(t, t.a.itemsize), t.draw("by", 0, 8 * t.a.itemsize)
        t.call()
        t.dst[lanes.at("dst")] = shift(t.a[lanes.at("a")].astype(np.int64), by)


@bench.holds(f"ShiftRight(dst, a, T($by), $mask, $repeats, {UNARY}, true)", ["int16_t", "int32_t"])
def a_shift_may_round(t):
    lanes, by = Lanes(t, t.a.itemsize, [FIRST_LANES]), t.draw("by", 1, 15)
    t.call()
    t.dst[lanes.at("dst")] = np.floor(t.a[lanes.at("a")] / 2**by + 0.5)


@bench.holds("Add(a, a, b, $count); Muls(dst, a, T(2), $count)", name="in place")
def a_source_may_be_the_destination(t):
    count = t.draw("count", 0, 2000)
    t.call()
    t.a[:count] += t.b[:count]
    t.dst[:count] = 2 * t.a[:count]


@bench.holds(
    f"""if ($form == 1) SetVectorMask<T>($mask);
    if ($form == 2) SetVectorMask<T>($high, $low);
    if ($form == 3) SetMaskCount(), SetVectorMask<T, MaskMode::COUNTER>($count);
    Add<T, false>(dst, a, b, MASK_PLACEHOLDER, $repeats, {BINARY});
    SetMaskNorm(); ResetMask(); Abs<T, false>(b, b, MASK_PLACEHOLDER, 1, {{}})""",
    name="SetVectorMask",
)
def the_mask_register_lasts_until_it_is_reset(t):
    lanes = Lanes(t, t.a.itemsize, [1, 2, 3])
    t.call()
    t.dst[lanes.at("dst")] = t.a[lanes.at("a")] + t.b[lanes.at("b")]
    t.b[: lanes.width] = abs(t.b[: lanes.width])


@bench.holds(
    """using L = const LocalTensor<T>&;
    void (*masked)(L, L, L, uint64_t, uint8_t, const BinaryRepeatParams&) = Sub;
    void (*counted)(L, L, const T&, const int32_t&) = Muls<T>;
    masked(dst, a, b, $mask, 1, {}); counted(a, a, 2, $count)""",
    name="addresses",
)
def a_call_can_be_passed_to_a_function(t):
    mask, count = t.draw("mask", 1, 64), t.draw("count", 1, 500)
    t.call()
    t.dst[:mask] = (t.a - t.b)[:mask]
    t.a[:count] *= 2


@bench.holds("SetMaskCount(); Abs(a, a, 3); Abs<T, false>(dst, b, MASK_PLACEHOLDER, 2, {})")
def a_count_form_leaves_normal_mode_and_a_full_mask(t):
    t.call()
    count = 512 // t.a.itemsize
    t.a[:3], t.dst[:count] = abs(t.a[:3]), abs(t.b[:count])


NONE, RINT, FLOOR, CEIL, ROUND, TRUNC, ODD = range(7)


def between(exact, below, above, is_below_even, mode):
    """Each mode, as a choice between the two values on either side."""
    lead = (exact - below) - (above - exact)
    goes_up = {
        FLOOR: False,
        CEIL: True,
        TRUNC: exact < 0,
        ROUND: (lead > 0) | ((lead == 0) & (exact > 0)),
        ODD: is_below_even,
    }.get(mode, (lead > 0) | ((lead == 0) & ~is_below_even))
    return np.where(goes_up, above, below)


def to_whole(exact, mode):
    return between(exact, np.floor(exact), np.ceil(exact), np.floor(exact) % 2 == 0, mode)


def to_real(exact, dtype, mode):
    near = exact.astype(np.float64).astype(dtype)
    lower, upper = (np.nextafter(near, np.array(end, dtype)) for end in (-np.inf, np.inf))
    below = np.where(near.astype(float) > exact, lower, near)
    above = np.where(near.astype(float) < exact, upper, near)
    is_even = below.view(f"u{below.itemsize}") % 2 == 0
    return between(exact, below.astype(float), above.astype(float), is_even, mode)


CASTS = """float>half float>bfloat16_t float>float float>int16_t float>int32_t float>int64_t
    half>float half>int8_t half>uint8_t half>int16_t half>int32_t bfloat16_t>float
    bfloat16_t>int32_t int8_t>half uint8_t>half int16_t>half int16_t>float int32_t>float
    int32_t>int16_t int32_t>int64_t int64_t>int32_t int64_t>float"""


@bench.holds(in_forms("Cast(dst, a, RoundMode($mode)", UNARY), CASTS.split())
def casts_round_and_saturate(t):
    lanes = Lanes(t, max(t.a.itemsize, t.dst.itemsize))
    mode = t.draw("mode", RINT if t.a.dtype == t.dst.dtype else NONE, ODD)
    if is_real(t.a.dtype):
        digits = t.rng.integers(-4096, 4096, t.a.size)  # Few enough that many are ties.
        t.a[::2] = (digits * 2.0 ** t.rng.integers(-26, 4, t.a.size))[::2]
    else:
        t.a >>= t.rng.integers(8 * t.a.itemsize, size=t.a.size).astype(t.a.dtype)
    t.call()
    exact = t.a[lanes.at("a")]
    exact = (exact.astype(float) if is_real(exact.dtype) else exact).astype(np.longdouble)
    if t.a.dtype == t.dst.dtype:
        result = to_whole(exact, mode)
    elif is_real(t.dst.dtype):
        result = to_real(exact, t.dst.dtype, mode)
    else:
        limits = np.iinfo(t.dst.dtype)
        result = np.clip(to_whole(exact, mode), limits.min, limits.max)
    t.dst[lanes.at("dst")] = result


@bench.holds("Cast(dst, a, RoundMode($mode), 3)", ["float>half"], name="Cast-overflow")
def only_a_mode_that_rounds_outwards_overflows(t):
    mode, most = t.draw("mode", NONE, ODD), float(finfo(t.dst.dtype).max)
    t.a[:3] = 1e6, -1e6, np.nan
    t.call()
    high = most if mode in (FLOOR, TRUNC, ODD) else np.inf
    t.dst[:3] = high, -most if mode in (CEIL, TRUNC, ODD) else -np.inf, np.nan


def nibbles(packed):
    return np.stack([packed << 4, packed], axis=1).view(np.int8).ravel() >> 4


@bench.holds(in_forms("Cast(dst, a, RoundMode::CAST_NONE", UNARY), ["int4b_t>half"])
def the_low_half_of_a_byte_comes_first(t):
    lanes = Lanes(t, 2, multiple=2)
    t.call()
    t.dst[lanes.at("dst")] = nibbles(t.a)[lanes.at("a", bits=4)]


@bench.holds(in_forms("Cast(dst, a, RoundMode::CAST_RINT", UNARY), ["half>int4b_t"])
def two_results_share_a_byte(t):
    lanes = Lanes(t, 2, multiple=2)
    t.call()
    results = nibbles(t.dst)
    results[lanes.at("dst", bits=4)] = np.clip(np.rint(t.a[lanes.at("a")]), -8, 7)
    t.dst[:] = results[::2] & 15 | results[1::2] << 4


for call, function in {
    "Cast(dst, a, RoundMode::CAST_NONE": lambda a, b: a,
    "AddDeqRelu(dst, a, b": lambda a, b: relu(a + b),
}.items():

    @bench.holds(f"SetDeqScale(half(0.375)); {call}, $count)", ["int32_t>half"])
    def _(t, function=function):
        count = t.draw("count", 1, 500)
        t.a >>= 16
        t.b >>= 16
        t.call()
        t.dst[:count] = function(t.a[:count], t.b[:count]) * 0.375


@bench.holds(
    """dst.SetValue(0, ToFloat(ToBfloat16(a.GetValue(0))));
    dst(1) = ScalarCast<float, int32_t, RoundMode::CAST_FLOOR>(a(1))""",
    ["float"],
    name="scalars",
)
def scalars_convert_as_tensors_do(t):
    t.call()
    t.dst[:2] = t.a[0].astype("bfloat16"), int(np.floor(t.a[1]))


RELATIONS = np.less, np.greater, np.equal, np.less_equal, np.greater_equal, np.not_equal

for name, second, strides in [
    ("Compare", "b", BINARY),
    ("CompareScalar", "b.GetValue(0)", UNARY),
    ("Compares", "b.GetValue(0)", UNARY),
]:

    @bench.holds(
        in_forms(f"{name}(dst, a, {second}, CMPMODE($mode)", strides),
        ["half>uint8_t", "float>uint8_t"],
    )
    def _(t, has_tensor=second == "b"):
        lanes = Lanes(t, t.a.itemsize, [COUNT, FIRST_LANES], multiple=256 // t.a.itemsize)
        t.numbers["count"] += t.rng.integers(lanes.width)  # It drops what is no whole repeat.
        t.a[:], t.b[:] = np.rint(t.a), np.rint(t.b)
        add_special_values(t, t.a, t.b)
        t.call()
        other = t.b[lanes.at("b")] if has_tensor else t.b[0]
        bits = RELATIONS[t.draw("mode", 0, 5)](t.a[lanes.at("a")], other)
        t.dst[: bits.size // 8] = np.packbits(bits, bitorder="little")


for (mode, second), kind in product(enumerate(["b", "b.GetValue(0)", "b"]), REALS):

    @bench.holds(in_forms(f"Select(dst, c, a, {second}, SELMODE({mode})", BINARY), [kind])
    def _(t, mode=mode):
        lanes = Lanes(t, t.a.itemsize)
        t.call()
        bits = np.unpackbits(t.c, bitorder="little")[lanes.flat if mode else lanes.lane]
        other = t.b[0] if mode == 1 else t.b[lanes.at("b")]
        t.dst[lanes.at("dst")] = np.where(bits, t.a[lanes.at("a")], other)


@bench.each_property()
def test_a_call_agrees_with_numpy(claim, tmp_path):
    bench.check(claim, tmp_path)

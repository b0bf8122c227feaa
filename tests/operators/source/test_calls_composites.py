"""Composite calls, sorts and transposes agree with NumPy."""

from itertools import cycle

import numpy as np
from scipy import special

from tests.operators.source.bench import REALS, Bench, is_real, needs_compiler

pytestmark = needs_compiler
bench = Bench()


def gelu(x):
    return x * special.expit(2 * np.sqrt(2 / np.pi) * (x + 0.044715 * x**3))


ANGLES = ["sin", "cos", "tan", "sinh", "cosh", "tanh"]
PLAIN = ["ceil", "floor", "trunc", "sign", "log", "log2", "log10", *ANGLES]
FUNCTIONS = {
    **{name.capitalize(): getattr(np, name) for name in PLAIN},
    **{f"A{name}": getattr(np, f"arc{name}") for name in ANGLES},
    "Round": np.rint,
    "Frac": lambda x: np.modf(x)[0],
    "Erf": special.erf,
    "Erfc": special.erfc,
    "Sigmoid": special.expit,
    "Silu": lambda x: x * special.expit(x),
    "Gelu": gelu,
    "FasterGelu": lambda x: x * special.expit(1.702 * x),
}
ENDINGS = cycle([", $count", ", scratch, $count", "", ", scratch"])


def composite(name, operands, function, types=REALS, ending=None):
    """The function takes `a` and `b`, whose first elements are the scalars."""
    for kind in types:
        own = next(ENDINGS) if ending is None else ending

        @bench.holds(f"{name}(dst, {operands}{own})", [kind])
        def _(t, is_counted="$count" in operands + own):
            count = t.draw("count", 1, 2000) if is_counted else t.dst.size
            t.call()
            wide = float if is_real(t.a.dtype) else t.a.dtype
            t.dst[:count] = function(t.a.astype(wide), t.b.astype(wide))[:count]
            if wide is float:
                t.allow_rounding(absolute=0.1)


for name, function in FUNCTIONS.items():
    composite(name, "a", lambda a, b, function=function: function(a))
composite("Swish", "a, $count, b(0)", lambda a, b: a * special.expit(b[0] * a), ending="")
composite("SwiGLU", "a, b, 1.5f", lambda a, b: a * b * special.expit(1.5 * b))
composite("GeGLU", "a, b", lambda a, b: a * gelu(b))
composite("Fmod", "a, b", np.fmod)
composite("Xor", "a, b", np.bitwise_xor, ["int16_t", "uint16_t"])
composite("ClampMax", "a, b(0)", lambda a, b: np.minimum(a, b[0]))
composite("ClampMin", "a, b(0)", lambda a, b: np.maximum(a, b[0]))
composite("Power", "a, b", np.power)
composite("Power", "a, b(0)", lambda a, b: a ** b[0])
composite("Power", "a(0), b", lambda a, b: a[0] ** b)
composite("Power", "a, 5", lambda a, b: a**5, ["int32_t"])

for sign, function in {"+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide}.items():

    @bench.holds(f"dst.SetSize($count); dst = a {sign} b", ["float"], name=f"a {sign} b")
    def an_operator_fills_its_destination(t, function=function):
        count = t.draw("count", 1, 2000)
        t.call()
        t.dst[:count] = function(t.a, t.b)[:count]


@bench.holds("dst = a & b; a = a | b", ["uint16_t"], name="a & b")
def operators_combine_bits(t):
    t.call()
    t.dst[:], t.a[:] = t.a & t.b, t.a | t.b


@bench.holds(
    """dst = a < b; dst[256] = a > b; dst[512] = a == b;
    dst[768] = a <= b; dst[1024] = a >= b; dst[1280] = a != b""",
    ["float>uint8_t"],
    name="a < b",
)
def a_relation_gives_bits(t):
    a, b = t.a[:], t.b[:] = np.rint(t.a), np.rint(t.b)
    t.call()
    t.dst[:1536] = np.packbits([a < b, a > b, a == b, a <= b, a >= b, a != b], bitorder="little")


def draw_matrix(t):
    """Gives the index of each element, in rows that are padded to blocks."""
    rows, columns = t.draw("rows", 1, 12), t.draw("columns", 1, 150)
    pitch = t.numbers["pitch"] = columns + -columns % (32 // t.a.itemsize)
    t.allow_rounding(absolute=0.1)
    t.call()
    return np.arange(rows)[:, None] * pitch + np.arange(columns)


SHAPE = "uint32_t shape[] = {$rows, $columns};"
for statement, function, axis in [
    *(
        (f"{SHAPE} Reduce{name}<T, Pattern::Reduce::{axes}>(dst, a, {lent}shape, true)", f, axis)
        for name, f in {"Sum": np.sum, "Max": np.max, "Min": np.min, "Mean": np.mean}.items()
        for axes, axis, lent in [("RA", 0, ""), ("AR", 1, "scratch, ")]
    ),
    ("Sum(dst, a, scratch, SumParams{$rows, $pitch, $columns})", np.sum, 1),
    ("Mean(dst, a, scratch, MeanParams{$rows, $pitch, $columns})", np.mean, 1),
]:

    @bench.holds(statement)
    def _(t, function=function, axis=axis):
        results = function(t.a[draw_matrix(t)].astype(float), axis)
        t.dst[: results.size] = results


@bench.holds("RmsNorm(dst, a, b, T(0.25), {1, $rows, $pitch, $columns})")
def rows_are_scaled_by_their_root_mean_square(t):
    at = draw_matrix(t)
    x = t.a[at].astype(float)
    t.dst[at] = x / np.sqrt((x * x).mean(1, keepdims=True) + 0.25) * t.b[at[0]]


for axis in (0, 1):

    @bench.holds(
        f"""static constexpr CumSumConfig config{{{axis}, false, true}};
        CumSum<T, config>(dst, b, a, scratch, {{$rows, $pitch}})""",
        ["float"],
    )
    def _(t, axis=axis):
        rows, pitch = len(draw_matrix(t)), t.numbers["pitch"]
        sums = t.a[: rows * pitch].reshape(rows, pitch).cumsum(axis, dtype=float)
        t.dst[: sums.size], t.b[:pitch] = sums.ravel(), sums[-1]


for name, sources in [("Select", "a, b(0)"), ("SelectWithBytesMask", "b(0), a")]:

    @bench.holds(f"{name}(dst, {sources}, c, scratch, {{$rows, $columns, 96}})")
    def a_byte_that_is_set_takes_the_second_source(t, has_scalar_first=sources[0] == "b"):
        rows, columns = t.draw("rows", 1, 20), t.draw("columns", 1, 96)
        t.c &= 1
        t.call()
        mask, count = t.c[: 96 * rows].reshape(rows, 96)[:, :columns].ravel(), rows * columns
        t.dst[:count] = np.where(mask == has_scalar_first, t.a[:count], t.b[0])


@bench.holds("SoftMax(dst, a, SoftMaxTiling{}, {$rows, $pitch, $rows, $columns})")
def softmax_leaves_out_the_padding(t):
    at = draw_matrix(t)
    t.dst[at] = special.softmax(t.a[at].astype(float), axis=1)


@bench.holds(
    "SoftMax(scratch.ReinterpretCast<T>(), dst, b, a, SoftMaxTiling{$rows, $pitch})", name="SoftMax"
)
def the_sum_and_the_maximum_of_a_row_each_fill_a_block(t):
    rows, block = len(draw_matrix(t)), 32 // t.a.itemsize
    x = t.a[: rows * t.numbers["pitch"]].reshape(rows, -1).astype(float)
    t.b[: rows * block] = x.max(1).repeat(block)
    t.dst[: rows * block] = np.exp(x - x.max(1, keepdims=True)).sum(1).repeat(block)


@bench.holds("Transpose(dst, a)", ["half", "uint16_t"])
def a_square_is_transposed(t):
    t.call()
    t.dst[:256] = t.a[:256].reshape(16, 16).T.ravel()


for kind, shape in {"NCHW2NHWC": "ncp", "NHWC2NCHW": "npc"}.items():

    @bench.holds(
        f"Transpose(dst, a, scratch, {{$n, $c, 2, $p, TransposeType::TRANSPOSE_{kind}}})",
        ("uint8_t", *REALS),
    )
    def _(t, shape=shape):
        sizes = [t.draw(axis, 1, 9) * (2 if axis == "p" else 1) for axis in shape]
        t.call()
        t.dst[: np.prod(sizes)] = t.a[: np.prod(sizes)].reshape(sizes).swapaxes(1, 2).ravel()


for lists, entry, call in [
    ("LocalTensor<T> to[16], from[16]", "", "TransDataTo5HD"),
    ("uint64_t to[16], from[16]", ".GetPhyAddr()", "TransDataTo5HD<T>"),
    ("auto to = scratch.ReinterpretCast<uint64_t>(), from = to[16]", "in UB", "TransDataTo5HD<T>"),
    ("T *to[16], *from[16]", "pointers", "TransDataTo5HDImpl"),
]:
    setting = {
        "in UB": "{}.SetValue(n, {}.GetPhyAddr())",
        "pointers": "{}[n] = (T*){}.GetPhyAddr()",
    }.get(entry, "{}[n] = {}" + entry)

    @bench.holds(
        f"""{lists}; for (int n = 0; n < 16; ++n) {{
            {setting.format("to", "dst[n * 32 / sizeof(T)]")};
            {setting.format("from", "a[n * $pitch * 32 / sizeof(T)]")}; }}
        {call}(to, from, {{$dst_high, $a_high, $repeats, $dst_repeat, $a_repeat}})""",
        ("uint8_t", *REALS),
        name=call.removesuffix("<T>"),
    )
    def sixteen_blocks_are_transposed(t):
        to, start = (view.reshape(256, -1) for view in (t.dst, t.a))
        rows, repeats = np.arange(16), t.draw("repeats", 1, 4)
        pitch, steps = (
            t.draw("pitch", 1, 9),
            (t.draw("dst_repeat", 16, 30), t.draw("a_repeat", 0, 9)),
        )
        halves = [slice(16 * t.draw(f"{side}_high", 0, 1), None) for side in ("dst", "a")]
        written, read = (slice(h.start, h.start + 16) if t.a.itemsize == 1 else ... for h in halves)
        t.call()
        for repeat in range(repeats) if repeats > 1 else [1]:
            matrix = start[rows * pitch + repeat * steps[1], read]
            to[rows + repeat * steps[0], written] = matrix.T.reshape(16, -1)


def records(view):
    """Scores and indices. Between them, a record of half has two bytes that mean nothing."""
    return view[:: 8 // view.itemsize], view.view(np.uint32)[1::2]


def expect_records(t, scores, indices):
    own_scores, own_indices = records(t.dst)
    own_scores[: scores.size], own_indices[: scores.size] = scores, indices
    t.unspecified[1 : 4 * scores.size : 4] = t.dst.itemsize == 2


PREPARED = "LocalTensor<T> ready; Concat(ready, a, b, 2 * $repeats);"
for statement, is_full in [
    ("Sort32(dst, a, c, $repeats)", False),
    ("Sort<T, false>(dst, a, c, b, $repeats)", False),
    (f"{PREPARED} Sort<T, true>(dst, ready, c, scratch.ReinterpretCast<T>(), $repeats)", True),
]:

    @bench.holds(statement, c="uint32_t")
    def equal_scores_keep_their_order(t, is_full=is_full):
        count = 32 * t.draw("repeats", 1, 32)
        t.a[:] = np.rint(t.a) + 0
        t.call()
        order = np.lexsort((-t.a[:count], np.arange(count) // (count if is_full else 32)))
        expect_records(t, t.a[order], t.c[order])


@bench.holds("Extract(dst, c, a, $repeats)", c="uint32_t")
def records_are_split(t):
    count = 32 * t.draw("repeats", 1, 32)
    t.call()
    t.dst[:count], t.c[:count] = (part[:count] for part in records(t.a))


LISTS = """uint16_t lengths[] = {$n0, $n1, $n2, $n3}; const uint32_t pitch = GetSortLen<T>($pitch);
    MrgSortSrcList<T> lists(a, a[pitch], a[2 * pitch], a[GetSortOffset<T>(3 * $pitch)]);"""
for statement in [
    """MrgSort(dst, lists, MrgSort4Info(lengths, $stops, $valid, 1));
    if ($stops) GetMrgSortResult(c(0), c(1), c(2), c(3))""",
    """uint32_t taken[4];
    if (!$stops) MrgSort(dst, lists, lengths, taken, $valid, 1);
    if ($stops) MrgSort<T, true>(dst, lists, lengths, taken, $valid, 1);
    for (int n = 0; $stops && n < 4; ++n) c(n) = taken[n]""",
]:

    @bench.holds(LISTS + statement, c="uint16_t")
    def a_merge_may_stop_at_the_end_of_a_list(t):
        count, (scores, indices) = int(t.rng.integers(2, 5)), records(t.a)
        t.numbers.update(valid=2**count - 1, pitch=101)
        lists = [101 * n + np.arange(t.draw(f"n{n}", 1, 101)) for n in range(4)][:count]
        for at in lists:
            scores[at] = np.sort(np.rint(scores[at]) + 0)[::-1]
        t.call()
        at = np.concatenate(lists)
        at = at[np.argsort(-scores[at], kind="stable")]
        if t.draw("stops", 0, 1):
            at = at[: np.isin(at, [own[-1] for own in lists]).argmax() + 1]
            t.c[:4] = np.bincount(at // 101, minlength=4)
        expect_records(t, scores[at], indices[at])


@bench.holds(f"{LISTS} MrgSort(dst, lists, MrgSort4Info(lengths, false, 15, $repeats))")
def each_repeat_merges_the_next_four_lists(t):
    length, (scores, indices) = t.draw("pitch", 1, 50), records(t.a)
    t.numbers.update({f"n{n}": length for n in range(4)})
    count = 4 * length * t.draw("repeats", 1, 5)
    scores[:count] = -np.sort(-scores[:count].reshape(-1, length)).ravel()
    t.call()
    order = np.lexsort((-scores[:count], np.arange(count) // (4 * length)))
    expect_records(t, scores[order], indices[order])


@bench.each_property()
def test_a_call_agrees_with_numpy(claim, tmp_path):
    bench.check(claim, tmp_path)

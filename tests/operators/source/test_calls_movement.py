"""Copies, fills and gathers agree with NumPy in all of their forms."""

import numpy as np

from tests.operators.source.bench import (
    BITS,
    COUNT,
    FIRST_LANES,
    REALS,
    UNARY,
    Bench,
    Lanes,
    in_forms,
    needs_compiler,
)

pytestmark = needs_compiler
bench = Bench()

WIDTHS = "uint8_t", "half", "float", "int64_t"
NUMBERS = *REALS, "int16_t", "int32_t"
BURSTS = "$bursts, $length, $from_gap, $to_gap"


def bursts(count, length, pitch):
    return np.arange(count)[:, None] * pitch + np.arange(length)


def whole_blocks(elements, view):
    return elements + -elements % (32 // view.itemsize)


for target, source in [("dst", "gm"), ("gm", "a"), ("dst", "a")]:

    @bench.holds(f"DataCopy({target}, {source}, $count)", WIDTHS)
    def a_count_is_rounded_down_to_blocks(t, target=target, source=source):
        count = t.draw("count", 0, 300)
        count -= count % (32 // t.a.itemsize)
        t.call()
        getattr(t, target)[:count] = getattr(t, source)[:count]

    @bench.holds(f"DataCopy({target}, {source}, {{{BURSTS}}})")
    def bursts_and_gaps_count_blocks(t, target=target, source=source):
        count, block = t.draw("bursts", 0, 6), 32 // t.a.itemsize
        length = t.draw("length", 1, 12) * block
        to, start = (length + t.draw(gap, 0, 3) * block for gap in ("to_gap", "from_gap"))
        t.call()
        values = getattr(t, source)[bursts(count, length, start)]
        getattr(t, target)[bursts(count, length, to)] = values


def draw_bytes(t, name, least, most):
    elements = t.draw(name, least, most)
    t.numbers[name] *= t.a.itemsize
    return elements


for params, value in [(f"{BURSTS}, 0", "b.GetValue(0)"), (BURSTS, "$bits")]:

    @bench.holds(
        f"DataCopyPad(dst, gm[$start], {{{params}}}, {{$pads, $left, $right, {value}}})", WIDTHS
    )
    def a_load_pads_each_burst_to_blocks(t):
        count, length = t.draw("bursts", 1, 5), draw_bytes(t, "length", 1, 70)
        block, is_bare = 32 // t.a.itemsize, t.rng.random() < 0.3
        left, right = (t.draw(side, 0, 0 if is_bare else block) for side in ("left", "right"))
        t.numbers["bits"] = int(t.b.view(f"i{t.b.itemsize}")[0])
        t.call()
        pitch = length + draw_bytes(t, "from_gap", 0, 9)
        rows = t.gm[t.draw("start", 0, 9) + bursts(count, length, pitch)]
        room = whole_blocks(left + length + right, t.dst)
        at = bursts(count, room, room + t.draw("to_gap", 0, 2) * block)
        t.dst[at] = t.b[0] if left or right else rows[:, :1]
        t.unspecified[at] = not t.draw("pads", 0, 1) and bool(left or right)
        data = at[:, left : left + length]
        t.dst[data], t.unspecified[data] = rows, False

    @bench.holds(f"DataCopyPad(gm[$start], a, {{{params}}})", WIDTHS)
    def a_store_writes_exactly_its_bytes(t):
        count, length = t.draw("bursts", 1, 5), draw_bytes(t, "length", 1, 70)
        t.call()
        pitch = whole_blocks(length, t.a) + t.draw("from_gap", 0, 2) * 32 // t.a.itemsize
        at = bursts(count, length, length + draw_bytes(t, "to_gap", 0, 9))
        t.gm[t.draw("start", 0, 9) + at] = t.a[bursts(count, length, pitch)]


for kind, combine, ending in [
    ("Add", np.add, "SetAtomicNone"),
    ("Max", np.maximum, "SetAtomicNone"),
    ("Min", np.minimum, "DisableDmaAtomic"),
]:

    @bench.holds(
        f"""SetAtomic{kind}<T>(); DataCopyPad(gm, a, {{1, $length, 0, 0, 0}}); {ending}();
        DataCopy(gm[512], b, 32)""",
        (*NUMBERS, "bfloat16_t", "int8_t"),
        name=f"SetAtomic{kind}",
    )
    def _(t, combine=combine):
        count = draw_bytes(t, "length", 1, 500)
        t.call()
        t.gm[:count], t.gm[512:544] = combine(t.gm[:count], t.a[:count]), t.b[:32]


@bench.holds(
    "gm.SetValue($i, a.GetValue($j)); dst.SetValue($i, gm.GetValue(600 + $j))",
    WIDTHS,
    name="GetValue",
)
def the_scalar_unit_reaches_both_memories(t):
    i, j = t.draw("i", 0, 400), t.draw("j", 0, 400)
    t.call()
    t.gm[i], t.dst[i] = t.a[j], t.gm[600 + j]


for name in ("InitOutput", "InitGlobalMemory", "Fill"):

    @bench.holds(
        f"""TBuf<> rest;
        rooms.pipe.InitBuffer(rest, TOTAL_UB_SIZE - 5 * Rooms::kBytes - $spare * 32);
        {name}(gm, $count, b.GetValue(0))"""
    )
    def global_memory_is_filled_through_what_is_spare(t):
        t.draw("spare", 1, 300)
        t.call()
        t.gm[: t.draw("count", 0, 2000)] = t.b[0]


@bench.holds(
    """T* local = (T*)dst.GetPhyAddr(); T* global = gm.GetPhyAddr();
    DataCopyGM2UBImpl(local, global, {1, 1, 0, 0});
    DataCopyPadGm2UBImpl(local + 8, global + $start, {1, 32, 0, 0, 0}, {});
    PipeBarrier<PIPE_ALL>();
    DataCopyUB2GMImpl(global + 100, local, {1, 2, 0, 0});
    DataCopyPadUB2GMImpl(global + 200, local + 8, {1, 12, 0, 0, 0})""",
    ["float"],
    name="pointers",
)
def the_library_copies_through_pointers(t):
    start = t.draw("start", 0, 50)
    t.call()
    t.dst[:8], t.dst[8:16] = t.gm[:8], t.gm[start : start + 8]
    t.gm[100:116], t.gm[200:203] = t.dst[:16], t.dst[8:11]


@bench.holds(in_forms("Copy(dst, a", UNARY, has_count=False), NUMBERS)
def a_copy_follows_its_strides(t):
    lanes = Lanes(t, t.a.itemsize, (1, 2))
    t.call()
    t.dst[lanes.at("dst")] = t.a[lanes.at("a")]


@bench.holds(
    in_forms("Duplicate(dst, b.GetValue(0)", "$dst_block, $dst_repeat"), (*NUMBERS, "bfloat16_t")
)
def a_scalar_fills_the_live_lanes(t):
    lanes = Lanes(t, t.a.itemsize)
    t.call()
    t.dst[lanes.at("dst")] = t.b[0]


@bench.holds(in_forms("CreateVecIndex(dst, T($first)", "$dst_block, $dst_repeat"), NUMBERS)
def lanes_are_numbered(t):
    lanes = Lanes(t, t.a.itemsize, [COUNT, FIRST_LANES, BITS])
    t.call()
    t.dst[lanes.at("dst")] = t.draw("first", -50, 50) + lanes.flat


for name in ("ArithProgression", "Arange"):

    @bench.holds(f"{name}(dst, T($first), T($step), $count)", NUMBERS)
    def _(t):
        count = t.draw("count", 1, 600)
        t.call()
        t.dst[:count] = t.draw("first", -50, 50) + t.draw("step", 0, 3) * np.arange(count)


@bench.holds("Brcb(dst, a, $repeats, {$dst_block, $dst_repeat})")
def each_element_fills_a_block(t):
    lanes = Lanes(t, t.a.itemsize, [FIRST_LANES], multiple=256 // t.a.itemsize)
    t.call()
    t.dst[lanes.at("dst")] = t.a[lanes.flat * t.a.itemsize // 32]


for name, axis, scratch in [("Broadcast", 0, ""), ("BroadCast", 1, ", scratch")]:

    @bench.holds(
        f"""uint32_t to[] = {{$rows, $columns}}, from[] = {{$rows, $columns}}; from[{axis}] = 1;
        {name}<T, 2, {axis}>(dst, a, to, from{scratch})""",
        WIDTHS[:3],
    )
    def _(t, axis=axis):
        shape = t.draw("rows", 1, 20), t.draw("columns", 1, 70)
        t.call()
        source = np.expand_dims(t.a[: shape[1 - axis]], axis)
        t.dst[: np.prod(shape)] = np.broadcast_to(source, shape).ravel()


@bench.holds(in_forms("Gather(dst, a, c, $base", "$dst_repeat"), c="uint32_t")
def offsets_count_bytes(t):
    lanes, base = Lanes(t, t.a.itemsize), draw_bytes(t, "base", 0, 40)
    picks = t.rng.integers(2000, size=t.c.size)
    t.c[:] = picks * t.a.itemsize
    t.call()
    t.dst[lanes.at("dst", block=1)] = t.a[base + picks[lanes.flat]]


@bench.holds("Gatherb(dst, a, c, $repeats, {$dst_block, $dst_repeat})", c="uint32_t")
def whole_blocks_are_gathered(t):
    lanes = Lanes(t, t.a.itemsize, [FIRST_LANES], multiple=256 // t.a.itemsize)
    picks = t.rng.integers(256, size=t.c.size)
    t.c[:] = 32 * picks
    t.call()
    t.dst[lanes.at("dst")] = t.a.reshape(256, -1)[picks[: 8 * t.numbers["repeats"]]].ravel()


for pattern in ("c", "uint8_t($pattern)"):

    @bench.holds(
        f"""uint64_t kept; GatherMask(dst, a, {pattern}, $counts, $count,
            {{$a_block, $repeats, $a_repeat, $c_repeat}}, kept);
        b.SetValue(0, float(kept))""",
        c="uint32_t",
    )
    def _(t, has_bits=pattern == "c"):
        block, count = 32 // t.a.itemsize, t.draw("count", 1, 200)
        lane = np.arange(count if t.draw("counts", 0, 1) else 8 * block)
        repeat = np.arange(t.draw("repeats", 1, 4))[:, None]
        blocks = repeat * t.draw("a_repeat", 0, 20) + lane // block * t.draw("a_block", 1, 2)
        t.call()
        values = t.a[blocks * block + lane % block]
        if has_bits:
            bits = np.unpackbits(t.c.view(np.uint8), bitorder="little").astype(bool)
            kept = values[bits[repeat * 256 * t.draw("c_repeat", 0, 2) + lane]]
        else:
            fixed = [(0, 2), (1, 2), (0, 4), (1, 4), (2, 4), (3, 4), (0, 1)]
            first, step = fixed[t.draw("pattern", 1, 7) - 1]
            kept = values[:, first::step].ravel()
        t.dst[: kept.size], t.b[0] = kept, kept.size


@bench.each_property()
def test_a_call_agrees_with_numpy(claim, tmp_path):
    bench.check(claim, tmp_path)

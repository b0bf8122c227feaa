"""Runs statements of Ascend C, many to a program, since a build costs far more than a run."""

import re
import shutil
import zlib
from collections import defaultdict
from collections.abc import Callable
from functools import cached_property
from string import Template
from typing import NamedTuple

import numpy as np
import pytest
from ml_dtypes import bfloat16

from cost_models.instructions import instruction_names
from operators.source import child, compiler

needs_compiler = pytest.mark.skipif(not shutil.which("g++"), reason="needs g++")

CHIP = "chip", "Ascend910B2", "Ascend910B", 48, 196352, 192 * 2**20, 16 * 2**20, 16384
MTE2, VECTOR, MTE3, SCALAR = range(4)
REALS = "half", "float"
DTYPES = {
    **{"half": np.float16, "float": np.float32, "bfloat16_t": bfloat16, "int4b_t": np.uint8},
    **{f"{u}int{n}_t": f"{u}int{n}" for u in ("", "u") for n in (8, 16, 32, 64)},
}
ROOM_BYTES, TRIALS, MOST_NUMBERS = 8192, 32, 24
OPERANDS = "dst", "a", "b", "c", "gm"

_PROGRAM = Template("""#include "kernel_operator.h"
using namespace AscendC;
$preamble
$functions
void emu::launch_statement() {
    void (*const kernels[])(GM_ADDR, GM_ADDR) = {$names};
    const auto kernel = kernels[whole_argument(0)];
    ::emu::launcher(whole_argument(1), kernel)(tensor(0), tensor(1));
}
""")
SETTING = """GlobalTensor<float> in, out;
    in.SetGlobalBuffer((float*)x); out.SetGlobalBuffer((float*)y);
    TPipe pipe; TBuf<> first, second; pipe.InitBuffer(first, 1024); pipe.InitBuffer(second, 1024);
    auto a = first.Get<float>(), b = second.Get<float>();"""


class Kernels:
    """Bodies of kernels that take `x` and `y`, each on one line so that faults can be placed."""

    def __init__(self, preamble=""):
        self.preamble, self.bodies = preamble, []

    def add(self, body):
        self.bodies.append(" ".join(body.split()))
        return len(self.bodies) - 1

    @cached_property
    def text(self):
        functions = (
            f"void k{n}(GM_ADDR x, GM_ADDR y) {{ {b}; }}" for n, b in enumerate(self.bodies)
        )
        names = ", ".join(f"k{n}" for n in range(len(self.bodies)))
        return _PROGRAM.substitute(
            preamble=self.preamble, functions="\n".join(functions), names=names
        )

    @cached_property
    def program(self):
        flags = "-O0", "-D__CCE_AICORE__=220", "-D__NPU_ARCH__=2201"
        path = compiler.program({"k.cpp": self.text}, ["k.cpp"], "kernel", *flags)
        return child.Executable(path, ("k.cpp",), "the launch")

    def place(self, number):
        return f"k.cpp:{self.text[: self.text.index(f'void k{number}(')].count(chr(10)) + 1}"

    def ask(self, number, *lines, cores=1, auto_sync=True):
        request = [CHIP, ("task", "run"), ("trace", 10**6, 10**6), ("junk", 1)]
        request += [("auto_sync", auto_sync), ("argument", number), ("argument", cores), *lines]
        return child.ask(self.program, request, child.Allowance(cpu_s=20, idle_s=1))

    def trace(self, number, *lines, **options):
        tensors = [("tensor", name, 16384, 1, "") for name in "xy"]
        return self.ask(number, *tensors, *lines, **options)

    def run(self, number, folder, x, y, *lines, **options):
        """Gives what `x` and `y` hold afterwards, and the reply."""
        given = {"x": x, "y": y}
        request = [("values", 1)]
        for name, array in given.items():
            array.tofile(folder / name)
            request += [("tensor", name, array.nbytes, 1, folder / name)]
            request += [("save", name, folder / name)]
        reply = self.ask(number, *request, *lines, **options)
        return *(np.fromfile(folder / n, a.dtype).reshape(a.shape) for n, a in given.items()), reply


class Step(NamedTuple):
    node: int
    place: list
    kind: str
    pipe: int
    subject: int
    first: int
    second: int
    placements: list
    sharers: float

    @property
    def uses(self):
        return sum(count for _, count in self.placements)


def steps(reply):
    return [Step(*step) for step in reply["steps"]]


def instructions(reply):
    syncs = "set", "wait", "give", "take", "drain"
    return [step for step in steps(reply) if step.pipe == VECTOR and step.kind not in syncs]


def is_real(dtype):
    return np.dtype(dtype).kind not in "iu"


class Trial:
    """The memory of one core. A property sets its inputs, says `call`, and writes what it expects.

    `dst`, `a`, `b` and `c` are in UB, and start random. The statement has the numbers as `$name`.
    """

    def __init__(self, rng, types):
        self.rng, self.types, self.numbers = rng, types, defaultdict(int)
        self.memory = rng.integers(256, size=(len(OPERANDS), ROOM_BYTES), dtype=np.uint8)
        self.views = [room.view(DTYPES[t]) for room, t in zip(self.memory, types, strict=True)]
        self.dst, self.a, self.b, self.c, self.gm = self.views
        self.unspecified = np.zeros(self.dst.size, bool)
        self.tolerance = 0, 0
        for view in self.views:
            if is_real(view.dtype):
                view[:] = rng.normal(0, 3, view.size)

    def draw(self, name, least, most):
        self.numbers[name] = int(self.rng.integers(least, most + 1))
        return self.numbers[name]

    def call(self):
        self.before = self.memory.copy()

    def allow_rounding(self, absolute=0):
        """A few units in the last place of `dst`, or of a float that it was computed in."""
        relative = {"float16": 2e-3, "bfloat16": 2e-2}.get(self.dst.dtype.name, 2e-6)
        self.tolerance = relative, relative * absolute

    def check(self, memory):
        for name, expected, room in zip(OPERANDS, self.views, memory, strict=True):
            got = room.view(expected.dtype)
            agrees = got.view(f"u{got.itemsize}") == expected.view(f"u{got.itemsize}")
            if is_real(got.dtype):
                agrees |= np.isnan(got) & np.isnan(expected)
            if name == "dst":
                agrees |= self.unspecified
            if name == "dst" and any(self.tolerance):
                agrees |= np.isclose(got.astype(float), expected.astype(float), *self.tolerance)
            at = np.flatnonzero(~agrees)[:6]
            assert agrees.all(), (
                f"{name}{at} is {got[at]}, not {expected[at]}, with {dict(self.numbers)}"
            )


COUNT, FIRST_LANES, BITS, COUNTER = FORMS = range(4)


class Lanes:
    """Draws a form of a call, and lists the repeat and lane of each element that it handles."""

    def __init__(self, trial, item_bytes, forms=FORMS, multiple=1):
        self.trial, self.width = trial, 256 // item_bytes
        self.form = trial.numbers["form"] = int(trial.rng.choice(forms))
        if self.form in (COUNT, COUNTER):
            count = trial.draw("count", 1, 4 * self.width // multiple) * multiple
            trial.numbers["count"] = count
            self.live = np.arange(-(-count // self.width) * self.width) < count
        else:
            mask = np.arange(self.width) < trial.draw("mask", 1, self.width // multiple) * multiple
            trial.numbers["mask"] *= multiple
            if self.form == BITS:
                mask &= np.repeat(trial.rng.random(self.width // multiple) < 0.6, multiple)
                mask[:multiple] |= not mask.any()
                words = np.packbits(np.pad(mask, (0, 128 - self.width)), bitorder="little")
                trial.numbers["low"], trial.numbers["high"] = words.view(np.int64).tolist()
            self.live = np.tile(mask, trial.draw("repeats", 1, 4))
        self.live = self.live.reshape(-1, self.width)
        self.repeat, self.lane = np.nonzero(self.live)
        self.flat = self.repeat * self.width + self.lane

    def at(self, name, bits=None, block=None):
        """Draws `$NAME_block` and `$NAME_repeat`, and gives the index of each element."""
        if self.form == COUNT:
            return self.flat
        in_a_block = 256 // (bits or 8 * getattr(self.trial, name).itemsize)
        is_written = name == "dst"  # Where results overlap, the device promises nothing.
        block = block or self.trial.draw(f"{name}_block", is_written, 3)
        repeat = self.trial.draw(f"{name}_repeat", 8 * block * is_written, 26)
        blocks = self.repeat * repeat + self.lane // in_a_block * block
        return blocks * in_a_block + self.lane % in_a_block


UNARY = "{$dst_block, $a_block, $dst_repeat, $a_repeat}"
BINARY = "{$dst_block, $a_block, $b_block, $dst_repeat, $a_repeat, $b_repeat}"


def in_forms(opening, strides, *, order="{mask}, $repeats", has_count=True):
    """The statement for `Lanes`, from a call's text up to its count or mask."""
    first, bits, counter = (order.format(mask=m) for m in ("$mask", "bits", "$count"))
    return f"""uint64_t bits[] = {{uint64_t($low), uint64_t($high)}};
        {f"if ($form == {COUNT}) {opening}, $count);" if has_count else ""}
        if ($form == {FIRST_LANES}) {opening}, {first}, {strides});
        if ($form == {BITS}) {opening}, {bits}, {strides});
        if ($form == {COUNTER}) SetMaskCount(), {opening}, {counter}, {strides})"""


_ROOMS = f"""
struct Rooms {{
    static constexpr int kBytes = {ROOM_BYTES};
    TPipe pipe;
    TBuf<> buffers[5];
    GlobalTensor<uint8_t> memory;
    const int64_t* numbers;

    Rooms(GM_ADDR x, GM_ADDR y) : numbers((int64_t*)y + GetBlockIdx() * {MOST_NUMBERS}) {{
        memory.SetGlobalBuffer(x + GetBlockIdx() * {len(OPERANDS)} * kBytes);
        for (auto& buffer : buffers) pipe.InitBuffer(buffer, kBytes);
        for (int n = 0; n < 4; ++n) DataCopy(buffers[n].Get<uint8_t>(), memory[n * kBytes], kBytes);
        PipeBarrier<PIPE_ALL>();
    }}
    ~Rooms() {{
        PipeBarrier<PIPE_ALL>();
        for (int n = 0; n < 4; ++n) DataCopy(memory[n * kBytes], buffers[n].Get<uint8_t>(), kBytes);
    }}
}};"""
_OPENING = """using D = {0}; using T = {1}; Rooms rooms(x, y);
    auto dst = rooms.buffers[0].Get<D>(); auto a = rooms.buffers[1].Get<T>();
    auto b = rooms.buffers[2].Get<T>(); auto c = rooms.buffers[3].Get<{3}>();
    auto scratch = rooms.buffers[4].Get<uint8_t>();
    GlobalTensor<T> gm; gm.SetGlobalBuffer((T*)rooms.memory.GetPhyAddr(4 * Rooms::kBytes));"""


class Property(NamedTuple):
    name: str
    number: int
    types: tuple[str, ...]
    numbers: list[str]
    model: Callable[[Trial], None]


class Bench(Kernels):
    """Statements, each with a model in NumPy. All of memory is compared, so a stray write shows."""

    def __init__(self):
        super().__init__(_ROOMS)
        self.properties = []

    def holds(self, statement, types=REALS, c="uint8_t", name=None):
        """A type is that of every tensor but `c`. In `half>float` the second is that of `dst`."""
        template = Template(statement)
        numbers = template.get_identifiers()
        text = template.substitute({name: f"rooms.numbers[{n}]" for n, name in enumerate(numbers)})
        name = name or re.search(r"\b([A-Z]\w+)(<[^(]*>)?\((dst|gm)", statement)[1]

        def register(model):
            for each in types:
                source, _, target = each.partition(">")
                own = target or source, source, source, c.replace("T", source), source
                number = self.add(_OPENING.format(*own) + text)
                self.properties.append(Property(f"{name}-{each}", number, own, numbers, model))
            return model

        return register

    def each_property(self):
        return pytest.mark.parametrize("claim", self.properties, ids=lambda claim: claim.name)

    def check(self, claim, folder):
        rng = np.random.default_rng(zlib.crc32(claim.name.encode()))
        trials = [Trial(rng, claim.types) for _ in range(TRIALS)]
        numbers = np.zeros((TRIALS, MOST_NUMBERS), np.int64)
        with np.errstate(all="ignore"):
            for trial, row in zip(trials, numbers, strict=True):
                claim.model(trial)
                row[: len(claim.numbers)] = [trial.numbers[name] for name in claim.numbers]
            before = np.stack([trial.before for trial in trials])
            after, _, reply = self.run(claim.number, folder, before, numbers, cores=TRIALS)
            for trial, memory in zip(trials, after, strict=True):
                trial.check(memory)
        assert (after != before).any(), "the statement does nothing"
        assert {step.kind for step in instructions(reply)} <= instruction_names()
        assert reply["hazards"] == []

"""The table of instruction prices, against the published figures and through its parameters."""

import numpy as np
import pytest

from autotune import AutotuneError, Chip
from cost_models.emulator import Launch, emulate
from cost_models.instructions import (
    elementwise,
    gather,
    instruction,
    instruction_names,
    interval,
)
from cost_models.prices import GATHER, SIMPLE, extra_rows, price_rows
from cost_models.tensors import Tensor

A2, A5 = Chip.load("Ascend910B2"), Chip.load("Ascend950PR_9589")
both_chips = pytest.mark.parametrize("chip", [A2, A5], ids=["2201", "3510"])


def cycles(chip, *arguments, **keywords):
    return instruction(chip, *arguments, **keywords).cycles(chip.rates)


def per_repeat(name, *operands, strides=(), chip=A2, item_bytes=4):
    return cycles(chip, name, item_bytes, 1, *operands, calls=0, block_strides=strides)


@pytest.mark.parametrize(
    ("names", "start", "half", "single"),
    [
        ("Add Sub Mul Max Min And Or Not Adds Muls Maxs Mins Abs Relu LeakyRelu", 22, 1, 1),
        ("ShiftLeft ShiftRight Reciprocal Rsqrt Axpy Cast Duplicate Copy Brcb", 22, 1, 1),
        ("Compare CompareScalar Transpose TransDataTo5HD", 22, 1, 1),
        ("Exp Ln Sqrt", 29, 4, 2),
        ("Div", 29, 4, 4),
        ("MulAddDst FusedMulAdd", 22, 6, 6),
        ("Select", 45, 1, 1),
        ("WholeReduceSum", 34, 7, 7),
        ("WholeReduceMax WholeReduceMin", 22, 7, 7),
        ("BlockReduceSum BlockReduceMax BlockReduceMin", 22, 7, 1),
        ("PairReduceSum", 37, 1, 1),
        ("Gather", 22, 24, 12),
        ("Gatherb GatherMask", 22, 2, 2),
        ("Sort32 MrgSort", 22, 64, 32),
    ],
)
def test_prices_on_2201(names, start, half, single):
    for name in names.split():
        assert name in instruction_names()
        assert cycles(A2, name, 2, 100, calls=3) == pytest.approx(3 * start + 100 * half)
        assert cycles(A2, name, 4, 100, calls=3) == pytest.approx(3 * start + 100 * single)


def test_other_widths_take_the_nearest():
    assert [per_repeat("Exp", item_bytes=size) for size in (1, 8)] == pytest.approx([4, 2])
    assert per_repeat("MrgSort", item_bytes=8) == pytest.approx(16)


@pytest.mark.parametrize(
    ("name", "item_bytes", "sources", "slots"),
    [("Exp", 4, 1, 4), ("Exp", 2, 1, 8), ("Div", 4, 2, 4), ("WholeReduceSum", 4, 1, 1)],
)
def test_3510_takes_its_documented_intervals(name, item_bytes, sources, slots):
    assert interval(A5, name, item_bytes) == pytest.approx(slots)
    expected = A5.rates["vector_call"] + 10 * slots * A5.rates["vector_slot"]
    assert cycles(A5, name, item_bytes, 10, 0, *[0] * sources) == pytest.approx(expected)


@both_chips
def test_each_name_has_one_row_and_the_first_rows_restate_the_timing(chip):
    rows, parameters = price_rows(chip.arch), {p.name: p for p in chip.parameters}
    assert sorted(n for row in rows.values() for n in row.names) == sorted(instruction_names())
    restated = {SIMPLE: 1, GATHER: 128} if chip is A2 else {SIMPLE: 1}
    for name, amount in restated.items():
        row, p = rows[name], parameters[name]
        figures = row.cycles(2), row.low_cycles, row.high_cycles
        assert figures == pytest.approx((p.value * amount, p.low * amount, p.high * amount))
    assert chip is A5 or rows[SIMPLE].start_cycles == chip.rates["vector_call"]


@pytest.mark.parametrize("row", extra_rows(2201), ids=lambda row: row.parameter)
def test_a_parameter_moves_its_own_instructions_over_their_range(row):
    (parameter,) = (p for p in A2.parameters if p.name == row.parameter)
    for value, end in ((parameter.low, row.low_cycles), (parameter.high, row.high_cycles)):
        chip = Chip.load(A2, **{row.parameter: value})
        moved = {n for n in instruction_names() if cycles(chip, n, 2, 9) != cycles(A2, n, 2, 9)}
        assert moved == (set() if value == parameter.value else set(row.names))
        repeats, calls = (0, 1) if row.is_by_start else (1, 0)
        assert cycles(chip, row.names[0], 2, repeats, calls=calls) == pytest.approx(end)


def test_a_stored_chip_keeps_its_prices_or_takes_the_shipped_ones():
    record = Chip.load(A2, div_extra=1).to_record()
    assert per_repeat("Div", chip=Chip.from_record(record)) == pytest.approx(2)
    for row in extra_rows(2201):
        del record["parameters"][row.parameter]
    assert Chip.from_record(record) == A2


@pytest.mark.parametrize("item_bytes", [2, 4])
@pytest.mark.parametrize("elements", [8, 1024, 1030])
def test_a_gather_costs_what_the_built_in_kernels_pay(elements, item_bytes):
    built_in = gather(elements, item_bytes).totals()
    repeats, calls = elements * item_bytes / 256, built_in["vector_call"]
    use = instruction(A2, "Gather", item_bytes, repeats, 32, 0, 512, calls=calls)
    assert use.totals() == built_in


@both_chips
@pytest.mark.parametrize("strides", [(), (1, 1, 1), (2, 1, 1), (1, 8, 0)])
def test_arrays_price_as_their_elements_do(chip, strides):
    rng = np.random.default_rng(0)
    table = np.vstack([rng.integers(1, 256, 40), 128 * rng.integers(0, 1024, (3, 40))])
    for name in ("Add", "Exp", "Select", "Gather"):
        each = [cycles(chip, name, 4, *map(int, row), block_strides=strides) for row in table.T]
        assert cycles(chip, name, 4, *table, block_strides=strides) == pytest.approx(each)


@both_chips
@pytest.mark.parametrize("sources", [(), (32,), (0, 512), (32, 288)])
def test_elementwise_is_an_add(chip, sources):
    for item_bytes in (1, 2, 4, 8):
        add = instruction(chip, "Add", item_bytes, 7, 64, *sources, calls=2)
        assert elementwise(chip, 7, 64, *sources, calls=2) == add


@pytest.mark.parametrize(
    ("name", "operands", "strides", "expected"),
    [
        ("Add", (0, 0, 512), (), 2),
        ("Add", (0, 0, 512), (1, 1, 1), 2),
        ("Add", (0, 0, 256, 512), (), 2),
        ("Add", (0, 0, 512), (1, 1, 0), 1),
        ("Add", (32, 0, 512), (3, 1, 1), 2),
        ("Add", (0, 0, 512), (1, 8, 1), 4),
        ("Abs", (32, 0), (), 1.77),
        ("Abs", (32, 0), (3, 1), 1),
        ("Abs", (0, 0), (16, 8), 8),
        ("Select", (0, 0, 512), (), 2),
        ("Exp", (32, 0), (), 2),
        ("Div", (0, 0, 512), (), 4),
        ("Div", (0, 0, 512), (1, 8, 1), 4),
        ("Div", (0, 0, 512), (1, 16, 1), 8),
    ],
)
def test_a_repeat_takes_the_longer_of_its_conflicts_and_itself(name, operands, strides, expected):
    assert per_repeat(name, *operands, strides=strides) == pytest.approx(expected)


def test_3510_has_more_ports_for_strided_reads_than_for_writes():
    read, write = (per_repeat("Abs", 0, 0, strides=s, chip=A5) for s in ((1, 8), (8, 1)))
    assert (read, write) == pytest.approx((1.1 + 3, 1.1 + 7))


def test_mistakes_are_named():
    with pytest.raises(AutotuneError, match=r"'exp' has no price; these do: Abs, .*Exp"):
        instruction(A2, "exp", 4, 1)
    with pytest.raises(AutotuneError, match="Abs has 2 operands, but 1 block strides"):
        instruction(A2, "Abs", 4, 1, 0, 0, block_strides=[2])


@pytest.mark.parametrize(
    ("function", "name", "dtypes", "expected"),
    [
        (np.exp, None, ("f4", "f4"), 29 + 16 * 2),
        (np.log, None, ("f2", "f2"), 29 + 8 * 4),
        (np.sqrt, None, ("f2", "f4"), 29 + 16 * 2),
        (np.divide, None, ("f4", "f4", "f4"), 29 + 16 * 4),
        (np.reciprocal, None, ("f4", "f4"), 22 + 16),
        (lambda x: np.exp(x), None, ("f4", "f4"), 22 + 16),
        (lambda x: np.exp(x), "Exp", ("f4", "f4"), 29 + 16 * 2),
        (np.sqrt, "Rsqrt", ("f4", "f4"), 22 + 16),
    ],
)
def test_a_kernel_names_its_instruction_or_numpy_does(function, name, dtypes, expected):
    def kernel(core):
        buffer = core.allocate("x", 4096)
        core.map(function, *(buffer.span(dtype, 1024) for dtype in dtypes), name=name)

    cost = emulate(Launch(kernel, (), (Tensor("y", (1,), "int32"),), 1), A2)
    assert cost.pipes["vec"] * A2.mhz == pytest.approx(expected)

"""The generated `Select` gives the Python selector's bytes, whatever it is called with."""

import copy
import math
import shutil
from dataclasses import replace

import numpy as np
import pytest

import autotune
from autotune.exports.cpp import cpp_export
from autotune.exports.tracing import exploring
from autotune.exports.tracing.checking import check_traceable
from autotune.exports.tracing.terms import TraceError
from autotune.selection.family import Family
from autotune.selection.recipe import How, Recipe, Way
from autotune.selection.selector import Fork, Selection
from cost_models.arith import bit_length, cdiv, where
from cost_models.chip import Chip
from operators.knobs import Rule
from operators.registry import all_operators
from studies.select_check import SANITIZED, Driver, Probe, as_answer, expected, probes
from tests.autotune.selections import ADD, FAMILIES, HUGE, every_selection

needs_compiler = pytest.mark.skipif(not shutil.which("g++"), reason="g++ is not installed")
ONE_CORE = Recipe("stream", (("cores", Way(How.FIXED, 1)), ("rounds", Way(How.FIXED, 1))))
PLANE = {"A": (1, 300), "B": (1, 300)}


def toy(formula, dims=PLANE, number=0):
    """A selection whose workspace is a formula of two lengths. Its `number` sets it apart."""

    class Toy(type(ADD.templates[0])):
        def rules(self, case, chip, knobs):
            yield Rule(case.shape[0] != 13, "text ??/ stays\ntext, {} \\", (case.shape[0],))

        def build(self, case, chip, knobs):
            fields = ADD.structs[0](case.shape[0], number)
            return autotune.Tiling(0, 1, formula(*case.shape[:2]) + 2**31, fields)

    operator = copy.copy(ADD)
    operator.templates = (Toy(),)
    family = Family(operator, dims, shape=(*dims, number + 1), dtype="float16")
    return Selection(family, (ONE_CORE,), (0,))


def compared(folder, selections, calls, results=()):
    """The tilings of those calls that get one, once C++ and Python are seen to agree on all."""
    header = cpp_export(results, selections=selections)
    driver = Driver(folder, header, [each.family for each in selections], SANITIZED)
    wanted = [expected(selections, call) for call in calls]
    pairs = zip(calls, wanted, driver.answers(calls), strict=True)
    assert [call.keywords for call, tiling, got in pairs if got != as_answer(tiling)] == []
    return [(call, tiling) for call, tiling in zip(calls, wanted, strict=True) if tiling]


@needs_compiler
def test_every_template_gives_the_same_bytes_in_range_and_out(tmp_path):
    selections, rng = every_selection(), np.random.default_rng(0)
    calls = [call for family in FAMILIES for call in probes(family, 500, rng)]
    result = autotune.tune(FAMILIES[0].problem(A=2, B=64), trials=2)  # Lookup shares its structs
    served = compared(tmp_path, selections, calls, [result])
    operators = (*all_operators().values(), ADD)
    assert {(call.family.op, tiling.knobs["template"]) for call, tiling in served} == {
        (operator.name, template.name) for operator in operators for template in operator.templates
    }
    assert {way.how for s in selections for r in s.recipes for _, way in r.ways} == set(How)


FORMULAS = [
    lambda a, b: (a - 150) // (2 * b - 301) + (a - 150) % (2 * b - 301) * 1000,
    lambda a, b: cdiv(150 - a, 7) * 4 + cdiv(a - 9, 301 - 2 * b) - sum(divmod(-a, b)),
    lambda a, b: (a - 150 & b - 150) + (a - 150 | b) * 512 + (a & -a),
    lambda a, b: (a << b % 9) + (a - 150 >> b % 5) + 2 ** (a % 7) + b**3,
    lambda a, b: abs(a - b) + bit_length(a - 150) * 512,
    lambda a, b: ((a > 9) + (b <= a)) * 70000 * where(a % 2, 70000, 3) + ((a < b) == (b > 5)),
    lambda a, b: np.clip(a, 5, b + 5) + np.select([a < 9, b < 9], [1, a], b) * np.isin(a, (2, 3)),
    lambda a, b: (3, 50, 700)[a % 3] + {0: 1, 1: b}[b % 2] + sum(range(b % 4)),
    lambda a, b: max(a, b) - min(a, 7) if a % 5 and not 3 < b < 40 else np.prod((a, b)),
    lambda a, b: np.logical_or(np.any(a == 2), np.logical_not(b - 2)) | (a > 99) & (b != a),
    lambda a, b: a * 96 // 64 + a * 96 % 32 + (a - (cdiv(a, b) - 1) * b),
]


@needs_compiler
def test_each_operation_that_is_traced_means_what_it_does_in_python(tmp_path):
    selections = [toy(formula, number=n) for n, formula in enumerate(FORMULAS)]
    calls = [c for s in selections for c in probes(s.family, 400, np.random.default_rng(0))]
    served = compared(tmp_path, selections, calls)
    assert {tiling.struct.rounds for _, tiling in served} == set(range(len(FORMULAS)))


@needs_compiler
def test_what_would_overflow_divide_by_zero_or_miss_its_field_is_a_miss(tmp_path):
    wide = {"A": (1, HUGE), "int": (1, HUGE)}
    cases = {
        lambda a, b: a * a * a // b % 7: ((2**20, 1), (2**21, 1)),
        lambda a, b: (b << 30) + (b << 30) >> a: ((3, 2**30), (3, 2**31)),
        lambda a, b: a // (b - 5): ((9, 6), (9, 5)),
        lambda a, b: (1 << a - 2) % b: ((60, 7), (70, 7)),
        lambda a, b: b: ((2**32 - 1, 1), (2**32, 1)),
        lambda a, b: a - b: ((1, 2**31 + 1), (1, 2**31 + 2)),
    }
    selections = [toy(formula, wide, n) for n, formula in enumerate(cases)]
    family = selections[0].family
    driver = Driver(tmp_path, cpp_export([], selections=selections), [family], SANITIZED)
    for number, shapes in enumerate(cases.values()):
        keywords = ({"shape": (*shape, number + 1), "dtype": "float16"} for shape in shapes)
        last, beyond = (Probe(family, each, family.chip) for each in keywords)
        tiling = expected(selections, last)
        assert tiling
        assert list(driver.answers([last, beyond])) == [as_answer(tiling), as_answer(None)]


@pytest.mark.parametrize(
    ("formula", "words"),
    [
        (lambda a, b: a / b, "use // or cdiv"),
        (lambda a, b: a * 0.5, "computes with float"),
        (lambda a, b: math.sqrt(a), "makes a float"),
        (lambda a, b: int(a), "runs from 1 to 300"),
        (lambda a, b: np.gcd(a, b), "np.gcd is not traced"),
        (lambda a, b: np.sort(a), "np.sort is not traced"),
        (lambda a, b: a + np.arange(2), "computes with ndarray"),
        (lambda a, b: ~(a > b), "np.logical_not"),
        (lambda a, b: a.astype(int), "AttributeError"),
        (lambda a, b: next(n for n in range(999) if n * 2 >= a), "as a loop on a length would"),
    ],
)
def test_python_that_cannot_be_traced_is_named(formula, words):
    with pytest.raises(TraceError, match="add cannot be traced into C") as caught:
        cpp_export([], selections=[toy(formula)])
    assert words in str(caught.value)
    assert "at test_select.py:" in str(caught.value)


def test_too_many_routes_are_refused(monkeypatch):
    monkeypatch.setattr(exploring, "MAX_ROUTES", 20)
    with pytest.raises(TraceError, match="write some with `where`"):
        cpp_export([], selections=[toy(lambda a, b: sum(1 for n in range(2, 8) if a % n))])


def test_a_family_is_checked_before_it_is_learned():
    family = FAMILIES[-1]
    check_traceable(family)

    class Rounded(type(ADD.templates[0])):
        def build(self, case, chip, knobs):
            return replace(super().build(case, chip, knobs), block_dim=math.ceil(case.elements / 9))

    operator = copy.copy(ADD)
    operator.templates = (Rounded(),)
    with pytest.raises(TraceError, match="use // or cdiv"):
        check_traceable(Family(operator, family.dims, **family.keywords))


def test_what_the_tree_cannot_reach_is_left_out():
    family = FAMILIES[0]
    recipes = [Recipe("small_shape", (("cores", Way(How.CAP, n)),)) for n in (8, 16, 32)]
    tree = Fork("A", 1, (), Fork("B", 1, (), Fork("A*B", 3, (0,), (1,))))
    header = cpp_export([], selections=[Selection(family, tuple(recipes), tree)])
    assert [f"Recipe{letter}(" in header for letter in "ABC"] == [False, True, False]
    assert header.count("data.permSize") == 1  # no axis of length 1 is left to lower the rank


def test_only_a_header_with_selections_has_select():
    assert "Select" not in cpp_export([])
    header = cpp_export([], selections=[Selection(FAMILIES[0])])
    assert header.count("Tiling* Select(Case, const") == header.count("Tiling* Lookup(") == 5


def test_a_chips_name_stays_text():
    selection = toy(max)
    chip = replace(Chip.load("Ascend910B2"), name='x"\n#error ??/')
    family = Family(selection.family.operator, PLANE, chip=chip, **selection.family.keywords)
    header = cpp_export([], selections=[replace(selection, family=family)])
    assert "\n#error" not in header
    assert "??/" not in header

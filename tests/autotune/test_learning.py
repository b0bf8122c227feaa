"""Families, recipes and the learning of a selector."""

import json
import math
import pickle
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from autotune import AutotuneError, Family, Kernel, Problem, Selector, learn
from autotune.learning import study
from autotune.learning.learner import Effort
from autotune.learning.samples import Sample
from autotune.learning.trees import Grower
from autotune.search.checking import mismatch
from autotune.selection.recipe import How, Recipe, Way
from autotune.selection.selector import Fork, Selection, leaf_at, leaves
from autotune.selection.words import in_words

ROOT = Path(__file__).parents[2]
HEADS = "--op", "transpose", "--shape", "B,S,32,128", "--perm", "0,2,1,3", "--dtype", "fp16"
DIMS = "--dim", "B=1..8", "--dim", "S=2..512"
needs_compiler = pytest.mark.skipif(not shutil.which("g++"), reason="needs g++")


@pytest.fixture(autouse=True)
def little_effort(monkeypatch):
    monkeypatch.setattr(study, "USUAL", Effort(8, 24, 120, 100, 1, 2, 12))
    monkeypatch.setattr(study, "FROM_SOURCE", Effort(3, 8, 24, 16, 0, 1, 3, trials=16))


def tokens(**changes):
    case = {"shape": "BxSx768", "index_shape": ("B", "S//4", 768), "axis": 1, "dtype": "float16"}
    return Family("gather_elements", {"B": (1, 32), "S": "4..8192"}, **case | changes)


def test_a_family_knows_its_own_cases():
    family = tokens()
    problem = family.problem(B=3, S=1001)
    assert (problem.case.index_shape, family.place_of(problem)) == ((3, 250, 768), (3, 1001))
    for other in ({"index_shape": (3, 251, 768)}, {"dtype": "float32"}, {"shape": (33, 1001, 768)}):
        assert family.place_of(Problem(problem.op, **problem.keywords | other)) is None
    assert family.place_of(problem.with_chip("Ascend910B3")) is None
    assert pickle.loads(pickle.dumps(family)) == family == tokens(shape="[{B}, {S}, 768]")
    odd = Family("not_equal", {"x": range(1, 9)}, shape="2*x+1,3", dtype="float16")
    assert [odd.place_of(Problem("not_equal", shape=(n, 3), dtype="fp16")) for n in (7, 8)] == [
        (3,),
        None,
    ]


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (("--dim", "B=8..1", "--dim", "S=1..9"), "the range of B is reversed or empty"),
        (("--dim", "B=", "--dim", "S=1..9"), "B needs a range such as 1..32"),
        (("--dim", "B=0..4", "--dim", "S=1..9"), "B must lie from 1 to 2^40"),
        (("--dim", "B=1..8"), "the axis S has no range"),
        ((*DIMS, "--dim", "T=1..2"), "no shape uses the axis T"),
        ((*DIMS, "--perm", "0,1"), "the family has no valid case"),
        ((*DIMS, "--shape", "B,S//2,32,128"), "no call tells S"),
        ((*DIMS, "--shape", "B,S,32,open('x')"), "is not a length"),
        ((*DIMS, "--shape", "B,S,T*U,V", *(f"--dim={n}=1..2" for n in "TUV")), "1 to 4 named axes"),
        ((*DIMS, "--shape", "B,S,32,ceil_div"), "is not a length"),
        ((*DIMS, "--weights", "demo"), "no case of the workload is in the family"),
    ],
)
def test_a_bad_family_gets_one_line(cli, flags, said):
    run = cli("learn", *HEADS, *flags)
    assert (run.status, len(run.err.splitlines())) == (2, 1)
    assert said in run.err


def test_a_recipe_is_cut_to_each_shape():
    family = Family(
        "transpose", {"B": (1, 8), "S": (2, 512)}, shape="B,S,32,128", perm="0,2,1,3", dtype="fp16"
    )
    ways = {
        "in_cut": Way(How.FROM_END, 3),
        "in_factor": Way(How.FILL, 64, 8),
        "cores": Way(How.EVEN, 64),
    }
    selection = Selection(
        family, (Recipe("n_last", tuple(ways.items())),), Fork("B*S", 1000, (0,), ())
    )
    chosen = [selection.tiling(family.problem(B=b, S=s)) for b, s in ((1, 100), (4, 200), (4, 251))]
    assert [each and tuple(each.knobs.values())[1:] for each in chosen] == [
        (0, 2, 50),
        (1, 8, 50),
        None,
    ]
    assert list(in_words(selection)) == [
        "for B*S <= 1000, use A",
        "elsewhere, the vendor's tiling stays",
        "A is n_last with inCutIndex = rank - 3; inUbFactor = the input's cut axis cut to fill 64 "
        "cores, at most 8; block_dim = tiles, at most 64, evened out",
    ]


def test_a_tree_serves_gains_and_faults_and_gives_up_losses():
    family = tokens()
    places = family.drawn(600, np.random.default_rng(0))

    def sample(b, s):
        first = 0.3 if b * s < 4096 else -0.05
        return Sample((b, s), s > 4000, np.array([first, -0.1 if s > 2000 else math.nan]))

    tree = Grower(family, [sample(*place) for place in places], np.ones(600), ()).grown()
    served = [leaf_at(tree, {"B": b, "S": s})[:1] for b, s in ((2, 900), (30, 900), (30, 8000))]
    assert (served, len([*leaves(tree)])) == ([(0,), (), (0,)], 3)
    probes = [Sample(p, False, np.array([-0.1 if p[1] % 16 == 0 else 0.2])) for p in places]
    carved = Grower(family, probes, np.ones(600), ()).carved((0,), 2)
    assert [leaf_at(carved, {"B": 1, "S": s}) for s in (160, 167)] == [(), (0,)]


def test_learning_from_the_command_line(cli, monkeypatch):
    run = cli("learn", *HEADS, *DIMS, "-o", "s", "--jobs", 1)
    selector = Selector.load("s")
    assert (run.status, str(selector) in run.out, " unseen shapes" in run.out) == (0, True, True)
    assert selector.score.speedup_range[0] <= selector.score.speedup > 1.2
    assert selector.score.kept > 0.8
    for shape in selector.score.shapes:
        problem = selector.family.problem_at(shape.place)
        tiling = selector.tiling(problem)
        assert (tiling and problem.emulate(tiling).time_us) == shape.selected_us
    problem = selector.family.problem(B=3, S=7)
    assert mismatch(problem, selector.tiling(problem)) is None
    assert "Select(" in cli("export", "s", "--format", "cpp").out
    monkeypatch.setattr(study.Learner, "learned", lambda *_: pytest.fail("it learned again"))
    Path("f.toml").write_text(
        "[sweep]\nB = [8, 1]\nS = { from = 2, to = 512 }\n[[cases]]\nop = 'transpose'\n"
        "shape = '{B}x{S}x32x128'\nperm = [0, 2, 1, 3]\ndtype = 'fp16'\n"
    )
    assert cli("learn", "f.toml", "-o", "s").out == run.out
    assert "The selector is not in this export" in cli("export", "s", "--format", "json").err
    cli("tune", "--op", "not_equal", "--shape", 8, "--dtype", "int8", "-o", "s", "--keep")
    assert "selector is left out" in cli("export", "s", "--format", "cpp", "--jobs", 1).err
    cli("learn", "f.toml", "-o", "s")
    assert "Select(" in cli("export", "s", "--format", "cpp").out


def test_a_family_with_nothing_to_gain(cli):
    family = "--op", "not_equal", "--shape", "N", "--dtype", "fp16", "--dim", "N=8000000..9000000"
    run = cli("learn", *family, "-o", "s", "--jobs", 1)
    selector = Selector.load("s")
    assert (run.status, "Nothing to gain" in run.out) == (0, True)
    assert selector.tiling(selector.family.problem(N=8000001)) is None


def test_a_workload_draws_the_shapes_towards_its_own():
    family = Family("not_equal", {"N": (1, 2**24)}, shape="N", dtype="float16")
    selector = learn(family, weights=[family.problem(N=20000)], jobs=1)
    assert sum(5000 < shape.place[0] < 80000 for shape in selector.score.shapes) >= 6
    assert selector.tiling(family.problem(N=20000))


def test_the_first_stored_selector_still_opens(tmp_path):
    path = ROOT / "tests/data/selector_1.json"
    selector, record = Selector.load(path), json.loads(path.read_text())
    assert len(selector.score.shapes) == len(record["score"]) > 0
    assert selector.tiling(selector.family.problem(B=2, S=100)).knobs["template"] == "n_last"
    for change, said in (
        ({"format_version": 2}, "newer"),
        ({"tree": [99]}, "not a whole selector"),
    ):
        (tmp_path / "selector.json").write_text(json.dumps(record | change))
        with pytest.raises(AutotuneError, match=said):
            Selector.load(tmp_path)


@needs_compiler
def test_the_patched_host_chooses_as_the_selector_does(tmp_path):
    folder = shutil.copytree(ROOT / "examples/center", tmp_path / "k")
    family = Family(Kernel.load(folder), {"N": (1000, 1000000)}, shape="N", dtype="float32")
    selector = learn(family, tmp_path / "s", jobs=1)
    patch = Selector.load(tmp_path / "s").export("patch")
    subprocess.run(["patch", "-p1", "-s"], input=patch.encode(), cwd=folder, check=True)
    patched, found = Kernel.load(folder), set()
    for length in (1000, 30001, 999999, 1000001):
        problem = Problem(family.operator, shape=(length,), dtype="float32")
        wanted = selector.tiling(problem) or problem.heuristic()
        got = Problem(patched, shape=(length,), dtype="float32").heuristic()
        assert (got.block_dim, got.fields) == (wanted.block_dim, wanted.fields)
        found.add(got.fields["tileLength"])
    assert len(found) > 1

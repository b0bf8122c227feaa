"""The selector of a kernel from source, as a change to its host function or its launch."""

import ast
from collections.abc import Callable, Iterator, Mapping, Sequence
from importlib import resources

import jinja2

from autotune.core.problem import Problem
from autotune.selection.family import Family, Place
from autotune.selection.formula import parsed
from autotune.selection.selector import Fork, Leaf, Selection, Tree
from autotune.selection.words import in_words
from cost_models.errors import TilingError
from operators.source import patches, selecting
from operators.source.bench import Bench
from operators.source.case import SourceCase
from operators.source.dtypes import DTYPES
from operators.source.kernel import Kernel
from operators.source.texts import SourceFile

_SIGNS = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.FloorDiv: "/", ast.Mod: "%"}
_LARGEST = 2**62


def selector_patch(selection: Selection, places: Sequence[Place]) -> dict[str, str]:
    """The `diff` and its `folder`, once the patched source has given the same tilings at these."""
    family = selection.family
    bench = family.problem_at(places[0]).bench
    assert bench
    sources, own = bench.case.SOURCES, bench.own_knobs
    settings = [{name: way.amount for name, way in recipe.ways} for recipe in selection.recipes]
    changed = [name for name in own if any(each[name] != own[name] for each in settings)]
    free = selecting.selectable(bench)
    varying = [name for name in changed if name in free]
    asked = {q for place in places for q in _bench(family, place).launching(own).asked}
    shared = {name: settings[0][name] for name in changed if name not in free}
    edits, new = patches.edits_for(sources, shared, asked), list[SourceFile]()
    if varying and family.size * 100 * family.chip.cores >= _LARGEST:
        raise TilingError("the products of its axes could overflow 64 bits")
    if varying and sources.host_roots:
        more, header = selecting.in_host(
            sources, varying, asked, _header(selection, bench, varying)
        )
        edits, new = edits + more, [header]
    elif varying:
        edits += selecting.in_statement(
            sources, {n: _choice(selection, n, own[n]) for n in varying}
        )
    files = patches.applied(sources, edits) | {file.name: file for file in new}
    _compare(selection, Kernel(patches.as_sources(sources, files)), places)
    diff, folder = patches.diff(sources, files)
    return {"diff": diff, "folder": folder}


def _bench(family: Family, place: Place) -> Bench:
    bench = family.problem_at(place).bench
    assert bench
    return bench


def _compare(selection: Selection, patched: Kernel, places: Sequence[Place]) -> None:
    family = selection.family
    for place in places:
        problem = family.problem_at(place)
        wanted = selection.tiling(problem) or problem.heuristic()
        bench = Problem(patched, chip=problem.chip, **problem.keywords).bench
        assert bench
        got = bench.launching(bench.own_knobs).tiling
        if (got.tiling_key, got.block_dim, got.to_bytes()) != (
            wanted.tiling_key,
            wanted.block_dim,
            wanted.to_bytes(),
        ):
            raise TilingError(
                f"the patched host would give another tiling at {family.label(place)}"
            )


def _cpp(formula: str, names: Mapping[str, str]) -> str:
    """Axes are positive, so C++ rounds as Python does."""

    def text(node: ast.expr) -> str:
        match node:
            case ast.Name(id=name):
                return names[name]
            case ast.BinOp(left, op, right):
                return f"({text(left)} {_SIGNS[type(op)]} {text(right)})"
            case ast.Call(_, [left, right]):
                return f"(({text(left)} + {text(right)} - 1) / {text(right)})"
        return ast.unparse(node)

    whole = parsed(formula)
    return text(whole)[1:-1] if isinstance(whole, ast.BinOp | ast.Call) else text(whole)


def _axis(family: Family, name: str, length: str) -> str:
    _, _, scale, offset = family.readings[name]
    shifted = f"({length} - {offset})" if offset else length
    return shifted if scale == 1 else f"({shifted} / {scale})"


def _value(selection: Selection, leaf: Leaf, knob: str) -> int | None:
    return dict(selection.recipes[leaf[0]].ways)[knob].amount if leaf else None


def _choice(selection: Selection, knob: str, own: int) -> str:
    family = selection.family
    names = {n: _axis(family, n, f"shape[{r.position}]") for n, r in family.readings.items()}

    def chosen(tree: Tree) -> str:
        if not isinstance(tree, Fork):
            value = _value(selection, tree, knob)
            return knob if value in (None, own) else str(value)
        within, beyond = chosen(tree.within), chosen(tree.beyond)
        test = f"{_cpp(tree.feature, names)} <= {tree.most}"
        return within if within == beyond else f"({test} ? {within} : {beyond})"

    inside = " && ".join(
        [
            f"shape.size() == {len(family.example.case.shape)}",
            *_bounds(family, names, lambda n: f"shape[{n}]"),
        ]
    )
    return f"static_cast<uint32_t>({inside} ? {chosen(selection.tree)} : {knob})"


def _bounds(
    family: Family, names: Mapping[str, str], length: Callable[[int], str]
) -> Iterator[str]:
    for name, (least, most) in family.dims.items():
        yield f"{least} <= {names[name]} && {names[name]} <= {most}"
    for position, formula in enumerate(family.lengths["shape"]):
        if (text := _cpp(formula, names)) != length(position) and not (
            formula in names and family.readings[formula].position == position
        ):
            yield f"{length(position)} == {text}"


def _header(selection: Selection, bench: Bench, varying: Sequence[str]) -> str:
    family, case = selection.family, bench.case
    sources, names = case.SOURCES, {name: f"axis_{name}" for name in family.dims}
    places = [selecting.length_in_host(sources, axis) for axis in range(len(case.shape))]
    first = sources.declaration.inputs[places[0][0]]
    rank, dtype = len(case.tensor(first).shape), DTYPES[first.dtype(case.dtype)].code
    tests = [
        f"Has(context, {places[0][0]}, {rank}, {dtype})",
        *_bounds(family, names, lambda n: f"length{n}"),
        *_attribute_tests(case),
    ]

    def statements(tree: Tree, indent: str) -> Iterator[str]:
        if isinstance(tree, Fork):
            yield f"{indent}if ({_cpp(tree.feature, names)} <= {tree.most}) {{"
            yield from statements(tree.within, indent + "    ")
            yield f"{indent}}}"
            yield from statements(tree.beyond, indent)
            return
        for knob in varying:
            if (value := _value(selection, tree, knob)) not in (None, bench.own_knobs[knob]):
                yield f"{indent}knobs.{selecting.member(knob)} = {value};"
        yield f"{indent}return knobs;"

    text = (resources.files(__package__) / "data/selector.h.jinja").read_text("utf-8")
    template: jinja2.Template = jinja2.Template(text, trim_blocks=True, keep_trailing_newline=True)
    return template.render(
        words=[
            ascii(line)[1:-1].replace("\\", "/") for line in (str(family), *in_words(selection))
        ],
        constants=[selecting.member(name) for name in varying if name in sources.own_values],
        places=places,
        axes={
            names[n]: _axis(family, n, f"length{r.position}") for n, r in family.readings.items()
        },
        tests=tests,
        statements=list(statements(selection.tree, "    ")),
    )


def _attribute_tests(case: SourceCase) -> Iterator[str]:
    """A whole number or a flag may choose another path through the kernel."""
    for number, value in enumerate(case.attrs.values()):
        if isinstance(value, int):
            kind = "bool" if isinstance(value, bool) else "int64_t"
            yield f"Is<{kind}>(context, {number}, {int(value)})"

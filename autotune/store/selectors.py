"""`selector.json`, in which a learned study keeps its selection and its score."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from autotune.core.result import Findings
from autotune.core.version import VERSION
from autotune.selection.family import Family, Place
from autotune.selection.formula import names_in
from autotune.selection.recipe import How, Recipe, Way
from autotune.selection.score import Scorecard, Scored
from autotune.selection.selector import Fork, Selection, Tree
from autotune.store import records
from autotune.store.folder import Folder
from autotune.store.outline import outline
from autotune.store.records import DAMAGED, FORMAT_VERSION, Record
from autotune.store.seals import verified, write_sealed
from autotune.store.surveys import stored_survey, survey_record
from autotune.sweeps.survey import Survey
from cost_models.errors import AutotuneError
from operators.registry import AnyOperator, is_built_in

NAME = "selector.json"

_HOWS = {
    "fixed": How.FIXED,
    "cap": How.CAP,
    "even": How.EVEN,
    "parts": How.PARTS,
    "fill": How.FILL,
    "from_end": How.FROM_END,
}


class Learned(NamedTuple):
    selection: Selection
    key: str
    """A digest of all that it was learned from."""
    places: tuple[Place, ...]
    """The shapes that score it."""
    seen: int
    score: Scorecard | None = None
    patch: Mapping[str, str] | None = None
    """For a kernel from source: the `diff` and its `folder`, or the `reason` for none."""
    survey: Survey | None = None


def family_record(family: Family) -> Record:
    problem = family.example
    return {
        "op": family.op,
        "dims": family.dims,
        "lengths": family.lengths,
        "case": problem.keywords,
        "l2": family.l2,
        "chip_spec": family.chip.to_record(),
        **({} if is_built_in(family.operator) else {"operator": outline(family.operator)}),
    }


def selector_record(learned: Learned) -> Record:
    def tree(node: Tree) -> object:
        if not isinstance(node, Fork):
            return node
        sides = {"within": tree(node.within), "beyond": tree(node.beyond)}
        return {"feature": node.feature, "most": node.most, **sides}

    def way(given: Way) -> Record:
        how = next(word for word, meaning in _HOWS.items() if meaning is given.how)
        return {"how": how, "amount": given.amount, "most": given.most, "multiple": given.multiple}

    def scored(shape: Scored) -> Record:
        times = {name: getattr(shape, name) for name in ("baseline_us", "best_us", "selected_us")}
        return {
            "axes": shape.place,
            **times,
            "faulty": shape.is_faulty,
            "range": shape.speedup_range,
        }

    selection = learned.selection
    return {
        "format": "ascend-autotune selector",
        "format_version": FORMAT_VERSION,
        "version": VERSION,
        "key": learned.key,
        "family": family_record(selection.family),
        "recipes": [
            {"template": each.template, "knobs": {name: way(w) for name, w in each.ways}}
            for each in selection.recipes
        ],
        "tree": tree(selection.tree),
        "scored_on": learned.places,
        "seen": learned.seen,
        "score": learned.score and list(map(scored, learned.score.shapes)),
        "patch": learned.patch,
        "survey": learned.survey and survey_record(learned.survey),
    }


def from_record(record: Mapping[str, Any], operators: Sequence[AnyOperator]) -> Learned:
    about = record["family"]
    problem = records.stored_problem(about, operators)
    keywords = {**problem.keywords, **about["lengths"], "chip": problem.chip, "l2": problem.l2}
    family = Family(problem.operator, about["dims"], **keywords)

    def way(given: Mapping[str, Any]) -> Way:
        return Way(_HOWS[given["how"]], *(_whole(given[k]) for k in ("amount", "most", "multiple")))

    def tree(node: Any) -> Tree:
        if isinstance(node, list):
            return tuple(range(len(recipes))[_whole(number)] for number in node)
        if not set(names_in(node["feature"])) <= set(family.dims):
            raise ValueError(f"{node['feature']} is not made of the family's axes")
        return Fork(
            node["feature"], _whole(node["most"]), tree(node["within"]), tree(node["beyond"])
        )

    def scored(shape: Mapping[str, Any]) -> Scored:
        known = tuple(shape["axes"]), shape["baseline_us"], shape["best_us"], shape["faulty"]
        return Scored(*known, shape["selected_us"], tuple(shape["range"]))

    recipes = tuple(
        Recipe(each["template"], tuple((name, way(given)) for name, given in each["knobs"].items()))
        for each in record["recipes"]
    )
    score = (
        None
        if record["score"] is None
        else Scorecard(tuple(map(scored, record["score"])), record["seen"])
    )
    selection, places = (
        Selection(family, recipes, tree(record["tree"])),
        map(tuple, record["scored_on"]),
    )
    survey = stored_survey(record["survey"]) if record.get("survey") else None
    return Learned(
        selection, record["key"], tuple(places), record["seen"], score, record["patch"], survey
    )


def _whole(value: object) -> int:
    if type(value) is not int or not 0 <= value < 2**62:
        raise ValueError(f"{value!r} is no whole number")
    return value


def save(folder: Folder, learned: Learned) -> None:
    write_sealed(folder.path / NAME, selector_record(learned))


def read(path: Path, operators: Sequence[AnyOperator] = ()) -> Learned:
    """From a learned study's folder, or a copy of its `selector.json`."""
    file = path / NAME if path.is_dir() else path
    if not file.is_file():
        raise AutotuneError(f"{path} holds no selector: `autotune learn` makes one")
    try:
        return from_record(verified(file.read_bytes(), file, NAME), operators)
    except DAMAGED as error:
        cause = f"it has no {error}" if isinstance(error, KeyError) else error
        raise AutotuneError(f"{file} is not a whole selector: {cause}") from error


def learned_in(folder: Folder, results: Findings) -> Learned | None:
    """The selector that these results score. A later `tune` may have put others in its folder."""
    if not (folder.path / NAME).is_file():
        return None
    learned = read(folder.path, folder.operators)
    places = {learned.selection.family.place_of(result.problem) for result in results}
    is_sweep = any(result.swept and result.swept.patterns for result in results)
    return learned if learned.score and places <= {*learned.places} and not is_sweep else None


def stored(folder: Folder, key: str) -> Learned | None:
    with suppress(AutotuneError):
        if (learned := read(folder.path, folder.operators)).key == key:
            return learned
    return None

"""Study files: a workload, chips and search settings in TOML, with sweeps for dynamic shapes."""

import dataclasses
import itertools
import math
import re
import tomllib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from autotune.core.settings import ABOUT, Settings
from autotune.core.spelling import plain, whole_number
from autotune.core.swept import PLACEHOLDER, Swept, filled
from autotune.workloads.documents import Document
from autotune.workloads.entries import Row, Target
from autotune.workloads.reader import has_table, locate, read_rows, rows_in
from cost_models.chip import Chip
from cost_models.errors import AutotuneError, nearest
from operators.registry import find_operator

MAX_SWEEP = 4096
_KEYS = ("workload", "encoding", "chips", "chip_set", "l2", "cases", "sweep", *ABOUT)
_ASSIGNMENT = re.compile(r"""^\s*(\[\[?\s*\w+\s*\]\]?\s*(#.*)?$|["']?\w+["']?\s*=)""", re.M)


@dataclass(frozen=True)
class Plan:
    """What a workload argument asks for. Only a study file says more than its rows."""

    rows: Iterable[Row]
    chips: Sequence[str] = ()
    l2: str | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)
    chip_set: Mapping[str, Any] = field(default_factory=dict)
    files: Sequence[Path] = ()
    """Those that its rows come from."""

    def target(
        self,
        chip: str | Chip | None = None,
        l2: str | None = None,
        chip_set: Mapping[str, Any] | None = None,
    ) -> Target:
        """What is given wins over the file, override by override."""
        overrides = {**self.chip_set, **(chip_set or {})}
        return Target([chip] if chip else self.chips, l2 or self.l2, overrides)

    def settings_with(self, given: Mapping[str, Any]) -> Settings:
        """What is given wins over the file, knob by knob."""
        knobs = {**self.settings.get("knobs", {}), **(given.get("knobs") or {})}
        return Settings(**{**self.settings, **given, "knobs": knobs})


def read_plan(workload: str, encoding: str | None = None) -> Plan:
    path = locate(workload)
    if path.is_dir():
        return Plan(read_rows(path, encoding))
    if not _is_toml(document := Document(path, encoding)):
        return Plan(rows_in(document), files=[path])
    with _study(document) as study:
        return _plan(study, path, encoding)


def read_family(workload: str, encoding: str | None) -> tuple[Row, dict[str, Any], Plan]:
    """A study's one case, its ranges and its chip. Only the ends of a sweep count."""
    path = locate(workload)
    if path.is_dir() or not _is_toml(document := Document(path, encoding)):
        raise AutotuneError(
            f"{path} is no TOML study: to let its shapes count most, give --weights"
        )
    with _study(document) as study:
        for key in study.keys() - {"cases", "sweep", "chips", "chip_set", "l2", "encoding"}:
            raise AutotuneError(f"learn takes no {key}: it takes one case, its sweep and a chip")
        cases, chips = _listed(study, "cases"), _chips(study, path.parent)
        if len(cases) != 1 or len(chips) > 1:
            raise AutotuneError("a family is one [[cases]] table on one chip")
        row, sweeps = _typed_row(cases[0], 1), _table(study, "sweep")
        values = {name: _sweep(name, given, math.inf) for name, given in sweeps.items()}
    dims = {
        n: (v[0], v[-1]) if isinstance(v, range) else (min(v), max(v)) for n, v in values.items()
    }
    return row, dims, Plan((), chips, study.get("l2"), chip_set=_table(study, "chip_set"))


def _is_toml(document: Document) -> bool:
    lines = (line for line in document.start.splitlines() if not line.lstrip().startswith("#"))
    is_assignment = _ASSIGNMENT.match(next(filter(str.strip, lines), ""))
    return document.path.suffix.lower() == ".toml" or bool(
        is_assignment and not has_table(document)
    )


@contextmanager
def _study(document: Document) -> Iterator[dict[str, Any]]:
    text = document.text("TOML")
    try:
        try:
            given = tomllib.loads(text)
        except (ValueError, RecursionError) as error:
            raise AutotuneError(str(error)) from None
        yield _known_keys(given, _KEYS)
    except AutotuneError as error:
        raise AutotuneError(f"{document}: {error}") from None


def _plan(study: Mapping[str, Any], path: Path, encoding: str | None) -> Plan:
    folder = path.parent
    sweeps = {name: _sweep(name, values) for name, values in _table(study, "sweep").items()}
    encoding = str(study["encoding"]) if "encoding" in study else encoding
    paths = [locate(str(name).replace("\\", "/"), folder) for name in _listed(study, "workload")]
    typed = [_typed_row(case, number) for number, case in enumerate(_listed(study, "cases"), 1)]
    if not paths and not typed:
        raise AutotuneError("a study needs a workload, or [[cases]] of its own")
    rows = itertools.chain(*(read_rows(each, encoding) for each in paths), typed)
    settings = {name: value for name, value in study.items() if name in ABOUT}
    Settings(**settings)
    chips, chip_set = _chips(study, folder), _table(study, "chip_set")
    return Plan(_swept(rows, sweeps), chips, study.get("l2"), settings, chip_set, [path, *paths])


def _chips(study: Mapping[str, Any], folder: Path) -> list[str]:
    chips = (str(chip) for chip in _listed(study, "chips"))
    return [str(folder / chip) if Path(chip).suffix else chip for chip in chips]


def _known_keys(table: Mapping[str, Any], known: Sequence[str]) -> dict[str, Any]:
    names = {key: plain(key).replace("-", "_") for key in table}
    for key, name in names.items():
        if name not in known:
            raise AutotuneError(f"unknown key {key}; {nearest(name, known)}")
        if list(names.values()).count(name) > 1:
            raise AutotuneError(f"the key {name} is given twice, in two spellings")
    return {names[key]: value for key, value in table.items()}


def _listed(study: Mapping[str, Any], key: str) -> list[Any]:
    value = study.get(key, [])
    return value if isinstance(value, list) else [value]


def _table(study: Mapping[str, Any], key: str) -> dict[str, Any]:
    if not isinstance(table := study.get(key, {}), dict):
        raise AutotuneError(f"{key} must be a table, under the heading [{key}]")
    return table


def _typed_row(case: Any, number: int) -> Row:
    if not isinstance(case, dict) or "op" not in map(plain, case):
        raise AutotuneError(f"case {number} must be a [[cases]] table with an op")
    operator = find_operator(next(value for key, value in case.items() if plain(key) == "op"))
    fields = [field.name for field in dataclasses.fields(operator.case_type)]
    keywords = _known_keys(case, ["name", "op", "count", "chip", "l2", *fields])
    name, op, count = str(keywords.pop("name", "")), keywords.pop("op"), keywords.pop("count", 1)
    return Row(name, op, keywords, count, f"case {number}")


def _sweep(name: str, given: Any, most: float = MAX_SWEEP) -> Sequence[int]:
    """A list of values, or a table of `from`, `to` and `step`, with both ends included."""
    if isinstance(given, list) and given:
        return [whole_number(name, value) for value in given]
    if not isinstance(given, dict) or not {"from", "to"} <= set(
        _known_keys(given, ("from", "to", "step"))
    ):
        raise AutotuneError(f"the sweep {name} must be a list, or {{ from = 1, to = 64 }}")
    ends = {plain(key): whole_number(f"{name}.{key}", value) for key, value in given.items()}
    first, last, step = ends["from"], ends["to"], ends.get("step", 1)
    if step < 1 or not 0 <= (last - first) // step < most:
        raise AutotuneError(f"the sweep {name} must go upwards, in at most {MAX_SWEEP} values")
    return range(first, last + 1, step)


def _swept(rows: Iterable[Row], sweeps: Mapping[str, Sequence[int]]) -> Iterator[Row]:
    """A row for each combination of the sweeps that it names, as in `{batch}x4096`."""
    unused = set(sweeps)
    for row in rows:
        names = list(dict.fromkeys(PLACEHOLDER.findall(str(list(row.keywords.values())))))
        if unknown := [name for name in names if name not in sweeps]:
            yield row._replace(reason=f"there is no sweep {unknown[0]}: add it under [sweep]")
            continue
        if math.prod(len(sweeps[name]) for name in names) > MAX_SWEEP:
            raise AutotuneError(f"{row.where} sweeps over {MAX_SWEEP} cases, which is the limit")
        unused -= set(names)
        patterns = {k: v for k, v in row.keywords.items() if PLACEHOLDER.search(str(v))}
        for values in itertools.product(*(sweeps[name] for name in names)):
            chosen = dict(zip(names, values, strict=True))
            label = "".join(f"_{name}{value}" for name, value in chosen.items())
            keywords = {key: filled(value, chosen) for key, value in row.keywords.items()}
            swept = Swept(_pattern_name(row, patterns), chosen, patterns) if names else None
            yield row._replace(name=row.name and row.name + label, keywords=keywords, swept=swept)
    if unused:
        raise AutotuneError(
            f"no case uses the sweep {min(unused)}: put {{{min(unused)}}} in a shape"
        )


def _pattern_name(row: Row, patterns: Mapping[str, Any]) -> str:
    """Such as `top_p {batch}x4096`."""
    shown = {"shape": row.keywords.get("shape", ""), **patterns}
    texts = {k: "x".join(map(str, v)) if isinstance(v, list) else str(v) for k, v in shown.items()}
    return " ".join([row.name or row.op, texts.pop("shape"), *map("=".join, texts.items())])

"""A kernel file: where the source is, the tensors and attributes, and the constants to tune."""

import keyword
import re
import tomllib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias, TypeVar

from cost_models.errors import CaseError, nearest
from cost_models.tensors import dtype_named
from operators.source.arithmetic import names_in

T = TypeVar("T")
AttrValue: TypeAlias = bool | int | float | str | tuple[int, ...] | tuple[float, ...]

FORMAT_VERSION = 1
CHIP_KNOBS = ("cores", "ub_bytes")
MAX_CONSTANTS = 16
DEFAULT_TIME_LIMIT_S = 45

_KEYS = (
    *("format_version", "name", "source", "host", "launch", "entry", "include", "defines"),
    *("axes", "dtypes", "inputs", "outputs", "workspace", "attrs", "constants"),
    *("reference", "tolerance", "auto_sync", "time_limit_s"),
)
_TENSOR_KEYS = ("shape", "dtype", "fill", "absent", "copies", "partial")
TAKEN_NAMES = {
    "shape",
    "dtype",
    "elements",
    "inputs",
    "outputs",
    "chip",
    "l2",
    "op",
    "name",
    "count",
}
_KINDS = {str: "text", int: "a whole number", bool: "true or false", dict: "a table"}


class Listed(NamedTuple):
    """These values, over and over."""

    values: tuple[str | float, ...]


class Drawn(NamedTuple):
    """Random values from `least` to `most`, both included."""

    least: str | float
    most: str | float
    is_sorted: bool
    is_distinct: bool


class Counted(NamedTuple):
    start: str | float
    step: str | float


class Function(NamedTuple):
    """One of the user's, in a Python file."""

    file: str
    name: str


Fill: TypeAlias = Listed | Drawn | Counted | Function


@dataclass(frozen=True)
class Port:
    """A tensor that the kernel takes."""

    name: str
    lengths: tuple[str, ...] = ("shape",)
    dtypes: tuple[tuple[str, str], ...] = ()
    """Its dtype for each of the case's, or for "" if that is always one. Otherwise the case's."""
    fill: Fill | None = None
    is_absent: bool = False
    copies: str | None = None
    """How many tensors it is, if it is a dynamic input or output."""
    is_partial: bool = False
    """The kernel is not meant to write all of it."""

    def dtype(self, of_case: str) -> str:
        table = dict(self.dtypes)
        return table.get("") or table.get(of_case, of_case)


@dataclass(frozen=True)
class Constant:
    name: str
    values: Sequence[int]
    """Ascending."""
    default: int | None = None
    """Today's value, for a knob that only the launch statement has."""
    at: str | None = None
    """FILE or FILE:LINE, to choose among definitions that differ."""


@dataclass(frozen=True)
class Declaration:
    name: str
    sources: tuple[str, ...]
    hosts: tuple[str, ...]
    launch: str | None
    entry: str | None
    include: tuple[str, ...]
    defines: tuple[tuple[str, str], ...]
    axes: tuple[str, ...] | None
    dtypes: tuple[str, ...]
    inputs: tuple[Port, ...]
    outputs: tuple[Port, ...]
    workspace: tuple[Port, ...]
    attrs: tuple[tuple[str, AttrValue], ...]
    constants: tuple[Constant, ...]
    reference: Function | None
    tolerance: float | None
    auto_sync: bool
    time_limit_s: float
    is_hasty: bool = False
    """No file says so; see `Kernel.hasty`."""

    @property
    def ports(self) -> tuple[Port, ...]:
        return self.inputs + self.outputs + self.workspace

    @property
    def functions(self) -> list[Function]:
        named = self.reference, *(port.fill for port in self.ports)
        return [each for each in named if isinstance(each, Function)]


def declared(text: str, default_name: str) -> Declaration:
    try:
        table = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        hint = (
            "; write a path with / and not \\"
            if re.search("Unescaped|hex value", str(error))
            else ""
        )
        raise CaseError(f"it is not valid TOML: {error}{hint}") from None
    if _get(table, "format_version", int, FORMAT_VERSION) > FORMAT_VERSION:
        raise CaseError(f"its format {table['format_version']} is newer than this autotune reads")
    _check_keys(table, _KEYS, "")
    parts = {part: _get(table, part, dict, {}) for part in _KEYS[10:15]}
    for part, members in parts.items():
        _check_names(part, members)
    declaration = Declaration(
        name=_get(table, "name", str, default_name).strip(),
        sources=_paths(table, "source"),
        hosts=_paths(table, "host"),
        launch=_get(table, "launch", str, None),
        entry=_get(table, "entry", str, None),
        include=_paths(table, "include"),
        defines=_defines(table.get("defines", {})),
        axes=_texts(table, "axes") if "axes" in table else None,
        dtypes=tuple(dtype_named("dtype", name) for name in _texts(table, "dtypes")),
        inputs=_ports(parts["inputs"]),
        outputs=_ports(parts["outputs"]),
        workspace=_ports(parts["workspace"]),
        attrs=tuple((name, _attr(name, value)) for name, value in parts["attrs"].items()),
        constants=tuple(_constant(*each) for each in parts["constants"].items()),
        reference=_function("reference", table["reference"]) if "reference" in table else None,
        tolerance=_positive(table, "tolerance", None),
        auto_sync=_get(table, "auto_sync", bool, True),
        time_limit_s=_positive(table, "time_limit_s", DEFAULT_TIME_LIMIT_S) or DEFAULT_TIME_LIMIT_S,
    )
    _check_whole(declaration)
    return declaration


def _check_whole(declaration: Declaration) -> None:
    if not re.fullmatch(r"\w[\w.-]{0,63}", declaration.name):
        raise CaseError(f"name {declaration.name!r} must be up to 64 letters, digits and _ . -")
    if not declaration.sources:
        raise CaseError("it needs source, the kernel's file")
    if bool(declaration.hosts) == bool(declaration.launch):
        raise CaseError("it needs either host, the tiling function's file, or a launch statement")
    if not declaration.inputs + declaration.outputs:
        raise CaseError("it needs the kernel's tensors, under [inputs] and [outputs]")
    if declaration.hosts and declaration.workspace:
        raise CaseError("[workspace] is for a direct launch: a host function asks for its own")
    if len(declaration.constants) > MAX_CONSTANTS:
        raise CaseError(f"it has over {MAX_CONSTANTS} constants, which is the limit")
    axes, attrs = declaration.axes or (), [name for name, _ in declaration.attrs]
    _check_names("axes", axes)
    for name in attrs:
        if name in TAKEN_NAMES:
            raise CaseError(
                f"an attribute cannot be called {name}: rename it, as only order counts"
            )
    # An output may have an input's name, and is then the same memory.
    tensors = dict.fromkeys(port.name for port in declaration.inputs + declaration.outputs)
    seen = [*axes, *attrs, *(constant.name for constant in declaration.constants), *CHIP_KNOBS]
    seen += [*tensors, *(port.name for port in declaration.workspace)] if declaration.launch else []
    if twice := [name for name in seen if seen.count(name) > 1]:
        raise CaseError(f"the name {twice[0]} has two meanings: rename one")
    known = [*axes, *attrs, "shape", "elements", "cores"]
    for port in declaration.ports:
        for text in _expressions(port):
            for name in sorted(names_in(text) - set(known)):
                raise CaseError(f"{port.name} uses {name}, no axis; {nearest(name, known)}")


def _expressions(port: Port) -> list[str]:
    fill = () if isinstance(port.fill, Function) else port.fill or ()
    parts = *port.lengths, port.copies, *(fill.values if isinstance(fill, Listed) else fill)
    return [part for part in parts if isinstance(part, str)]


def _check_keys(table: Mapping[str, Any], known: Sequence[str], owner: str) -> None:
    for key in table:
        if key not in known:
            raise CaseError(f"unknown key {key}{owner and ' in ' + owner}; {nearest(key, known)}")


def _check_names(part: str, names: Iterable[str]) -> None:
    for name in names:
        if not re.fullmatch(r"[A-Za-z_]\w*", name, re.A) or (
            part in ("attrs", "axes") and keyword.iskeyword(name)
        ):
            raise CaseError(f"{name!r} in {part} must be a name in both C++ and Python")


def _get(table: Mapping[str, Any], key: str, kind: type, default: T) -> Any:
    if key in table and type(table[key]) is not kind:
        raise CaseError(f"{key} must be {_KINDS[kind]}, not {table[key]!r}")
    return table.get(key, default)


def _positive(table: Mapping[str, Any], key: str, default: float | None) -> float | None:
    value = table.get(key, default)
    if key in table and not (type(value) in (int, float) and 0 <= value < 1e9):
        raise CaseError(f"{key} must be a positive number, not {value!r}")
    return None if value is None else float(value)


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _texts(table: Mapping[str, Any], key: str) -> tuple[str, ...]:
    values = _listed(table.get(key, []))
    if not all(isinstance(value, str) for value in values):
        raise CaseError(f"{key} must be text or a list of texts, not {table[key]!r}")
    return tuple(value.strip() for value in values)


def _paths(table: Mapping[str, Any], key: str) -> tuple[str, ...]:
    paths = _texts(table, key)
    for path in paths:
        if re.search(r"[\x00-\x1f]", path):  # TOML has read the \t of op_host\tiling.cpp
            raise CaseError(f"{key} is {path!r}: write a path with / and not \\")
    return tuple(path.replace("\\", "/") for path in paths)


def _defines(given: Any) -> tuple[tuple[str, str], ...]:
    """A table, or a list of NAME and NAME=VALUE."""
    if not isinstance(given, dict):
        parts = (text.partition("=") for text in _texts({"defines": given}, "defines"))
        given = {name.strip(): value if equals else 1 for name, equals, value in parts}
    _check_names("defines", given)
    return tuple(
        (name, " ".join(str(int(value) if isinstance(value, bool) else value).split()))
        for name, value in given.items()
    )


def _ports(table: Mapping[str, Any]) -> tuple[Port, ...]:
    return tuple(_port(name, _get(table, name, dict, {})) for name in table)


def _port(name: str, table: Mapping[str, Any]) -> Port:
    _check_keys(table, _TENSOR_KEYS, name)
    dtype = table.get("dtype", {})
    by_case = dtype if isinstance(dtype, dict) else {"": dtype}
    what = f"dtype of {name}"
    return Port(
        name,
        tuple(map(str, _listed(table.get("shape", "shape")))),
        tuple((c and dtype_named(what, c), dtype_named(what, str(d))) for c, d in by_case.items()),
        _fill(f"the fill of {name}", table["fill"]) if "fill" in table else None,
        _get(table, "absent", bool, False),
        str(table["copies"]) if "copies" in table else None,
        _get(table, "partial", bool, False),
    )


def _fill(what: str, given: Any) -> Fill:
    def amount(value: Any) -> str | float:
        if not isinstance(value, str | int | float):
            raise CaseError(f"{what} takes numbers or arithmetic on axes, not {value!r}")
        return value

    if isinstance(given, str) and ".py" in given:
        return _function(what, given)
    if not isinstance(given, dict):
        return Listed(tuple(map(amount, _listed(given) or [{}])))
    if "from" not in given:
        _check_keys(given, ("start", "step", "from"), what)
        return Counted(amount(given.get("start", 0)), amount(given.get("step", 1)))
    _check_keys(given, ("from", "to", "sorted", "distinct"), what)
    flags = (_get(given, key, bool, False) for key in ("sorted", "distinct"))
    return Drawn(amount(given["from"]), amount(given.get("to")), *flags)


def _function(what: str, given: Any) -> Function:
    if not (match := re.fullmatch(r"(.+\.py):(\w+)", str(given).strip())):
        raise CaseError(f"{what} must name a function as FILE.py:NAME, not {given!r}")
    return Function(match[1].replace("\\", "/"), match[2])


def _attr(name: str, value: Any) -> AttrValue:
    if isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, list) and all(type(each) is int for each in value):
        return tuple(value)
    if isinstance(value, list) and all(type(each) in (int, float) for each in value):
        return tuple(map(float, value))
    raise CaseError(f"{name} must be a number, text, true, false or a list of numbers")


def _constant(name: str, given: Any) -> Constant:
    table = given if isinstance(given, dict) else {"values": given}
    _check_keys(table, ("from", "to", "step", "values", "default", "at"), name)
    values: Sequence[int] = ()
    if "values" in table and table.keys().isdisjoint(["from", "to", "step"]):
        listed = _listed(table["values"])
        values = tuple(sorted(set(map(int, listed)))) if all(map(_is_whole, listed)) else ()
    elif "values" not in table:
        first, last, step = table.get("from"), table.get("to"), table.get("step", 1)
        if all(map(_is_whole, (first, last, step))) and step > 0:
            values = range(int(first or 0), int(last or 0) + 1, step)
    if not values:
        raise CaseError(
            f"{name} must be a list of whole numbers from 0 to 2^40, or a rising range of them "
            "such as { from = 1, to = 64 }"
        )
    return Constant(name, values, _get(table, "default", int, None), _get(table, "at", str, None))


def _is_whole(value: Any) -> bool:
    return isinstance(value, int) and 0 <= value <= 2**40

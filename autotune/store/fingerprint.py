"""A digest of the code that a result comes from: its operator, and the cost models."""

import hashlib
import inspect
import sys
import sysconfig
import uuid
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from types import ModuleType

import cost_models
from operators.registry import AnyOperator
from operators.source import compiler
from operators.source.kernel import Kernel

_LIBRARIES = [Path(sysconfig.get_path(name)) for name in ("stdlib", "purelib", "platlib")]


def fingerprint(operator: AnyOperator) -> str:
    """An operator that has no file, as in a notebook, never has the same one twice."""
    if isinstance(operator, Kernel):
        return _digest(repr([_models(), _builder(), operator.source_digest]).encode())
    parts = operator, *operator.templates
    modules = _modules([operator.case_type, *operator.structs.values(), *map(type, parts)])
    files: set[Path] = set()
    for module in modules:
        if not (path := _file(module)):
            return uuid.uuid4().hex
        files |= set(path.parent.glob("*.py")) if module.__package__ else {path}
    # A constant may come from anywhere, and an object may differ from another of its class.
    constants = [_plain(m for m in vars(module).items() if m[0].isupper()) for module in modules]
    states = [_plain(inspect.getmembers_static(part)) for part in parts]
    sources = sorted(_digest(path.read_bytes()) for path in files)
    return _digest(repr([_models(), sources, constants, states]).encode())


@cache
def _models() -> list[str]:
    root = Path(cost_models.__file__).parent
    return sorted(_digest(p.read_bytes()) for p in root.rglob("*") if p.suffix in (".py", ".toml"))


@cache
def _builder() -> list[str]:
    paths = Path(compiler.__file__).parent.glob("*.py")
    return [compiler.revision(), *sorted(_digest(path.read_bytes()) for path in paths)]


def _modules(classes: Iterable[type]) -> list[ModuleType]:
    """Those of the classes, and all that they use of their own packages or of loose files."""
    pending = [sys.modules.get(kind.__module__) or ModuleType(kind.__module__) for kind in classes]
    packages = {"operators", *(module.__name__.partition(".")[0] for module in pending)}
    found: dict[str, ModuleType] = {}
    while pending:
        module = pending.pop()
        if found.setdefault(module.__name__, module) is module:
            pending += (
                used
                for used in _used_by(module)
                if used.__name__ not in found and _is_theirs(used, packages)
            )
    return [found[name] for name in sorted(found)]


def _used_by(module: ModuleType) -> Iterator[ModuleType]:
    for value in list(vars(module).values()):
        if not inspect.ismodule(value):
            value = sys.modules.get(str(getattr(value, "__module__", None)))
        # A package gains its modules as they happen to be imported.
        if value and not value.__name__.startswith(f"{module.__name__}."):
            yield value


def _is_theirs(module: ModuleType, packages: set[str]) -> bool:
    package, path = module.__name__.partition(".")[0], _file(module)
    if path is None or package in ("autotune", "cost_models", *sys.stdlib_module_names):
        return False
    is_library = module.__package__ and any(map(path.is_relative_to, _LIBRARIES))
    return package in packages or not is_library


def _file(module: ModuleType) -> Path | None:
    path = Path(getattr(module, "__file__", None) or "")
    return path if path.is_file() else None


def _plain(members: Iterable[tuple[str, object]]) -> list[tuple[str, object]]:
    def is_plain(value: object) -> bool:
        if isinstance(value, tuple | list):
            return all(map(is_plain, value))
        return isinstance(value, int | float | str)

    return sorted(m for m in members if is_plain(m[1]) and not m[0].startswith("__"))


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()

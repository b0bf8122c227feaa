"""Modules that a release had under another path."""

import importlib
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.abc import Loader
from importlib.machinery import ModuleSpec
from types import ModuleType


def keep_importable(homes: Mapping[str, Sequence[str]]) -> None:
    """Each old path gives the names of its new homes, of which the first wins."""
    sys.meta_path.append(_Importer(homes))


@dataclass(frozen=True, eq=False)
class _Importer(Loader):
    homes: Mapping[str, Sequence[str]]

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in self.homes else None

    def exec_module(self, module: ModuleType) -> None:
        for home in reversed(self.homes[module.__name__]):
            names = vars(importlib.import_module(home))
            vars(module).update({name: names[name] for name in names if not name.startswith("_")})

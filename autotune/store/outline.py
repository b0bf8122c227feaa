"""What is stored of an operator that is not built in: enough to open its results without it.

A plug-in may since have changed its struct or its keywords, or may not be installed at all.
"""

import dataclasses
import json
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, NoReturn, get_type_hints

from cost_models.errors import CaseError
from cost_models.tensors import ITEM_BYTES
from operators.base import Operator
from operators.case import Case
from operators.registry import AnyOperator
from operators.source.case import Verbatim
from operators.structs import Struct, member

_TYPES: Mapping[str, object] = {
    **{"int": int, "bool": bool, "ints": tuple[int, ...], "text": str},
    **{"float": float, "floats": tuple[float, ...], "verbatim": Verbatim},
}


@lru_cache(maxsize=64)
def outline(operator: AnyOperator) -> dict[str, Any]:
    hints, names = get_type_hints(operator.case_type), {kind: n for n, kind in _TYPES.items()}
    keywords = {
        each.name: {"type": names[hints[each.name]]}
        | ({} if each.default is dataclasses.MISSING else {"default": each.default})
        for each in dataclasses.fields(operator.case_type)
    }
    structs = {
        key: {"struct_name": operator.struct_name(key), "layout": _layout(kind)}
        for key, kind in operator.structs.items()
    }
    record = {
        "name": operator.name,
        "vendor_type": operator.vendor_type,
        "families": operator.families,
        "keywords": keywords,
        "structs": structs,
        **({"source": operator.source_digest} if operator.source_digest else {}),
    }
    return dict(json.loads(json.dumps(record)))  # as it reads back, so that the two compare


def stand_in(record: Mapping[str, Any]) -> AnyOperator:
    return _stand_in(json.dumps(record))


@lru_cache(maxsize=64)
def _stand_in(text: str) -> AnyOperator:
    return StoredOperator(json.loads(text))


def _absent(*_: Any, **__: Any) -> NoReturn:
    raise CaseError(
        "this needs the operator that the result was tuned with, which is not here; "
        "name a kernel from source with --kernel"
    )


class StoredOperator(Operator[Any, Any]):
    """It reads cases and bytes, and can neither build nor run a tiling."""

    templates: Any = property(_absent)
    heuristic = baseline = example = template_of = arguments = _absent

    def __init__(self, record: Mapping[str, Any]) -> None:
        self._record = record
        self.name, self.families = record["name"], tuple(record["families"])
        self.source_digest = record.get("source")
        self.case_type = _case_type(record["keywords"])
        self.structs = {
            int(k): _struct(json.dumps(s["layout"])) for k, s in record["structs"].items()
        }

    @property
    def vendor_type(self) -> str:
        return str(self._record["vendor_type"])

    def struct_name(self, key: int) -> str:
        return str(self._record["structs"][str(key)]["struct_name"])


def _case_type(keywords: Mapping[str, Any]) -> type[Case]:
    def declared(name: str, about: Mapping[str, Any]) -> Any:
        default = about.get("default", dataclasses.MISSING)
        default = tuple(default) if isinstance(default, list) else default
        return name, _TYPES[about["type"]], dataclasses.field(default=default)

    absent = dict.fromkeys(Case.__abstractmethods__, property(_absent))
    return dataclasses.make_dataclass(
        "StoredCase",
        [declared(*keyword) for keyword in keywords.items()],
        bases=(Case,),
        namespace={"DTYPES": tuple(ITEM_BYTES), **absent},
        frozen=True,
        kw_only=True,
    )


def _layout(kind: type[Struct]) -> dict[str, Any]:
    members = [
        [name, _layout(of) if isinstance(of, type) else of, length]
        for name, of, length in kind.declaration()
    ]
    return {"name": kind.__name__, "alignment": kind.ALIGNMENT, "members": members}


@lru_cache(maxsize=256)
def _struct(text: str) -> type[Struct]:
    """Equal layouts give one type, as keys that share a struct need."""
    layout = json.loads(text)
    members = [
        (f"m{n}", Any, member(name, of if isinstance(of, str) else _struct(json.dumps(of)), length))
        for n, (name, of, length) in enumerate(layout["members"])
    ]
    namespace = {"ALIGNMENT": layout["alignment"]}
    return dataclasses.make_dataclass(
        layout["name"], members, bases=(Struct,), namespace=namespace, frozen=True
    )

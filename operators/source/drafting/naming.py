"""What the customary name of a tensor or an attribute says about it."""

import re
from typing import Any

from operators.source.drafting.draft import Draft
from operators.source.drafting.trying import ALL_BUT_LAST, LAST_AXIS, ONE

CHANNELS = ["shape[1]"]

_SCALARS = r"lr|eps(ilon)?|step|beta_?\d(_power)?|weight_decay|alpha|momentum|\w*scalar|rho|l[12]"
_BY_ROW = (
    (_SCALARS, ONE),
    (r"gamma|beta|bias|smooth_scales?\d?", LAST_AXIS),
    (r"rstd|mean|variance", ALL_BUT_LAST),
)
_BY_CHANNEL = (
    (rf"{_SCALARS}|(in|out)put_(scale|zero_point)", ONE),
    (r"gamma|beta|weight|bias|scale|offset|(\w+_)?(mean|var|variance|rstd|invstd)", CHANNELS),
)
_ATTRIBUTES = (
    ("int", r".*(dim|axis).*", -1),
    ("int", r"n", 2),
    ("float", r"eps(ilon)?", 1e-5),
    ("ints", r"k(ernel)?_?size|strides?", [2, 2]),
    ("ints", r"dilations?", [1, 1]),
)
_PLAIN = {"int": 1, "float": 1.0, "bool": False, "text": "", "ints": [0], "floats": [1.0]}
_VALUES_READ = (r"perm", [0, 2, 1]), (r"k|axis|\w*dim", 1), (r"begin|\w*offsets?|axes", [0])


def has_channels(draft: Draft) -> bool:
    """Whether it is a norm with statistics or weights for each index of the second axis."""
    name = draft.parts[""]["name"].value
    return bool(re.search(r"(batch|group|instance)_?norm|(^|_)bn(_|$)", name, re.I))


def with_named_inputs(draft: Draft) -> Draft:
    for name in list(draft.parts["inputs"])[1:]:
        if name == "normalized_shape":
            draft = draft.revised("inputs", name, "the last axis", shape=ONE, fill=LAST_AXIS)
        elif shape := _customary_shape(name, draft):
            draft = draft.revised("inputs", name, "its shape, from its name", shape=shape)
    return draft


def output_shape(name: str, draft: Draft) -> Any:
    """None for the case's own. A gradient or an update has the shape of its input."""
    attributes = draft.parts.get("attrs", {})
    if "perm" in attributes:
        return ["shape[perm]"]
    if "k" in attributes and name in ("values", "indices"):
        return ["shape[:-1]", "k"]
    for given, (table, _) in draft.parts["inputs"].items():
        if re.fullmatch(rf"(d|pd_|grad_|updated_){given}|{given}_(grad|out)", name):
            return table.get("shape")
    return _customary_shape(name, draft)


def _customary_shape(name: str, draft: Draft) -> Any:
    rules = _BY_CHANNEL if has_channels(draft) else _BY_ROW
    return next((shape for pattern, shape in rules if re.fullmatch(pattern, name, re.I)), None)


def attribute_value(name: str, kind: str) -> Any:
    """For one with no default."""
    fitting = (
        v for k, pattern, v in _ATTRIBUTES if k == kind and re.fullmatch(pattern, name, re.I)
    )
    return next(fitting, _PLAIN.get(kind, 0))


def values_read(name: str) -> Any:
    """For an input whose values the host reads."""
    return next((v for pattern, v in _VALUES_READ if re.fullmatch(pattern, name, re.I)), [1])


def count_of_copies(draft: Draft) -> str | int:
    """Of a dynamic input or output: the attribute that counts them, if there is one."""
    counts = (n for n, each in draft.parts.get("attrs", {}).items() if each.guess)
    return next((n for n in counts if re.fullmatch(r"n|num(_split)?", n, re.I)), 2)

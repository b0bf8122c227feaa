"""Where a case lies in a sweep."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

PLACEHOLDER = re.compile(r"\{(\w+)\}")


class Swept(NamedTuple):
    case: str
    """What the sweep's cases are called together."""
    axes: Mapping[str, int]
    patterns: Mapping[str, Any]
    """The keywords that name an axis, as in `{batch}x4096`. A learned study's cases have none."""

    @property
    def lengths(self) -> list[str]:
        """The axes that stand in a shape. Others are attributes, with nothing between values."""
        named = PLACEHOLDER.findall(str([v for k, v in self.patterns.items() if "shape" in k]))
        return [name for name in self.axes if name in named]


def filled(value: Any, axes: Mapping[str, int]) -> Any:
    if isinstance(value, list):
        return [filled(part, axes) for part in value]
    if isinstance(value, str):
        return PLACEHOLDER.sub(lambda match: str(axes[match[1]]), value)
    return value

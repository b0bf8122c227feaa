"""What-ifs that need a kernel edit. An edit can be priced, but has no way to build a tiling."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from cost_models.analytic import Work
from operators.template import Template


@dataclass(frozen=True)
class KernelEdit:
    change: str
    """Edits with the same change are alternatives, of which the best is shown."""
    variant: str
    """Which alternative this is."""
    template: Template[Any, Any]
    """Supplies the space, the rules and the work."""
    ub_bytes: int
    """What the template's rules may count on."""
    rework: Callable[[Work], Work] = lambda work: work
    """How the edit changes the template's work."""


def with_two_buffers(work: Work) -> Work:
    return replace(work, phases=tuple(replace(phase, buffers=2) for phase in work.phases))


def double_buffering(
    template: Template[Any, Any], ub_bytes: int, rework: Callable[[Work], Work] = with_two_buffers
) -> KernelEdit:
    """A second copy of every buffer, which leaves half of UB for a tile."""
    change = f"double buffering in {template.name}"
    return KernelEdit(change, "two of every buffer", template, ub_bytes // 2, rework)

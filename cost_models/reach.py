"""How far the runs that the model was fitted on reach."""

from collections.abc import Iterator

from cost_models.chip import CALIBRATED, Chip, chip_names

LEFT_OUT_ERROR = 1.39
"""Of the published runs, each left out of its own fit, 85% are predicted within this factor.

`python -m studies.silicon.fit` gives it.
"""
MEDIAN_ERRORS = {
    "copies and adds": "6.5%",
    "elementwise kernels": "7.2%",
    "kernels from source": "6.9%",
    "transposes": "17%",
}
"""On published runs that were left out of the fit, as `docs/accuracy.md` gives them."""
_USED_IN_PART = ("cores", "ub_bytes")
"""Runs that leave some of these idle stand for a chip that has less."""
_TOLD_ONLY = {
    "cacheline": "cacheline is only what the vendor's heuristics are told, and "
    "hardware_cacheline is the chip's own",
    "sys_workspace": "sys_workspace only sizes the workspace, and enters no time",
}


def cautions(chip: Chip) -> Iterator[str]:
    """What to know before trusting a time on this chip."""
    peers = [each for each in map(Chip.load, chip_names()) if each.arch == chip.arch]
    for name, value in chip.changes.items():
        if name in _TOLD_ONLY:
            yield _TOLD_ONLY[name]
        elif not (spans := [span for peer in peers if (span := _measured_span(peer, name))]):
            yield f"no published run measures {name}, so its effect is assumed"
        else:
            low, high = min(spans)[0], max(end for _, end in spans)
            if not low <= value <= high:
                spanned = f"{low:.12g} to {high:.12g}"
                yield f"no measurement reaches {name}={value:.12g}: they span {spanned}"
    if "hbm_rate" not in chip.changes and not _measured_span(chip, "hbm_rate"):
        yield f"no measurement is from {chip.name}, so its hbm_rate is assumed"


def _measured_span(chip: Chip, name: str) -> tuple[float, float] | None:
    pinned = {p.name: p for p in chip.parameters if p.evidence in ("measured", CALIBRATED)}
    if name in chip.rates:
        return (pinned[name].low, pinned[name].high) if name in pinned else None
    value = chip.values[name]
    return (1 if name in _USED_IN_PART else value, value) if "hbm_rate" in pinned else None

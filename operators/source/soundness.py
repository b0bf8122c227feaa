"""What a trace shows to be wrong with a launch that ran to its end."""

from collections.abc import Iterable

from operators.source.case import SourceCase
from operators.source.flaws import Flaw, Rejected
from operators.source.traces import Touches, Traced

_LISTED_GAPS = 256
_OVERREAD = " past the end of the UB buffer "


def owed(case: SourceCase, trace: Traced) -> list[Touches]:
    """The outputs that hold junk wherever the kernel does not store."""
    given = {port.name for port in case.input_ports}
    ports = (p for p in case.output_ports if not (p.is_partial or p.fill or p.name in given))
    return [trace.tensors[port.name] for port in ports]


def unwritten(outputs: Iterable[Touches]) -> str | None:
    for each in outputs:
        if each.gaps:
            return (
                f"{each.unwritten_bytes} of the {each.size_bytes} bytes of {each.name} are left "
                f"unwritten, from byte {each.gaps[0][0]}"
            )
    return None


def check_does_something(case: SourceCase, key: int, trace: Traced) -> None:
    if any(each.loaded_bytes or each.stored_bytes for each in trace.tensors.values()):
        return
    files = case.SOURCES.kernel_files
    for file in files:
        if (at := file.code.find("TILING_KEY_IS")) >= 0:
            message = f"{file.place(at)}: the kernel does nothing for tiling key {key}"
            raise Rejected(f"{message}: it may have no TILING_KEY_IS({key})", Flaw.REFUSED)
    raise Rejected("the kernel neither loads nor stores anything", Flaw.UNWRITTEN)


def check_against(case: SourceCase, trace: Traced, baseline: Traced) -> None:
    """A candidate must write all that the baseline does, and risk nothing more."""
    pairs = {t.name: (trace.tensors[t.name], baseline.tensors[t.name]) for t in case.outputs}
    if message := unwritten(new for new, old in pairs.values() if not _covers(new, old)):
        raise Rejected(message, Flaw.UNWRITTEN)
    for name, (new, old) in pairs.items():
        if new.adds_to_junk and not old.adds_to_junk:
            raise Rejected(f"it adds to {name}, which nothing has cleared", Flaw.WRONG_VALUES)
    for tensor in case.inputs:
        if (
            trace.tensors[tensor.name].stored_bytes
            and not baseline.tensors[tensor.name].stored_bytes
        ):
            raise Rejected(f"it stores to the input {tensor.name}", Flaw.OVERRUN)
    known = {frozenset(places) for *places, _ in baseline.hazards}
    for *places, what in trace.hazards:
        if frozenset(places) not in known and _OVERREAD not in what:
            raise Rejected(f"{places[0]}: {what}", Flaw.HAZARD)


def overreads(trace: Traced) -> dict[str, str]:
    """By line, the reads that run on past a UB buffer. Only values show whether they do harm."""
    return {place: what for place, _, what in trace.hazards if _OVERREAD in what}


def _covers(new: Touches, old: Touches) -> bool:
    if not new.gaps or new.gaps_digest == old.gaps_digest:
        return True
    return len(new.gaps) < _LISTED_GAPS and all(
        any(first <= start and end <= last for first, last in old.gaps) for start, end in new.gaps
    )

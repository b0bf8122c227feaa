"""A selector as a change to the user's host function, which then chooses its knobs by shape."""

from operators.source import programs
from operators.source.bench import Bench
from operators.source.constants import all_definitions, followers


def selectable(bench: Bench) -> set[str]:
    """The knobs that can differ from call to call: no build and no other constant rests on them."""
    sources = bench.case.SOURCES
    known = all_definitions(sources.files.values())
    in_kernel = {
        n for n in programs.constants_in(sources, sources.kernel_files) if sources.definitions(n)
    }
    live = (dial for dial in bench.lattice.dials if len(dial.values) > 1 and not dial.needs_builds)
    return {d.name for d in live if d.name not in in_kernel and not followers([d.name], known)}

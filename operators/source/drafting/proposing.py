"""Which of a source's constants look like tiling choices, and over what range."""

import re
from collections import Counter
from contextlib import suppress
from typing import Any

from cost_models.errors import CaseError
from operators.source.constants import all_definitions, followers, locate
from operators.source.declaration import Constant
from operators.source.drafting.draft import Stated
from operators.source.sources import Sources

MOST_PROPOSED = 5

_BUFFERS = re.compile(
    r"(^|_)(BUFFER_?NUM|BUF_?NUM|NUM_?BUFFERS?|DOUBLE_?BUFFER(_NUM)?|DB_BUFFER|BUFFER_COUNT)$"
)
_CORES = re.compile(r"BLOCK_?DIM$|CORE_?NUM$|NUM_?(BLOCKS|CORES)$|USED?_CORES?$|MAX_CORES?$")
_TILES = re.compile(
    r"(^|_)(TILE|CHUNK)(_|$)|ROWS?_PER|(MAX|MOST)_ROWS?|PER_CORE|UB_FACTOR|MIN_SPLIT"
)
_FACTS = re.compile(r"ALIGN|BLOCK_(SIZE|BYTES?)|IDX|INDEX|KEY|MASK|REPEAT|MODE|OFFSET|TYPE|TOTAL")
_MOST_CORES, _BLOCK_BYTES, _REACH = 48, 32, 16


def proposed_constants(sources: Sources) -> dict[str, Stated]:
    """Of the operator's own files. A constant of a shared header is not its to change."""
    files = list(sources.files.values())
    known = all_definitions(files)
    homes = {_home(name) for name in sources.kernel_roots}
    own = dict.fromkeys(each.name for each in known if _home(each.file.name) in homes)
    uses = Counter(re.findall(r"\w+", "\n".join(file.code for file in files)))
    found = {}
    for name in own:
        with suppress(CaseError):
            value, places = locate(Constant(name, ()), files)
            if uses[name] > len(places) and (proposal := _range(name, value)):
                found[name] = Stated(
                    proposal[0], f"{proposal[1]}, now {value} at {places[0].place}"
                )
    derived = {each.name for each in followers(found, known)}
    kept = sorted((name for name in found if name not in derived), key=lambda name: -uses[name])
    return {name: found[name] for name in kept[:MOST_PROPOSED]}


def _home(name: str) -> str:
    """The operator's folder, for a file in its op_kernel or op_host."""
    match = re.match(r"(.*?)(?:op_kernel|op_host)/", name)
    return match[1] if match else re.sub(r"[^./].*", "", name)


def _range(name: str, value: int) -> tuple[Any, str] | None:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).upper()
    if _FACTS.search(words) or value < 1:
        return None
    if _BUFFERS.search(words) and value <= 4:
        return sorted({1, 2, value}), "a count of buffers"
    if _CORES.search(words) and value <= _MOST_CORES:
        return {"from": 1, "to": _MOST_CORES}, "a count of cores"
    if not _TILES.search(words):
        return None
    if value < 2 * _BLOCK_BYTES:
        return {"from": 1, "to": max(64, 4 * value)}, "a count of tiles or rows"
    # Steps that divide today's value keep most of its alignment.
    step = max(
        min(value & -value, 2 ** (value // _REACH).bit_length() // 2),
        min(value & -value, _BLOCK_BYTES),
    )
    return {"from": step, "to": value * _REACH, "step": step}, "a tile's size"

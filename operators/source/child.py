"""Asks a built program one thing, in a process of its own. `runtime/protocol.h` has the format."""

import json
import re
import signal
import subprocess
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias
from urllib.parse import quote

from cost_models.errors import CaseError
from operators.source.flaws import Flaw, Rejected

Line: TypeAlias = Sequence[object]
Reply: TypeAlias = dict[str, Any]

OWN_MEMORY_BYTES = 4 * 2**30
_GRACE_S = 10


class Allowance(NamedTuple):
    cpu_s: float
    idle_s: float
    """Without one call of the API."""
    memory_bytes: int = OWN_MEMORY_BYTES


class Executable(NamedTuple):
    path: Path
    files: tuple[str, ...]
    """The names of the user's."""
    role: str
    """What a message calls it, outside a core."""


def ask(program: Executable, lines: Iterable[Line], allowance: Allowance) -> Reply:
    request = "".join(
        " ".join(map(_word, line)) + "\n" for line in [("limits", *allowance), *lines]
    )
    try:
        done = subprocess.run(
            [program.path],
            input=request.encode(),
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            cwd="/",  # whatever it writes by a relative path, it is not beside the user's files
            timeout=(wall_s := allowance.cpu_s + _GRACE_S),
        )
        reply: Reply = json.loads(done.stdout.decode("utf-8", "replace"))
    except subprocess.TimeoutExpired:
        message = f"{program.role} was stopped after {wall_s:g} s: it waits for ever"
        raise Rejected(message, Flaw.ENDLESS) from None
    except ValueError:
        status = done.returncode
        how = signal.strsignal(-status) if status < 0 else f"exit status {status}"
        raise Rejected(f"{program.role} crashed: {how}", Flaw.CRASH) from None
    except OSError as error:
        raise CaseError(
            f"cannot run {program.path}: {error.strerror}; set AUTOTUNE_CACHE"
        ) from None
    if fault := reply.get("fault"):
        raise _rejection(program, fault)
    return reply


def _word(value: object) -> str:
    if not isinstance(value, bytes):
        value = str(int(value) if isinstance(value, bool) else value).encode(
            errors="surrogateescape"
        )
    return quote(value)


def _rejection(program: Executable, fault: Reply) -> Rejected:
    is_theirs = fault["place"] and fault["place"][0] in program.files
    place = "{}:{}".format(*fault["place"]) if is_theirs else _place_of(program, fault["frames"])
    who = program.role if fault["core"] is None else f"core {fault['core']}"
    message = " ".join(f"{place}{place and ': '}{who}: {fault['message']}".split())
    return Rejected(message, list(Flaw)[fault["flaw"]])


def _place_of(program: Executable, frames: Sequence[int]) -> str:
    """The innermost line of the user's. The binutils that g++ needs include addr2line."""
    # The frame that a signal stopped is at its instruction, and every other one just after a call.
    beyond = [n for n, address in enumerate(frames) if address >> 32]
    stopped = beyond[0] + 1 if beyond else None
    addresses = [hex(address - (n != stopped)) for n, address in enumerate(frames)]
    try:
        found = subprocess.run(["addr2line", "-ie", program.path, *addresses], capture_output=True)
    except OSError:
        return ""
    for path, line in re.findall(r"^(.*):(\d+)", found.stdout.decode(errors="replace"), re.M):
        for name in sorted(program.files, key=len, reverse=True):
            if path.endswith(f"/{name}"):
                return f"{name}:{line}"
    return ""

"""No command writes over one of its own inputs, or over what a study stores."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

_OUTPUTS = "output", "csv", "trace"
_INPUTS = "study", "studies", "profile", "tiling", "kernel", "chip"


def guarded(command: Callable[..., None]) -> Callable[..., None]:
    @wraps(command)
    def run(**given: Any) -> None:
        from autotune.store.files import check_output

        listed = (v if isinstance(v, list) else [v] for v in map(given.get, _INPUTS) if v)
        inputs = [Path(each) for values in listed for each in values]
        for output in filter(None, map(given.get, _OUTPUTS)):
            check_output(output, inputs)
        command(**given)

    return run

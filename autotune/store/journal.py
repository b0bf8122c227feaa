"""A result's Optuna study as a journal, which Optuna's own tools open."""

import json
from typing import Any

from optuna.storages import JournalStorage
from optuna.storages.journal import BaseJournalBackend

from autotune.core.result import Result
from autotune.core.study import study_of


class _Lines(BaseJournalBackend):
    """A journal in memory. One on disk would sync after every operation."""

    def __init__(self) -> None:
        self.logs: list[dict[str, Any]] = []

    def read_logs(self, log_number_from: int) -> list[dict[str, Any]]:
        return self.logs[log_number_from:]

    def append_logs(self, logs: list[dict[str, Any]]) -> None:
        self.logs += logs


def journal(result: Result) -> str:
    lines = _Lines()
    if result.trials:
        study_of(str(result.problem), result.trials, result.basis, storage=JournalStorage(lines))
    return "".join(json.dumps(log) + "\n" for log in lines.logs)

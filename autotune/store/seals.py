"""Checksums, by which a stored record that was edited, damaged or copied over another shows."""

import json
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from autotune.store.files import write_whole
from autotune.store.records import Record, check_version, digest
from cost_models.errors import AutotuneWarning

CHECKSUM = "checksum"


def sealed(record: Mapping[str, Any], name: str = "") -> Record:
    """It covers the values, so a record that an editor has only laid out again still passes."""
    content = json.loads(json.dumps({k: v for k, v in record.items() if k != CHECKSUM}))
    return {**content, CHECKSUM: digest(name, content)}


def verified(data: bytes, where: Path, name: str = "") -> Record:
    """Raises one of `DAMAGED`. Earlier releases wrote no checksum."""
    record: Record = json.loads(data.decode("utf-8-sig"))
    check_version(record, where)
    if CHECKSUM in record:
        content = {key: value for key, value in record.items() if key != CHECKSUM}
        if record[CHECKSUM] != digest(name, content):
            raise ValueError("it is not as autotune wrote it")
    return record


def write_sealed(path: Path, record: Mapping[str, Any], indent: int | None = None) -> None:
    write_whole(path, json.dumps(sealed(record, path.name), indent=indent))


def read_sealed(path: Path) -> Record:
    return verified(path.read_bytes(), path, path.name)


def warn_of_damage(path: Path) -> None:
    message = f"{path} is damaged, and is left out: run the same tune command again"
    warnings.warn(message, AutotuneWarning, stacklevel=2)

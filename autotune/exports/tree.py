"""Writing a folder of files that a later run replaces, and that may also hold the user's own.

Its manifest has a digest of every file written, so that only those are ever replaced or removed.
"""

import hashlib
import json
import stat
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from autotune.store.files import write_together
from autotune.store.records import DAMAGED, FORMAT_VERSION, Record, check_version
from cost_models.errors import AutotuneError

MANIFEST = "manifest.json"


def json_bytes(record: Record) -> bytes:
    return (json.dumps(record, indent=1, allow_nan=False) + "\n").encode()


def write_tree(root: Path, kind: str, cases: list[Record], files: Mapping[str, bytes]) -> None:
    """Nothing is touched unless everything can be written."""
    if root.exists() and not root.is_dir():
        raise AutotuneError(f"{root} is a file, but a {kind} needs a folder")
    form = f"ascend-autotune {kind}"
    old, new = _written(root, form), {name: _digest(data) for name, data in files.items()}
    for name in sorted(old.keys() | new.keys()):
        path = root / name
        if not path.resolve().is_relative_to(root.resolve()):
            raise AutotuneError(f"{path} leads out of {root}: use a new folder")
        if blocking := next((parent for parent in path.parents if parent.is_file()), None):
            raise AutotuneError(f"{blocking} is in the way: move it, or use a new folder")
        if path.exists() and _digest(path.read_bytes()) not in (old.get(name), new.get(name)):
            raise AutotuneError(f"{path} is not as autotune left it: move it, or use a new folder")

    manifest = {"format": form, "format_version": FORMAT_VERSION, "cases": cases, "files": new}
    try:
        write_together(
            {root / n: data for n, data in {**files, MANIFEST: json_bytes(manifest)}.items()}
        )
    except OSError:
        _remove(root, new.keys() - old.keys())
        raise
    _remove(root, old.keys() - new.keys())
    # msprof refuses a configuration that others can write to, or one in such a folder.
    for part in {part for name in files for part in (Path(name), *Path(name).parents[:-1])}:
        (root / part).chmod((root / part).stat().st_mode & ~(stat.S_IWGRP | stat.S_IWOTH))


def _remove(root: Path, names: Iterable[str]) -> None:
    for name in names:
        (root / name).unlink(missing_ok=True)
        with suppress(OSError):  # a folder that still holds something stays
            for folder in Path(name).parents[:-1]:
                (root / folder).rmdir()


def _written(root: Path, form: str) -> dict[str, str]:
    path = root / MANIFEST
    if not path.exists():
        return {}
    with suppress(*DAMAGED):
        manifest = json.loads(path.read_bytes())
        if manifest["format"] == form:
            check_version(manifest, path)
            return dict(manifest["files"])
    raise AutotuneError(f"{path} belongs to something else: use a new folder")


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()

"""From a folder to a kernel file that has been tried on one case."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from cost_models.errors import CaseError, nearest
from operators.source import texts
from operators.source.drafting import finding
from operators.source.drafting.direct import direct_draft
from operators.source.drafting.draft import Draft, Stated
from operators.source.drafting.framework import framework_draft
from operators.source.drafting.proposing import proposed_constants
from operators.source.drafting.trying import Tried, best_of, tried
from operators.source.entries import EntryPoint, entry_points
from operators.source.sources import from_text


def drafted(
    folder: Path, path: Path, source: Path | None = None, entry_name: str | None = None
) -> Tried:
    """For a kernel file at `path`. It builds and runs the source, and writes nothing."""
    if not folder.is_dir():
        raise CaseError(f"there is no folder {folder}")
    folder, path = folder.resolve(), path.resolve()
    kernel = (folder / source).resolve() if source else finding.kernel_in(folder)
    attempt = _drafted(folder, path, kernel, hosts := finding.hosts_of(kernel), entry_name)
    if attempt.trouble and hosts:
        include = finding.include_folders(folder, [kernel, *hosts])
        if (more := finding.with_their_definitions(folder, hosts, include)) != hosts:
            return best_of(
                [attempt._replace(flaw=None), _drafted(folder, path, kernel, more, entry_name)]
            )
    return attempt


def _drafted(
    folder: Path, path: Path, kernel: Path, hosts: list[Path], entry_name: str | None
) -> Tried:
    include = finding.include_folders(folder, [kernel, *hosts])
    entries = entry_points(texts.gather(folder, [kernel], include).values())
    entry = _chosen(entries, entry_name, kernel)

    def named(paths: Iterable[Path]) -> list[str]:
        return [Path(os.path.relpath(each, path.parent)).as_posix() for each in paths]

    top = {"name": Stated(entry.name[:64]), "source": Stated(named([kernel])[0])}
    top |= {"host": Stated(named(hosts))} if hosts else {}
    if len(entries) > 1:
        others = (
            "" if entry_name else f"it also has {', '.join(n for n in entries if n != entry.name)}"
        )
        top["entry"] = Stated(entry.name, others)
    top |= {"include": Stated(named(include))} if include else {}
    if build := finding.is_built_without_auto_sync(folder):
        top["auto_sync"] = Stated(False, f"as in {named([build])[0]}")
    draft = Draft().with_("", top)
    readable = draft.with_("inputs", {"x": Stated({})}).with_(
        "", {} if hosts else {"launch": Stated(";")}
    )
    sources = from_text(path, readable.text)
    attempt = (
        framework_draft(draft, path, entry) if hosts else direct_draft(draft, path, sources, entry)
    )
    taken = {name for part in attempt.draft.parts.values() for name in part}
    constants = {n: each for n, each in proposed_constants(sources).items() if n not in taken}
    whole = attempt.draft.with_("constants", constants)
    return tried(whole, path, attempt.shape) if attempt.trace else attempt._replace(draft=whole)


def _chosen(entries: dict[str, EntryPoint], name: str | None, kernel: Path) -> EntryPoint:
    if not entries:
        raise CaseError(f"{kernel} has no __global__ function, or a macro makes it")
    if name and name not in entries:
        raise CaseError(
            f"{kernel} has no __global__ function {name}; {nearest(name, entries, 'it has')}"
        )
    return entries.get(name or re.sub(r"_kernel$", "", kernel.stem)) or next(iter(entries.values()))

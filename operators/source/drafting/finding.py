"""An operator's kernel, host files and include folders, from where they lie and what they hold."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import islice
from pathlib import Path

from cost_models.errors import CaseError
from operators.source import texts
from operators.source.entries import entry_points
from operators.source.texts import HEADERS, SourceFile

MAX_FOLDERS = 100_000

_SOURCES = ".cpp", ".cc", ".asc"
_NO_SOURCE = re.compile(r"\..*|tests?|ut|st|build\w*|out|third_party|stubs?")
_NOT_OURS = re.compile(rf"{_NO_SOURCE.pattern}|op_api|op_graph|\w*aicpu\w*|framework|arch35")
"""Also the folders of other layers and of the 950's kernels, unless an include names one."""
_FOR_910B = "arch22", "arch32", "ascend910b"
_REGISTERS_TILING = re.compile(r"\bIMPL_OP(_OPTILING)?\s*\(|\bSetTiling\s*\(")
_MOST_NAMED = 6


def _files_under(folder: Path, skipped: re.Pattern[str] = _NOT_OURS) -> Iterator[Path]:
    for parent, inner, names in islice(os.walk(folder), MAX_FOLDERS):
        inner[:] = sorted(name for name in inner if not skipped.fullmatch(name))
        yield from (Path(parent, name) for name in sorted(names))


def kernel_in(folder: Path) -> Path:
    def has_entry(path: Path) -> bool:
        is_there = path.is_file() and b"__global__" in path.read_bytes()
        return is_there and bool(entry_points([texts.read(folder, path)]))

    sources = (path for path in _files_under(folder) if path.suffix in _SOURCES)
    found = [path for path in sources if not path.stem.endswith("_apt") and has_entry(path)]
    for is_likelier in (
        lambda path: "op_kernel" in path.relative_to(folder).parts,
        lambda path: _folded(path.stem).removesuffix("kernel") == _folded(folder.name),
    ):
        found = list(filter(is_likelier, found)) or found
    if not found:
        raise CaseError(f"no .cpp or .asc file in {folder} has a __global__ function for a 910B")
    if found[1:]:
        named = ", ".join(str(path.relative_to(folder)) for path in found[:_MOST_NAMED])
        raise CaseError(
            f"{folder} has {len(found)} kernels: choose one with --source, such as {named}"
        )
    return found[0]


def _folded(name: str) -> str:
    return re.sub(r"[^a-z0-9]", "", name.lower())


def hosts_of(kernel: Path) -> list[Path]:
    """None for a kernel that is launched directly."""
    home = next((p.parent for p in kernel.parents[:2] if p.name == "op_kernel"), kernel.parent)
    beside = home / "op_host" if (home / "op_host").is_dir() else home
    found = [
        path
        for folder in (beside, *(beside / name for name in _FOR_910B))
        for path in sorted(folder.glob("*.c*"))
        if path.suffix in _SOURCES and path != kernel and _is_host(path)
    ]
    # One project may hold several operators, and each has files of its own name.
    others = [
        path.stem for path in kernel.parent.glob("*.cpp") if not path.stem.startswith(kernel.stem)
    ]
    longer = [
        p.stem for p in kernel.parent.glob(f"{kernel.stem}_*.cpp") if (beside / p.name).exists()
    ]
    own = [p for p in found if p.stem.startswith(kernel.stem) and not p.stem.startswith((*longer,))]
    found = own if own and (others or longer) else found
    if found and not any(_REGISTERS_TILING.search(_code(path)) for path in found):
        found += _borrowed_tilings(home)
    return found if any("TilingContext" in _code(path) for path in found) else []


def with_their_definitions(
    folder: Path, hosts: Sequence[Path], include: Sequence[Path]
) -> list[Path]:
    """A tiling header of another operator, or of a shared library, brings the .cpp beside it."""
    files = {(folder / name).resolve() for name in texts.gather(folder, hosts, include)}
    beside = (path.with_suffix(".cpp") for path in sorted(files) if "op_host" in path.parts)
    more = [
        p
        for p in beside
        if p.is_file() and p not in files and not any(map(_NOT_OURS.fullmatch, p.parts[-3:]))
    ]
    return [*hosts, *more]


def _is_host(path: Path) -> bool:
    is_other_layer = re.search(r"\b(at::Tensor|aclOpExecutor|__global__)\b", _code(path))
    return not (
        is_other_layer or path.stem.startswith(("aclnn_", "test_")) or "arch35" in path.stem
    )


def _code(path: Path) -> str:
    return texts.read(path.parent, path).code


def _borrowed_tilings(home: Path) -> list[Path]:
    """An in-place twin is tiled by the operator that its build depends on."""
    lists = (path for path in (home, home / "op_host") if (path / "CMakeLists.txt").is_file())
    build = " ".join((path / "CMakeLists.txt").read_text(errors="replace") for path in lists)
    names = " ".join(re.findall(r"DEPENDENCIES\s+([a-z0-9_\s]+)", build)).split()
    return [
        path
        for name in names
        for path in sorted(home.parent.parent.glob(f"*/{name}/op_host/*tiling*.cpp"))
    ]


def include_folders(folder: Path, roots: Sequence[Path]) -> list[Path]:
    """For each include that is not found, the folder of the nearest file that it could mean."""
    include: list[Path] = []
    tried: set[str] = set()
    while missing := [
        (name, file) for name, file in _missing(folder, roots, include) if name not in tried
    ]:
        name, file = missing[0]
        tried.add(name)
        includer, parts = (folder / file.name).resolve(), Path(name).parts
        fitting = _ending_in(_checkout(folder), parts)
        if found := max(
            fitting, key=lambda path: _nearness(path, includer, roots[0]), default=None
        ):
            include.append(found.parents[len(parts) - 1])
    return list(dict.fromkeys(include))


def _ending_in(root: Path, parts: tuple[str, ...]) -> Iterator[Path]:
    for path in _index(root).get(parts[-1], ()):
        above = path.relative_to(root).parts[: -len(parts)]
        if path.parts[-len(parts) :] == parts and not any(map(_NOT_OURS.fullmatch, above)):
            yield path


def _missing(
    folder: Path, roots: Sequence[Path], include: Sequence[Path]
) -> Iterator[tuple[str, SourceFile]]:
    for file in texts.gather(folder, roots, include).values():
        for _, _, written in file.includes():
            is_found = written in dict(file.found) or (HEADERS / written[1:-1]).is_file()
            if not is_found and written[0] == '"' and written[1:-1].strip("./"):
                yield written[1:-1], file


def _nearness(path: Path, includer: Path, root: Path) -> tuple[int, int, bool, int]:
    shared = (len(Path(os.path.commonpath([path, other])).parts) for other in (includer, root))
    return next(shared), next(shared), "common" in path.parts, -len(path.parts)


def _checkout(folder: Path) -> Path:
    """The top of the repository or, outside one, of the build."""
    above = [folder, *folder.parents[:6]]
    if top := next((path for path in above if (path / ".git").exists()), None):
        return top
    return next((path for path in reversed(above) if (path / "CMakeLists.txt").is_file()), folder)


@lru_cache(maxsize=1)
def _index(root: Path) -> dict[str, list[Path]]:
    by_name = defaultdict(list)
    for path in _files_under(root, _NO_SOURCE):
        by_name[path.name].append(path)
    return by_name


def is_built_without_auto_sync(folder: Path) -> Path | None:
    """The nearest build file that says either way, if it turns it off."""
    lists = [path / "CMakeLists.txt" for path in (folder / "op_kernel", folder / "op_host", folder)]
    for path in (*lists, *sorted(folder.glob("op_host/config/ascend910b/*.ini"))):
        if said := path.is_file() and re.search(
            r"^[^#\n]*(?:auto-sync|AUTO_SYNC)[=\s]+(\w+)", path.read_text(errors="replace"), re.M
        ):
            return path if said[1].lower() in ("off", "false") else None
    return None

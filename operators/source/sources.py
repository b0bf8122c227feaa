"""A kernel file with all the text that it names. Nothing reads the user's folder after this."""

import hashlib
import json
import re
from collections.abc import Mapping
from dataclasses import astuple, dataclass, field
from functools import cached_property
from pathlib import Path

from cost_models.errors import CaseError
from operators.source import texts
from operators.source.constants import Definition, all_definitions, followers, locate
from operators.source.declaration import Declaration, declared
from operators.source.texts import SourceFile

DEFAULT_NAME = "kernel.toml"
MAX_FILE_BYTES = 2**20


@dataclass(frozen=True, eq=False)
class Sources:
    file: SourceFile
    """The kernel file itself."""
    declaration: Declaration
    files: Mapping[str, SourceFile] = field(repr=False)
    kernel_roots: tuple[str, ...]
    host_roots: tuple[str, ...]
    scripts: Mapping[str, str] = field(repr=False)
    """The text of each Python file that it names."""
    folder: Path

    def __hash__(self) -> int:
        return hash(self.digest)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sources) and self.digest == other.digest

    @cached_property
    def digest(self) -> str:
        files = [astuple(file) for file in (self.file, *self.files.values())]
        described = json.dumps(
            [self.declaration.name, self.declaration.is_hasty, files, dict(self.scripts)]
        )
        return hashlib.sha256(described.encode()).hexdigest()

    @property
    def every_file(self) -> dict[str, SourceFile]:
        return {self.file.name: self.file, **self.files}

    @cached_property
    def kernel_files(self) -> list[SourceFile]:
        return texts.reachable(self.files, self.kernel_roots)

    @cached_property
    def host_files(self) -> list[SourceFile]:
        return texts.reachable(self.files, self.host_roots)

    @cached_property
    def statement(self) -> SourceFile:
        """The launch statement, on the lines that it has in the kernel file."""
        key = re.search(r"""^[ \t]*["']?launch["']?\s*=\s*(['"]{3}\r?\n)?""", self.file.text, re.M)
        above = "\n" * self.file.text.count("\n", 0, key.end() if key else 0)
        return SourceFile(self.file.name, above + (self.declaration.launch or ""))

    @property
    def own_values(self) -> dict[str, int]:
        """Of each constant, as the source stands."""
        return {name: value for name, (value, _) in self._constants.items()}

    def definitions(self, name: str) -> list[Definition]:
        """None at all for a knob that only the launch statement has."""
        return self._constants[name][1]

    @cached_property
    def _constants(self) -> dict[str, tuple[int, list[Definition]]]:
        files, found = list(self.files.values()), {}
        for constant in self.declaration.constants:
            if constant.default is None:
                found[constant.name] = locate(constant, files)
            elif re.search(rf"\b{constant.name}\b", self.statement.code):
                found[constant.name] = constant.default, []
            else:
                raise CaseError(
                    f"{constant.name} has a default, which is for a name in the launch statement"
                )
        return found

    def check(self) -> None:
        known, names = all_definitions(self.files.values()), self.own_values
        for name in names:
            for each in followers([name], known):
                if each.name in names and each in self.definitions(each.name):
                    raise CaseError(
                        f"{each.place}: {each.name} is worked out from {name}: tune one of the two"
                    )


def load(path: Path) -> Sources:
    """From a kernel file, or the folder that holds `kernel.toml`."""
    path = path / DEFAULT_NAME if path.is_dir() else path
    if not path.is_file():
        raise CaseError(f"there is no kernel file {path}")
    try:
        return _load(path.resolve())
    except CaseError as error:
        raise CaseError(f"{path}: {error}") from None
    except OSError as error:
        raise CaseError(f"{path}: cannot read {error.filename}: {error.strerror}") from None


def _load(path: Path) -> Sources:
    if path.suffix in (".cpp", ".cc", ".asc", ".h"):
        raise CaseError("this is source; give the kernel file, a TOML file that names it")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise CaseError(f"it is over the limit of {MAX_FILE_BYTES >> 20} MiB for a kernel file")
    try:
        text = path.read_bytes().decode("utf-8")
    except UnicodeDecodeError:
        raise CaseError("it is not UTF-8 text: save it as UTF-8") from None
    return from_text(path, text)


def from_text(path: Path, text: str) -> Sources:
    """As if the kernel file at this path held the text."""
    folder = path.parent
    name = re.sub(r"[^\w.-]", "_", folder.name if path.name == DEFAULT_NAME else path.stem)
    declaration = declared(text.removeprefix("\ufeff"), name)
    for each in declaration.include:
        if not (folder / each).is_dir():
            raise CaseError(f"there is no include folder {each} in {folder}")
    roots = {
        each: texts.read(folder, folder / each).name
        for each in declaration.sources + declaration.hosts
    }
    include = [folder / each for each in declaration.include]
    sources = Sources(
        SourceFile(path.name, text),
        declaration,
        texts.gather(folder, (folder / each for each in roots), include),
        tuple(roots[each] for each in declaration.sources),
        tuple(roots[each] for each in declaration.hosts),
        {f.file: texts.read(folder, folder / f.file).text for f in declaration.functions},
        folder,
    )
    sources.check()
    return sources

"""Writes a launch statement, giving each parameter and field what its name suggests."""

import re

from operators.source.constants import all_definitions
from operators.source.declaration import CHIP_KNOBS, TAKEN_NAMES
from operators.source.drafting import clues
from operators.source.drafting.draft import Draft, Stated
from operators.source.drafting.proposing import proposed_constants
from operators.source.dtypes import SCALAR_TYPES
from operators.source.entries import EntryPoint
from operators.source.fields import struct_members
from operators.source.sources import Sources

_ROWS = r"(num|total)?(rows?|tokens?|batch(es)?)(num|size|count)?|m"
_COLUMNS = (
    r"(num)?col(umn)?s?|(input|output)?(hidden|full)(size|dim)?|(last)?dim(size)?|width|ncols"
    r"|(row|reduce|expand|vocab)(len(gth)?|size)"
)
_ELEMENTS = r"(total|num|input)(len(gth)?|size|num|elem\w*|count)|len(gth)?|size|count|numel|n"
_BLOCKS = r"block(dim|num)s?|num(blocks|cores)|(use|used|v)?(core|aiv)num"
_WHOLE = (
    (_BLOCKS, "blocks"),
    (_ELEMENTS, "elements"),
    (_COLUMNS, "shape.back()"),
    (_ROWS, "rows"),
    (r"\w*(indices|seqlen)size", "rows"),
    (r"(num)?(rows|tokens)per(core|block)", "rows_per_core"),
    (r"tailrows|last(core|block)rows", "rows - (blocks - 1) * rows_per_core"),
    (r"(num|elem\w*|len(gth)?)per(core|block)|(block|core)len(gth)?", "per_core"),
    (r"(tail\w*)?last(core|block)\w*", "elements - (blocks - 1) * per_core"),
    (r"\w*offset", "0"),
    (r"\w*stride", "shape.back()"),
    (r"ub(size|bytes)", "ub_bytes"),
)
_TILES = (
    (r"tile(num|count)|numtiles", {"from": 1, "to": 64, "default": 8}),
    (r"tile(len(gth)?|size)", {"from": 256, "to": 32768, "step": 256, "default": 2048}),
)
_USUAL = (r"eps(ilon)?", 1e-5), (r"\w*rank|tile[hwmn]|pagesize", 16)
_UNKNOWN = "nothing says what it should be"


def _folded(name: str) -> str:
    return name.replace("_", "").lower()


class Statement:
    """`draft` gains the tensors, attributes and constants that the statement names."""

    def __init__(self, draft: Draft, sources: Sources, entry: EntryPoint) -> None:
        self.draft, self._sources, self._code = draft, sources, clues.code_of(sources)
        self._constants = proposed_constants(sources)
        self._lines: list[str] = []
        self._has_own_blocks = False
        if launcher := clues.launcher(self._code, entry):
            call = self._call(launcher)
        else:
            pairs = zip(entry.types, entry.parameters, strict=True)
            arguments = ", ".join(self._argument(*pair) for pair in pairs)
            call = f"{entry.name}{self._template(entry)}<<<blocks, nullptr, nullptr>>>({arguments})"
        self.text = "\n".join([*self._shares(" ".join([*self._lines, call])), *self._lines, call])

    def _call(self, function: clues.HostFunction, **given: str) -> str:
        listed = ", ".join(given.get(n) or self._argument(k, n) for k, n in function.parameters)
        return f"{function.name}{f'<{self._dtype}>' * function.is_template}({listed})"

    @property
    def _dtype(self) -> str:
        return f"DTYPE_{next(iter(self.draft.parts.get('inputs', ())), 'x').upper()}"

    def _template(self, entry: EntryPoint) -> str:
        """Numbers are those of the source's own launch."""
        own = re.search(rf"\b{entry.name}\s*<([^<;]*)>\s*<<<", self._code)
        written = own[1].split(",") if own else []
        given = [
            self._dtype if kind in ("typename", "class") else str(self._number(text.strip()) or 1)
            for kind, text in zip(entry.template_types, [*written, *[""] * 64], strict=False)
        ]
        return f"<{', '.join(given)}>" if given else ""

    def _number(self, pattern: str) -> int | None:
        """What the source first gives a variable of this name."""
        if pattern.isdigit():
            return int(pattern)
        assigned = re.findall(r"(\w+)\s*=\s*([1-9]\d*)[uUlL]*\s*;", self._code)
        fitting = (v for n, v in assigned if n == pattern or re.fullmatch(pattern, _folded(n)))
        return next(map(int, fitting), None)

    def _argument(self, kind: str, name: str) -> str:
        plain = " ".join(re.sub(r"\b(const|__gm__)\b|[&*]|\w*::", " ", kind).split())
        if re.search("stream|l2ctrl", f"{kind} {name}", re.I) or not name:
            return "nullptr"
        if struct_members(self._sources, plain):
            self._fill(clues.qualified(self._code, plain), name)
            return f"on_device({name})" if "__gm__" in kind else "&" * ("*" in kind) + name
        if clues.ADDRESS.search(kind):
            cast = "" if re.search(r"uint8_t|GM_ADDR|void", kind) else f"({plain}*)"
            return cast + self._address(name)
        return self._scalar(plain, name) if plain in SCALAR_TYPES else "{}"

    def _address(self, name: str) -> str:
        if "workspace" in name.lower():
            scratch = Stated({"shape": [2**24], "dtype": "uint8"}, _UNKNOWN)
            self.draft = self.draft.with_("workspace", {name: scratch})
        elif not clues.TILING.search(name):
            self.draft = self.draft.with_("inputs", {name: Stated({})})
        elif struct := clues.struct_behind(self._sources, name):
            self._fill(struct, name)
            return f"on_device({name})"
        else:
            self._lines.append(f"const uint32_t {name}[64] = {{}};  // the words that it reads")
            return f"on_device({name})"
        return name

    def _fill(self, struct: str, variable: str) -> None:
        self._lines.append(f"{struct} {variable}{{}};")
        if function := clues.tiling_function(self._code, struct):
            given = {}
            for kind, name in function.parameters:
                if struct.rpartition("::")[2] in kind:
                    given[name] = "&" * ("*" in kind) + variable
                elif re.search("[&*]", kind) and re.fullmatch(_BLOCKS, _folded(name)):
                    self._lines.append(f"{kind.strip('&* ')} blocks = 0;")
                    given[name], self._has_own_blocks = "&" * ("*" in kind) + "blocks", True
            self._lines.append(f"{self._call(function, **given)};")
            return
        for kind, member in struct_members(self._sources, struct.rpartition("::")[2]):
            if kind.strip() in SCALAR_TYPES:
                self._lines.append(f"{variable}.{member} = {self._scalar(kind.strip(), member)};")

    def _scalar(self, kind: str, name: str) -> str:
        letter, folded = SCALAR_TYPES[kind].letter, _folded(name)
        if letter not in "efd?":
            if re.fullmatch(r"d?type(size|len(gth)?|bytes?)", folded):
                return f"sizeof({self._dtype})"
            for pattern, meaning in _WHOLE:
                if re.fullmatch(pattern, folded):
                    return meaning
            for pattern, values in _TILES:
                if re.fullmatch(pattern, folded):
                    return self._knob(re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).upper(), values)
        elif re.fullmatch(f"({_COLUMNS})f", folded):
            return "shape.back()"
        usual = next((value for pattern, value in _USUAL if re.fullmatch(pattern, folded)), 1)
        default = False if letter == "?" else float(usual) if letter in "efd" else int(usual)
        name += "_" * (name in (*TAKEN_NAMES, *CHIP_KNOBS, "rows", "blocks"))
        self.draft = self.draft.with_("attrs", {name: Stated(default, _UNKNOWN)})
        return name

    def _knob(self, name: str, values: dict[str, int]) -> str:
        taken = {each.name for each in all_definitions(self._sources.kernel_files)}
        name += "_" * (name in taken)
        knob = Stated(values, "set default to today's value")
        self.draft = self.draft.with_("constants", {name: knob})
        return name

    def _shares(self, text: str) -> list[str]:
        """Declares how the work is split, as far as the text needs it."""
        used = set(re.findall(r"(?<![.\w])\w+", text))
        lines = ["const int64_t rows = elements / shape.back();"] * bool(
            used & {"rows", "rows_per_core"}
        )
        if self._has_own_blocks or not used & {"blocks", "per_core", "rows_per_core"}:
            return lines
        for share, total in (("rows_per_core", "rows"), ("per_core", "elements")):
            if share in used:
                whole = f"({total} + cores - 1) / cores"
                if share == "per_core" and (tile := self._own("TILE_?(LEN(GTH)?|SIZE)")):
                    whole = f"({whole} + {tile} - 1) / {tile} * {tile}"
                blocks = f"const uint32_t blocks = ({total} + {share} - 1) / {share};"
                return [*lines, f"const int64_t {share} = {whole};", *[blocks] * ("blocks" in used)]
        today = {"from": 1, "to": 48, "default": min(self._number(_BLOCKS) or 8, 48)}
        count = self._own(r"BLOCK_?DIM|(USED?_)?CORE_?NUM|NUM_?(BLOCKS|CORES)")
        return [*lines, f"const uint32_t blocks = {count or self._knob('BLOCKS', today)};"]

    def _own(self, pattern: str) -> str | None:
        """A constant of the source. As a knob, the statement sees it whatever its scope."""
        for name, stated in self._constants.items():
            if re.fullmatch(pattern, name, re.I):
                self.draft = self.draft.with_("constants", {name: stated})
                return name
        return None

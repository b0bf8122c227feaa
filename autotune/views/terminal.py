"""Lines, tables and commands, fitted to a terminal. With no width, all stay whole."""

import re
import shlex
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest
from typing import TextIO, TypeAlias

from rich.cells import cell_len, chop_cells

_GAP = "  "
_UNDER_A_ROW = "    "
_NARROWEST = 20
# A number keeps its unit, and a knob its change.
_WORD = re.compile(r" *\S+(?: us\b\S*| \S+->\S+| = \S+)?")
_HANGS = re.compile(r" |[\w' ]{1,30}: ")


@dataclass(frozen=True)
class ShellLine:
    """It can still be pasted after it is broken."""

    words: Sequence[object]


@dataclass(frozen=True)
class TextTable:
    header: Sequence[str]
    """Empty for a table that needs none."""
    rows: Sequence[Sequence[object] | str]
    """A string is a line under the row before it."""
    align: str
    """A < or a > for each column. Only those with < are wrapped, so no number is ever split."""
    spare: Sequence[str] = ()
    """Headings of the columns that a narrow terminal does without, the first to go first."""
    indent: str = ""
    tucked: Sequence[str] = ()
    """Headings of the columns whose cells go under their rows before any is dropped."""


Shown: TypeAlias = str | TextTable | ShellLine


def width_of(stream: TextIO) -> int | None:
    """None for a pipe or a file."""
    from rich.console import Console

    return max(Console(file=stream).width, _NARROWEST) if stream.isatty() else None


def laid_out(parts: Iterable[Shown], width: int | None = None) -> str:
    return "\n".join(line for part in parts for line in _lines(part, width))


def columns(header: Sequence[str], rows: Iterable[Sequence[object]], align: str) -> list[str]:
    return list(_lines(TextTable(header, list(rows), align), None))


def spaced(*blocks: Iterable[Shown]) -> list[Shown]:
    """With an empty line between those that hold anything."""
    return [part for block in map(list, blocks) if block for part in ("", *block)][1:]


def fits(text: str, width: int | None) -> bool:
    return not width or all(cell_len(line.expandtabs()) <= width for line in text.splitlines())


def _lines(part: Shown, width: int | None) -> Iterator[str]:
    if isinstance(part, TextTable):
        return _table_lines(part, width)
    if isinstance(part, ShellLine):
        return _shell_lines(part, width)
    return (each for line in part.split("\n") for each in _paragraph(line, width))


def _paragraph(line: str, width: int | None) -> list[str]:
    if not width or cell_len(line := line.expandtabs()) <= width:
        return [line]
    indent = " " * min(len(line) - len(line.lstrip()), width // 2)
    hanging = indent + _GAP * bool(_HANGS.match(line))
    first, *rest = _wrapped(line.strip(), width - len(hanging))
    return [indent + first, *(hanging + each for each in rest)]


def _wrapped(text: str, width: int) -> list[str]:
    lines = [""]
    for word in _WORD.findall(text):
        if cell_len(lines[-1] + word) <= width:
            lines[-1] += word
        else:
            lines += chop_cells(word.lstrip(), width)
    return list(filter(None, lines)) or [""]


def _shell_lines(command: ShellLine, width: int | None) -> Iterator[str]:
    line, words = " ", list(map(str, command.words))
    for number, word in enumerate(words):
        room = (width or 0) - len(" \\") * (number < len(words) - 1)
        if width and cell_len(f"{line} {shlex.quote(word)}") > room:
            yield f"{line} \\"
            line = "   "
            if cell_len(f"{line} {shlex.quote(word)}") > room:
                # The shell joins the pieces only if no space stands between them.
                quoting = len(shlex.quote(word)) - len(word)
                *pieces, last = map(shlex.quote, chop_cells(word, max(width - 2 - quoting, 2)))
                yield from (f"{piece}\\" for piece in pieces)
                line = last
                continue
        line += f" {shlex.quote(word)}"
    yield line


def _table_lines(table: TextTable, width: int | None) -> Iterator[str]:
    """Too wide, it drops its spare columns, then wraps its text, and then goes on underneath."""
    cells = [list(map(str, row)) for row in table.rows if not isinstance(row, str)]
    header = list(table.header) or [""] * len(table.align)
    texts = list(zip(header, *cells, strict=True))
    widths = [max(map(cell_len, column)) for column in texts]
    room = width and width - len(table.indent) - len(_GAP) * (len(widths) - 1)
    if width and room is not None and sum(widths) > room:
        if spare := [name for name in (*table.tucked, *table.spare) if name in header]:
            yield from _table_lines(_without(table, header.index(spare[0])), width)
            return
        least = [_least_width(*each, width) for each in zip(texts, table.align, strict=True)]
        if sum(least) > room and len(widths) > 2:
            yield from _in_parts(table, least, width)
            return
        widths = _shrunk(widths, least if sum(least) <= room else [2, 2], room)

    def lines_of(row: Sequence[object]) -> Iterator[str]:
        parts = (
            [text] if cell_len(text) <= size else _wrapped(text, size)
            for text, size in zip(map(str, row), widths, strict=True)
        )
        for line in zip_longest(*parts, fillvalue=""):
            yield (table.indent + _GAP.join(map(_padded, line, widths, table.align))).rstrip()

    for row in [*[table.header] * bool(table.header), *table.rows]:
        yield from _paragraph(_UNDER_A_ROW + row, width) if isinstance(row, str) else lines_of(row)


def _least_width(column: Sequence[str], side: str, width: int) -> int:
    heading, *cells = column
    whole = max(map(cell_len, cells), default=0)
    longest = max(map(cell_len, " ".join(column if side == "<" else [heading]).split()), default=0)
    # Text that is wrapped after every word is no easier to read than a second table.
    return max(longest, whole) if side == ">" else min(max(longest, min(whole, 16)), width // 3)


def _shrunk(widths: Sequence[int], least: Sequence[int], room: int) -> list[int]:
    shrunk = list(widths)
    for _ in range(sum(widths) - room):
        shrunk[max(range(len(shrunk)), key=lambda n: (shrunk[n] > least[n], shrunk[n]))] -= 1
    return shrunk


def _in_parts(table: TextTable, least: Sequence[int], width: int) -> Iterator[str]:
    """Both parts start with the first column."""
    room, count = width - len(table.indent), 2
    while sum(least[: count + 1]) + len(_GAP) * count <= room:
        count += 1
    yield from _table_lines(_only(table, range(count)), width)
    yield ""
    rest = replace(table, rows=[row for row in table.rows if not isinstance(row, str)])
    yield from _table_lines(_only(rest, [0, *range(count, len(least))]), width)


def _without(table: TextTable, column: int) -> TextTable:
    rows: list[Sequence[object] | str] = []
    for row in table.rows:
        is_tucked = table.header[column] in table.tucked and not isinstance(row, str)
        rows += [row, str(row[column])] if is_tucked and row[column] != "-" else [row]
    kept = [n for n in range(len(table.align)) if n != column]
    return _only(replace(table, rows=rows), kept)


def _only(table: TextTable, kept: Sequence[int]) -> TextTable:
    return replace(
        table,
        header=table.header and [table.header[n] for n in kept],
        rows=[row if isinstance(row, str) else [row[n] for n in kept] for row in table.rows],
        align="".join(table.align[n] for n in kept),
    )


def _padded(cell: str, width: int, side: str) -> str:
    space = " " * (width - cell_len(cell))
    return cell + space if side == "<" else space + cell

"""A dumped tiling as it comes: raw or padded bytes, hex, or a list of integers."""

import re
from pathlib import Path
from typing import NamedTuple

from cost_models.errors import AutotuneError

MAX_DUMP_BYTES = 2**20
_WORD_BITS = 64, 32, 8
_TEXT = re.compile(rb"[^\x00-\x08\x0e-\x1f\xff]+")
"""A struct of small integers always holds one of these bytes."""
_SEPARATORS = re.compile(r"""[\s,;\[\](){}"']+""", re.ASCII)
_DECIMAL = re.compile(r"([+-]?\d{1,20})[ul]*")
_HEX_WORD = re.compile(r"(0x[0-9a-f]{1,16})[ul]*")
_HEX_BYTES = re.compile(r"(?:[0-9a-f]{2})+")
_LISTING = re.compile(r"^[0-9a-f]{7,8}(?:: ((?:[0-9a-f]{2,4} )+) .*|  ([0-9a-f ]+) \|.*\||)$")
"""A line of `xxd` or of `hexdump -C`."""


class Undumped(NamedTuple):
    data: bytes
    how: str


def read_dump(
    path: Path, size_bytes: int, encoding: str | None = None, word_bits: int | None = None
) -> Undumped:
    """The `size_bytes` that it holds. A reading that fits exactly wins over one with padding."""
    if word_bits not in (None, *_WORD_BITS):
        raise AutotuneError(f"--word-bits must be 8, 32 or 64, not {word_bits}")
    with path.open("rb") as file:
        content = file.read(MAX_DUMP_BYTES + 1)
    if len(content) > MAX_DUMP_BYTES:
        raise AutotuneError(f"{path} has over {MAX_DUMP_BYTES} bytes, so it is no tiling")
    if (
        content.startswith((b"\xff\xfe", b"\xfe\xff"))
        and not encoding
        and len(content) > size_bytes
    ):
        raise AutotuneError(f"{path} seems to be UTF-16 text: give --encoding utf-16")
    readings = [Undumped(content, "raw bytes")]
    if encoding or _TEXT.fullmatch(content):
        try:
            readings = _from_text(content.decode(encoding or "utf-8-sig").lower(), word_bits)
        except (LookupError, ValueError) as error:
            raise AutotuneError(f"cannot read the dump {path}: {error}") from None
    long_enough = [each for each in readings if len(each.data) >= size_bytes]
    if not long_enough:
        held = " or ".join(f"{len(each.data)} as {each.how}" for each in readings)
        raise AutotuneError(f"the key takes {size_bytes} bytes of tiling data, not {held}")
    exact = [each for each in long_enough if len(each.data) == size_bytes]
    clean = [each for each in long_enough if not any(each.data[size_bytes:])]
    first, *others = exact or clean or long_enough
    if any(each.data[:size_bytes] != first.data[:size_bytes] for each in others):
        ways = " or ".join(each.how for each in (first, *others))
        raise AutotuneError(f"{path} is padded, and could be {ways}: give --word-bits")
    padding = len(first.data) - size_bytes
    after = f", with {padding} bytes of padding" + ("" if clean else " that are not all zero")
    return Undumped(first.data[:size_bytes], first.how + after * bool(padding))


def _from_text(text: str, word_bits: int | None) -> list[Undumped]:
    if all(lines := [_LISTING.match(line) for line in text.strip().splitlines()]) and lines[1:]:
        return [Undumped(bytes.fromhex("".join(m[1] or m[2] or "" for m in lines if m)), "hex")]
    words = list(filter(None, _SEPARATORS.split(text.rpartition("=")[2])))
    joined = (
        "".join(words).removeprefix("0x").replace("\\x", "").removeprefix("b" * ("\\x" in text))
    )
    # No one writes 7 as 07, so words of one even width are hex, whatever their digits.
    is_even = len(words) == 1 or len(set(map(len, words[:-1]))) == 1
    has_hex_mark = len(words) == 1 or any(re.match(r"0\d|\d*[a-f]", word) for word in words)
    if _HEX_BYTES.fullmatch(joined) and (is_even and has_hex_mark or "\\x" in text):  # noqa: RUF021
        width = len(words[0]) if words[1:] and len(words[0]) in (8, 16) else 0
        if not width:
            return [Undumped(bytes.fromhex(joined), "hex")]
        if not word_bits:
            raise ValueError(
                f"its groups of {width} hex digits could be bytes in order or integers: "
                f"give --word-bits 8 or --word-bits {4 * width}"
            )
        if word_bits == 8:
            return [Undumped(bytes.fromhex(joined), "hex")]
        words = [f"0x{word}" for word in words]
    numbers = list(map(_integer, words))
    fitting = [
        bits
        for bits in ([word_bits] if word_bits else _WORD_BITS)
        if all(-(2 ** (bits - 1)) <= number < 2**bits for number in numbers)
    ]
    if not fitting:
        raise ValueError(f"{max(numbers, key=abs)} does not fit {word_bits or 64} bits")
    return [
        Undumped(
            b"".join((number % 2**bits).to_bytes(bits // 8, "little") for number in numbers),
            f"{bits}-bit integers",
        )
        for bits in fitting
    ]


def _integer(word: str) -> int:
    if match := _HEX_WORD.fullmatch(word):
        return int(match[1], 16)
    if match := _DECIMAL.fullmatch(word):
        return int(match[1])
    raise ValueError(f"{word[:40]!r} is neither an integer nor hex")

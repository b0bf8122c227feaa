import struct
from pathlib import Path

import pytest

from autotune import AutotuneError, Problem
from autotune.workloads.dumps import read_dump

CASE = [
    "--op",
    "gather_elements",
    "--shape",
    "64x256",
    "--dtype",
    "float32",
    "--axis",
    "1",
    "--index-shape",
    "64x8",
]
PROBLEM = Problem("gather_elements", shape=(64, 256), dtype="float32", axis=1, index_shape=(64, 8))
DATA = struct.pack("<4q", 300, -2, 2**33 + 5, 0)


def words(letter, data=DATA):
    return struct.unpack(f"<{len(data) // struct.calcsize(letter)}{letter}", data)


def read(tmp_path, content, **options):
    (path := tmp_path / "dump").write_bytes(
        content.encode() if isinstance(content, str) else content
    )
    return read_dump(path, len(DATA), **options)


@pytest.mark.parametrize(
    "content",
    [
        DATA,
        DATA + bytes(100),
        DATA + b"\xa5" * 32,
        " ".join(map(str, words("q"))) + " \r\n",
        "\ufeff" + "\r\n".join(map(str, words("Q"))),
        str(list(words("i"))),
        "uint32_t tiling[] = {" + ", ".join(f"{word:#x}u" for word in words("I")) + ",};",
        'string expectTilingData = "' + " ".join(map(str, words("q"))) + ' ";',
        ",".join(map(str, DATA)),
        ", ".join(f"0x{byte:02X}" for byte in DATA),
        DATA.hex(),
        "0x" + DATA.hex().upper() + "00" * 8 + "\n",
        DATA.hex(" "),
        DATA.hex("\n", -12),
        f"00000000: {DATA[:16].hex(' ', 2)}  ,.....\n00000010: {DATA[16:].hex(' ', 2)}  ......\n",
        f"00000000  {DATA[:16].hex(' ')}  |,.|\n00000010  {DATA[16:].hex(' ')}  |..|\n00000020\n",
        " ".join(map(str, [*words("q"), 0])),
    ],
)
def test_a_dump_as_it_comes(tmp_path, content):
    assert read(tmp_path, content).data == DATA


@pytest.mark.parametrize(
    ("content", "message", "options"),
    [
        (" ".join(map(str, [*words("i"), 0, 0])), None, {}),
        ("7 9 0 0 0 0 0 0 0 0", "64-bit integers or 32-bit integers: give --word-bits", None),
        (DATA.hex(" ", 4), "--word-bits 8 or --word-bits 32", {"word_bits": 8}),
        (" ".join(f"{w:08x}" for w in words("I")), "--word-bits 32", {"word_bits": 32}),
        (DATA.hex().encode("utf-16"), "--encoding utf-16", {"encoding": "utf-16"}),
        (DATA[:20], "takes 32 bytes of tiling data, not 20", None),
        ("1 2 three", "'three' is neither", None),
        ("1 2 3 " + "9" * 20, "does not fit 64 bits", None),
    ],
)
def test_what_is_ambiguous_or_wrong_is_named(tmp_path, content, message, options):
    if message:
        with pytest.raises(AutotuneError, match=message):
            read(tmp_path, content)
    if options is not None:
        assert read(tmp_path, content, **options).data == DATA


def explained(cli, tiling):
    Path("dump.txt").write_text(" ".join(map(str, words("q", tiling.to_bytes()))))
    launch = "--tiling-key", tiling.tiling_key, "--block-dim", tiling.block_dim
    size = "--workspace-bytes", tiling.workspace_bytes
    return cli("explain", *CASE, "--tiling", "dump.txt", *launch, *size).out


def test_explain_names_a_dumps_fields_and_compares_it_with_the_vendors_and_the_best(cli):
    out = explained(cli, PROBLEM.heuristic())
    assert "read as 64-bit integers; it is the vendor's tiling to the byte" in out
    assert all(name in out for name in PROBLEM.heuristic().fields)
    assert "Against the best found" in out
    out = explained(cli, PROBLEM.tiling(cores=3))
    assert ("it is not the vendor's tiling" in out, "block dim *" in out) == (True, True)


def test_text_that_is_not_ascii_is_never_taken_for_raw_bytes(tmp_path):
    path = tmp_path / "dump.txt"
    path.write_text("\N{FULLWIDTH DIGIT THREE}, 70, 4096, 12", "utf-8")
    assert read_dump(path, 16).data == struct.pack("<4i", 3, 70, 4096, 12)
    path.write_text("3; 70; 4\N{NO-BREAK SPACE}096; 12", "utf-8")
    with pytest.raises(AutotuneError, match="neither an integer nor hex"):
        read_dump(path, 16)

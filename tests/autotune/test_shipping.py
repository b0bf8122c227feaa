"""The cpp and bin exports."""

import json
import shutil
import subprocess
from dataclasses import replace
from functools import cache
from pathlib import Path

import pytest

import autotune
from autotune.exports.binary import LAUNCH, write_bin
from autotune.exports.cpp import cpp_export, distinct
from autotune.testing import example_problem
from operators.registry import all_operators

NAMES = ['a"b */ ??/', "ends in \\", "路由 $(x) %s", "../up", "two\nlines", "UP", "up"]
ONE_CASE = ["--op", "not_equal", "--shape", "64x128", "--dtype", "int32"]
needs_compiler = pytest.mark.skipif(not shutil.which("g++"), reason="g++ is not installed")

# A host's side of the header, with stand-ins for the vendor's shape, dtype and context.
HOST = r"""
#include "tuned.h"
#include <cstdio>
#include <vector>
enum DataType { DT_FLOAT, DT_FLOAT16, DT_BF16, DT_BOOL, DT_INT8, DT_UINT8, DT_INT16, DT_UINT16,
    DT_INT32, DT_UINT32, DT_INT64, DT_UINT64, DT_HIFLOAT8, DT_FLOAT8_E5M2, DT_FLOAT8_E4M3FN,
    DT_COMPLEX64 };
struct Shape {
    std::vector<std::int64_t> dims;
    std::size_t GetDimNum() const { return dims.size(); }
    std::int64_t GetDim(std::size_t i) const { return dims.at(i); }
};
struct Context {
    unsigned char data[4096];
    std::size_t capacity = sizeof data, size = 0, key = 0, blocks = 0, workspace = 0, mode = 0;
    Context* GetRawTilingData() { return this; }
    std::size_t GetCapacity() const { return capacity; }
    void* GetData() { return data; }
    void SetDataSize(std::size_t value) { size = value; }
    void SetTilingKey(std::uint64_t value) { key = value; }
    void SetBlockDim(std::uint32_t value) { blocks = value; }
    void SetScheduleMode(std::uint32_t value) { mode = value; }
    std::size_t* GetWorkspaceSizes(std::size_t) { return &workspace; }
};
void Hex(const void* data, std::size_t size) {
    auto* bytes = static_cast<const unsigned char*>(data);
    for (std::size_t i = 0; i < size; ++i) std::printf("%02x", bytes[i]);
}
void Show(const autotune::Tiling* hit, std::size_t capacity = 4096) {
    Context c;
    c.capacity = capacity;
    if (!hit || !autotune::Apply(*hit, &c)) return (void)std::puts("miss");
    std::printf("%zu %zu %zu %zu %d ", c.key, c.blocks, c.workspace, c.mode, hit->measured);
    Hex(c.data, c.size), std::printf(" "), Hex(hit->name, std::strlen(hit->name)), std::puts("");
}
"""


@cache
def examples(op):
    """Results under awkward names. Every other one ships a sampled tiling, for more templates."""
    results = {}
    for seed, name in enumerate(NAMES):
        problem = example_problem(op, seed)
        result = replace(autotune.tune(problem, trials=2), name=name)
        if seed % 2:
            *_, tiling = problem.sample(seed, seed)
            trials = result.trials[0], replace(result.trials[0], tiling=tiling)
            result = replace(result, tuned=tiling, trials=trials)
        results[problem.case] = result
    return list(results.values())


def spelled(name, value):
    if name == "dtype":
        vendor = {"float32": "FLOAT", "bfloat16": "BF16"}.get(value, value.upper())
        return f"autotune::DtypeOf(DT_{vendor})"
    return "Shape{{" + str(list(value))[1:-1] + "}}" if type(value) is tuple else json.dumps(value)


def lookup(problem, platform=(0, 0), **changes):
    case = ", ".join(spelled(*item) for item in (problem.keywords | changes).items())
    cores, ub_bytes = problem.chip.cores + platform[0], problem.chip.ub_bytes + platform[1]
    return f"autotune::{problem.op}::Lookup({{{case}}}, {{{cores}, {ub_bytes}}})"


def hit(result):
    launch = " ".join(str(getattr(result.tuned, name)) for name in LAUNCH)
    data, name = result.tuned.to_bytes().hex(), result.name.encode().hex()
    return f"{launch} {int(result.basis == 'measured')} {data} {name}"


def run_host(folder, header, statements, declarations=""):
    (folder / "tuned.h").write_text(header)
    (folder / "host.cpp").write_text(
        HOST + declarations + "int main() {" + ";\n".join(statements) + ";}"
    )
    flags = ["-std=c++17", "-Wall", "-Wextra", "-Werror", "-Wpedantic", "-Wshadow"]
    subprocess.run(["g++", *flags, "host.cpp", "-o", "host"], cwd=folder, check=True)
    return subprocess.check_output([folder / "host"], text=True).splitlines()


def near_misses(problem):
    """The same call, with each part of the key changed in turn."""
    yield from (lookup(problem, (1, 0)), lookup(problem, (0, 32)))
    yield lookup(problem, shape=(*problem.case.shape, *[1] * 9))
    for name, value in problem.keywords.items():
        if type(value) is tuple:
            yield lookup(problem, **{name: (*value[:-1], value[-1] + 99_991)})
        else:
            other = {str: "complex64", bool: not value}.get(type(value), 99)
            yield lookup(problem, **{name: other})


@needs_compiler
def test_the_header_gives_the_checked_bytes_and_misses_everything_else(tmp_path):
    results = [result for op in all_operators() for result in examples(op)]
    checks = []
    for result in results:
        problem, rank = result.problem, len(result.problem.case.shape)
        checks.append((f"Show({lookup(problem)})", hit(result)))
        if (axis := problem.keywords.get("axis")) is not None:
            checks.append((f"Show({lookup(problem, axis=axis - rank)})", hit(result)))
        if perm := problem.keywords.get("perm"):
            backwards = tuple(axis - rank for axis in perm)
            checks.append((f"Show({lookup(problem, perm=backwards)})", hit(result)))
    for op, operator in all_operators().items():
        problem = examples(op)[0].problem
        checks += [(f"Show({call})", "miss") for call in near_misses(problem)]
        checks.append((f"Show({lookup(problem)}, 3)", "miss"))
        sizes = {operator.struct_name(k): s.size_bytes() for k, s in operator.structs.items()}
        assert len(sizes) == len(set(operator.structs.values()))
        for drift, answer in ((0, "1"), (8, "0")):
            given = ", ".join(str(sizes[name] + drift) for name in sorted(sizes))
            checks.append((f'std::printf("%d\\n", autotune::{op}::StructsMatch({given}))', answer))
    statements, expected = zip(*checks, strict=True)
    assert run_host(tmp_path, cpp_export(results), statements) == list(expected)
    assert cpp_export(results) == cpp_export(reversed(results))


@needs_compiler
def test_an_empty_header_builds_and_misses(tmp_path):
    calls = [f"Show({lookup(example_problem(op, 0))})" for op in all_operators()]
    assert set(run_host(tmp_path, cpp_export([]), calls)) == {"miss"}


@needs_compiler
def test_of_two_chips_that_look_alike_the_measured_one_ships(tmp_path):
    def tuned(chip, name, **options):
        problem = autotune.Problem("not_equal", shape=(64, 128), dtype="int32", chip=chip)
        return replace(autotune.tune(problem, trials=48, **options), name=name)

    predicted = tuned("910B1", "ends in \\")
    measured = tuned("910B2", "b2", measure=lambda _, t: [9, 9] if t.block_dim < 16 else [4, 4])
    assert distinct([predicted, measured]) == ([measured], [(measured, predicted)])
    header = cpp_export([predicted, measured])
    assert "faster, measured 9.00 -> 4.00 us" in header
    assert run_host(tmp_path, header, [f"Show({lookup(predicted.problem)})"]) == [hit(measured)]


@pytest.mark.parametrize("op", all_operators())
def test_bin_files_decode_to_the_tuned_tiling(op, tmp_path):
    write_bin(examples(op), tmp_path)
    cases = json.loads((tmp_path / "manifest.json").read_text())["cases"]
    assert len({case["folder"].lower() for case in cases}) == len(cases)
    for case, result in zip(cases, examples(op), strict=True):
        launch = json.loads((tmp_path / case["folder"] / "launch.json").read_text())
        data = (tmp_path / case["folder"] / "tiling.bin").read_bytes()
        decoded = result.problem.decode(data, **{name: launch[name] for name in LAUNCH[:3]})
        assert (decoded, decoded.schedule_mode) == (result.tuned, launch["schedule_mode"])
        assert (launch["name"], launch["basis"]) == (result.name, "predicted")


def contents(root):
    return {str(p.relative_to(root)): p.read_bytes() for p in root.rglob("*") if p.is_file()}


def test_a_second_bin_export_replaces_its_own_files_and_no_others(tmp_path):
    results, used, fresh = examples("not_equal"), tmp_path / "used", tmp_path / "fresh"
    write_bin(results, used)
    (used / "ends_in" / "notes.txt").write_text("mine")
    write_bin(results[:1], used)
    write_bin(results[:1], fresh)
    assert contents(used) == contents(fresh) | {"ends_in/notes.txt": b"mine"}
    assert not (used / "up").exists()


@pytest.mark.parametrize("theirs", ["manifest.json", "a_b/tiling.bin", "ends_in"])
def test_a_users_file_in_the_way_stops_the_export(tmp_path, theirs):
    (tmp_path / "a_b").mkdir()
    (tmp_path / theirs).write_text("{}")
    with pytest.raises(autotune.AutotuneError, match="use a new folder"):
        write_bin(examples("not_equal"), tmp_path)
    assert contents(tmp_path) == {theirs: b"{}"}


def test_uncertain_cases_ship_only_on_request(cli, no_overview):
    cli("tune", *ONE_CASE, "--out", "study")
    export = json.loads(cli("export", "study").out)
    verdicts = ("faster", "uncertain", "tie", "repaired")
    export["results"] = [
        export["results"][0]
        | {"name": verdict, "verdict": verdict, "case": {"shape": [n, 8192 // n], "dtype": "int32"}}
        for n, verdict in zip((1, 2, 4, 8), verdicts, strict=True)
    ]
    Path("all.json").write_text(json.dumps(export))
    for flags, names in (([], set()), (["--uncertain"], {"uncertain"})):
        names |= {"faster", "repaired"}
        assert cli("export", "all.json", "--format", "bin", "-o", "bin", *flags).status == 0
        assert {path.parent.name for path in Path("bin").glob("*/tiling.bin")} == names
        header = cli("export", "all.json", "--format", "cpp", *flags).out
        assert {verdict for verdict in verdicts if f'"{verdict}"' in header} == names
    assert cli("export", "study", "--format", "bin").status == 2

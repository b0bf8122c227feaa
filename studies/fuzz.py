"""Feed our parsers damaged samples. Each must answer with a result or a clear error, quickly."""

import argparse
import random
import shutil
import sqlite3
import sys
import tempfile
import time
import traceback
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from itertools import count
from pathlib import Path
from typing import NamedTuple

import autotune
from autotune.core.spelling import saved_number, whole_number, whole_numbers
from autotune.views.terminal import laid_out
from autotune.views.triage import triage_text
from autotune.workloads import collect, own_csv, read_plan
from autotune.workloads.dumps import read_dump
from cost_models.errors import AutotuneError
from operators.source.arithmetic import evaluate

SLOW_SECONDS = 5
EXAMPLES = Path(__file__).parents[1] / "examples"
_TOKENS = (
    *"\"',;\t\n\r[](){}=#-+*/%.:x0 \0\ufeff\u00b2\u202f\u8def\\",
    *("9" * 30, "9" * 5000, "1e400", "nan", "inf", "-1", "**", "<<", "..", "N/A", "true", "1.5"),
    *("[]", "{}", '""', "(" * 400, "[" * 4000, "&a ", "*a", "shape", "2020-01-01", "0x", "{n}"),
)


class FuzzTarget(NamedTuple):
    samples: Callable[[Path], Sequence[bytes]]
    """It may first put files into the folder."""
    parse: Callable[[Path], object]


def mutated(sample: bytes, rng: random.Random) -> bytes:
    data = bytearray(sample)
    for _ in range(rng.choice([1, 1, 2, 3, 8])):
        at = rng.randrange(len(data) + 1)
        end, other = at + rng.choice([0, 1, 1, 2, 6, 40]), rng.randrange(len(data) + 1)
        pieces = b"", rng.randbytes(1), data[other : other + rng.randrange(40)], data[at:end] * 3
        data[at:end] = rng.choice(_TOKENS).encode() if rng.random() < 0.6 else rng.choice(pieces)
    return bytes(data)


def _texts(*texts: str) -> Callable[[Path], Sequence[bytes]]:
    return lambda _: [text.encode() for text in texts]


def _shapes(path: Path) -> None:
    text = path.read_text(errors="replace")
    for parse in (saved_number, lambda typed: whole_number("count", typed)):
        with suppress(AutotuneError):
            parse(text)
    autotune.Problem("not_equal", shape=whole_numbers("shape", text), dtype="int8")


def _lengths(path: Path) -> None:
    text, names = path.read_text(errors="replace"), {"B": 3, "S": 70, "shape": (3, 70)}

    def look_up(name: str) -> int | tuple[int, ...]:
        if name not in names:
            raise AutotuneError(name)
        return names[name]  # type: ignore[return-value]

    with suppress(AutotuneError):
        evaluate(text, look_up)
    autotune.Family("not_equal", {"B": (1, 4), "S": "1..99"}, shape=text, dtype="int8")


def _kernel_files(folder: Path) -> Sequence[bytes]:
    for kernel in ("row_norm", "scaled_add"):
        shutil.copytree(EXAMPLES / kernel, folder, dirs_exist_ok=True)
    texts = [(EXAMPLES / name / "kernel.toml").read_bytes() for name in ("row_norm", "scaled_add")]
    fills = (
        b'x = { fill = { from = 0, to = "cols - 1" }, copies = 2, dtype = { float16 = "int32" } }'
    )
    return [*texts, texts[0].replace(b"x = {}", fills)]


def _kernel(path: Path) -> None:
    """Nothing is built."""
    autotune.Problem(autotune.Kernel.load(path), shape=(8, 64), dtype="float16")


def _profiles(folder: Path) -> Sequence[bytes]:
    text = (EXAMPLES / "profile/kernel_details.csv").read_bytes()
    with closing(sqlite3.connect(folder / "sample.db")) as database:
        database.executescript("""
            PRAGMA page_size = 512;
            CREATE TABLE STRING_IDS (id, value);
            CREATE TABLE TASK (globalTaskId, startNs, endNs, deviceId);
            CREATE TABLE COMPUTE_TASK_INFO (globalTaskId, blockDim, name, opType, taskType,
                inputShapes, inputDataTypes, outputShapes, outputDataTypes);
            INSERT INTO STRING_IDS VALUES (0, 'NotEqual'), (1, 'MIX_AIV'), (2, '8,9'), (3, 'INT8');
            INSERT INTO TASK VALUES (0, 1000, 9000, 0);
            INSERT INTO COMPUTE_TASK_INFO VALUES (0, 48, 0, 0, 1, 2, 3, 2, 3)""")
    others = (text.replace(b"RowNorm", name) for name in (b"Transpose", b"NotEqual"))
    return [text, *others, (folder / "sample.db").read_bytes()]


def _profile(path: Path) -> None:
    with suppress(AutotuneError):
        laid_out(triage_text(autotune.triage(path)), 80)
    _workload(path)


def _workload(path: Path) -> None:
    plan = read_plan(str(path))
    own_csv(collect(plan.rows, plan.target()).entries)


TARGETS: Mapping[str, FuzzTarget] = {
    "shapes": FuzzTarget(
        _texts("8x64", "[8, 64]", "torch.Size([4, 5])", "1.2E+01", "1,2.5"), _shapes
    ),
    "lengths": FuzzTarget(
        _texts("B,S//4,ceil_div(S,8)", "[B, 2*S+1]", "prod(shape[:-1]) << 2", "max(B, S) % 7"),
        _lengths,
    ),
    "dumps": FuzzTarget(
        _texts("3 -2 8589934597 0", "{0x1u, 0x2u, 3, 4}", "2c01 0000 feff 0000" * 4, "ab" * 40),
        lambda path: read_dump(path, 16),
    ),
    "kernels": FuzzTarget(_kernel_files, _kernel),
    "profiles": FuzzTarget(_profiles, _profile),
    "workloads": FuzzTarget(
        _texts(
            'name,op,shape,dtype,perm,count,chip\na,transpose,"[8, 64]",fp16,1 0,3,950PR_9589\n',
            "op_name,input_dtypes,attributes,input_shapes\n"
            "Gather,\"('fp16',)\",{'dim': -2},\"((8, 64), (2, 64))\"\n",
            "cases:\n- operator: Permute\n  input_shape: [[8, 6]]\n  dtype: [fp16]\n"
            "  attrs: {perm: [1, 0]}\n",
            'trials = 3\nchips = ["910B2"]\n[chip_set]\ncores = "0.5x"\n[knobs]\ncores = [1, 4]\n'
            '[sweep]\nn = { from = 1, to = 5 }\n[[cases]]\nop = "NotEqual"\nshape = "{n}x8"\n'
            'dtype = "int32"\n',
        ),
        _workload,
    ),
}


def tries(name: str, seed: int) -> Iterator[tuple[bytes, str | None]]:
    """Without end: each input, with what went wrong if anything did."""
    rng, target = random.Random(seed), TARGETS[name]
    with tempfile.TemporaryDirectory() as folder:
        samples, path = target.samples(Path(folder)), Path(folder, "input")
        while True:
            path.write_bytes(data := mutated(rng.choice(samples), rng))
            started, trouble = time.process_time(), None
            try:
                target.parse(path)
            except (AutotuneError, OSError):
                pass
            except Exception:
                trouble = traceback.format_exc(limit=-3)
            yield (
                data,
                trouble or ("slow" if time.process_time() > started + SLOW_SECONDS else None),
            )


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m studies.fuzz", description=__doc__)
    parser.add_argument("parser", choices=TARGETS)
    parser.add_argument("--seconds", type=float, default=600, help="Of CPU time.")
    parser.add_argument("--seed", type=int, default=1)
    given, places = parser.parse_args(), set[str]()
    for number, (data, trouble) in zip(count(1), tries(given.parser, given.seed)):
        if trouble and (place := trouble.rstrip().rpartition("\n")[0]) not in places:
            places.add(place)
            print(f"{data[:600]!r}\n{trouble[-900:]}", flush=True)
        if time.process_time() > given.seconds:
            print(f"{given.parser}: {number:,} inputs, {len(places)} faults")
            break
    return int(bool(places))


if __name__ == "__main__":
    sys.exit(main())

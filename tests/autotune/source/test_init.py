"""`init` writes a kernel file that `tune` takes with no edit."""

import shlex
import tomllib
from pathlib import Path

import pytest

from autotune import Kernel, Problem, load

INFERENCE = """SetInferShape([](gert::InferShapeContext* context) {
            *context->GetOutputShape(0) = *context->GetInputShape(0);
            gert::Shape* scales = context->GetOutputShape(1);
            *scales = *context->GetInputShape(0);
            scales->SetDim(scales->GetDimNum() - 1, scales->GetDim(scales->GetDimNum() - 1) / 8);
            return ge::GRAPH_SUCCESS;
        });
        Output("scales").ParamType(REQUIRED).DataType({ge::DT_FLOAT, ge::DT_FLOAT});
        Attr("count").AttrType(REQUIRED).Int();
        AICore()"""


def initialised(cli, folder, *flags):
    (folder / "kernel.toml").unlink()
    run = cli("init", folder, *flags)
    assert run.status == 0, run.err
    return run.out, tomllib.loads((folder / "kernel.toml").read_text())


@pytest.mark.parametrize(
    ("kernel", "inputs", "constants"),
    [
        ("row_norm", ["x", "gamma"], {"MOST_ROWS", "BUFFER_NUM"}),
        ("center", ["x"], {"TILE_BYTES", "BUFFER_NUM"}),
        ("scaled_add", ["x", "y"], {"USE_CORE_NUM", "TILE_LENGTH", "BUFFER_NUM"}),
    ],
)
def test_init_and_then_tune(cli, copied, kernel, inputs, constants):
    folder = copied(kernel, to="算子 1")
    said, written = initialised(cli, folder)
    assert (list(written["inputs"]), set(written["constants"])) == (inputs, constants)
    guesses, _, next_command = said.rpartition("Next:")
    assert (folder / "kernel.toml").read_text().count("# guess: ") == guesses.count("\n  ") > 0
    _, *command = shlex.split(next_command)
    assert cli(*command, "--trials", 12, "-o", "s").status == 0
    assert load("s")[0].verdict in ("faster", "uncertain")


def test_shapes_dtypes_and_attributes_come_from_the_definition(cli, copied):
    folder = copied("row_norm", "op_host/row_norm.cpp", "AICore()", INFERENCE)
    copied(
        "row_norm", "op_kernel/row_norm.cpp", "GM_ADDR y, GM_ADDR,", "GM_ADDR y, GM_ADDR, GM_ADDR,"
    )
    said, written = initialised(cli, folder)
    assert written["attrs"] == {"epsilon": 1e-6, "count_": 1}
    case = Problem(Kernel.load(folder), shape=(2, 3, 64), dtype="float16").case
    assert [(t.name, t.shape, t.dtype) for t in case.inputs[1:] + case.outputs] == [
        ("gamma", (64,), "float32"),
        ("y", (2, 3, 64), "float16"),
        ("scales", (2, 3, 8), "float32"),
    ]
    assert "scales: a run stored none of it" in said


def test_an_include_folder_is_found_in_the_checkout(cli, copied, tmp_path):
    folder = copied(
        "center",
        "op_host/center.cpp",
        "../op_kernel/center_tiling",
        "shared/sizes",
        to="repo/math/center",
    )
    (tmp_path / "repo/.git").mkdir()
    (tmp_path / "repo/common/inc/shared").mkdir(parents=True)
    (tmp_path / "repo/common/inc/shared/sizes.h").write_text('#include "center_tiling.h"\n')
    said, written = initialised(cli, folder)
    assert (written["include"], "it runs" in said) == (["../../common/inc", "op_kernel"], True)


def test_nothing_is_overwritten_or_guessed_between_kernels(cli, copied):
    folder = copied("scaled_add")
    before = (folder / "kernel.toml").read_text()
    assert "--force" in cli("init", folder).err
    (folder / "other.cpp").write_text((folder / "scaled_add.cpp").read_text())
    assert "2 kernels: choose one with --source" in cli("init", folder, "--force").err
    assert cli("init", folder, "--source", "other.cpp", "-o", "mine.toml").status == 0
    assert 'source = "k/other.cpp"' in Path("mine.toml").read_text()
    assert (folder / "kernel.toml").read_text() == before
    Path("empty").mkdir()
    assert "__global__" in cli("init", "empty").err

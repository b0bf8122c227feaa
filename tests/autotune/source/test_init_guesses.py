"""`init` on definitions that leave more open than the examples' do."""

import tomllib

from operators.source.drafting.init import drafted

KERNEL, HOST = "op_kernel/row_norm.cpp", "op_host/row_norm.cpp"
FIRST_LINE = "uint64_t ubBytes = 0;"
LOGGED = "#include <algorithm>", '#include <algorithm>\n#include "log/log.h"'


def draft_of(folder):
    attempt = drafted(folder, folder / "kernel.toml")
    assert attempt.trouble is None
    return tomllib.loads(attempt.draft.text)


def refusing(condition, words):
    check = f'OP_CHECK_IF({condition}, OP_LOGE("op", "{words}"), return ge::GRAPH_FAILED);'
    return *LOGGED, FIRST_LINE, FIRST_LINE + check


def with_input(copied, name, chained, *changes):
    copied("row_norm", KERNEL, "GM_ADDR y, GM_ADDR,", "GM_ADDR, GM_ADDR y, GM_ADDR,")
    added = f'Input("{name}").DataType({{ge::DT_INT32, ge::DT_INT32}}).{chained}; Output("y")'
    return copied("row_norm", HOST, 'Output("y")', added, *changes)


def test_a_tensor_that_the_host_complains_of_is_given_and_reshaped(copied):
    wrong = "!context->GetInputShape(2) || context->GetInputShape(2)->GetShape().GetDimNum() > 1"
    checks = refusing(wrong, "rowLimit must be given, with one axis")
    draft = draft_of(with_input(copied, "row_limit", "ParamType(OPTIONAL)", *checks))
    assert draft["inputs"]["row_limit"] == {"dtype": "int32", "shape": [1]}


def test_values_that_the_host_reads_are_an_attribute(copied):
    checks = refusing("context->GetInputTensor(2)->GetShapeSize() != 4", "window takes 4 values")
    draft = draft_of(with_input(copied, "window", "ValueDepend(REQUIRED)", *checks))
    assert draft["attrs"]["window"] == [1, 1, 2, 2]
    assert draft["inputs"]["window"]["fill"] == ["window"]


def test_an_output_may_follow_an_attribute_and_be_left_alone(copied):
    added = """SetInferShape([](gert::InferShapeContext* context) {
            *context->GetOutputShape(0) = *context->GetInputShape(0);
            *context->GetOutputShape(1) = gert::Shape({*context->GetAttrs()->GetInt(1)});
            return ge::GRAPH_SUCCESS;
        });
        Output("sums").ParamType(REQUIRED).DataType({ge::DT_FLOAT, ge::DT_FLOAT});
        Attr("groups").AttrType(OPTIONAL).Int(4);
        AICore()"""
    copied("row_norm", KERNEL, "GM_ADDR y, GM_ADDR,", "GM_ADDR y, GM_ADDR, GM_ADDR,")
    draft = draft_of(copied("row_norm", HOST, "AICore()", added))
    assert draft["outputs"]["sums"] == {"dtype": "float32", "shape": ["groups"], "partial": True}


def test_with_no_outputs_the_inputs_that_are_stored_to_are_checked(copied):
    draft = draft_of(copied("row_norm", HOST, 'Output("y")', 'Input("y")'))
    assert (list(draft["inputs"]), list(draft["outputs"])) == (["x", "gamma", "y"], ["y"])


def test_an_input_of_which_half_is_read_is_halved(copied):
    copied("row_norm", KERNEL, "xGm_[offset]", "xGm_[offset % (tiling_.rows * tiling_.cols / 2)]")
    draft = draft_of(copied("row_norm", HOST, "GetInputShape(0)", "GetOutputShape(0)"))
    assert draft["inputs"]["x"] == {"shape": ["shape[:-1]", "shape[-1] / 2"]}


def test_an_include_may_name_the_folder_of_another_layer(copied, tmp_path):
    included = "#include <algorithm>", '#include "op_api/common.h"'
    folder = copied("row_norm", HOST, *included, to="repo/row_norm")
    for each in (".git", "inc/op_api"):
        (tmp_path / "repo" / each).mkdir(parents=True)
    (tmp_path / "repo/inc/op_api/common.h").write_text("#include <algorithm>\n")
    assert draft_of(folder)["include"] == ["../inc"]

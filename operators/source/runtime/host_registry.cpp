// The operators that the host files register, and which of them the request means.
#include <cctype>

#include "host.h"

namespace emu::host {
namespace {

// Files register before main starts, in any order.
std::list<Operator>& operators() {
    static std::list<Operator> all;
    return all;
}

std::string letters_and_digits(const std::string& name) {
    std::string kept;
    for (const unsigned char c : name) {
        if (std::isalnum(c)) kept += static_cast<char>(std::tolower(c));
    }
    return kept;
}

Operator& chosen_operator(const std::string& wanted) {
    // The exact name wins, should two differ only in case or punctuation.
    for (Operator& op : operators()) {
        if (op.type == wanted) return op;
    }
    std::string names;
    for (Operator& op : operators()) {
        if (letters_and_digits(op.type) == letters_and_digits(wanted)) return op;
        names += (names.empty() ? "" : ", ") + op.type;
    }
    if (operators().empty()) return operator_named(wanted);
    if (operators().size() == 1) return operators().front();
    fail(Flaw::unsupported, {}, "the host files register no operator '%s', only %s", wanted.c_str(),
         names.c_str());
}

ops::OpAttrDef private_attribute(Operator& op, const char* name) {
    Attribute& attribute = op.private_attributes.emplace_back();
    attribute.name = name;
    return ops::OpAttrDef(attribute).AttrType(ops::OPTIONAL);
}

}  // namespace

Operator& operator_named(const std::string& type) {
    for (Operator& op : operators()) {
        if (op.type == type) return op;
    }
    operators().emplace_back().type = type;
    return operators().back();
}

Operator& requested_operator() {
    const Item line = item("op");
    Operator& op = chosen_operator(line.words.empty() ? "" : line.text());
    if (op.define) op.define();
    if (op.definition) settle_definition(op);
    return op;
}

bool add_definition(const char* type, void (*define)()) {
    operator_named(type).define = define;
    return true;
}

}  // namespace emu::host

namespace gert {

OpImplRegisterV2::OpImplRegisterV2(const char* type)
    : operator_(&emu::host::operator_named(type)) {}

OpImplRegisterV2& OpImplRegisterV2::Tiling(TilingKernelFunc call, size_t, emu::Where where) {
    if (call) operator_->tiling_functions.push_back({call, where});
    return *this;
}

OpImplRegisterV2& OpImplRegisterV2::set_parse(TilingParseFunc parse, void* (*new_compile_info)()) {
    operator_->parse = parse;
    operator_->new_compile_info = new_compile_info;
    return *this;
}

OpImplRegisterV2& OpImplRegisterV2::InferShape(InferShapeKernelFunc infer) {
    operator_->infer_shapes = infer;
    return *this;
}

OpImplRegisterV2& OpImplRegisterV2::InferDataType(InferDataTypeKernelFunc infer) {
    operator_->infer_dtypes = infer;
    return *this;
}

OpImplRegisterV2& OpImplRegisterV2::InferOutDataTypeSameWithFirstInput() {
    return InferDataType([](InferDataTypeContext* context) {
        for (size_t n = 0; n < context->GetComputeNodeOutputNum(); ++n) {
            context->SetOutputDataType(n, context->GetInputDataType(0));
        }
        return ge::GRAPH_SUCCESS;
    });
}

OpImplRegisterV2& OpImplRegisterV2::InputsDataDependency(Indices inputs) {
    for (const int32_t input : inputs) operator_->value_dependent_inputs.push_back(input);
    return *this;
}

OpImplRegisterV2& OpImplRegisterV2::PrivateAttr(const char* name) {
    emu::host::private_attribute(*operator_, name);
    return *this;
}

OpImplRegisterV2& OpImplRegisterV2::PrivateAttr(const char* name, long double value) {
    emu::host::private_attribute(*operator_, name).Int(0);
    operator_->private_attributes.back().numbers = {value};
    return *this;
}

OpImplRegisterV2& OpImplRegisterV2::PrivateAttr(const char* name, const char* value) {
    emu::host::private_attribute(*operator_, name).String(value);
    return *this;
}

OpImplRegisterV2& OpImplRegisterV2::PrivateAttr(const char* name,
                                                const std::vector<int64_t>& values) {
    emu::host::private_attribute(*operator_, name).ListInt(values);
    return *this;
}

}  // namespace gert

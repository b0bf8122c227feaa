// Records an OpDef, settles it for the chip and describes it.
#include <strings.h>

#include "host.h"

namespace emu::host {
namespace {

template <typename Named>
Named* find_named(std::list<Named>& all, const std::string& name) {
    for (Named& one : all) {
        if (one.name == name) return &one;
    }
    return nullptr;
}

// Naming a thing again goes on with its first declaration.
template <typename Named>
Named& declared(std::list<Named>& all, const std::string& name) {
    if (Named* earlier = find_named(all, name)) return *earlier;
    all.emplace_back().name = name;
    return all.back();
}

const Signature* chip_signature(const Definition& definition) {
    for (const char* wanted : {chip().family, "ascend910b", "ascend910_93"}) {
        for (const auto& [name, signature] : definition.chips) {
            if (strcasecmp(name.c_str(), wanted) == 0) return &signature;
        }
    }
    return nullptr;
}

void override_with(const std::list<Parameter>& changes, std::list<Parameter>& parameters) {
    for (const Parameter& change : changes) {
        Parameter& parameter = declared(parameters, change.name);
        if (change.kind) parameter.kind = change.kind;
        if (!change.dtypes.empty() || !change.dtypes_leader.empty()) {
            parameter.dtypes = change.dtypes;
            parameter.dtypes_are_free = change.dtypes_are_free;
            parameter.dtypes_leader = change.dtypes_leader;
        }
        if (!change.formats.empty()) parameter.formats = change.formats;
        if (change.init_value) parameter.init_value = change.init_value;
        parameter.is_value_dependent |= change.is_value_dependent;
    }
}

// Each free list multiplies the combinations by its length.
void make_dtypes_parallel(Signature& signature) {
    std::vector<Parameter*> all;
    for (Parameter& input : signature.inputs) all.push_back(&input);
    for (Parameter& output : signature.outputs) all.push_back(&output);

    size_t listed = 1, choices = 1;
    for (const Parameter* parameter : all) {
        const size_t length = parameter->dtypes.size();
        if (parameter->dtypes_are_free) {
            choices *= length;
        } else if (length > listed) {
            listed = length;
        }
    }
    size_t free_stride = listed;
    for (Parameter* parameter : all) {
        const std::vector<ge::DataType> own = std::exchange(parameter->dtypes, {});
        if (own.empty()) continue;
        for (size_t k = 0; k < listed * choices; ++k) {
            const size_t at = parameter->dtypes_are_free ? k / free_stride : k % listed;
            parameter->dtypes.push_back(own[at % own.size()]);
        }
        if (parameter->dtypes_are_free) free_stride *= own.size();
    }
    for (Parameter* parameter : all) {
        const Parameter* leader = find_named(signature.inputs, parameter->dtypes_leader);
        if (leader && parameter->dtypes.empty()) parameter->dtypes = leader->dtypes;
    }
}

Json described(const std::list<Parameter>& parameters, bool are_outputs) {
    std::vector<Json> all;
    for (const Parameter& parameter : parameters) {
        std::vector<Json> dtypes;
        for (const int code : parameter.dtypes) dtypes.emplace_back(code);
        const ops::Option kind = parameter.kind.value_or(ops::REQUIRED);
        Json::Members members{{"name", parameter.name},
                              {"kind", kind == ops::DYNAMIC    ? "dynamic"
                                       : kind == ops::REQUIRED ? "required"
                                                               : "optional"},
                              {"dtypes", dtypes},
                              {"value_depend", parameter.is_value_dependent}};
        if (are_outputs) {
            const auto& value = parameter.init_value;
            members.emplace_back("init_value", value ? Json(*value) : Json());
        }
        all.push_back(Json::object(members));
    }
    return all;
}

}  // namespace

void settle_definition(Operator& op) {
    Signature& signature = op.definition->signature;
    if (const Signature* changes = chip_signature(*op.definition)) {
        override_with(changes->inputs, signature.inputs);
        override_with(changes->outputs, signature.outputs);
    }
    make_dtypes_parallel(signature);
    int32_t index = 0;
    for (Parameter& input : signature.inputs) {
        for (const int32_t read : op.value_dependent_inputs) {
            input.is_value_dependent |= read == index;
        }
        ++index;
    }
}

Json described(const Operator& op) {
    if (!op.definition) return {};
    std::vector<Json> attributes;
    for (const Attribute& one : op.definition->attributes) attributes.push_back(described(one));
    return Json::object({{"type", op.type},
                         {"inputs", described(op.definition->signature.inputs, false)},
                         {"outputs", described(op.definition->signature.outputs, true)},
                         {"attrs", attributes}});
}

}  // namespace emu::host

namespace ops {

using emu::host::declared;

OpParamDef& OpParamDef::ParamType(Option kind) {
    parameter_->kind = kind;
    return *this;
}

OpParamDef& OpParamDef::DataType(const std::vector<ge::DataType>& dtypes) {
    parameter_->dtypes = dtypes;
    parameter_->dtypes_are_free = false;
    return *this;
}

OpParamDef& OpParamDef::DataTypeList(const std::vector<ge::DataType>& dtypes) {
    parameter_->dtypes = dtypes;
    parameter_->dtypes_are_free = !dtypes.empty();
    return *this;
}

OpParamDef& OpParamDef::Format(const std::vector<ge::Format>& formats) {
    parameter_->formats = formats;
    return *this;
}

OpParamDef& OpParamDef::Follow(const char* input, FollowType what) {
    if (what == FollowType::ALL || what == FollowType::DTYPE) parameter_->dtypes_leader = input;
    return *this;
}

OpParamDef& OpParamDef::To(ge::DataType dtype) { return DataType({dtype}); }

OpParamDef& OpParamDef::ValueDepend(Option how, DependScope) {
    parameter_->is_value_dependent = how != IGNORE;
    return *this;
}

OpParamDef& OpParamDef::InitValue(uint64_t value) {
    parameter_->init_value = value;
    return *this;
}

OpParamDef& OpParamDef::InitValue(const ScalarVar& scalar) {
    parameter_->init_value = scalar.value;
    return *this;
}

OpParamDef& OpParamDef::InitValue(const std::vector<ScalarVar>& for_each_dtype, emu::Where where) {
    for (const ScalarVar& scalar : for_each_dtype) {
        if (scalar.value != for_each_dtype.front().value) {
            emu::fail(emu::Flaw::unsupported, where, "an InitValue that differs between dtypes");
        }
        InitValue(scalar);
    }
    return *this;
}

OpAICoreConfig::OpAICoreConfig(const char*) : signature_(new emu::host::Signature) {}

OpAICoreConfig::OpAICoreConfig(const OpAICoreConfig& other) : OpAICoreConfig() { *this = other; }

OpAICoreConfig& OpAICoreConfig::operator=(const OpAICoreConfig& other) {
    *signature_ = *other.signature_;
    return *this;
}

// Hosts may keep these handles by reference, so none is freed.
OpParamDef& OpAICoreConfig::Input(const char* name) {
    return *new OpParamDef(declared(signature_->inputs, name));
}

OpParamDef& OpAICoreConfig::Output(const char* name) {
    return *new OpParamDef(declared(signature_->outputs, name));
}

OpAICoreDef& OpAICoreDef::SetTiling(gert::OpImplRegisterV2::TilingKernelFunc call,
                                    emu::Where where) {
    gert::OpImplRegisterV2(definition_->type.c_str()).Tiling(call, 0, where);
    return *this;
}

OpAICoreDef& OpAICoreDef::AddConfig(const char* chip, const OpAICoreConfig& config) {
    // A later configuration of a chip replaces an earlier one, so it goes first.
    definition_->chips.emplace(definition_->chips.begin(), chip, *config.signature_);
    return *this;
}

OpDef::OpDef(const char* type)
    : definition_(&emu::host::operator_named(type).definition.emplace()), ai_core_(*definition_) {
    definition_->type = type;
}

OpParamDef& OpDef::Input(const char* name) {
    return *new OpParamDef(declared(definition_->signature.inputs, name));
}

OpParamDef& OpDef::Output(const char* name) {
    return *new OpParamDef(declared(definition_->signature.outputs, name));
}

OpAttrDef& OpDef::Attr(const char* name) {
    return *new OpAttrDef(declared(definition_->attributes, name));
}

OpDef& OpDef::SetInferShape(gert::OpImplRegisterV2::InferShapeKernelFunc infer) {
    gert::OpImplRegisterV2(definition_->type.c_str()).InferShape(infer);
    return *this;
}

OpDef& OpDef::SetInferDataType(gert::OpImplRegisterV2::InferDataTypeKernelFunc infer) {
    gert::OpImplRegisterV2(definition_->type.c_str()).InferDataType(infer);
    return *this;
}

}  // namespace ops

// What the parts of the host runtime share.
#pragma once

#include <list>
#include <optional>
#include <string>
#include <vector>

#include "protocol.h"
#include "register/op_def_registry.h"

namespace emu::host {

// One input or output of a definition.
struct Parameter {
    std::string name;
    std::optional<ops::Option> kind;  // required, unless it is set
    std::vector<ge::DataType> dtypes;
    bool dtypes_are_free = false;  // not parallel to the other lists
    std::string dtypes_leader;     // the input whose dtype it has
    std::vector<ge::Format> formats;
    bool is_value_dependent = false;
    std::optional<double> init_value;
};

// Lists, because hosts hold handles on the elements.
struct Signature {
    std::list<Parameter> inputs, outputs;
};

struct Definition {
    std::string type;
    Signature signature;
    std::list<Attribute> attributes;
    std::vector<std::pair<std::string, Signature>> chips;
};

// All that the host files register under one name.
struct Operator {
    struct TilingFunction {
        gert::OpImplRegisterV2::TilingKernelFunc call;
        Where registered_at;
    };

    std::string type;
    void (*define)() = nullptr;
    std::optional<Definition> definition;
    std::vector<TilingFunction> tiling_functions;
    gert::OpImplRegisterV2::TilingParseFunc parse = nullptr;
    void* (*new_compile_info)() = nullptr;
    gert::OpImplRegisterV2::InferShapeKernelFunc infer_shapes = nullptr;
    gert::OpImplRegisterV2::InferDataTypeKernelFunc infer_dtypes = nullptr;
    std::vector<int32_t> value_dependent_inputs;
    std::list<Attribute> private_attributes;
};

// host_registry.cpp
Operator& operator_named(const std::string& type);
Operator& requested_operator();

// host_definition.cpp
void settle_definition(Operator&);  // for this chip, with every list of dtypes parallel
Json described(const Operator&);

// host_call.cpp
gert::ComputeNodeInfo requested_call(const Operator&);
// The host was given a null pointer, which may explain a refusal or a crash that follows.
void note_missing(const std::string& what);
std::string missing_values_hint();

// host_attributes.cpp
std::vector<Attribute> requested_attributes(const Operator&);
Json described(const Attribute&);

// host_structs.cpp
const char* finish_macro_structs();  // returns the name of the one that was saved, if any
Json macro_structs();
Json struct_choices();

// host_template_key.cpp
Json template_arguments(uint64_t key);

// host_errors.cpp
[[noreturn]] void refuse(const char* function);

// host_infer.cpp and host_tile.cpp
Json::Members infer(const Operator&);
Json::Members tile(const Operator&);

}  // namespace emu::host

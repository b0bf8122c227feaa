// The tensors of the call that the request describes.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "host.h"

namespace emu::host {
namespace {

std::string last_missing;

// A request has no formats. It means the definition's plainest for this dtype and rank.
ge::Format format_of(const Parameter* parameter, ge::DataType dtype, size_t rank) {
    if (!parameter) return ge::FORMAT_ND;
    const bool is_parallel = parameter->formats.size() == parameter->dtypes.size();
    std::vector<ge::Format> taken;
    for (size_t k = 0; k < parameter->formats.size(); ++k) {
        if (!is_parallel || parameter->dtypes[k] == dtype) taken.push_back(parameter->formats[k]);
    }
    const ge::Format channels_first = rank == 3   ? ge::FORMAT_NCL
                                      : rank == 4 ? ge::FORMAT_NCHW
                                                  : ge::FORMAT_NCDHW;
    const ge::Format channels_last = rank == 4 ? ge::FORMAT_NHWC : ge::FORMAT_NDHWC;
    for (const ge::Format format : {ge::FORMAT_ND, channels_first, channels_last}) {
        if (std::find(taken.begin(), taken.end(), format) != taken.end()) return format;
    }
    return taken.empty() ? ge::FORMAT_ND : taken.front();
}

void* values_in(const std::string& path, size_t size) {
    if (path.empty()) return nullptr;
    // The spare zeros are for hosts that read a narrow scalar as an int64_t.
    void* values = std::calloc(size + sizeof(int64_t), 1);
    FILE* file = std::fopen(path.c_str(), "rb");
    if (!values || !file || std::fread(values, 1, size, file) != size) {
        fail(Flaw::unsupported, {}, "cannot read %zu bytes from %s", size, path.c_str());
    }
    std::fclose(file);
    return values;
}

void add(Operands& operands, const gert::Tensor& tensor, size_t copies) {
    operands.positions.push_back({operands.tensors.size(), copies});
    while (copies--) operands.tensors.push_back(tensor);
}

// The definition supplies what the request leaves off its end, with nothing known about it.
Operands requested_operands(const char* key, const std::list<Parameter>& parameters,
                            size_t copies_if_left_off) {
    Operands operands;
    auto next = parameters.begin();
    for (const Item& line : items(key)) {
        const Parameter* parameter = next == parameters.end() ? nullptr : &*next++;
        const auto dtype = static_cast<ge::DataType>(line.number(2));
        gert::Shape shape;
        for (size_t at = 4; at < line.words.size(); ++at) shape.AppendDim(line.number(at));
        void* values = values_in(line.text(3), ge::GetSizeInBytes(shape.GetShapeSize(), dtype));
        const char* name = strdup(line.text(0).c_str());
        const ge::Format format = format_of(parameter, dtype, shape.GetDimNum());
        add(operands, {name, {dtype, format}, shape, values}, line.number(1));
    }
    for (; next != parameters.end(); ++next) {
        add(operands, {next->name.c_str(), {}, {}, nullptr}, copies_if_left_off);
    }
    return operands;
}

}  // namespace

gert::ComputeNodeInfo requested_call(const Operator& op) {
    static const Signature unknown;
    const Signature& signature = op.definition ? op.definition->signature : unknown;
    return {op.type.c_str(), requested_operands("input", signature.inputs, 0),
            requested_operands("output", signature.outputs, 1),
            gert::RuntimeAttrs(requested_attributes(op))};
}

void note_missing(const std::string& what) { last_missing = what; }

std::string missing_values_hint() {
    return last_missing.empty() ? "" : " (the host reads " + last_missing + ")";
}

const gert::Tensor* Operands::tensor(size_t index) const {
    return index < tensors.size() ? &tensors[index] : nullptr;
}

const gert::Tensor* Operands::tensor(size_t ir_index, size_t copy) const {
    const gert::AnchorInstanceInfo* found = position(ir_index);
    return found && copy < found->count ? &tensors[found->start + copy] : nullptr;
}

const gert::AnchorInstanceInfo* Operands::position(size_t ir_index) const {
    return ir_index < positions.size() ? &positions[ir_index] : nullptr;
}

}  // namespace emu::host

const void* gert::Tensor::GetAddr() const {
    if (!values_) {
        emu::host::note_missing(std::string("the values of '") + name_ + "', which were not given");
    }
    return values_;
}
